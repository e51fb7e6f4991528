# The harnesses as libFuzzer programs. A project of its own, as it needs clang, and of CUDA only the headers.
cmake_minimum_required(VERSION 3.25)
project(autotune_fuzz LANGUAGES CXX)

find_package(CUDAToolkit REQUIRED)
find_package(fmt 9 REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(ZLIB REQUIRED)
cmake_path(SET root NORMALIZE "${PROJECT_SOURCE_DIR}/../../..")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
add_compile_options(-O1 -gline-tables-only -fno-omit-frame-pointer ${sanitizers} -fsanitize=fuzzer-no-link)
add_compile_definitions(_GLIBCXX_ASSERTIONS AUTOTUNE_VERSION="fuzz")
add_link_options(${sanitizers} -fsanitize=fuzzer)
include_directories("${root}/tuner" "${root}/tuner/include" "${root}/tests")
include_directories(SYSTEM ${CUDAToolkit_INCLUDE_DIRS})
link_libraries(fmt::fmt nlohmann_json::nlohmann_json ZLIB::ZLIB)

# parsers(<library> <pattern>...): the sources in tuner/ that match.
function(parsers library)
  list(TRANSFORM ARGN REPLACE ".+" "${root}/tuner/\\0.cpp")
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  add_library(${library} STATIC EXCLUDE_FROM_ALL ${sources})
endfunction()

# harness(<name> <library>...)
function(harness name)
  add_executable(${name} entry.cpp ../${name}.cpp)
  set_target_properties(${name} PROPERTIES COMPILE_DEFINITIONS HARNESS=${name})
  target_link_libraries(${name} PRIVATE ${ARGN} basics)
endfunction()

parsers(basics core/element core/expression_syntax core/float_bits core/formulas core/values support/counts support/files
               support/folders support/hash support/lock_claim support/temporary_folders support/text)
parsers(arrays spec/npy)
parsers(binaries analysis/* compile/cubin compile/dwarf compile/parameter_types compile/ptx capture/device_code
                 capture/same_code)
parsers(sources compile/code_target compile/compiler_options compile/declarations compile/flags compile/launch_site
                compile/sources compile/tokens)
parsers(json profile/journal support/field support/json*)
parsers(documents analysis/symbol_names capture/capture capture/capture_file capture/run/observed capture/run/run_file
                  capture/run/winners cluster/part cluster/shard_file cluster/shard_results core/architectures
                  core/captured_data core/cuda_arrays core/launch_rule core/spec core/trial interop/gzip
                  interop/python_* interop/recorded_f* interop/t1_* interop/t4_* output/header/*
                  profile/config_json profile/counters_json
                  profile/kernel_results profile/lookup/tables profile/profile* profile/trials_* spec/captured_files
                  spec/open_fields spec/spec_*)
target_link_libraries(documents PRIVATE arrays json)

add_library(json_mutator OBJECT EXCLUDE_FROM_ALL json_mutator.cpp)
target_compile_options(json_mutator PRIVATE -O2 -fno-sanitize=fuzzer-no-link,undefined)

harness(capture documents json_mutator)
harness(cubin binaries)
harness(expression)
harness(imports documents json_mutator)
harness(journal json)
harness(npy arrays)
harness(profile documents json_mutator)
harness(ptx binaries)
harness(size)
harness(source sources)
harness(spec documents json_mutator)
