# A process learns its GPUs once, so a test that needs a driver starts a program with this one.
add_library(fake_driver SHARED fake/driver.cpp)
autotune_own_target(fake_driver)
# Programs that the tests compile load it too, and they have no sanitizer's runtime.
target_compile_options(fake_driver PRIVATE -fno-sanitize=all)
target_link_options(fake_driver PRIVATE -fno-sanitize=all)
set_target_properties(fake_driver PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1
                      LIBRARY_OUTPUT_DIRECTORY "$<1:${PROJECT_BINARY_DIR}/tests/fake_driver>")

add_executable(lookup_helper helper/main.cpp)
autotune_own_target(lookup_helper)
target_link_libraries(lookup_helper PRIVATE autotune::lookup)
set_target_properties(lookup_helper PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/launch_test.cpp$")
autotune_add_tests(lookup ${sources})
add_dependencies(lookup_tests fake_driver lookup_helper)

# It defines the CUDA runtime's functions itself, so it cannot link the real ones.
add_executable(launch_tests launch_test.cpp)
autotune_own_target(launch_tests)
target_compile_options(launch_tests PRIVATE -O0)
target_link_libraries(launch_tests PRIVATE autotune::lookup autotune_internals GTest::gmock_main)
set_target_properties(launch_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
gtest_discover_tests(launch_tests DISCOVERY_MODE PRE_TEST TEST_PREFIX lookup. PROPERTIES LABELS lookup)
