# What makes a rebuild of autotune quick: ccache and mold where they are installed, and precompiled headers on request.
# A project that takes autotune as source chooses these for itself.

option(AUTOTUNE_PRECOMPILE_HEADERS "Precompile the headers of the libraries that autotune uses" OFF)

if(PROJECT_IS_TOP_LEVEL)
  find_program(AUTOTUNE_CCACHE ccache)
  include(CheckLinkerFlag)
  check_linker_flag(CXX -fuse-ld=mold AUTOTUNE_HAS_MOLD)
endif()

if(AUTOTUNE_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER AND NOT CMAKE_CUDA_COMPILER_LAUNCHER)
  # The checkout's path is kept out of the cache keys and the objects, so that every checkout shares one cache.
  set(ccache_env env "CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}")
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-ffile-prefix-map=${PROJECT_SOURCE_DIR}/=>")
  if(AUTOTUNE_PRECOMPILE_HEADERS)
    list(APPEND ccache_env CCACHE_SLOPPINESS=pch_defines,time_macros)
    add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,GNU>:-fpch-preprocess>)
  endif()
  set(CMAKE_CXX_COMPILER_LAUNCHER ${ccache_env} "${AUTOTUNE_CCACHE}")
  # `nvcc -E` shows only the device's side of a source, so ccache must compare the files themselves.
  set(CMAKE_CUDA_COMPILER_LAUNCHER ${ccache_env} CCACHE_DEPEND=1 "${AUTOTUNE_CCACHE}")
endif()

# autotune_link_quickly(<target>): links with mold. A release of the program is left to the system's linker.
function(autotune_link_quickly target)
  if(AUTOTUNE_HAS_MOLD)
    target_link_options(${target} PRIVATE -fuse-ld=mold)
  endif()
endfunction()

# autotune_precompile_headers(<target> <group> <header>...): the targets of one group share these headers, which
# are compiled once.
function(autotune_precompile_headers target group)
  if(NOT AUTOTUNE_PRECOMPILE_HEADERS)
    return()
  endif()
  set(owner autotune_${group}_headers)
  if(NOT TARGET ${owner})
    file(CONFIGURE OUTPUT ${owner}.cpp CONTENT "")
    add_library(${owner} OBJECT "${CMAKE_CURRENT_BINARY_DIR}/${owner}.cpp")
    autotune_own_target(${owner})
    target_link_libraries(${owner} PRIVATE autotune_internals)
    target_precompile_headers(${owner} PRIVATE ${ARGN})
  endif()
  target_precompile_headers(${target} REUSE_FROM ${owner})
  # A program gets -fPIE by default, and GCC refuses a header that was precompiled with -fPIC.
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-fPIC>)
endfunction()

set(autotune_library_headers
    <algorithm> <chrono> <cmath> <deque> <filesystem> <functional> <future> <map> <memory> <mutex> <numeric> <optional>
    <random> <set> <span> <string> <thread> <vector> <fmt/format.h> <fmt/ranges.h> <nlohmann/json.hpp>)
