find_package(GTest 1.11 CONFIG QUIET)
find_package(rapidcheck CONFIG QUIET)
if(NOT TARGET GTest::gmock_main OR NOT TARGET rapidcheck)
  message(STATUS "The tests are left out: they need GoogleTest, GoogleMock and RapidCheck. scripts/test installs them.")
  return()
endif()
include(GoogleTest)

# autotune_test_target(<target>): how all test code is built. It spends longer compiling than running, so it is
# not optimised.
function(autotune_test_target target)
  autotune_own_target(${target})
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O0>)
  target_link_libraries(${target} PRIVATE autotune_commands autotune_tuner autotune_internals CUDA::cudart_static)
  set_target_properties(${target} PROPERTIES
                        RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests" CUDA_RUNTIME_LIBRARY None)
  autotune_link_quickly(${target})
endfunction()

file(GLOB sources CONFIGURE_DEPENDS helpers/*.cpp helpers/*.cu)
add_library(test_support STATIC ${sources})
autotune_test_target(test_support)
autotune_join_sources(test_support helpers ${sources})
target_include_directories(test_support PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(test_support PUBLIC GTest::gmock rapidcheck)
set_source_files_properties(helpers/paths.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
                            COMPILE_DEFINITIONS AUTOTUNE_SOURCE_ROOT="${PROJECT_SOURCE_DIR}")

set(test_headers ${autotune_library_headers} <gmock/gmock.h> <rapidcheck.h>)
autotune_precompile_headers(test_support tests ${test_headers})
if(AUTOTUNE_PRECOMPILE_HEADERS)
  target_link_libraries(autotune_tests_headers PRIVATE GTest::gmock rapidcheck)
  target_compile_options(autotune_tests_headers PRIVATE -O0)
  autotune_sanitize_only_the_libraries(autotune_tests_headers)
endif()
autotune_sanitize_only_the_libraries(test_support)

# autotune_add_tests(<name> <source>...): the program <name>_tests, whose tests have the CTest label <name>.
function(autotune_add_tests name)
  add_executable(${name}_tests ${ARGN})
  autotune_test_target(${name}_tests)
  autotune_join_sources(${name}_tests ${name} ${ARGN})
  # The tests of lookup and of the verifier compile the product's headers, so those are instrumented too.
  if(NOT (AUTOTUNE_SANITIZERS AND name MATCHES "^(lookup|verifier)$"))
    autotune_precompile_headers(${name}_tests tests ${test_headers})
    autotune_sanitize_only_the_libraries(${name}_tests)
  endif()
  target_link_libraries(${name}_tests PRIVATE test_support GTest::gmock_main)
  # Tests that time a kernel or read the counters need the GPU to themselves.
  if(name MATCHES "^gpu")
    set(lock RESOURCE_LOCK gpu)
  endif()
  gtest_discover_tests(${name}_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
                       TEST_PREFIX "${name}." PROPERTIES LABELS ${name} TIMEOUT 600 ${lock})
endfunction()

foreach(folder IN ITEMS support core analysis compile worker verifier formats search engine capture lookup generate report cli
                        cluster slurm fuzz gpu kernels benchmarks consumers docs python)
  file(GLOB own_rules CONFIGURE_DEPENDS ${folder}/CMakeLists.txt)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp ${folder}/*.cu)
  if(own_rules)
    add_subdirectory(${folder})
  elseif(sources)
    autotune_add_tests(${folder} ${sources})
  endif()
endforeach()
