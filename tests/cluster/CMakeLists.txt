# The program's own commands and compilers, on GPUs that follow a script.
add_executable(cluster_helper helper/main.cpp helper/scripted_gpus.cpp
               "$<FILTER:$<TARGET_OBJECTS:autotune>,EXCLUDE,/main\\.cpp\\.o>")
autotune_test_target(cluster_helper)
add_dependencies(cluster_helper autotune)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
autotune_add_tests(cluster ${sources})
add_dependencies(cluster_tests cluster_helper fake_driver lookup_helper)
