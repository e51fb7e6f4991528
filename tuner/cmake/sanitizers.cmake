# A sanitized build is a release build with more flags on some targets. What gets none, such as CUDA code and most test
# code, has the same command as in build/, so ccache compiles it once for both.

set(AUTOTUNE_SANITIZERS "" CACHE STRING "What to give -fsanitize=, for autotune's own C++")

if(AUTOTUNE_SANITIZERS)
  add_link_options(-fsanitize=${AUTOTUNE_SANITIZERS})
endif()

# autotune_sanitize(<target>): instruments the target's C++, unless it has the property AUTOTUNE_NOT_SANITIZED.
function(autotune_sanitize target)
  if(AUTOTUNE_SANITIZERS)
    set(flags -fsanitize=${AUTOTUNE_SANITIZERS} -fno-sanitize-recover=all -Og -g1 -fno-omit-frame-pointer -UNDEBUG
              -D_GLIBCXX_ASSERTIONS)
    set(is_wanted $<AND:$<COMPILE_LANGUAGE:CXX>,$<NOT:$<BOOL:$<TARGET_PROPERTY:AUTOTUNE_NOT_SANITIZED>>>>)
    target_compile_options(${target} PRIVATE "$<${is_wanted}:${flags}>")
  endif()
endfunction()

# autotune_sanitize_only_the_libraries(<target>): leaves a test's own code as it is. This does nothing under
# ThreadSanitizer, which reports false races unless it sees every atomic operation.
function(autotune_sanitize_only_the_libraries target)
  if(NOT AUTOTUNE_SANITIZERS OR AUTOTUNE_SANITIZERS MATCHES thread)
    return()
  endif()
  set_target_properties(${target} PROPERTIES AUTOTUNE_NOT_SANITIZED ON)
  # The linker keeps the first copy of an inline function, which must be the libraries' instrumented one.
  set(archives $<TARGET_FILE:autotune_commands>,$<TARGET_FILE:autotune_tuner>,$<TARGET_FILE:autotune_lookup>)
  target_link_options(${target} PRIVATE -Wl,--whole-archive,${archives},--no-whole-archive)
endfunction()
