find_package(benchmark 1.7 CONFIG QUIET)
if(NOT TARGET autotune_kernels)
  return()
elseif(NOT benchmark_FOUND)
  message(STATUS "The benchmarks are left out: they need Google Benchmark")
  return()
endif()

add_executable(analysis_benchmark analysis_benchmark.cpp)
autotune_own_target(analysis_benchmark)
target_link_libraries(analysis_benchmark PRIVATE autotune_tuner autotune_internals benchmark::benchmark)
set_target_properties(analysis_benchmark PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/benchmarks")

# The others are a check on the tuner, so they link none of it.
add_library(benchmark_support STATIC contenders.cu stream_timer.cu workspace.cu)
autotune_own_target(benchmark_support)
target_include_directories(benchmark_support PRIVATE "${PROJECT_SOURCE_DIR}/kernels")
target_link_libraries(benchmark_support PUBLIC autotune::kernels)

foreach(program IN ITEMS kernel_benchmark lookup_benchmark timer_benchmark)
  add_executable(${program} ${program}.cpp)
  autotune_own_target(${program})
  target_link_libraries(${program} PRIVATE benchmark_support benchmark::benchmark nlohmann_json::nlohmann_json)
  set_target_properties(${program} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/benchmarks")
endforeach()
target_link_libraries(lookup_benchmark PRIVATE autotune::lookup)
target_include_directories(lookup_benchmark PRIVATE "${PROJECT_SOURCE_DIR}/tuner")  # to write a profile
autotune_add_profile(lookup_benchmark SPEC "${PROJECT_SOURCE_DIR}/kernels/add.tune.json"
                     PROFILES "${PROJECT_SOURCE_DIR}/profiles")
