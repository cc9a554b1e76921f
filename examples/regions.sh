#!/bin/sh
# jobwatt run -- ./regions.sh
set -e

jobwatt mark begin setup
data=$(seq 100000)
jobwatt mark end setup

for level in 1 6 9; do
    jobwatt mark begin compress
    echo "$data" | gzip "-$level" | wc -c
    jobwatt mark end compress
done
