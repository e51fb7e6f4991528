add_executable(worker_helper helper/main.cpp)
autotune_test_target(worker_helper)
target_include_directories(worker_helper PRIVATE ..)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
autotune_add_tests(worker ${sources})
add_dependencies(worker_tests worker_helper)
