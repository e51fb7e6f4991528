# shellcheck shell=bash
# A Slurm of one node, with its own munge key, ports and state. Source it, and call `isolate "$@"` first.

skip() {
  echo "skipped: $1"
  exit 77
}

# Runs the calling script again in namespaces of its own. The only network there is loopback, so the cluster can
# reach nothing and be reached by nothing, and every process that it starts ends with the script.
isolate() {
  PATH+=:/usr/sbin:/sbin
  if (($$ == 1)) && [[ ${AUTOTUNE_SLURM_WORK-} ]]; then
    work=$AUTOTUNE_SLURM_WORK
    ip link set lo up
    ip address add 127.0.0.2/8 dev lo # with no address but 127.0.0.1, glibc resolves no name for Slurm
    hostname localhost
    return
  fi
  local program status=0 unshare=(unshare --net --uts --pid --mount-proc --fork --kill-child)
  for program in slurmctld slurmd sbatch munged mungekey ip unshare python3; do
    command -v "$program" >/dev/null ||
      skip "needs $program; install slurmctld, slurmd, slurm-client, munge, iproute2 and python3"
  done
  ((EUID == 0)) || skip "needs root, as slurmd does"
  "${unshare[@]}" true || skip "needs permission to make network and process namespaces"
  work=$(mktemp -d)
  # shellcheck disable=SC2064 # the folder is known now
  trap "rm -rf ${work@Q}" EXIT
  AUTOTUNE_SLURM_WORK=$work timeout --foreground --signal=KILL 500 "${unshare[@]}" "$0" "$@" || status=$?
  exit "$status"
}

# await WHAT COMMAND...: until the command succeeds, for two minutes at most.
await() {
  local deadline=$((SECONDS + 120))
  until "${@:2}" &>/dev/null; do
    ((SECONDS < deadline)) || fail "timed out waiting for $1"
    sleep 0.2
  done
}

fail() {
  echo "FAILED: $1" >&2
  tail -n 20 "$work"/slurm/*.log >&2
  exit 1
}

node_is_idle() { [[ $(sinfo --noheader --format=%t) == idle ]]; }

start_cluster() {
  local state=$work/slurm
  unset "${!SLURM_@}" "${!SBATCH_@}" "${!SQUEUE_@}" "${!SCANCEL_@}" "${!SINFO_@}"
  export SLURM_CONF=$state/slurm.conf
  mkdir "$state" "$state/controller" "$state/node"
  cat >"$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket=$state/munge.socket
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/node
SlurmctldPidFile=$state/slurmctld.pid
SlurmdPidFile=$state/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=4
PartitionName=all Nodes=localhost Default=YES MaxTime=5
END
  mungekey --create --keyfile="$state/munge.key"
  # --force: munged wants every folder above its socket to be open to all, and this one is private.
  munged --foreground --force --key-file="$state/munge.key" --socket="$state/munge.socket" \
    --pid-file="$state/munged.pid" --seed-file="$state/munge.seed" &>"$state/munged.log" &
  daemons=($!)
  await munged munge --no-input --socket="$state/munge.socket"
  slurmctld -D &>"$state/slurmctld.log" &
  daemons+=($!)
  slurmd -D &>"$state/slurmd.log" &
  daemons+=($!)
  await "the node" node_is_idle
}

stop_cluster() {
  kill "${daemons[@]}"
  wait "${daemons[@]}" || true
}
