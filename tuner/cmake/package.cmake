# The install rules and CPack. The layout is the same on every distribution, and the prefix can be moved: the
# program finds its files from where it is.
include(CMakePackageConfigHelpers)
set(here "${CMAKE_CURRENT_LIST_DIR}")
set(staged "${PROJECT_BINARY_DIR}/package")

install(TARGETS autotune autotune_headers autotune_lookup autotune_tuner EXPORT autotuneTargets
        RUNTIME DESTINATION bin ARCHIVE DESTINATION lib)
install(TARGETS autotune_inject autotune_python LIBRARY DESTINATION lib/autotune)
install(PROGRAMS tuner/cli/autotune-slurm DESTINATION bin)
install(DIRECTORY tuner/include/ DESTINATION include)
install(DIRECTORY kernels profiles schemas DESTINATION share/autotune
        FILES_MATCHING PATTERN "*.json" PATTERN "*.cuh" PATTERN include EXCLUDE PATTERN trials EXCLUDE PATTERN runs EXCLUDE)
# What the docs link to.
install(DIRECTORY schemas profiles DESTINATION share/doc/autotune
        FILES_MATCHING PATTERN "*.json" PATTERN trials EXCLUDE PATTERN runs EXCLUDE)
install(DIRECTORY examples DESTINATION share/doc/autotune PATTERN __pycache__ EXCLUDE)
install(FILES README.md CHANGELOG.md LICENSE DESTINATION share/doc/autotune)
install(DIRECTORY docs DESTINATION share/doc/autotune)
install(FILES tuner/cli/completion.bash DESTINATION share/bash-completion/completions RENAME autotune)

set(profiles_folder share/autotune/profiles)
configure_package_config_file("${here}/autotuneConfig.cmake.in" "${staged}/autotuneConfig.cmake"
                              INSTALL_DESTINATION lib/cmake/autotune PATH_VARS profiles_folder)
write_basic_package_version_file("${staged}/autotuneConfigVersion.cmake" COMPATIBILITY AnyNewerVersion)
install(EXPORT autotuneTargets NAMESPACE autotune:: DESTINATION lib/cmake/autotune)
install(FILES "${staged}/autotuneConfig.cmake" "${staged}/autotuneConfigVersion.cmake" "${here}/autotune_add_profile.cmake"
              "${here}/autotune_target_flags.cmake" DESTINATION lib/cmake/autotune)

function(autotune_install_pc pc_name pc_libraries pc_description)
  configure_file("${here}/autotune.pc.in" "${staged}/${pc_name}.pc" @ONLY)
  install(FILES "${staged}/${pc_name}.pc" DESTINATION lib/pkgconfig)
endfunction()
autotune_install_pc(autotune "-lautotune_lookup" "Generated headers and autotune::find")
autotune_install_pc(autotune-lookup "-lautotune_lookup" "Generated headers and autotune::find")
autotune_install_pc(autotune-tuner "-lautotune_tuner -lautotune_lookup" "autotune::tune; link your own CUDA runtime after it")

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The autotune maintainers")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6, libstdc++6, zlib1g, libzstd1, liblz4-1")
set(CPACK_RESOURCE_FILE_LICENSE "${PROJECT_SOURCE_DIR}/LICENSE")
include(CPack)
