"""Prints a Kernel Tuner cache with made-up times, in which some configs failed."""

import itertools
import json
import random

PARAMETERS = {"block_size_x": list(range(32, 1025, 32)), "tile": [1, 2, 4, 8], "unroll": [0, 1, 2]}

dice = random.Random(1)
cache = {}
for values in itertools.product(*PARAMETERS.values()):
    time = "RuntimeFailedConfig" if dice.random() < 0.1 else dice.uniform(1, 2)
    cache[",".join(map(str, values))] = {**dict(zip(PARAMETERS, values, strict=True)), "time": time}
header = {"device_name": "none", "kernel_name": "made_up", "tune_params_keys": list(PARAMETERS)}
print(json.dumps({**header, "tune_params": PARAMETERS, "objective": "time", "cache": cache}))
