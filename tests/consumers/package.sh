#!/usr/bin/env bash
# One check of the package that a build folder makes. None needs a GPU. Exit status 77: a tool is missing.
# shellcheck disable=SC2329 # a check's function is called by its name
set -euo pipefail

if [[ $# -ne 2 || ! $2 =~ ^(moved|compilers|libraries|completion|archives|subproject)$ ]]; then
  echo "usage: $0 BUILD moved|compilers|libraries|completion|archives|subproject" >&2
  exit 2
fi
root=$(realpath "$(dirname "$(realpath "$0")")/../..")
examples=$root/examples
build=$(realpath "$1")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export XDG_CACHE_HOME=$work/cache AUTOTUNE_PROFILES=$work/profiles CUDA_VISIBLE_DEVICES=

needs() { hash "$@" || exit 77; }

# Prints a command's output, and fails unless the command succeeded and the output has the pattern.
expect() {
  local output
  output=$("${@:2}") || { echo "$output" && return 1; }
  echo "$output"
  grep -qE -- "$1" <<<"$output"
}

install_and_move() {
  cmake --install "$build" --prefix "$work/first" >/dev/null
  mv first "$1"
}

# The program under the prefix $1 compiles a built-in kernel, and finds its profile.
expect_to_work() {
  expect occupancy "$1/bin/autotune" --kernel add --json >/dev/null
  expect '\(exact\)|\(near_size\)' "$1/bin/autotune" lookup --kernel add --size 1M --gpu h100
}

moved() {
  install_and_move "the prefix"
  expect_to_work "the prefix"
  if grep -rIlF -e "$work/first" -e "$build" -e "$root/" "the prefix"/{lib,include}; then return 1; fi
  cmake -S "$examples/c_lookup" -B ask -DCMAKE_PREFIX_PATH="$work/the prefix"
  cmake --build ask
  expect 'blocks of' ask/ask
}

compilers() {
  needs gcc g++ pkg-config
  install_and_move prefix
  local flags libraries
  read -ra flags <<<"$(PKG_CONFIG_PATH=$work/prefix/lib/pkgconfig pkg-config --cflags autotune-lookup)"
  read -ra libraries <<<"$(PKG_CONFIG_PATH=$work/prefix/lib/pkgconfig pkg-config --libs autotune-lookup)"
  gcc -std=c99 -Wall -Wextra -Wpedantic -Werror "${flags[@]}" "$examples/c_lookup/ask.c" "${libraries[@]}" -o in_c
  g++ -std=c++17 -I prefix/include "$examples/subproject/ask.cpp" -L prefix/lib -lautotune_lookup -ldl -pthread -o in_cpp
  # A linker may take any file of an archive, so each must link with no more than the docs name.
  gcc "${flags[@]}" "$examples/c_lookup/ask.c" -Wl,--whole-archive prefix/lib/libautotune_lookup.a -Wl,--no-whole-archive \
    "${libraries[@]}" -o whole
  (cd / && expect 'blocks of' "$work/in_c" && expect 'blocks of' "$work/in_cpp")
  mv prefix later
  expect 'blocks of' env PATH="$work/later/bin" ./in_c

  read -ra libraries <<<"$(PKG_CONFIG_PATH=$work/later/lib/pkgconfig pkg-config --libs autotune-tuner)"
  nvcc -std=c++17 -Wno-deprecated-gpu-targets -I later/include "$examples/subproject/in_process.cu" "${libraries[@]}" -o in_process
  nvcc -std=c++17 -Wno-deprecated-gpu-targets -I later/include "$examples/subproject/in_process.cu" "${libraries[@]}" \
    -Xlinker --whole-archive,later/lib/libautotune_tuner.a,--no-whole-archive -o whole
  expect skipped bash -c './in_process; (($? == 77))'
  expect_no_cuda_library in_c in_cpp in_process
}

expect_no_cuda_library() {
  local file
  for file; do
    expect 'NEEDED.*libc\.so' readelf -d "$file" >needed
    if grep -E 'libcuda|nvrtc|cupti' needed; then return 1; fi
  done
}

libraries() {
  needs readelf nm
  install_and_move prefix
  expect_no_cuda_library prefix/bin/autotune
  nm -u prefix/lib/libautotune_lookup.a >symbols
  if grep -E ' (cu[A-Z]|cuda|nvrtc|cupti)' symbols; then return 1; fi
  nm -u prefix/lib/libautotune_tuner.a >symbols
  if grep -E ' (cu[A-Z]|nvrtc|cupti)' symbols; then return 1; fi
  if grep -rE '#include.*(nlohmann|fmt/|nvrtc|cupti)' prefix/include; then return 1; fi
}

# What Tab offers for the last of the words after `autotune`, on one line.
offered() {
  COMP_WORDS=("$work/prefix/bin/autotune" "$@")
  COMP_CWORD=$#
  _autotune "${COMP_WORDS[0]}" "${COMP_WORDS[$#]}" "${COMP_WORDS[$# - 1]}"
  echo "${COMPREPLY[*]}"
}

completion() {
  install_and_move prefix
  # shellcheck source=/dev/null
  source prefix/share/bash-completion/completions/autotune
  expect '^tune .*lookup' offered ''
  expect '^generate$' offered gen
  expect '^--budget$' offered --bud
  expect '^--plain --profiles$' offered lookup --p
  expect '^add add_vectorized$' offered --kernel ad
  expect '^h100 h100-pcie$' offered lookup --gpu h1
  expect '^cold$' offered tune --cache c
  expect '^$' offered tune --spec ''
}

archives() {
  needs cpack dpkg-deb
  cpack --config "$build/CPackConfig.cmake" -B "$work/packed"
  mkdir from_tar
  tar -xf packed/*.tar.gz -C from_tar --strip-components 1
  expect libstdc dpkg-deb --field packed/*.deb Depends
  dpkg-deb --extract packed/*.deb from_deb
  expect_to_work from_tar
  diff -r from_tar from_deb/usr
}

# Only configures: from_git.sh builds it.
subproject() {
  cmake -S "$examples/subproject" -B parent -DFETCHCONTENT_SOURCE_DIR_AUTOTUNE="$root" -DCMAKE_EXPORT_COMPILE_COMMANDS=ON
  expect '^CMAKE_BUILD_TYPE:STRING=$' grep CMAKE_BUILD_TYPE: parent/CMakeCache.txt
  grep '"command"' parent/compile_commands.json >commands
  if grep -E '_test\.cpp|/kernels/|-Werror' commands; then return 1; fi
  expect ask.cpp grep -E 'CMakeFiles/(scale|ask|in_process)\.dir' commands >own
  if grep -E -- '-Wall|\+\+20|visibility|-DAUTOTUNE_VERSION|all-major' own; then return 1; fi
  cmake --install parent --prefix installed
  [[ ! -e installed && ! -e parent/CPackConfig.cmake ]]
}

"$2"
