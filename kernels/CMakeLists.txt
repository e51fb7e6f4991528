# autotune::kernels: the launchers, built the way that a user builds theirs. The shipped profiles were measured with
# no flags or definitions, so giving this target any would make them stale.
add_library(autotune_kernels STATIC)
add_library(autotune::kernels ALIAS autotune_kernels)
autotune_own_target(autotune_kernels)
target_include_directories(autotune_kernels PUBLIC include)
target_link_libraries(autotune_kernels PUBLIC autotune::headers CUDA::cudart_static)

file(GLOB specs CONFIGURE_DEPENDS *.tune.json)
foreach(spec IN LISTS specs)
  cmake_path(GET spec STEM name)
  target_sources(autotune_kernels PRIVATE ${name}.cu)
  autotune_add_profile(autotune_kernels SPEC "${spec}" PROFILES "${PROJECT_SOURCE_DIR}/profiles")
endforeach()
