# Takes autotune as source. AUTOTUNE_URL is a git URL; FETCHCONTENT_SOURCE_DIR_AUTOTUNE, a checkout.
cmake_minimum_required(VERSION 3.25)
project(parent LANGUAGES CXX CUDA)

include(FetchContent)
FetchContent_Declare(autotune GIT_REPOSITORY "${AUTOTUNE_URL}" GIT_TAG HEAD)
FetchContent_MakeAvailable(autotune)

add_executable(scale ../cmake_thrust/scale.cu)
autotune_add_profile(scale SPEC ../cmake_thrust/scale.tune.json)

add_executable(ask ask.cpp)
target_link_libraries(ask PRIVATE autotune::lookup)

add_executable(in_process in_process.cu)
target_link_libraries(in_process PRIVATE autotune::tuner)
