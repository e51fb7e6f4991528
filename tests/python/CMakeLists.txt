# scripts/setup makes this environment, with what the package and its tests import.
set(cache "$ENV{XDG_CACHE_HOME}")
if(NOT cache)
  set(cache "$ENV{HOME}/.cache")
endif()
set(python "${cache}/autotune-tools/python/bin/python3")
if(AUTOTUNE_SANITIZERS OR NOT EXISTS "${python}")
  message(STATUS "The tests of the Python package are left out: they need scripts/setup, and a build with no sanitizer")
  return()
endif()

# One library stands for the driver and for CUPTI.
set(host_gpu "${PROJECT_BINARY_DIR}/tests/host_gpu")
add_library(host_gpu SHARED host_gpu.cpp ../../tuner/support/fmt_library.cpp)
autotune_own_target(host_gpu)
target_link_libraries(host_gpu PRIVATE autotune_headers autotune_internals)
set_target_properties(host_gpu PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1 LIBRARY_OUTPUT_DIRECTORY "$<1:${host_gpu}>")
file(MAKE_DIRECTORY "${host_gpu}")
file(CREATE_LINK libcuda.so.1 "${host_gpu}/libcupti.so.${CUDAToolkit_VERSION_MAJOR}" SYMBOLIC)

# The CUDA runtime does not start on that driver, so this injected library lists its GPUs from a script.
add_library(scripted_inject MODULE ../cluster/helper/scripted_gpus.cpp $<TARGET_OBJECTS:autotune_inject>)
autotune_own_target(scripted_inject)
target_link_libraries(scripted_inject PRIVATE autotune_tuner autotune_internals CUDA::cudart_static)
set_target_properties(scripted_inject PROPERTIES OUTPUT_NAME autotune_inject CUDA_RUNTIME_LIBRARY None
                      LIBRARY_OUTPUT_DIRECTORY "$<1:${host_gpu}>")

foreach(suite IN ITEMS package launch loaded_cubin numba capture)
  add_test(NAME python.${suite} COMMAND "${python}" -B -m unittest ${suite}_test
           WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
  set_tests_properties(python.${suite} PROPERTIES LABELS python TIMEOUT 600
                       ENVIRONMENT "BUILD=${PROJECT_BINARY_DIR};NVCC=${CMAKE_CUDA_COMPILER}")
endforeach()

# It takes the Python on PATH, which is the one that has PyTorch and CuPy.
add_test(NAME python.gpu COMMAND python3 -B "${CMAKE_CURRENT_SOURCE_DIR}/gpu_test.py")
set_tests_properties(python.gpu PROPERTIES LABELS "python;gpu" TIMEOUT 900 SKIP_RETURN_CODE 77 RESOURCE_LOCK gpu
                     ENVIRONMENT "BUILD=${PROJECT_BINARY_DIR}")
