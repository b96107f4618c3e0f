#!/usr/bin/env bash
# Starts a node on each machine of a Slurm allocation, runs one job on them, and exits with its status.
#
#     sbatch --nodes=4 slurm.sh ./program ARGUMENTS...
#
# `troupe` must be on the PATH of every machine, and they must share the home folder.
#SBATCH --ntasks-per-node=1
#SBATCH --exclusive
set -euo pipefail

export TROUPE_HOME=$HOME/.local/state/troupe-slurm-$SLURM_JOB_ID
export TROUPE_LOCAL=${TMPDIR:-/tmp}/troupe-slurm-$SLURM_JOB_ID
trap 'troupe stop --purge; wait; rm -rf "$TROUPE_HOME"' EXIT

# Slurm runs this script on the first machine.
listen=$SLURMD_NODENAME
# Debian and Ubuntu map a host's own name to 127.0.1.1, where no other machine reaches it.
if [[ $(getent ahostsv4 "$listen") == 127.* ]] && ((SLURM_JOB_NUM_NODES > 1)); then listen=0.0.0.0; fi
troupe start --listen "$listen"
head=$SLURMD_NODENAME:$(troupe status | awk -F: 'NR == 1 { print $NF }')
if ((SLURM_JOB_NUM_NODES > 1)); then
  others=$((SLURM_JOB_NUM_NODES - 1))
  # shellcheck disable=SC2016  # The shell on each machine expands it.
  srun --nodes="$others" --ntasks="$others" --exclude="$SLURMD_NODENAME" \
    sh -c 'troupe start --foreground --join "$1"; troupe stop --purge >/dev/null' node "$head" &
fi

until (($(troupe status --json | grep -c '"alive": true') >= SLURM_JOB_NUM_NODES)); do
  if ((SECONDS > 300)); then
    echo "not every machine has joined in 5 minutes" >&2
    exit 1
  fi
  sleep 0.5
done
troupe submit "$@"
