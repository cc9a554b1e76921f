#!/bin/sh
# slurm_guest.sh AGENT: the jobs of test_slurm_cgroups.py, beside slurm_cluster.sh's cluster in a guest.
# Prints lines of "fact NAME VALUE...".
set -eu
# shellcheck source=/dev/null
. ./n1.sh
scope=/sys/fs/cgroup/system.slice/n1_slurmstepd.scope
fact() { echo fact "$@"; }
await() { timeout 400 sh -c "until $1; do sleep 1; done"; }
trap 'grep -h "error\|jobwatt" n1.log agent.log; cat work/*.out' EXIT

"$1" --host n1 --state agent --listen off --idle-power 20 --no-model --period 1 2>agent.log &
agent=$!
await 'grep -q accounting agent.log'

# shellcheck disable=SC2016 # for the job's shell
submit() {
    (cd work && setpriv --reuid=nobody --regid=nogroup --clear-groups sbatch --parsable -o %j.out \
        -w n1 --gres=gpu:1 --wrap '
        echo fact gpu$SLURM_JOB_ID $SLURM_JOB_GPUS
        echo fact refused$SLURM_JOB_ID $(cat ../nvidia? 2>&1 | grep -c "not permitted")
        touch up.$SLURM_JOB_ID; '"$1")
}
joules() { sstat -nP --noconvert -o ConsumedEnergyRaw -j "$1"; }
cpu_us() { sed -n 's/^usage_usec //p' "$1/cpu.stat"; }
clock() { cut -d' ' -f1 /proc/uptime; }
# A figure comes between two times, and the kernel's own counters are read beside it.
mark() {
    for step in "$busy.extern" "$busy.0" "$idle.extern"; do
        fact "$1.$step" "$(clock)" "$(joules "$step")" "$(clock)"
    done
    fact "$1.cpu" "$(cpu_us "$scope/job_$busy")" "$(cpu_us "$scope/job_$idle")" \
        "$(awk '/^cpu / { print ($2 + $3 + $4 + $7 + $8) * 10000 }' /proc/stat)"
}

busy=$(submit 'srun sh -c "touch spinning; while :; do :; done"')
idle=$(submit 'sleep 9999')
await "[ -e work/spinning ] && [ -e work/up.$idle ]"
sh -c 'while :; do :; done' &
spinner=$!
sleep 5
mark before
sleep 40
mark after
kill $spinner
scancel "$busy"
await "[ ! -e $scope/job_$busy ]"

# With no agent, a stand-in runs within the job's device limits.
kill $agent
alone=$(submit 'sleep 9999')
await "[ -e work/up.$alone ]"
sleep 15
fact before.alone "$(clock)" "$(joules "$alone.extern")" "$(clock)"
sleep 20
fact after.alone "$(clock)" "$(joules "$alone.extern")" "$(clock)"
scancel "$idle" "$alone"
await '! squeue -h | grep -q .'
sleep 5
for job in "$busy" "$idle" "$alone"; do
    fact "tres$job" "$(sacct -nP --noconvert -o TRESUsageInMax -j "$job.extern")"
done
fact left "$(find $scope -name 'job_*' | wc -l)"
