file(GLOB sources CONFIGURE_DEPENDS *.cpp)
autotune_add_tests(generate ${sources})
add_dependencies(generate_tests autotune fake_driver lookup_helper)
