# The program's own commands and compilers, on GPUs that follow a script.
add_executable(fleet_helper helper/main.cpp "$<FILTER:$<TARGET_OBJECTS:autotune>,EXCLUDE,/main\\.cpp\\.o>")
autotune_test_target(fleet_helper)
add_dependencies(fleet_helper autotune)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
autotune_add_tests(fleet ${sources})
add_dependencies(fleet_tests fleet_helper fake_driver lookup_helper)
