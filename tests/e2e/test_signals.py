"""Signals and the terminal belong to the command: it gets each signal once, whoever was sent it."""

import contextlib
import fcntl
import os
import select
import shlex
import signal
import subprocess
import sys
import termios
import time
from pathlib import Path

import pytest

from waiting import until

# Notes each delivery in a file, until it is told to end. Python's own handlers would merge them.
COUNTER = """
import os, signal, sys
heard, note = os.pipe()
os.set_blocking(note, False)
signal.set_wakeup_fd(note)
for name in "HUP INT QUIT TERM USR1 USR2 ALRM WINCH XCPU RTMIN RTMAX".split():
    signal.signal(getattr(signal, "SIG" + name), lambda *_: None)
with open("heard", "wb", buffering=0) as log:
    print("counting", flush=True)
    while (number := os.read(heard, 1))[0] != signal.SIGRTMAX:
        log.write(number)
"""
# Longer than jobwatt holds a signal back, so that a second delivery would be seen.
QUIET_S = 0.3


def family(pid):
    """A process and its descendants, parents first."""
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return [pid] + [member for child in children for member in family(int(child))]


def state(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
    except (FileNotFoundError, ProcessLookupError):
        return "X"


def default_signals():
    """The tests may have been started by nohup, or in the background."""
    for number in signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTSTP:
        signal.signal(number, signal.SIG_DFL)


@contextlib.contextmanager
def started(jobwatt, *arguments):
    """Yields once the command has printed a line."""
    with subprocess.Popen([jobwatt.program, "run", *arguments], cwd=jobwatt.folder,
                          env=jobwatt.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE, encoding="utf-8", start_new_session=True,
                          preexec_fn=default_signals) as process:
        try:
            assert process.stdout.readline()
            yield process
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)


def to_each(pids, number):
    for pid in pids:
        os.kill(pid, number)


SENDERS = {
    "alone": os.kill,
    "group": os.killpg,
    "alone_then_group": lambda pid, number: (os.kill(pid, number), os.killpg(pid, number)),
    "each_parent_first": lambda pid, number: to_each(family(pid), number),
    "each_parent_last": lambda pid, number: to_each(family(pid)[::-1], number),
}


def heard(jobwatt):
    return list((jobwatt.folder / "heard").read_bytes())


def finish_counting(jobwatt, process, expected):
    until(lambda: len(heard(jobwatt)) >= expected)
    time.sleep(QUIET_S)
    process.send_signal(signal.SIGRTMAX)
    assert process.wait(30) == 0
    return sorted(heard(jobwatt))


@pytest.mark.parametrize("sender", SENDERS)
def test_the_command_gets_a_signal_once(jobwatt, sender):
    with started(jobwatt, "--", sys.executable, "-c", COUNTER) as process:
        for number in signal.SIGTERM, signal.SIGINT:
            SENDERS[sender](process.pid, number)
        assert finish_counting(jobwatt, process, 2) == [signal.SIGINT, signal.SIGTERM]
    assert jobwatt.report()["complete"]


def test_a_witness_that_waits_for_a_cpu_is_waited_for(jobwatt):
    *others, cpu = os.sched_getaffinity(0)
    hog = ("import os, sys, time\n"
           f"os.sched_setaffinity(0, [{cpu}])\n"
           "os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(1))\n"
           "os.killpg(int(sys.argv[1]), 15)\n"
           "end = time.monotonic() + 0.3\n"
           "while time.monotonic() < end: pass")
    if not others:
        pytest.skip("there is only one CPU")
    with started(jobwatt, "--", sys.executable, "-c", COUNTER) as process:
        parent, witness, command = family(process.pid)
        for pid, cpus in (parent, others), (witness, [cpu]), (command, others):
            os.sched_setaffinity(pid, cpus)
        done = subprocess.run([sys.executable, "-c", hog, str(parent)], stderr=subprocess.PIPE)
        if b"PermissionError" in done.stderr:
            pytest.skip("real-time priority is not permitted")
        assert finish_counting(jobwatt, process, 1) == [signal.SIGTERM]


def test_other_signals_are_passed_on(jobwatt):
    numbers = [signal.SIGHUP, signal.SIGQUIT, signal.SIGUSR1, signal.SIGUSR2, signal.SIGALRM,
               signal.SIGWINCH, signal.SIGXCPU, signal.SIGRTMIN]
    with started(jobwatt, "--", sys.executable, "-c", COUNTER) as process:
        for number in numbers:
            process.send_signal(number)
        assert finish_counting(jobwatt, process, len(numbers)) == sorted(numbers)


@pytest.mark.parametrize("sender", ["alone", "group", "each_parent_first"])
def test_a_command_in_a_group_of_its_own_gets_a_signal_once(jobwatt, sender):
    with started(jobwatt, "--", sys.executable, "-c", "import os; os.setsid()" + COUNTER) as job:
        # Time limits come later than jobwatt takes to notice the new group.
        until(lambda: all(os.getpgid(pid) != job.pid for pid in family(job.pid)[1:]))
        SENDERS[sender](job.pid, signal.SIGTERM)
        assert finish_counting(jobwatt, job, 1) == [signal.SIGTERM]


@pytest.mark.parametrize("sender", ["alone", "group"])
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_time_limit_ends_the_command_and_leaves_a_report(jobwatt, sender, number):
    with started(jobwatt, "--", "sh", "-c", "echo; exec sleep 100") as process:
        until(lambda: any(Path(f"/proc/{pid}/comm").read_text() == "sleep\n"
                          for pid in family(process.pid)))
        SENDERS[sender](process.pid, number)
        assert process.wait(30) == -number
        assert f"Ended by signal {int(number)}" in process.stderr.read()
    report = jobwatt.report()
    assert (report["complete"], report["exit_status"]) == (True, 128 + number)
    assert len(list(jobwatt.results.glob("*/*/report.txt"))) == 1


def test_kill_9_leaves_the_command_running_and_the_readings_so_far(jobwatt, node):
    node.hwmon(0, "power_meter", power1_average=200_000_000)
    with started(jobwatt, *node.flags, "--no-model", "--period", "0.02", "--",
                 "sh", "-c", "echo; read line; echo $line") as process:
        until(lambda: jobwatt.report()["runtime_s"] > 0.2)
        seen_s, members = jobwatt.report()["runtime_s"], family(process.pid)
        process.kill()
        assert process.communicate("still here\n", timeout=30)[0] == "still here\n"
    until(lambda: all(state(pid) in "XZ" for pid in members))
    report = jobwatt.report()
    assert (report["complete"], report["exit_status"]) == (False, None)
    assert report["runtime_s"] >= seen_s
    assert report["energy_j"]["total"] == pytest.approx(200 * report["runtime_s"], rel=0.01)
    assert "INCOMPLETE" in jobwatt("report").stdout


class Terminal:
    """An interactive bash, as a user would type at it."""

    def __init__(self, jobwatt):
        def take_terminal():
            default_signals()
            fcntl.ioctl(0, termios.TIOCSCTTY, 0)

        self.fd, theirs = os.openpty()
        self.shell = subprocess.Popen(
            ["bash", "--norc", "--noprofile", "--noediting", "-i"], cwd=jobwatt.folder,
            env={**jobwatt.env, "PS1": "prompt> ", "TERM": "dumb"}, stdin=theirs, stdout=theirs,
            stderr=theirs, start_new_session=True, preexec_fn=take_terminal)
        os.close(theirs)
        self.run = shlex.quote(jobwatt.program) + " run -- "
        self.unread = b""

    def type(self, keys, *replies):
        os.write(self.fd, keys.encode())
        for reply in map(str.encode, replies):
            while reply not in self.unread:
                assert select.select([self.fd], [], [], 30)[0], (reply, self.unread)
                self.unread += os.read(self.fd, 4096)
            self.unread = self.unread.partition(reply)[2]


@pytest.fixture
def terminal(jobwatt):
    terminal = Terminal(jobwatt)
    terminal.type("", "prompt> ")
    yield terminal
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        to_each(family(terminal.shell.pid)[::-1], signal.SIGKILL)
    os.close(terminal.fd)
    terminal.shell.wait(30)


ASKER = """
import os
print("terminals:", sum(map(os.isatty, range(3))), os.tcgetpgrp(0) == os.getpgrp(), flush=True)
print("twice:", 2 * int(open("/dev/tty").readline()))
raise SystemExit(7)
"""


def test_ctrl_z_stops_the_job_and_fg_gives_it_the_terminal_back(jobwatt, terminal):
    (jobwatt.folder / "ask.py").write_text(ASKER)
    terminal.type(f"{terminal.run} {sys.executable} ask.py\n", "terminals: 3 True")
    for _ in range(3):
        terminal.type("\x1a", "Stopped", "prompt> ")
        job = family(terminal.shell.pid)[1:]
        assert [state(pid) for pid in job].count("T") >= 2
        terminal.type("fg\n", "ask.py")
        until(lambda: "T" not in map(state, job))
    terminal.type("21\n", "twice: 42", "jobwatt report: ask", "prompt> ")
    terminal.type("echo status $?\n", "status 7")


def test_a_background_job_that_reads_the_terminal_waits_for_fg(jobwatt, terminal):
    (jobwatt.folder / "ask.py").write_text(ASKER)
    terminal.type(f"set -b; {terminal.run} {sys.executable} ask.py &\n", "3 False", "Stopped")
    terminal.type("fg\n21\n", "twice: 42", "jobwatt report: ask")


def test_ctrl_c_arrives_once(jobwatt, terminal):
    (jobwatt.folder / "count.py").write_text(COUNTER)
    terminal.type(f"{terminal.run} {sys.executable} count.py\n", "counting")
    terminal.type("\x03")
    until(lambda: heard(jobwatt))
    time.sleep(QUIET_S)
    os.kill(family(terminal.shell.pid)[1], signal.SIGRTMAX)
    terminal.type("", "Exit status 0")
    assert heard(jobwatt) == [signal.SIGINT]


def test_ctrl_c_ends_a_shell_loop(jobwatt, terminal):
    # Python's own handler would miss a signal that came just before it began to read.
    (jobwatt.folder / "nap.py").write_text(
        "import signal; signal.signal(signal.SIGINT, signal.SIG_DFL)\n"
        "print('napping', flush=True); input()")
    terminal.type(f"for i in 1 2; do {terminal.run} {sys.executable} nap.py; done\n", "napping")
    terminal.type("\x03", "Ended by signal 2", "prompt> ")
    assert len(list(jobwatt.results.glob("nap/*/report.txt"))) == 1


def test_a_signal_for_the_commands_parent_is_not_sent_back(jobwatt):
    done = jobwatt("run", "--", "sh", "-c", f"kill -USR1 $PPID; sleep {QUIET_S}; echo alive")
    assert (done.returncode, done.stdout) == (0, "alive\n")


def test_a_reader_sees_the_end_when_the_command_closes_its_output(jobwatt):
    with started(jobwatt, "--", "sh", "-c", "echo; exec >&-; read line") as process:
        assert select.select([process.stdout], [], [], 30)[0] and process.stdout.read() == ""
        process.communicate("go\n", timeout=30)
        assert process.returncode == 0
