if(TARGET autotune_kernels)
  autotune_add_tests(gpu_kernels image_test.cpp matrix_test.cpp reduction_test.cpp stencil_test.cpp vector_test.cpp)
  target_link_libraries(gpu_kernels_tests PRIVATE autotune::kernels)
endif()
