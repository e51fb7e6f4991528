#!/usr/bin/env bash
# Installs the package into a fresh environment, outside the checkout, and uses each of its parts. It needs no GPU.
#
# usage: tests/python/installed.sh PYTHON WHEEL|git+URL
set -euo pipefail

examples=$(realpath "$(dirname "$(realpath "$0")")/../../examples")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
"$1" -m venv "$work/environment"
"$work/environment/bin/pip" install --quiet "$2"
cd "$work"
export PATH=$work/environment/bin:$PATH AUTOTUNE_PROFILES=$work/profiles CUDA_VISIBLE_DEVICES=

prefix=$(python -c 'import autotune_cuda; print(autotune_cuda.prefix())')
if readelf -d "$prefix/bin/autotune" "$prefix"/lib/autotune/* | grep -E 'RPATH|RUNPATH'; then exit 1; fi
autotune --kernel add --json | python -c 'import json, sys; assert json.load(sys.stdin)["results"]'
python -c 'import autotune_cuda; assert autotune_cuda.find("builtin::add")(1000).grid == (4, 1, 1)'
cmake -S "$examples/c_lookup" -B ask -DCMAKE_PREFIX_PATH="$prefix"
cmake --build ask
ask/ask | grep 'blocks of'
