cmake_minimum_required(VERSION 3.25)
project(scale LANGUAGES CXX CUDA)

find_package(autotune REQUIRED)

add_executable(scale scale.cu)
target_compile_features(scale PRIVATE cuda_std_17)
autotune_add_profile(scale SPEC scale.tune.json PROFILES profiles)  # also makes the target scale_tune
