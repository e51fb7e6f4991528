# autotune::headers: all that a generated header needs.
add_library(autotune_headers INTERFACE)
target_include_directories(autotune_headers INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
if(NOT PROJECT_IS_TOP_LEVEL)
  set_target_properties(autotune_headers PROPERTIES SYSTEM ON)  # as when installed: the parent's warnings are its own
endif()
target_compile_features(autotune_headers INTERFACE cxx_std_17)
target_link_libraries(autotune_headers INTERFACE ${CMAKE_DL_LIBS})

# autotune::lookup: autotune::find and the C interface. It needs nothing of CUDA.
add_library(autotune_lookup STATIC)
autotune_add_folders(autotune_lookup profile/lookup)
# A program links a joined folder whole, so this has only the files that read a profile. The tuner has the rest.
set(profile_reader
    support/counts.cpp support/field.cpp support/files.cpp support/fmt_library.cpp support/folders.cpp support/hash.cpp
    support/json.cpp support/json_text.cpp support/lock_claim.cpp support/text.cpp
    core/architectures.cpp core/element.cpp core/expression_syntax.cpp core/formulas.cpp core/launch_rule.cpp
    core/trial.cpp core/values.cpp profile/config_json.cpp profile/profile.cpp profile/profile_folder.cpp
    profile/profile_json.cpp)
list(TRANSFORM profile_reader PREPEND "${CMAKE_CURRENT_SOURCE_DIR}/")
target_sources(autotune_lookup PRIVATE ${profile_reader})
set_source_files_properties(support/fmt_library.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON SKIP_PRECOMPILE_HEADERS ON)
# By name, so that a project whose only language is C or CUDA can link it.
target_link_libraries(autotune_lookup PUBLIC autotune_headers PRIVATE pthread
                      INTERFACE $<$<LINK_LANGUAGE:C>:stdc++> $<$<LINK_LANGUAGE:C>:m>)

# autotune::tuner: the engine and autotune::tune. It takes the CUDA runtime of the program that links it, as
# that is the one that knows the program's kernels. NVRTC, CUPTI and the driver are opened at run time.
add_library(autotune_tuner STATIC)
autotune_add_folders(autotune_tuner support core spec profile search analysis compile gpu gpu/worker engine jobs
                     capture capture/run)
target_link_libraries(autotune_tuner PRIVATE $<BUILD_INTERFACE:Eigen3::Eigen>)
get_target_property(tuner_sources autotune_tuner SOURCES)
list(REMOVE_ITEM tuner_sources ${profile_reader})
set_property(TARGET autotune_tuner PROPERTY SOURCES ${tuner_sources})
target_link_libraries(autotune_tuner PUBLIC autotune_lookup)
set_target_properties(autotune_tuner PROPERTIES CUDA_ARCHITECTURES all-major)
target_compile_options(autotune_tuner PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:-Wno-deprecated-gpu-targets>)
# Eigen is slow to compile, and far too slow to run unoptimised.
# It must keep its work off the stack, since a stack that cannot grow is a crash with no message.
set_source_files_properties(search/matrix.cpp PROPERTIES COMPILE_DEFINITIONS EIGEN_STACK_ALLOCATION_LIMIT=0)
set_source_files_properties(search/matrix.cpp PROPERTIES COMPILE_OPTIONS "-O2;-fno-sanitize=all" SKIP_UNITY_BUILD_INCLUSION ON
                            SKIP_PRECOMPILE_HEADERS ON)
# CUDA's headers take short names.
set_source_files_properties(core/float_bits.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
set_source_files_properties(compile/toolkit.cpp PROPERTIES
                            COMPILE_DEFINITIONS AUTOTUNE_BUILD_NVCC="${CMAKE_CUDA_COMPILER}")

foreach(name IN ITEMS headers lookup tuner)
  set_target_properties(autotune_${name} PROPERTIES EXPORT_NAME ${name})
endforeach()
add_library(autotune::headers ALIAS autotune_headers)
add_library(autotune::lookup ALIAS autotune_lookup)
set_target_properties(autotune_lookup autotune_tuner PROPERTIES CXX_VISIBILITY_PRESET hidden)

# What only the command needs is in no installed archive: other tuners' formats, with their zlib, shards and output.
add_library(autotune_commands STATIC)
autotune_add_folders(autotune_commands cluster interop output output/header)
target_link_libraries(autotune_commands PRIVATE autotune_tuner ZLIB::ZLIB)

add_executable(autotune)
autotune_add_folders(autotune cli)
# The tests of several GPUs link their own in place of the first two, and the verifier's tests link only the others.
set_source_files_properties(cli/main.cpp gpu/query.cpp gpu/buffer.cpp gpu/unordered.cpp gpu/verifier.cpp
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(autotune PRIVATE autotune_commands autotune_tuner CLI11::CLI11 CUDA::cudart_static)
set_target_properties(autotune PROPERTIES RUNTIME_OUTPUT_DIRECTORY "$<1:${PROJECT_BINARY_DIR}>" CUDA_RUNTIME_LIBRARY None)
add_executable(autotune::autotune ALIAS autotune)

# autotune::tune runs its trials in the `autotune` program, so a program that calls it needs that built too.
add_library(autotune_tuner_with_program INTERFACE)
target_link_libraries(autotune_tuner_with_program INTERFACE autotune_tuner)
target_compile_definitions(autotune_tuner_with_program INTERFACE "AUTOTUNE_PROGRAM=\"${PROJECT_BINARY_DIR}/autotune\"")
add_dependencies(autotune_tuner_with_program autotune)
add_library(autotune::tuner ALIAS autotune_tuner_with_program)

# What `autotune run` puts into a program. It brings its own C++ and CUDA runtimes and shows one symbol, so that it
# neither needs nor disturbs the program's.
add_library(autotune_inject MODULE)
autotune_add_folders(autotune_inject inject)
target_link_libraries(autotune_inject PRIVATE autotune_tuner CUDA::cudart_static)
target_link_options(autotune_inject PRIVATE -static-libstdc++ -static-libgcc LINKER:--as-needed LINKER:-z,nodelete
                    "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/inject/exports.map")
set_target_properties(autotune_inject PROPERTIES CUDA_RUNTIME_LIBRARY None
                      LIBRARY_OUTPUT_DIRECTORY "$<1:${PROJECT_BINARY_DIR}/lib/autotune>")
add_dependencies(autotune autotune_inject)

# What the Python package loads. It too brings its own C++ runtime.
add_library(autotune_python MODULE)
autotune_add_folders(autotune_python python)
target_link_libraries(autotune_python PRIVATE autotune_tuner)
target_link_options(autotune_python PRIVATE -static-libstdc++ -static-libgcc LINKER:--undefined=autotune_lookup
                    "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/python/exports.map")
set_target_properties(autotune_python PROPERTIES CUDA_RUNTIME_LIBRARY None
                      LIBRARY_OUTPUT_DIRECTORY "$<1:${PROJECT_BINARY_DIR}/lib/autotune>")

# The program finds its files beside it in the build folder, as it does under an install prefix.
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/share/autotune")
file(CREATE_LINK "${PROJECT_SOURCE_DIR}/kernels" "${PROJECT_BINARY_DIR}/share/autotune/kernels" SYMBOLIC)
file(CREATE_LINK "${PROJECT_SOURCE_DIR}/profiles" "${PROJECT_BINARY_DIR}/share/autotune/profiles" SYMBOLIC)
file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/include" "${PROJECT_BINARY_DIR}/include" SYMBOLIC)
# A program that links this build's archives finds the checkout's profiles. What is installed never holds that path.
set(checkout_profiles "AUTOTUNE_INSTALLED_PROFILES=\"${PROJECT_SOURCE_DIR}/profiles\"")
target_compile_definitions(autotune_lookup INTERFACE
  "$<BUILD_INTERFACE:$<$<NOT:$<BOOL:$<TARGET_PROPERTY:AUTOTUNE_IS_INSTALLED>>>:${checkout_profiles}>>")
