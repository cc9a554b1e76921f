#!/bin/sh
# slurm_cluster.sh FOLDER COMMAND...: runs a command beside a real Slurm cluster of two nodes, n1 and
# n2, with four CPUs and four stand-in GPUs each. All of it lives in namespaces of its own, and ends
# with the command. Needs root.
#
# With ACCOUNTING=1 there is a slurmdbd too, on MariaDB. FOLDER/more.conf is added to slurm.conf, and
# FOLDER/n1.sh is read before that node's slurmd starts, in a mount namespace of its own.
set -eu
if [ $$ != 1 ]; then
    exec unshare --net --mount --uts --pid --fork --mount-proc --kill-child sh "$0" "$@"
fi
dir=$1
shift
PATH=$PATH:/usr/sbin
ip link set lo up
ip link add v0 type veth peer name v1 # name look-ups want an address besides loopback's
ip address add 192.0.2.1/24 dev v0
ip link set v0 up
hostname localhost
# slurmd always loads a cgroup plugin. Only in guest.py's machine may it have the real tree.
if ! grep -qw jobwatt_guest /proc/cmdline; then
    mount -t tmpfs -o ro none /sys/fs/cgroup
    echo "CgroupPlugin=cgroup/v1" >"$dir/cgroup.conf"
fi

mkdir -p "$dir/state" "$dir/spool/n1" "$dir/spool/n2"
for minor in 0 1 2 3; do mknod "$dir/nvidia$minor" c 195 $minor; done
echo "Name=gpu File=$dir/nvidia[0-3]" >"$dir/gres.conf"
export SLURM_CONF="$dir/slurm.conf"
printf '%s\n' ClusterName=test SlurmctldHost=localhost SlurmUser=root "AuthInfo=socket=$dir/munge" \
    "StateSaveLocation=$dir/state" "SlurmdSpoolDir=$dir/spool/%n" "SlurmctldPidFile=$dir/ctld.pid" \
    "SlurmdPidFile=$dir/%n.pid" MpiDefault=none MailProg=/bin/true KillWait=5 GresTypes=gpu \
    ProctrackType=proctrack/linuxproc TaskPlugin=task/none SlurmdParameters=config_overrides \
    SelectType=select/cons_tres SelectTypeParameters=CR_Core \
    "NodeName=n[1-2] NodeHostname=localhost NodeAddr=127.0.0.1 Port=[17001-17002] CPUs=4 Gres=gpu:4" \
    "PartitionName=all Nodes=ALL Default=YES State=UP" >"$SLURM_CONF"
[ ! -e "$dir/more.conf" ] || cat "$dir/more.conf" >>"$SLURM_CONF"

await() {
    deadline=$(($(date +%s) + 240))
    while [ "$(date +%s)" -lt $deadline ]; do
        "$@" >/dev/null 2>&1 && return
        sleep 0.1
    done
    cat "$dir/log" >&2
    exit 1
}
nodes_are_idle() { [ "$(sinfo -h -t idle -o %D 2>/dev/null)" = 2 ]; }

start_accounting() {
    export MYSQL_UNIX_PORT="$dir/db.sock"
    set -- --no-defaults --datadir="$dir/db" --user=root --innodb-log-file-size=8M \
        --innodb-flush-log-at-trx-commit=0
    [ -d "$dir/db" ] || mariadb-install-db "$@" --skip-test-db >>"$dir/log" 2>&1
    mariadbd "$@" --socket="$MYSQL_UNIX_PORT" --skip-networking >>"$dir/log" 2>&1 &
    await mariadb-admin --no-defaults ping
    printf '%s\n' AuthType=auth/munge "AuthInfo=socket=$dir/munge" DbdHost=localhost DbdPort=16819 \
        SlurmUser=root "PidFile=$dir/dbd.pid" StorageType=accounting_storage/mysql \
        StorageHost=localhost StorageUser=root StorageLoc=acct "ArchiveDir=$dir" >"$dir/slurmdbd.conf"
    chmod 600 "$dir/slurmdbd.conf"
    printf '%s\n' AccountingStorageType=accounting_storage/slurmdbd AccountingStorageHost=localhost \
        AccountingStoragePort=16819 "AccountingStoragePass=$dir/munge" \
        AccountingStorageTRES=gres/gpu,gres/gpumem,gres/gpuutil JobAcctGatherType=jobacct_gather/linux \
        SchedulerParameters=batch_sched_delay=0,sched_interval=1,bf_interval=1 >>"$SLURM_CONF"
    slurmdbd -D >>"$dir/log" 2>&1 &
    await sacctmgr list cluster
}

mungekey -c -k "$dir/key"
munged -F -f --socket="$dir/munge" --key-file="$dir/key" --pid-file="$dir/munge.pid" \
    --seed-file="$dir/seed" >>"$dir/log" 2>&1 &
await test -S "$dir/munge"
[ -z "${ACCOUNTING:-}" ] || start_accounting
slurmctld -D >>"$dir/log" 2>&1 &
for node in n1 n2; do
    # shellcheck disable=SC2016 # the inner shell expands them
    unshare --mount sh -ec '[ ! -e "$1.sh" ] || . "$1.sh"; exec slurmd -D -N "$0" -L "$1.log"' \
        $node "$dir/$node" >>"$dir/log" 2>&1 &
done
await nodes_are_idle
"$@"
