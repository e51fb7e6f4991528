# shellcheck shell=bash
# What the scripts share. Sourced, not run.

root=$(dirname "$(dirname "$(realpath "${BASH_SOURCE[0]}")")")
deps=$root/.deps
# What every checkout shares: the linters, their results, Kernel Tuner and conda's downloads.
# shellcheck disable=SC2034 # the scripts that source this use it
tools_cache=${XDG_CACHE_HOME:-$HOME/.cache}/autotune-tools

say() { echo "${0##*/}: $*" >&2; }
has() { command -v "$1" >/dev/null; }

# Puts whatever scripts/setup took from conda-forge ahead of the system's own.
use_deps() {
  if [[ -x $deps/build/bin/g++ ]]; then
    export PATH=$deps/build/bin:$PATH CXX=$deps/build/bin/g++ CUDAHOSTCXX=$deps/build/bin/g++
    export CMAKE_PREFIX_PATH=$deps/build
  fi
  if [[ -x $deps/build/bin/nvcc ]]; then export CUDACXX=$deps/build/bin/nvcc; fi
  if has ninja; then export CMAKE_GENERATOR=${CMAKE_GENERATOR:-Ninja}; fi
  export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}
}

# The nvcc that CMake will choose, if any.
find_nvcc() {
  local nvcc
  for nvcc in "${CUDACXX:-}" "${CUDA_HOME:-/nowhere}/bin/nvcc" "${CUDA_PATH:-/nowhere}/bin/nvcc" nvcc \
    /usr/local/cuda/bin/nvcc; do
    command -v "$nvcc" && return
  done
  return 1
}

# Configures build/, unless that has been done.
configure_once() {
  [[ -f $root/build/CMakeCache.txt && (-f $root/build/build.ninja || -f $root/build/Makefile) ]] ||
    cmake -S "$root" --preset default
}
