#!/bin/sh
# profile_guest.sh BUILD: a job in a real cgroup, under a real agent. Run it only in an emulated machine.
set -e
grep -qw jobwatt_guest /proc/cmdline
bin=$1/bin work=$1/rig/workload
job=/sys/fs/cgroup/system.slice/slurmstepd.scope/job_7
export JOBWATT_SERVER=http://127.0.0.1:9780 JOBWATT_SOCKET="$PWD/socket"
await() { until "$@" >/dev/null 2>&1; do sleep 1; done; }
ask() { "$bin/jobwatt" job 7 --token-file data/admin.token "$@"; }
has() { ask --format json | grep "$1"; }

busybox ip link set lo up
"$bin/jobwatt-server" --data data --listen 127.0.0.1:9780 --munge-socket none &
await test -s data/admin.token
"$bin/jobwatt-agent" --token-file data/agent.token --state state --listen off --period 1 \
    --push-period 2 &
await test -S socket
mkfifo gate
mkdir -p "$job/step_0"
echo +cpuset >"$job/../cgroup.subtree_control"
echo 1-2 >"$job/cpuset.cpus"
# The workloads end between readings, and the shell that waited for them stays.
SLURM_JOB_ID=7 JOBWATT_PROFILE=cpu,io sh -c 'echo $$ >"$0/step_0/cgroup.procs"; read -r _ <gate
    for _ in 1 2 3 4; do "$1" faults 10000 naps 50 write /dev/null 8; done; read -r _ <gate' \
    "$job" "$work" &
shell=$!
await has '"page_faults": [0-9]'
echo >gate
"$work" faults 50000 write /dev/null 50 # outside the job
await has '"write_bytes": 335544'
echo >gate
wait $shell
rmdir "$job/step_0" "$job"
await has '^  "end": "'
ask
echo "job $(ask --format json | tr -d ' \n')"
