cmake_minimum_required(VERSION 3.25)
project(ask LANGUAGES C)

find_package(autotune REQUIRED)

add_executable(ask ask.c)
target_link_libraries(ask PRIVATE autotune::lookup)
