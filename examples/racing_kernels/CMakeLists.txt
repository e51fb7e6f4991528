cmake_minimum_required(VERSION 3.25)
project(row_sums LANGUAGES CXX CUDA)

find_package(autotune REQUIRED)

add_executable(row_sums row_sums.cu)
target_compile_features(row_sums PRIVATE cuda_std_17)
autotune_add_profile(row_sums SPEC row_sums.tune.json PROFILES profiles)
