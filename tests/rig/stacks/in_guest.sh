#!/bin/sh
# in_guest.sh BIN: a job in a real cgroup, under a real agent. Run it only in an emulated machine.
set -e
grep -qw jobwatt_guest /proc/cmdline
bin=$1
job=/sys/fs/cgroup/system.slice/slurmstepd.scope/job_7
export JOBWATT_SERVER=http://127.0.0.1:9780 JOBWATT_SOCKET="$PWD/socket"
await() { until "$@" >/dev/null 2>&1; do sleep 1; done; }
ask() { "$bin/jobwatt" job 7 --token-file data/admin.token "$@"; }
has_clock() { grep -qs perf_event "/proc/$(pidof jobwatt-stacks)/maps"; }
is_complete() { ask --format json | grep -A1 '"sees_kernel"' | grep '"complete": true'; }
# As a step's task, which the scheduler moves into the group.
task() {
    sh -c 'echo $$ >"$0/step_0/cgroup.procs"; exec setpriv --reuid 1001 --regid 1001 --clear-groups "$@"' "$job" "$@"
}

busybox ip link set lo up
echo 3 >/proc/sys/kernel/perf_event_paranoid # so that only the agent's own rights can do it
mkdir -p "$job/step_0"
"$bin/jobwatt-server" --data data --listen 127.0.0.1:9780 --munge-socket none &
await test -s data/admin.token
rmdir "$job/step_0" "$job"
"$bin/jobwatt-agent" --token-file data/agent.token --state state --listen 127.0.0.1:0 --period 1 \
    --push-period 2 --profile-force stacks &
await test -S socket
SLURM_JOB_ID=7 SLURM_JOB_UID=1001 "$bin/jobwatt-agent" job-start
mkdir -p "$job/step_0"
task sleep 1000 &
await has_clock
sleep 2
./burner cold 2 & # outside the job
task ./burner hot 2
task ./burner plugin 1
task sh -c './burner threads 0.1; sleep 3' # gone before its samples are read
sh -c 'echo $$ >"$0/step_0/cgroup.procs"; exec ./burner cold 1' "$job"
cp burner raised
chmod 4755 raised
task ./raised cold 1
sleep 2
echo 1 >"$job/cgroup.kill"
SLURM_JOB_ID=7 "$bin/jobwatt-agent" job-end
await is_complete
ask
ask --format folded | sed 's/^/folded /'
