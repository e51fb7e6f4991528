# scripts/setup makes this environment, with what the package and its tests import.
set(cache "$ENV{XDG_CACHE_HOME}")
if(NOT cache)
  set(cache "$ENV{HOME}/.cache")
endif()
set(python "${cache}/autotune-tools/python/bin/python3")
if(AUTOTUNE_SANITIZERS OR NOT EXISTS "${python}")
  message(STATUS "The tests of the Python package are left out: they need scripts/setup, and a build with no sanitizer")
  return()
endif()

add_test(NAME python.package COMMAND "${python}" -B "${CMAKE_CURRENT_SOURCE_DIR}/package_test.py" "${PROJECT_BINARY_DIR}")
set_tests_properties(python.package PROPERTIES LABELS python TIMEOUT 600)
