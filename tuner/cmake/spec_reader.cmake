# A project that builds autotune from source has no `autotune` to ask while it configures. So the few sources that read a
# spec's names are compiled then, once for each build folder.

function(_autotune_build_spec_reader variable)
  cmake_path(GET CMAKE_CURRENT_FUNCTION_LIST_DIR PARENT_PATH tuner)
  get_target_property(folder autotune_tuner BINARY_DIR)
  set(reader "${folder}/spec_reader")
  set(${variable} "${reader}" PARENT_SCOPE)
  if(EXISTS "${reader}")
    return()
  endif()

  set(text "#define AUTOTUNE_VERSION \"\"\n")
  foreach(source IN ITEMS support/counts support/field support/files support/hash support/json support/json_text
                          support/lock_claim support/text spec/spec_names)
    string(APPEND text "#include \"${source}.cpp\"\n")
  endforeach()
  string(APPEND text "int main(int, char** argv) { return autotune::print_spec_names(argv[2]); }\n")
  get_property(libraries GLOBAL PROPERTY AUTOTUNE_SPEC_READER_INCLUDE_DIRS)
  set(CMAKE_TRY_COMPILE_CONFIGURATION Debug)
  set(CMAKE_CXX_FLAGS_DEBUG "")
  try_compile(is_built SOURCE_FROM_VAR spec_reader.cpp text NO_CACHE CXX_STANDARD 20
              CMAKE_FLAGS "-DINCLUDE_DIRECTORIES=${tuner};${tuner}/include;${libraries}"
              COMPILE_DEFINITIONS -DFMT_HEADER_ONLY -w LINK_LIBRARIES pthread COPY_FILE "${reader}" OUTPUT_VARIABLE log)
  if(NOT is_built)
    message(FATAL_ERROR "autotune_add_profile: cannot build the reader of specs:\n${log}")
  endif()
endfunction()

# The libraries' targets are visible only in autotune's own folder.
get_target_property(fmt_dirs fmt::fmt-header-only INTERFACE_INCLUDE_DIRECTORIES)
get_target_property(json_dirs nlohmann_json::nlohmann_json INTERFACE_INCLUDE_DIRECTORIES)
set_property(GLOBAL PROPERTY AUTOTUNE_SPEC_READER_INCLUDE_DIRS ${fmt_dirs} ${json_dirs} "${AUTOTUNE_XXHASH_INCLUDE_DIR}")
