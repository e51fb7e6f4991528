#!/usr/bin/env bash
# Four shards on a real Slurm, one of them killed and run again, must merge to the winner of one exhaustive run.
# The work is a replay of SPACE, or of a space that is made here. Exits 77 where Slurm cannot be started.
#
# usage: tests/slurm/shards.sh AUTOTUNE [SPACE]
set -euo pipefail
here=$(dirname "$(realpath "$0")")
# shellcheck source=tests/slurm/cluster.sh
source "$here/cluster.sh"
isolate "$@"

submit=$here/../../tuner/cli/autotune-slurm
REAL_AUTOTUNE=$(realpath "$1")
export REAL_AUTOTUNE HOLD=$work/hold
# Names that would do something if a shell, or Slurm, read them as anything but text.
space=$work/$'a "space" $(touch ran); `touch ran` *\n.json'
folder="$work/shards %j [1] \$(touch ran)"
if (($# > 1)); then
  cp "$2" "$space"
else
  python3 "$here/make_space.py" >"$space"
fi
cd "$work"

# A replay is over too soon to be killed. While $HOLD exists, shard 3 waits for its space on that empty pipe.
mkdir bin
cat >bin/autotune <<'END'
#!/usr/bin/env bash
printf '%s\0' "$@" >"arguments-${SLURM_ARRAY_TASK_ID:-merge}"
[[ ${SLURM_ARRAY_TASK_ID-} == 3 && -p $HOLD ]] && exec "$REAL_AUTOTUNE" replay "$HOLD" "${@:3}"
exec "$REAL_AUTOTUNE" "$@"
END
chmod +x bin/autotune
PATH=$work/bin:$PATH
mkfifo "$HOLD"

# refused TEXT ARGUMENT...
refused() {
  local status=0
  "$submit" "${@:2}" 2>refusal || status=$?
  if ((status != 2)) || ! grep -qF -- "$1" refusal; then fail "${*:2}: exit status $status, $(<refusal)"; fi
}
has_ended() { [[ -z $(squeue --noheader --jobs="$1") ]]; }
job=(replay "$space" --budget 1000000 --json)

start_cluster
refused "takes a count" --shards 0 -- "${job[@]}"
refused "needs a value" --shards -- "${job[@]}"
refused "after --" --shards 4
refused "only tune and replay" --shards 4 -- show
refused "leave out --shard" --shards 4 -- "${job[@]}" --shard 1/4
refused "no shard 5 of 4" --shards 4 --only 5 -- "${job[@]}"
refused "needs the --folder" --shards 4 --only 3 -- "${job[@]}"
refused "Invalid generic resource" --shards 4 --folder gpu -- --kernel add # it asks for a GPU, and there is none

ids=$("$submit" --shards 4 --folder "$folder" --sbatch --time=5 -- "${job[@]}")
read -r array merge <<<"$ids"
await "shard 3 to start" test -e arguments-3
has_ended "$merge" && fail "the merge did not wait for the shards"
scancel --signal=KILL "${array}_3"
await "the first merge" has_ended "$merge"
grep -qF "shard 3/4 is missing" "$folder/merge.log" || fail "the merge said: $(<"$folder/merge.log")"
grep -qF -- "--only 3" "$folder/merge.log" || fail "the merge did not say how to finish"
[[ ! -s $folder/merge.out ]] || fail "three shards of four gave a result"
[[ $(scontrol show job "$merge") == *ExitCode=1:0* ]] || fail "the merge did not exit 1"
echo "ok: shard 3 was killed, and the merge named it"

rm "$HOLD"
refused "already has shards" --shards 4 --folder "$folder" -- "${job[@]}"
rm arguments-1
"$submit" --shards 4 --folder "$folder" --only 3 --wait -- "${job[@]}" >merged.json
[[ ! -e arguments-1 ]] || fail "--only 3 ran shard 1"
printf '%s\0' "${job[@]}" --shard 3/4 --output "$folder/shard-3.json" | cmp - arguments-3 ||
  fail "the arguments changed on their way"

# With no GPU every shard fails, and what is left to see is the merge's arguments.
CUDA_VISIBLE_DEVICES='' "$submit" --shards=1 --folder tuned --gres '' --wait -- --kernel add --profiles 'my profiles' \
  2>/dev/null && fail "a job whose shards failed exited 0"
printf '%s\0' merge "$(realpath tuned)" --profiles 'my profiles' | cmp - arguments-merge ||
  fail "the merge did not get --profiles"
[[ ! -e ran ]] || fail "an argument was run as a command"
stop_cluster

"$REAL_AUTOTUNE" "${job[@]}" >whole.json
python3 - <<'END'
import json

merged, whole = (json.load(open(name)) for name in ("merged.json", "whole.json"))
assert len(whole["trials"]) == whole["configs"], "the unsharded run was not exhaustive"
assert sorted(map(str, merged["trials"])) == sorted(map(str, whole["trials"])), "the trials differ"
assert merged["best"] == whole["best"] is not None, (merged["best"], whole["best"])
print(f"ok: both tried {whole['configs']} configs, and chose {merged['best']}")
END
