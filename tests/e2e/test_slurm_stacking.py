"""The plugin's GPU-only setting beside Slurm's own pm_counters, which reads 1000 W."""

import re

import pytest

from conftest import BUILD
from slurm_site import WATTS, site_in_folder, wait_for

pytestmark = pytest.mark.full

CRAY = """mount -t tmpfs none /sys
mkdir -p /sys/fs/cgroup /sys/cray/pm_counters
echo 1000 W >/sys/cray/pm_counters/power
while :; do
    echo "$(($(date +%s%3N) - 1700000000000)) J" >/sys/next
    mv /sys/next /sys/cray/pm_counters/energy
    sleep 0.1
done &
sleep 0.5
"""


def test_the_nodes_watts_add_up_and_our_joules_count_once():
    with site_in_folder(BUILD) as (site, stack):
        site.configure("acct_gather_energy/pm_counters,acct_gather_energy/jobwatt")
        site.plugstack("components=gpu")
        with open(site.folder / "n1.sh", "a") as script:
            script.write(CRAY)
        site.start(stack)
        wait_for(lambda: f"CurrentWatts={1000 + sum(WATTS['n1']):.0f} "
                 in site.run("scontrol", "show", "node", "n1"), "the sum of the watts")
        # Slurm keeps the sum with the last task, which ends first here.
        job = site.submit("echo gpu $SLURM_JOB_GPUS; srun sh -c 'sleep $((10 - 5 * SLURM_PROCID))'",
                          "-wn1", "-n2", "--gres=gpu:1")
        rows, reported = site.finished(job), site.reported(job)
        watts = WATTS["n1"][int(re.search(r"gpu (\d)", site.output(job))[1])]
        most = 1.02 * watts * reported["hosts"][0]["runtime_s"]
        assert 0.98 * watts * 10 <= rows["0"]["joules"] <= rows["extern"]["joules"] <= most
