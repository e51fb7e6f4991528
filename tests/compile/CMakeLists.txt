add_executable(compile_helper helper/main.cpp)
autotune_test_target(compile_helper)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
autotune_add_tests(compile ${sources})
add_dependencies(compile_tests compile_helper)
