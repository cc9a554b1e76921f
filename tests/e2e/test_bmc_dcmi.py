"""The node's power by IPMI DCMI: from the kernel's device, and from commands."""

import os
import shutil
from pathlib import Path

import pytest

from bmcs import GET_POWER_READING, IpmiBmc, Probe
from commands import write_script
from conftest import BUILD
from waiting import until

pytestmark = pytest.mark.skipif(not (BUILD / "rig/bmc_probe").exists(),
                                reason="the agent was left out of the build")


@pytest.fixture
def bmc(tmp_path):
    bmc = IpmiBmc(BUILD, tmp_path / "ipmi0")
    yield bmc
    bmc.stop()


def device_probe(bmc, folder, **settings):
    return Probe(BUILD, "dcmi", bmc.env, devfs=folder, **{"dcmi": 1, **settings})


def test_the_device_is_left_alone_unless_asked_for(bmc, tmp_path):
    status, errors = device_probe(bmc.start(), tmp_path, dcmi=None).close()
    assert status == 1 and "--dcmi" in errors
    assert len(bmc.sockets) == 1


@pytest.mark.parametrize("name", ["ipmi0", "ipmi/0", "ipmidev/0"])
def test_the_current_power_is_read_from_the_device(bmc, tmp_path, name):
    bmc.env["RIG_IPMI_DEVICE"] = str(tmp_path / name)
    with device_probe(bmc.start(), tmp_path) as probe:
        for bmc.watts in (412, 1, 255, 256, 10240):
            assert probe.watts() == bmc.watts
    assert probe.log == [] and bmc.requests == [GET_POWER_READING] * 5


@pytest.mark.parametrize("fault, cause", [
    ({"watts": 0}, "answers 0 W"),
    ({"watts": 65535}, "answers 65535 W"),
    ({"watts": 60000}, "outside 1 W to 50000 W"),
    ({"measuring": False}, "not measuring"),
    ({"raw": b"\xc1"}, "lacks DCMI"),
    ({"raw": b"\xc0"}, "busy"),
    ({"raw": b"\xc3"}, "no answer"),
    ({"raw": b""}, "not a DCMI power reading"),
    ({"raw": b"\0\xdc" + b"\x41" * 16}, "not a DCMI power reading"),
    ({"raw": b"\0\x57" + b"\x41" * 17}, "not a DCMI power reading"),
])
def test_a_false_answer_is_a_gap(bmc, tmp_path, fault, cause):
    vars(bmc).update(fault)
    with device_probe(bmc.start(), tmp_path) as probe:
        probe.assert_one_gap(cause, lambda: vars(bmc).update(watts=412, measuring=True, raw=None))


def test_bytes_after_the_reading_are_ignored(bmc, tmp_path):
    bmc.raw = bmc.reading(412).ljust(272, b"\xff")
    with device_probe(bmc.start(), tmp_path) as probe:
        assert probe.watts() == 412


def test_late_answers_and_events_are_not_taken_for_the_reading(bmc, tmp_path):
    bmc.withhold, bmc.watts = True, 777
    with device_probe(bmc.start(), tmp_path, timeout=1) as probe:
        probe.assert_one_gap("did not answer within 1 s",
                             lambda: vars(bmc).update(withhold=False, watts=412))


def test_a_bmc_that_takes_five_seconds_is_waited_for(bmc, tmp_path):
    bmc.delay_s = 5
    with device_probe(bmc.start(), tmp_path) as probe:
        assert probe.watts() == 412


def test_a_driver_may_be_loaded_late_and_reloaded(bmc, tmp_path):
    with device_probe(bmc, tmp_path) as probe:
        probe.assert_one_gap("ipmi_devintf", bmc.start)
        descriptors = probe.descriptors()
        bmc.stop()
        assert probe.watts() is None
        bmc.start()
        assert probe.watts() == 412 and probe.descriptors() == descriptors


def test_a_fault_that_comes_and_goes_does_not_fill_the_log(bmc, tmp_path):
    with device_probe(bmc.start(), tmp_path) as probe:
        for bmc.watts in [0, 412] * 100:
            probe.watts()
        assert len(probe.log) == 2
        bmc.watts = 0
        for _ in range(200):
            probe.watts(after_s=50)
        assert len(probe.log) == 3 and "no reading" in probe.log[-1]


@pytest.mark.parametrize("command", [
    "ipmitool -I open dcmi power reading",
    "ipmi-dcmi -D OPENIPMI --disable-auto-probe --driver-device '{device}' "
    "--get-system-power-statistics",
    "ipmiutil dcmi -F open power",
], ids=lambda command: command.split()[0])
def test_the_real_tools_are_understood(bmc, tmp_path, command):
    program = command.split()[0]
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    if program != "ipmitool" and os.geteuid():
        pytest.skip(f"{program} runs only as root")
    (tmp_path / "ipmi0").touch()
    if "{device}" not in command:
        bmc.env["RIG_IPMI_DEVICE"] = "/dev/ipmi0"
    command = command.format(device=tmp_path / "ipmi0")
    bmc.measuring = False
    with Probe(BUILD, "dcmi", bmc.start().env, command=command) as probe:
        probe.assert_one_gap("not measuring", lambda: vars(bmc).update(measuring=True))
        for bmc.watts in (0, 65535):
            assert probe.watts() is None


READING = "echo 'Current Power : 412 Watts'; echo 'Power Measurement : Active'"


@pytest.fixture
def script(tmp_path):
    def write(text):
        write_script(tmp_path / "my meter", f"cd '{tmp_path}'\n{text}")
        return f"'{tmp_path}/my meter'"
    return write


def children(probe):
    pid = probe.process.pid
    return [stat for stat in Path("/proc").glob("[0-9]*/stat") if fields(stat)[1] == str(pid)]


def fields(stat):
    try:
        return stat.read_text().rsplit(")", 1)[1].split()
    except OSError:
        return ["X", "0"]


@pytest.mark.parametrize("output", [
    r"\n    Instantaneous power reading:   412 Watts\n    Power reading state is:   activated\n\n",
    r"Current Power        : 412 watts\r\nPower Measurement    : Active\r\n",
    r"DCMI Version:\t1.5\n  Current Power:   412.0 Watts\n  Power reading state is:  active",
])
def test_each_tools_words_are_read(script, output):
    with Probe(BUILD, "dcmi", command=script(f"printf '{output}'")) as probe:
        assert probe.watts() == 412


@pytest.mark.parametrize("text, cause", [
    (READING.replace("412", "0"), "answers 0 W"),
    (READING.replace("412", "-5"), "outside"),
    (READING.replace("412", "nan"), "did not print"),
    (READING.replace("Watts", "BTU/hr"), "did not print"),
    (READING.replace("Active", "Not Available"), "not measuring"),
    (READING.replace("Active", "deactivated"), "not measuring"),
    (READING.split(";")[0], "did not print"),
    (f"{READING}; {READING}", "did not print"),
    ("head -c 4000 /bin/sh", "did not print"),
    ("exec yes", "printed more than 8191 bytes"),
    ("echo 'Could not open device' >&2; exit 3", "status 3: Could not open device"),
    ("kill -KILL $$", "signal 9"),
])
def test_a_failing_command_is_a_gap(script, text, cause):
    with Probe(BUILD, "dcmi", command=script(text)) as probe:
        probe.assert_one_gap(cause, lambda: script(READING))
        assert children(probe) == []


@pytest.mark.parametrize("size, watts", [(8191, 412), (8192, None)])
def test_the_limit_of_a_commands_output(tmp_path, size, watts):
    (tmp_path / "out").write_text("Power Measurement : Active\nCurrent Power : 412 W".rjust(size))
    with Probe(BUILD, "dcmi", command=f"cat '{tmp_path}/out'") as probe:
        assert probe.watts() == watts


@pytest.mark.parametrize("text, watts", [
    ("trap '' TERM; sleep 600 & echo $! >pid; wait", None),
    ("exec >&- 2>&-; sleep 600 & echo $! >pid; wait", None),
    (f"sleep 600 & echo $! >pid; {READING}", 412),
], ids=["deaf", "silent", "forks"])
def test_a_command_leaves_nothing_behind(script, tmp_path, text, watts):
    with Probe(BUILD, "dcmi", command=script(READING), timeout=1.5) as probe:
        assert probe.watts() == 412
        descriptors = probe.descriptors()
        script(text)
        assert probe.watts() == watts
        assert watts or "did not finish within 1.5 s" in probe.causes()[0]
        assert children(probe) == [] and probe.descriptors() == descriptors
        stat = Path("/proc", (tmp_path / "pid").read_text().strip(), "stat")
        until(lambda: fields(stat)[0] in "XZ", "the end of the command's child")


def test_a_command_gets_its_words_and_no_descriptor(script, tmp_path):
    command = script(f"printf '<%s>' \"$@\" >words; ls -l /proc/$$/fd >fds; {READING}")
    with open(tmp_path / "private", "w") as private, Probe(
            BUILD, "dcmi", pass_fds=[private.fileno()],
            command=command + """ * "a b"c '' '$HOME;"'""") as probe:
        assert probe.watts() == 412 and str(private.fileno()) in probe.descriptors()
    assert (tmp_path / "words").read_text() == '<*><a bc><><$HOME;">'
    assert "/private" not in (tmp_path / "fds").read_text()


def test_a_missing_program_is_named_without_its_arguments(script, tmp_path):
    with Probe(BUILD, "dcmi", command=f"'{tmp_path}/my meter' -P hunter2") as probe:
        probe.assert_one_gap("my meter: No such file", lambda: script(READING))
    assert "hunter2" not in "".join(probe.log)


@pytest.mark.parametrize("command, cause", [
    ("true | true", "without a shell"), ("true 'a", "unclosed quote"), ("  ", "no program"),
    ("true" + " a" * 64, "more than 64 words"), ("true " + "a" * 4096, "longer than"),
], ids=lambda text: text[:16])
def test_a_command_that_cannot_work_is_refused(command, cause):
    status, errors = Probe(BUILD, "dcmi", command=command).close()
    assert status == 1 and cause in errors
