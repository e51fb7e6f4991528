# The projects in examples/, against the installed package. Building needs no GPU; running is skipped without one.
if(NOT AUTOTUNE_INSTALL)
  return()
elseif(AUTOTUNE_SANITIZERS OR CMAKE_CXX_FLAGS MATCHES "-fsanitize|--coverage")
  message(STATUS "The consumer tests are left out: an outside project cannot link instrumented archives")
  return()
endif()

set(prefix "${CMAKE_CURRENT_BINARY_DIR}/prefix")
set_property(GLOBAL PROPERTY autotune_test_prefix "${prefix}")
add_test(NAME consumers.uninstall COMMAND "${CMAKE_COMMAND}" -E rm -rf "${prefix}")
add_test(NAME consumers.install
         COMMAND "${CMAKE_COMMAND}" --install "${PROJECT_BINARY_DIR}" --config $<CONFIG> --prefix "${prefix}")
set_tests_properties(consumers.install PROPERTIES FIXTURES_SETUP package LABELS consumers)
set_tests_properties(consumers.uninstall PROPERTIES FIXTURES_CLEANUP package LABELS consumers)

cmake_path(GET CMAKE_CUDA_COMPILER PARENT_PATH cuda_bin)
cmake_path(GET CMAKE_COMMAND PARENT_PATH cmake_bin)
foreach(project IN ITEMS cmake_thrust racing_kernels make_lookup)
  foreach(step IN ITEMS build run)
    add_test(NAME consumers.${project}.${step}
             COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/run.sh" --work "${CMAKE_CURRENT_BINARY_DIR}/work" --only ${step}
                     "${prefix}" ${project})
    set_tests_properties(consumers.${project}.${step} PROPERTIES TIMEOUT 600
      ENVIRONMENT_MODIFICATION "PATH=path_list_prepend:${cmake_bin};PATH=path_list_prepend:${cuda_bin}")
  endforeach()
  set_tests_properties(consumers.${project}.build PROPERTIES
                       FIXTURES_REQUIRED package FIXTURES_SETUP ${project} LABELS consumers)
  set_tests_properties(consumers.${project}.run PROPERTIES
                       FIXTURES_REQUIRED "package;${project}" SKIP_RETURN_CODE 77 LABELS "consumers;gpu"
                       RESOURCE_LOCK gpu)
endforeach()

foreach(check IN ITEMS moved compilers libraries completion archives subproject)
  add_test(NAME consumers.package.${check} COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/package.sh" "${PROJECT_BINARY_DIR}" ${check})
  set_tests_properties(consumers.package.${check} PROPERTIES LABELS consumers SKIP_RETURN_CODE 77 TIMEOUT 600
    ENVIRONMENT "CUDACXX=${CMAKE_CUDA_COMPILER};CXX=${CMAKE_CXX_COMPILER}"
    ENVIRONMENT_MODIFICATION "PATH=path_list_prepend:${cmake_bin};PATH=path_list_prepend:${cuda_bin}")
endforeach()
