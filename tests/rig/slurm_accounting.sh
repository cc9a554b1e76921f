#!/bin/sh
# slurm_accounting.sh FOLDER COMMAND...: as slurm_cluster.sh, with a real slurmdbd and MariaDB too,
# and a first job, named probe.
dir=$1
shift
ACCOUNTING=1 exec sh "$(dirname "$0")/slurm_cluster.sh" "$dir" \
    sh -ec 'srun --nodes=2 --job-name=probe true; exec "$@"' sh "$@"
