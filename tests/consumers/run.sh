#!/usr/bin/env bash
# Builds, tunes and runs the example projects against an installed autotune, in copies outside the source tree.
# Exit status: 0 if all passed, 1 if one failed, and otherwise 77 if one was skipped.
# shellcheck disable=SC2329 # a project's function is called by its name
set -uo pipefail

usage() {
  echo "usage: $0 [--work DIR] [--only build|run] PREFIX [cmake_thrust|racing_kernels|make_lookup|pytorch]..." >&2
  exit 2
}

examples=$(realpath "$(dirname "$(realpath "$0")")/../../examples")
work=
only=
while [[ $# -ge 2 && $1 == --* ]]; do
  case $1 in
    --work) work=$(realpath -m "$2") ;;
    --only) only=$2 ;;
    *) usage ;;
  esac
  shift 2
done
[[ $# -ge 1 && -x $1/bin/autotune && $only =~ ^(build|run|)$ ]] || usage
prefix=$(realpath "$1")
shift
[[ $# -ge 1 ]] || set -- cmake_thrust racing_kernels make_lookup pytorch
if [[ -z $work ]]; then
  work=$(mktemp -d)
  trap 'rm -rf "$work"' EXIT
fi

export PATH=$prefix/bin:$PATH
PKG_CONFIG_PATH=$(find "$prefix" -type d -name pkgconfig -printf '%p:')${PKG_CONFIG_PATH:-}
export PKG_CONFIG_PATH

# Runs a program, and fails unless one of its lookups found the measurement that was just stored.
expect_exact() {
  "$@" | tee output.txt
  grep -qF '(exact)' output.txt
}

# cmake_project STEP TARGET
cmake_project() {
  if [[ $1 == build ]]; then
    cmake -B build -DCMAKE_PREFIX_PATH="$prefix" -DCMAKE_BUILD_TYPE=Release
    cmake --build build
  else
    "build/$2" # with no profile yet
    cmake --build build --target "$2_tune"
    cmake --build build
    expect_exact "build/$2"
  fi
}

cmake_thrust() { cmake_project "$1" scale; }
racing_kernels() { cmake_project "$1" row_sums; }

make_lookup() {
  if [[ $1 == build ]]; then
    make
  else
    make tune
    expect_exact ./blend
  fi
}

pytorch() {
  [[ $1 == build ]] || TORCH_EXTENSIONS_DIR=$PWD/build python3 main.py
}

try() (
  set -e
  if [[ $only != run ]]; then
    rm -rf "${work:?}/$1"
    mkdir -p "$work"
    cp -R "$examples/$1" "$work"
  fi
  cd "$work/$1"
  export AUTOTUNE_PROFILES=$PWD/profiles
  for step in ${only:-build run}; do "$1" "$step"; done
)

result=0
for project; do
  [[ $project =~ ^(cmake_thrust|racing_kernels|make_lookup|pytorch)$ ]] || usage
  try "$project"
  case $? in
    0) echo "$project: passed" ;;
    77) echo "$project: skipped" && result=$((result == 1 ? 1 : 77)) ;;
    *) echo "$project: FAILED" && result=1 ;;
  esac
done
exit "$result"
