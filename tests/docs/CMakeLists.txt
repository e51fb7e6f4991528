find_package(Python3 3.10 QUIET COMPONENTS Interpreter)
if(NOT Python3_FOUND)
  message(STATUS "The tests of the docs are left out: they need Python 3.10")
  return()
endif()

add_test(NAME docs.structure COMMAND Python3::Interpreter -B "${CMAKE_CURRENT_SOURCE_DIR}/structure_test.py")
set_tests_properties(docs.structure PROPERTIES LABELS docs)

# The examples use the package that the consumers' tests install.
get_property(prefix GLOBAL PROPERTY autotune_test_prefix)
if(prefix)
  cmake_path(GET CMAKE_CUDA_COMPILER PARENT_PATH cuda_bin)
  cmake_path(GET CMAKE_COMMAND PARENT_PATH cmake_bin)
  add_test(NAME docs.examples COMMAND Python3::Interpreter -B "${CMAKE_CURRENT_SOURCE_DIR}/examples_test.py" "${prefix}")
  set_tests_properties(docs.examples PROPERTIES FIXTURES_REQUIRED package LABELS docs TIMEOUT 900
    ENVIRONMENT_MODIFICATION "PATH=path_list_prepend:${cmake_bin};PATH=path_list_prepend:${cuda_bin}")
endif()
