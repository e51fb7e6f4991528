#!/usr/bin/env bash
# Takes the last commit by a git URL, in all three ways, and runs what comes of it with the source gone. It builds
# autotune each time, so CTest leaves it out. The arguments go to cmake.
set -euo pipefail

here=$(dirname "$(realpath "$0")")
root=$(git -C "$here" rev-parse --show-toplevel)
url=file://$root
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export AUTOTUNE_PROFILES=$work/profiles

echo "== An install, and the unpacked package"
git clone -q "$url" checkout
CCACHE_BASEDIR=$work/checkout checkout/scripts/install "$work/installed" "$@"
cpack --config checkout/build-install/CPackConfig.cmake -G TGZ -B "$work/packed"
rm -rf checkout
mkdir unpacked
tar -xf packed/*.tar.gz -C unpacked --strip-components 1
installed/bin/autotune --kernel add
unpacked/bin/autotune --kernel add

echo "== pip"
"$root/tests/python/installed.sh" python3 "git+$url"

echo "== FetchContent"
cmake -S "$root/examples/subproject" -B parent -DAUTOTUNE_URL="$url" "$@"
cmake --build parent
parent/ask
parent/scale || (($? == 77))
parent/in_process || (($? == 77))
echo "passed"
