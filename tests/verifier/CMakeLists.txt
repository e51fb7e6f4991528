autotune_add_tests(verifier host_gpu.cpp verifier_test.cpp)
# mold also takes the real GPU code from the archive, and its symbols clash with those of host_gpu.cpp.
target_link_options(verifier_tests PRIVATE -fuse-ld=bfd)
