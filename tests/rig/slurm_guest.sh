#!/bin/sh
# slurm_guest.sh AGENT: the jobs of test_slurm_cgroups.py, beside slurm_cluster.sh's cluster in a guest.
# Prints lines of "fact NAME VALUE...".
set -eu
# shellcheck source=/dev/null
. ./n1.sh
scope=/sys/fs/cgroup/system.slice/n1_slurmstepd.scope
fact() { echo fact "$@"; }
await() { timeout 400 sh -c "until $1; do sleep 1; done"; }
trap 'cat agent.log work/*.out' EXIT

"$1" --host n1 --state agent --listen off --idle-power 20 --no-model --period 1 2>agent.log &
agent=$!
await 'grep -q accounting agent.log'

# shellcheck disable=SC2016 # for the job's shell
submit() {
    (cd work && setpriv --reuid=nobody --regid=nogroup --clear-groups sbatch --parsable -o %j.out \
        -w n1 "$1" --gres=gpu:1 --wrap '
        echo fact gpu$SLURM_JOB_ID $SLURM_JOB_GPUS
        echo fact refused$SLURM_JOB_ID $(cat ../nvidia? 2>&1 | grep -c "not permitted")
        touch up.$SLURM_JOB_ID; '"$2")
}
joules() { sstat -nP --noconvert -o ConsumedEnergyRaw -j "$1"; }
clock() { read -r seconds _ </proc/uptime && echo "$seconds"; }
set_watts() { printf '%-12s\n' "$1" 1<>n1/sys/class/hwmon/hwmon0/power1_input; }
counters() {
    read -r _ two_us <"$scope/job_$two/cpu.stat"
    read -r _ one_us <"$scope/job_$one/cpu.stat"
    read -r _ user nice system _ _ irq soft _ </proc/stat
    read -r seconds _ </proc/uptime
    fact "$1" "$seconds" "$two_us" "$one_us" $(((user + nice + system + irq + soft) * 10000))
}

# Nothing draws power but in one window, so that it does not matter how long Slurm takes.
# shellcheck disable=SC2016
spin='touch spinning.$SLURM_JOB_ID; while :; do :; done'
two=$(submit -n2 "srun sh -c '$spin'")
one=$(submit -n1 "$spin")
await "[ -e work/spinning.$two ] && [ -e work/spinning.$one ]"
sleep 5
counters before
set_watts 100000000
sleep 40
set_watts 1
counters after
scancel "$two" "$one"
await '! squeue -h | grep -q .'

# With no agent, a stand-in runs within the job's device limits.
kill $agent
set_watts 100000000
mv nvml.on n1/nvml
alone=$(submit -n1 'sleep 9999')
await "[ -e work/up.$alone ]"
sleep 15
fact first "$(clock)" "$(joules "$alone.extern")" "$(clock)"
sleep 20
fact second "$(clock)" "$(joules "$alone.extern")" "$(clock)"
scancel "$alone"
await '! squeue -h | grep -q .'
sleep 5
sacct -nP --noconvert --delimiter=' ' -o JobID,ConsumedEnergyRaw,TRESUsageInMax | sed 's/^/fact /'
fact left "$(find $scope -name 'job_*' | wc -l)"
