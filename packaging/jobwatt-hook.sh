#!/bin/sh
# For Slurm's Prolog or Epilog, which have no PATH, and drain the node if they fail.
self=$(PATH=/usr/bin:/bin readlink -f "$0")
agent=${self%/*}/@to_programs@/jobwatt-agent
[ -x "$agent" ] || agent=jobwatt-agent # this script was copied elsewhere
PATH=/usr/local/bin:/usr/bin "$agent" @verb@
exit 0
