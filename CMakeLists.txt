cmake_minimum_required(VERSION 3.25)
project(autotune VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "Finds the fastest correct launch configuration of a CUDA kernel")

option(AUTOTUNE_BUILD_TESTS "Build the tests and the benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(AUTOTUNE_BUILD_KERNELS "Build the launchers of the built-in kernels" ${PROJECT_IS_TOP_LEVEL})
option(AUTOTUNE_INSTALL "Add the install rules and CPack" ${PROJECT_IS_TOP_LEVEL})
option(AUTOTUNE_WARNINGS_AS_ERRORS "Fail on a warning in autotune's own code" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

include(tuner/cmake/dependencies.cmake)
include(tuner/cmake/build_speed.cmake)
include(tuner/cmake/own_targets.cmake)

add_subdirectory(tuner)
include(tuner/cmake/autotune_add_profile.cmake)
if(AUTOTUNE_BUILD_KERNELS)
  add_subdirectory(kernels)
endif()
if(AUTOTUNE_INSTALL)
  include(tuner/cmake/package.cmake)
endif()
if(AUTOTUNE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
