"""Finding, writing and stopping programs, and judging how they ended."""

import os
import re
import shutil
import signal
import subprocess


def program(name):
    return shutil.which(name, path=os.environ["PATH"] + ":/usr/sbin")


def write_script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def freeze(process):
    """Returns once every thread of the child has stopped: a signal takes a while to arrive."""
    process.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)


def sanitizer_variables(binary):
    """What Python needs to load a module of a sanitized build. It leaves its objects at exit."""
    runtime = re.search(r"asan\S* => (\S+)", subprocess.getoutput(f"ldd '{binary}'"))
    return {"LD_PRELOAD": runtime[1], "ASAN_OPTIONS": "detect_leaks=0"} if runtime else {}


def assert_no_sanitizer_spoke(errors):
    assert "Sanitizer" not in errors and "runtime error" not in errors, errors


def succeed(done):
    assert done.returncode == 0, done.stderr
    return done


def assert_fails(done, cause, status=1):
    """With one line that names the cause, and no output."""
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (status, "", 1), done
    assert cause in done.stderr, done.stderr
