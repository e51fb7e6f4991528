file(GLOB sources CONFIGURE_DEPENDS *.cpp *.cu)
autotune_add_tests(gpu ${sources})
add_dependencies(gpu_tests autotune)

# A kernel that later GPUs have no code for.
add_library(gpu_tests_foreign OBJECT foreign/foreign.cu)
autotune_test_target(gpu_tests_foreign)
set_target_properties(gpu_tests_foreign PROPERTIES CUDA_ARCHITECTURES 75-real)
target_link_libraries(gpu_tests PRIVATE gpu_tests_foreign)
