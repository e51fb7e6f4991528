# autotune-slurm, against a real Slurm that the script starts and stops.
add_test(NAME slurm.shards COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/shards.sh" "$<TARGET_FILE:autotune>")
set_tests_properties(slurm.shards PROPERTIES LABELS slurm SKIP_RETURN_CODE 77 TIMEOUT 600)
