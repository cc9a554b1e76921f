#!/bin/sh
# A site's life under real systemd and Slurm, for test_packages.py: it follows docs/site.md, upgrades,
# purges, and does the same with the RPMs. Run it only in an emulated machine that has the Debian
# packages installed. Prints lines of "fact NAME VALUE".
set -eu
grep -qw jobwatt_guest /proc/cmdline
trap 'journalctl --no-pager -o cat -n 150 -u "jobwatt-*" -u slurmd -u slurmctld; cat /home/u1001/*.out' EXIT
services='jobwatt-server jobwatt-agent'
fact() { echo "fact $1 $(tr '\n' ' ')"; }
await() { timeout "${2-900}" sh -c "until { $1; } >/dev/null 2>&1; do sleep 5; done"; }
as_user() { (cd /home/u1001 && HOME=$PWD setpriv --reuid=u1001 --regid=u1001 --clear-groups "$@"); }
# shellcheck disable=SC2086
each() { systemctl "$@" $services; }
note_services() {
    each show -p MainPID --value | fact "$1.pids"
    each is-enabled 2>/dev/null | fact "$1.enabled"
    find /etc/systemd/system/*.wants -name 'jobwatt*' | fact "$1.links"
}
note_job() {
    await "jobwatt job $2 --format json | grep '^  \"end\": \"'"
    as_user jobwatt job "$2" --format json | fact "$1"
}
run_job() {
    await "test -e job.$(as_user sbatch --parsable -o %j.out "$@").done"
    await 'sinfo -ht idle -o %N | grep n1'
}

# One socket, for root alone. Each job draws 20 J, and the counter gains a microjoule now and then,
# since one that stands still is not believed.
rapl=/srv/sys/class/powercap/intel-rapl:0
mkdir -p $rapl
ln -s /sys/fs /sys/devices /srv/sys
echo package-0 >$rapl/name
echo 262143328850 >$rapl/max_energy_range_uj
install -m 400 /dev/null $rapl/energy_uj
cd /home/u1001
(
    touch drawn.0
    uj=100000000
    while set -- drawn.*; do
        uj=$((uj + 1))
        echo $((uj + $# * 20000000)) 1<>$rapl/energy_uj
        sleep 1
    done
) &
cat >draw <<'END'
sleep 5; touch drawn.$SLURM_JOB_ID; sleep 10
END
cat >measured <<'END'
#!/bin/sh
jobwatt run -- sh draw
touch job.$SLURM_JOB_ID.done
END
cat >profiled <<'END'
#!/bin/sh
sh draw
./burner hot 5
touch job.$SLURM_JOB_ID.done
END

# With so high a power at rest, all energy goes by allocation, and each job has the whole node.
configure() {
    sed -i -e 's|^#server = .*|server = http://127.0.0.1:9780\nsysfs = /srv/sys|' -e 's/^#pue/pue/' \
        -e 's/^\[agent\]/&\nperiod = 2\npush_period = 10\nidle_power = 2000/' /etc/jobwatt/config.ini
}

note_services installed
configure
each enable --now
await 'jobwatt audit | grep n1'
note_services started
for service in $services; do
    pid=$(systemctl show -p MainPID --value "$service")
    { stat -c %U "/proc/$pid"; grep -E '^(CapEff|NoNewPrivs|Seccomp):' "/proc/$pid/status" | cut -f 2
      findmnt -N "$pid" -no VFS-OPTIONS / | cut -d, -f 1; } | fact "$service.sandbox"
done

printf '%s\n' ClusterName=test SlurmctldHost=n1 SlurmUser=slurm StateSaveLocation=/var/lib/slurm/slurmctld \
    SlurmdSpoolDir=/var/lib/slurm/slurmd MpiDefault=none MailProg=/bin/true MessageTimeout=100 \
    BatchStartTimeout=300 ReturnToService=2 ProctrackType=proctrack/cgroup TaskPlugin=task/cgroup \
    "NodeName=n1 CPUs=$(nproc)" 'PartitionName=all Nodes=ALL Default=YES OverSubscribe=EXCLUSIVE' >/srv/slurm.conf
printf '%s\n' CgroupPlugin=cgroup/v2 ConstrainCores=yes >/etc/slurm/cgroup.conf
start_slurm() {
    printf '%s\n' "$@" | cat /srv/slurm.conf - >/etc/slurm/slurm.conf
    systemctl restart slurmctld slurmd
}

start_slurm Prolog=/usr/libexec/jobwatt/jobwatt-job-start Epilog=/usr/libexec/jobwatt/jobwatt-job-end \
    PrologFlags=Alloc
run_job measured
as_user jobwatt report --format json | fact run
note_job hooks 1
jobwatt-server token add u1001 >/dev/null # as root, in the folder of another user

dpkg -i /srv/newer/*.deb >/dev/null
note_services upgraded
note_job upgraded 1

echo 2 >/proc/sys/kernel/perf_event_paranoid # as the drop-in asks
mkdir /etc/systemd/system/jobwatt-agent.service.d
ln -s /usr/share/jobwatt/jobwatt-agent-profiling.conf /etc/systemd/system/jobwatt-agent.service.d/
systemctl daemon-reload && systemctl restart jobwatt-agent
echo 'optional acct_gather_energy_jobwatt.so' >/etc/slurm/plugstack.conf
start_slurm AcctGatherEnergyType=acct_gather_energy/jobwatt AcctGatherNodeFreq=30 \
    JobAcctGatherType=jobacct_gather/cgroup PrologFlags=Contain
(export JOBWATT_PROFILE=cpu,stacks && run_job profiled)
note_job plugin 2
fact summary <2.out
await "jobwatt job 2 --format folded | grep ';hot'" 60 || :
as_user jobwatt job 2 --format folded | fact stacks
each show -p NRestarts --value | fact crashes
find /var/lib/jobwatt-* /run/jobwatt/agent.sock -maxdepth 1 -printf '%p:%u:%m\n' | fact files

systemctl stop slurmd slurmctld
rm -r /etc/systemd/system/jobwatt-agent.service.d
dpkg --purge jobwatt jobwatt-agent jobwatt-server jobwatt-slurm
note_services purged

set -- /srv/rpms/*.x86_64.rpm
rpm -i --nodeps "$@"
note_services rpm.installed
configure
each enable --now
note_job rpm 1
systemctl stop jobwatt-agent
note_services rpm.started
rpm --reinstall --nodeps "$@"
note_services rpm.upgraded
rpm -e jobwatt jobwatt-agent jobwatt-server jobwatt-slurm
note_services rpm.erased
trap - EXIT
journalctl --no-pager -o cat -u 'jobwatt-*'
