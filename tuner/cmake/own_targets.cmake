# Settings for autotune's own targets. None of them reaches a project that uses autotune.

# Everything here is header-only, opened at run time, or compiled into autotune::lookup as fmt is, so the installed
# archives need none of it.
add_library(autotune_internals INTERFACE)
target_include_directories(autotune_internals INTERFACE "${PROJECT_SOURCE_DIR}/tuner" "${PROJECT_SOURCE_DIR}/tuner/include")
target_include_directories(autotune_internals SYSTEM INTERFACE
                           ${CUDAToolkit_INCLUDE_DIRS} "${AUTOTUNE_CUPTI_INCLUDE_DIR}" "${AUTOTUNE_XXHASH_INCLUDE_DIR}" "${AUTOTUNE_ZSTD_INCLUDE_DIR}"
                           "${AUTOTUNE_LZ4_INCLUDE_DIR}"
                           $<TARGET_PROPERTY:fmt::fmt-header-only,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(autotune_internals INTERFACE nlohmann_json::nlohmann_json)
target_compile_definitions(autotune_internals INTERFACE AUTOTUNE_VERSION="${PROJECT_VERSION}"
  "$<$<COMPILE_LANGUAGE:CXX>:FMT_BEGIN_NAMESPACE=namespace fmt { inline namespace in_autotune {>"
  "$<$<COMPILE_LANGUAGE:CXX>:FMT_END_NAMESPACE=}}>")

# autotune_own_target(<target>): our language levels, warnings and sanitizers.
function(autotune_own_target target)
  set_target_properties(${target} PROPERTIES
    CXX_STANDARD 20 CXX_STANDARD_REQUIRED ON CXX_EXTENSIONS OFF CXX_SCAN_FOR_MODULES OFF
    CUDA_STANDARD 17 CUDA_STANDARD_REQUIRED ON CUDA_EXTENSIONS OFF CUDA_SEPARABLE_COMPILATION OFF
    POSITION_INDEPENDENT_CODE ON UNITY_BUILD_MODE GROUP
    COMPILE_WARNING_AS_ERROR ${AUTOTUNE_WARNINGS_AS_ERRORS})
  target_compile_options(${target} PRIVATE
    "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wpedantic;-Wshadow;-Wno-missing-field-initializers>"
    "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-Wall,-Wextra>")
  autotune_sanitize(${target})
endfunction()

# autotune_join_sources(<target> <group> <source>...): compiles the C++ sources as one file, unless
# CMAKE_UNITY_BUILD is OFF. Most of the time that each takes alone goes to the headers that all include.
function(autotune_join_sources target group)
  list(FILTER ARGN INCLUDE REGEX "\\.cpp$")
  string(MAKE_C_IDENTIFIER ${group} group)
  set_source_files_properties(${ARGN} PROPERTIES UNITY_GROUP ${group})
  if(NOT DEFINED CMAKE_UNITY_BUILD)
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON)
  endif()
endfunction()

# autotune_add_folders(<target> <folder>...): every source of these folders, with the internal headers.
function(autotune_add_folders target)
  foreach(folder IN LISTS ARGN)
    file(GLOB sources CONFIGURE_DEPENDS "${folder}/*.cpp" "${folder}/*.cu")
    target_sources(${target} PRIVATE ${sources})
    autotune_join_sources(${target} ${folder} ${sources})
  endforeach()
  autotune_own_target(${target})
  target_link_libraries(${target} PRIVATE $<BUILD_INTERFACE:autotune_internals>)
  set_target_properties(${target} PROPERTIES AUTOTUNE_IS_INSTALLED ON)
  autotune_precompile_headers(${target} tuner ${autotune_library_headers})
  if(CMAKE_BUILD_TYPE STREQUAL Debug OR AUTOTUNE_SANITIZERS)
    autotune_link_quickly(${target})
  endif()
endfunction()
