option(AUTOTUNE_BUILD_GPU_TESTS "Build tests/gpu" ON)
if(NOT AUTOTUNE_BUILD_GPU_TESTS)
  message(STATUS "tests/gpu is left out: AUTOTUNE_BUILD_GPU_TESTS is OFF")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp *.cu)
autotune_add_tests(gpu ${sources})
add_dependencies(gpu_tests autotune)

# A kernel that later GPUs have no code for.
add_library(gpu_tests_foreign OBJECT foreign/foreign.cu)
autotune_test_target(gpu_tests_foreign)
set_target_properties(gpu_tests_foreign PROPERTIES CUDA_ARCHITECTURES 75-real)
target_link_libraries(gpu_tests PRIVATE gpu_tests_foreign)

# A user's program, with a static runtime, for `autotune run`.
add_library(unmodified_foreign OBJECT program/foreign.cu)
add_executable(unmodified program/unmodified.cu)
autotune_own_target(unmodified_foreign)
autotune_own_target(unmodified)
set_target_properties(unmodified_foreign PROPERTIES CUDA_ARCHITECTURES 75-real)
# A proof needs the PTX that the machine code was made from.
string(REPLACE "-real" "" with_ptx "${CMAKE_CUDA_ARCHITECTURES}")
set_target_properties(unmodified PROPERTIES CUDA_ARCHITECTURES "${with_ptx}"
                                            RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
target_include_directories(unmodified PRIVATE "${PROJECT_SOURCE_DIR}/tests")
target_link_libraries(unmodified PRIVATE unmodified_foreign ${CMAKE_DL_LIBS})
add_dependencies(gpu_tests unmodified)
