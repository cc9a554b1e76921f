"""What the tests of stacks share."""

import re
import shutil
from collections import Counter
from pathlib import Path

import pytest

# Sampled so often, a function's 0.2 s are known to a few percent.
FAST = ["--stack-rate", 250]


class Folded(Counter):
    """From a stack, as a tuple of names, to its weight in seconds or joules."""

    def __init__(self, text):
        super().__init__()
        self.exact = 0
        for line in text.splitlines():
            stack, weight = line.rsplit(" ", 1)
            assert int(weight) > 0 and tuple(stack.split(";")) not in self
            self[tuple(stack.split(";"))] = int(weight) / 1e6
            self.exact += int(weight)

    def under(self, *calls):
        """The weight of the stacks in which these follow each other."""
        return sum(weight for stack, weight in self.items()
                   if any(stack[at:at + len(calls)] == calls for at in range(len(stack))))

    def spent(self, seconds, *calls):
        """Whether that much CPU time was found there.

        On a loaded machine samples get lost, which must show as time that was not sampled; and a
        virtual machine's clock runs on while its host is busy elsewhere.
        """
        found = self.under(*calls)
        return 0 < found and seconds * 0.85 - self.under("[not sampled]") < found < seconds * 1.4


@pytest.fixture(name="burner")
def burner_fixture(jobwatt):
    """The command for tests/rig/stacks/burner.c, in the test's folder."""
    if not (jobwatt.build / "bin/jobwatt-stacks").exists():
        pytest.skip("jobwatt-stacks was left out of the build")
    jobwatt("run", "--profile=stacks", "--out=probe", "--", "true")
    written = next(jobwatt.folder.glob("probe/*/*/*.stacks")).read_text()
    if refusal := re.search(r"^problem denied (.*)", written, re.M):
        pytest.skip(refusal[1])
    for name in "burner", "libburner_plugin.so":
        shutil.copy(jobwatt.build / "rig" / name, jobwatt.folder)
    return "./burner"


def paranoia():
    return int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
