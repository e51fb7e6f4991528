# What autotune is built with. scripts/setup installs whatever is missing.

if(NOT CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
  find_program(CMAKE_CUDA_COMPILER nvcc HINTS ENV CUDA_HOME ENV CUDA_PATH PATHS /usr/local/cuda PATH_SUFFIXES bin)
  if(NOT CMAKE_CUDA_COMPILER)
    message(FATAL_ERROR "autotune needs nvcc. Put it on PATH, set CUDA_HOME, or run scripts/setup.")
  endif()
endif()
# For the built-in kernels' launchers and the tests. The tuner's own kernels are built for every GPU.
if(PROJECT_IS_TOP_LEVEL AND NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  set(CMAKE_CUDA_ARCHITECTURES "75-virtual;90-real" CACHE STRING "CUDA architectures")
endif()
enable_language(CUDA)

# pip builds in a folder of its own, where nobody could run the script first.
if(SKBUILD)
  execute_process(COMMAND "${PROJECT_SOURCE_DIR}/scripts/setup" libraries COMMAND_ERROR_IS_FATAL ANY)
  list(APPEND CMAKE_PREFIX_PATH "${PROJECT_SOURCE_DIR}/.deps/libraries")
endif()

find_package(CUDAToolkit 12.8 REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB)
find_package(nlohmann_json 3.11 QUIET)
find_package(fmt 9 QUIET)
find_package(CLI11 2.1 QUIET)
find_package(Eigen3 QUIET NO_MODULE)
find_path(AUTOTUNE_XXHASH_INCLUDE_DIR xxhash.h)
# nvcc compresses device code with one of these two. Their libraries are opened only to read a capture's code.
find_path(AUTOTUNE_ZSTD_INCLUDE_DIR zstd.h)
find_path(AUTOTUNE_LZ4_INCLUDE_DIR lz4.h)
find_path(AUTOTUNE_CUPTI_INCLUDE_DIR cupti.h
          HINTS ${CUDAToolkit_INCLUDE_DIRS} "${CUDAToolkit_LIBRARY_ROOT}/extras/CUPTI/include")

set(missing "")
foreach(package IN ITEMS ZLIB nlohmann_json fmt CLI11 Eigen3)
  if(NOT ${package}_FOUND)
    list(APPEND missing ${package})
  endif()
endforeach()
foreach(package IN ITEMS XXHASH ZSTD LZ4 CUPTI)
  if(NOT AUTOTUNE_${package}_INCLUDE_DIR)
    list(APPEND missing ${package})
  endif()
endforeach()
if(missing)
  list(JOIN missing ", " missing)
  message(FATAL_ERROR "autotune cannot find ${missing}. ${PROJECT_SOURCE_DIR}/scripts/setup installs what is missing.")
endif()
