#!/bin/sh
# slurm_accounting.sh FOLDER COMMAND...: as slurm_cluster.sh, with a real slurmdbd and MariaDB too.
set -eu
dir=$1
if [ -z "${ACCOUNTING_INSIDE:-}" ]; then
    ACCOUNTING_INSIDE=1 exec sh "$(dirname "$0")/slurm_cluster.sh" "$dir" sh "$0" "$@"
fi
shift

until_it_works() {
    timeout 120 sh -c 'until "$@" >/dev/null 2>&1; do sleep 0.2; done' sh "$@" ||
        { cat "$dir/log" >&2 && exit 1; }
}

scontrol shutdown slurmctld
export MYSQL_UNIX_PORT="$dir/db.sock"
mariadb-install-db --no-defaults --datadir="$dir/db" --user=root --skip-test-db >>"$dir/log" 2>&1
mariadbd --no-defaults --datadir="$dir/db" --user=root --socket="$MYSQL_UNIX_PORT" \
    --skip-networking >>"$dir/log" 2>&1 &
until_it_works mariadb-admin --no-defaults ping

printf '%s\n' AuthType=auth/munge "AuthInfo=socket=$dir/munge" DbdHost=localhost DbdPort=16819 \
    SlurmUser=root "PidFile=$dir/dbd.pid" StorageType=accounting_storage/mysql \
    StorageHost=localhost StorageUser=root StorageLoc=acct >"$dir/slurmdbd.conf"
chmod 600 "$dir/slurmdbd.conf"
printf '%s\n' AccountingStorageType=accounting_storage/slurmdbd AccountingStorageHost=localhost \
    AccountingStoragePort=16819 "AccountingStoragePass=$dir/munge" AccountingStorageTRES=gres/gpu \
    JobAcctGatherType=jobacct_gather/linux SchedulerParameters=batch_sched_delay=0,sched_interval=1,bf_interval=1 \
    >>"$SLURM_CONF"
slurmdbd -D >>"$dir/log" 2>&1 &
until_it_works sacctmgr list cluster
slurmctld -D -c >>"$dir/log" 2>&1 &
until_it_works scontrol reconfigure
until_it_works srun --immediate=5 --nodes=2 --job-name=probe true
"$@"
