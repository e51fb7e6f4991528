file(GLOB sources CONFIGURE_DEPENDS *.cpp)
autotune_add_tests(cli ${sources})
add_dependencies(cli_tests autotune fake_driver lookup_helper)
