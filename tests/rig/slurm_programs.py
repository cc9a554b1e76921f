"""Stand-ins for sacct and sacctmgr, for what a real cluster cannot be made to do in a moment."""

import calendar
import json
import os
import sys
import time
from pathlib import Path


class Programs:
    """Jobs are dicts by column name, with times in Unix seconds."""

    def __init__(self, folder):
        self.folder = folder
        self.state = {"jobs": [], "associations": ["c|root|"], "accounts": [], "fault": None}
        self.flags = []
        self.set()
        for name in "sacct", "sacctmgr":
            program = folder / name
            program.write_text(f'#!/bin/sh\nexec "{sys.executable}" -IS "{__file__}" "$0" "$@"\n')
            program.chmod(0o755)
            self.flags += [f"--{name}", program]

    def set(self, **changes):
        self.state.update(changes)
        (self.folder / "slurm.new").write_text(json.dumps(self.state))
        (self.folder / "slurm.new").rename(self.folder / "slurm.json")

    def windows(self):
        """The spans that sacct has answered for."""
        log = self.folder / "windows"
        return [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []


def sacct(folder, state, arguments):
    flags = dict(argument.partition("=")[::2] for argument in arguments)
    assert {"--allusers", "--duplicates", "--parsable2"} <= set(flags)
    assert (os.environ["TZ"], os.environ["SLURM_TIME_FORMAT"]) == ("UTC0", "%s")
    first, last = (calendar.timegm(time.strptime(flags[name], "%Y-%m-%dT%H:%M:%S"))
                   for name in ("--starttime", "--endtime"))
    if last - first > state.get("slow_beyond", 1e9):
        time.sleep(600)
    columns = flags["--format"].split(",")
    print(*columns, sep=flags["--delimiter"])
    for job in state["jobs"]:
        if job["Submit"] < last and job.get("End", last) >= first:
            row = {"Start": "Unknown", "End": "Unknown", "JobIDRaw": job["JobID"], **job}
            print(*(row.get(name, "") for name in columns), sep=flags["--delimiter"])
    with open(folder / "windows", "a") as log:
        print([first, last], file=log)


def main(program, *arguments):
    folder = Path(program).parent
    state = json.loads((folder / "slurm.json").read_text())
    if state["fault"] == "hang":
        (folder / "hung").write_text(str(os.getpid()))
        time.sleep(600)
    elif state["fault"]:
        sys.exit(state["fault"])
    elif program.endswith("sacct"):
        sacct(folder, state, arguments)
    elif "associations" in arguments:
        print("Cluster|Account|User", *state["associations"], sep="\n")
    else:
        print("Account|Coord Accounts", *state["accounts"], sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
