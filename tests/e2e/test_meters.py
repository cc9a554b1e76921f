"""Energy meters of the CPU and the node, the model that stands in for them, and the footprint."""

import json
import os
import shutil
import tempfile
import time
from pathlib import Path

import pytest
from pytest import approx

import captures
import gpus
from gpus import Nvidia, balanced, warns
from node import Node, acts
from recordings import write_run
from sizes import GIB

J = W = 1_000_000  # sysfs counts in millionths
NAP = ["--", "sleep", "0.15"]
CRAY_PAUSE = 0.3  # its files are read ten times a second at most


@pytest.fixture
def measure(jobwatt, node):
    jobwatt.env.update(gpus.nvidia(jobwatt.folder, jobwatt.build, []))  # hides the real GPUs
    return lambda *arguments, on=node, env=None: balanced(jobwatt.measure(on, *arguments, env=env))


def joules(report):
    return {part: energy for part, energy in report["energy_j"].items()
            if part != "total" and energy is not None}


def watts(report):
    return {part: energy / report["runtime_s"] for part, energy in joules(report).items()}


def sensors(report, key="energy_j"):
    return {sensor["name"]: sensor[key] for sensor in report["hosts"][0]["sensors"]}


def prose(text):
    return " ".join(text.split())


def cards(jobwatt, *powers):
    return gpus.nvidia(jobwatt.folder, jobwatt.build,
                       [Nvidia(watts=power, energy_error=gpus.NOT_SUPPORTED) for power in powers])


def zones(node, *rows):
    """Adds (zone, name, joules) rows, and returns the step that uses that much."""
    return {node.rapl(zone, name, start=0): round(energy * J) for zone, name, energy in rows}


def test_a_wrap(measure, node):
    counter = node.rapl("0", "package-0", start=261439421273)
    report = measure(*acts({counter: 708461094}))
    assert joules(report) == approx({"cpu": 1412.368671}, abs=2e-6)
    assert (report["basis"]["cpu"], report["coverage"], report["warnings"]) == ("counter", 1, [])


def test_a_small_range_is_read_often_whatever_the_period(measure, node):
    node.rapl("0", "package-0", 200, start=0, wrap=100 * J)
    report = measure("--period", 60, "--", "sleep", 1.2)
    assert watts(report) == approx({"cpu": 200}, rel=0.15)


@pytest.mark.parametrize("start, wrap, after", [
    (100_000 * J, 262143328850, 0), (4000 * J, None, 10000), (4000 * J, 262143328850, 90_000 * J),
], ids=["restart", "no range", "leap"])
def test_a_break_in_a_counter_is_a_gap(measure, node, start, wrap, after):
    counter = node.rapl("0", "package-0", start=start, wrap=wrap)
    report = measure(*acts({counter: start + 100 * J}, {counter: after},
                           {counter: after + 100 * J}))
    assert 200 < report["energy_j"]["cpu"] < 400
    assert report["coverage"] < 1 and warns(report, "package-0", "estimated")


@pytest.mark.parametrize("content, seconds", [("", 1.5), ("error", 0.1)])
def test_a_counter_that_is_away_for_a_while(measure, node, content, seconds):
    counter = node.rapl("0", "package-0", start=5000 * J)
    report = measure(*acts(f"printf '{content}' >{counter}; sleep {seconds}", {counter: 5150 * J}))
    assert joules(report) == approx({"cpu": 150})


def test_a_counter_that_never_answers_is_not_zero(measure, node):
    node.rapl("0", "package-0").write_text("")
    report = measure("--no-model", *NAP)
    assert joules(report) == {} and warns(report, "package-0", "not counted")


def test_nested_zones_are_shown_and_not_added(measure, node):
    report = measure(*acts(zones(node, ("0", "package-0", 3.78), ("0:0", "core", 0.84),
                                 ("0:1", "uncore", 0.21), ("1", "psys", 9.61))))
    assert joules(report) == approx({"cpu": 3.78})
    assert sensors(report) == approx({"package-0": 3.78, "package-0/core": 0.84,
                                      "package-0/uncore": 0.21, "psys": 9.61})
    assert "added to nothing" in report["text"] and "psys" in report["text"]


def test_two_sockets_with_dram_and_hexadecimal_zones(measure, node):
    report = measure(*acts(zones(node, ("9", "package-0", 100), ("9:0", "dram", 10),
                                 ("a", "package-1", 200), ("a:b", "dram", 20))))
    assert joules(report) == approx({"cpu": 300, "dram": 30})
    assert sensors(report)["package-1/dram"] == approx(20)


@pytest.mark.parametrize("with_msr", [True, False])
def test_the_memory_mapped_copy_counts_only_alone(measure, node, with_msr):
    folder = node.sys / "class/powercap/intel-rapl-mmio:0"
    node.write(folder / "name", "package-0")
    step = {node.write(folder / "energy_uj", 0): 70 * J}
    step.update(zones(node, *[("0", "package-0", 71)] * with_msr))
    assert joules(measure(*acts(step))) == approx({"cpu": 71 if with_msr else 70})


@pytest.mark.parametrize("vendor, energy", [("GenuineIntel", 600), ("AuthenticAMD", 300)])
def test_dies_add_up_unless_they_repeat_their_socket(measure, node, vendor, energy):
    node.write(node.proc / "cpuinfo", f"processor\t: 0\nvendor_id\t: {vendor}")
    step = zones(node, ("0", "package-1-die-0", 100), ("1", "package-1-die-1", 100),
                 ("2", "package-10-die-0", 200), ("3", "package-10-die-1", 200))
    assert joules(measure(*acts(step))) == approx({"cpu": energy})


def test_one_dead_socket(measure, node):
    node.rapl("1", "package-1")
    node.hwmon(0, "power_meter", power1_average=900 * W)
    report = measure(*acts(zones(node, ("0", "package-0", 100)), pause=0.25))
    assert joules(report) == approx({"cpu": 100})
    assert report["coverage"] == approx(0.5) and warns(report, "package-1", "does not move")


def test_a_dead_counter_gives_way_to_a_working_meter(measure, node):
    node.rapl("0", "package-0")
    node.hwmon(0, "amd_hsmp_hwmon", power1_input=90 * W)
    assert watts(measure("--", "sleep", 0.5)) == approx({"cpu": 90}, rel=1e-3)


def test_a_command_shorter_than_the_period(measure, node, jobwatt):
    report = jobwatt.report(write_run(jobwatt, "run", dict(seconds=0.2, watts=220, period=1)))
    assert (report["energy_j"]["cpu"], report["runtime_s"]) == approx((44, 0.2))
    counter = node.rapl("0", "package-0", start=0)
    began = time.monotonic()
    jobwatt("run", *node.flags, "--period", 1, "--", "sh", "-c",
            f"{node.put(counter, 44 * J)}; sleep 0.2", check=True)
    lifetime_s = time.monotonic() - began
    report = balanced(jobwatt.report())
    # A late reading's energy is shared by time, and both readings fell within jobwatt's life.
    assert 44 * report["runtime_s"] / lifetime_s <= report["energy_j"]["cpu"] <= 44
    assert report["runtime_s"] >= 0.2 and report["coverage"] == 1
    node.hwmon(0, "amd_hsmp_hwmon", power1_input=220 * W)
    report = measure("--period", 1, "--exclude", "rapl", "--", "sleep", 0.2)
    assert watts(report) == approx({"cpu": 220}, rel=1e-3)


def test_a_capture_of_powercap(measure, node):
    captures.unpack("sysfs/procfs.tar.gz", "procfs/sys/class/powercap", node.sys / "class/powercap")
    step = {path: int(path.read_text()) + 40 * J
            for path in node.sys.glob("class/powercap/*/energy_uj")}
    assert joules(measure(*acts(step))) == approx({"cpu": 80})
    assert "190 W (from powercap)" in prose(measure("--exclude", "rapl", *NAP)["text"])


class Unprivileged:
    """A user who is not root, with copies of the programs in a folder that they can reach."""

    def __init__(self, jobwatt, folder):
        folder.chmod(0o777)
        (folder / "rig").mkdir()
        shutil.copy(jobwatt.build / "rig/libnvidia-ml.so.1", folder / "rig")
        self.jobwatt = type(jobwatt)(folder)
        self.jobwatt.build, self.jobwatt.program = folder, shutil.copy(jobwatt.program, folder)
        self.jobwatt.env.update(cards(self.jobwatt, 300))
        self.node = Node(folder / "node")
        self.ids = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}

    def forbid(self, path):
        path.chmod(0o400 if self.ids else 0)
        return path

    def __call__(self, command, *arguments, **options):
        with self.node:
            done = self.jobwatt(command, *self.node.flags, *arguments, **self.ids, **options)
        assert done.returncode == 0, done.stderr
        return done


@pytest.fixture
def user(jobwatt):
    mask = os.umask(0o022)
    with tempfile.TemporaryDirectory() as folder:
        yield Unprivileged(jobwatt, Path(folder))
    os.umask(mask)


def test_a_counter_for_root_only(user):
    counter = user.forbid(user.node.rapl("0", "package-0"))
    done = user("run", "--", "sh", "-c", "id -u; sleep 0.15")
    report = balanced(user.jobwatt.report())
    assert int(done.stdout) != 0
    assert watts(report)["gpu"] == approx(300, rel=1e-3) and report["basis"]["cpu"] == "modelled"
    assert warns(report, str(counter), "Permission denied", "udev")
    assert "energy_uj" in done.stderr and "udev" in done.stderr
    rapl = json.loads(user("sensors", "--format", "json").stdout)["sources"][0]
    assert rapl["state"] == "denied" and str(counter) in rapl["reason"] and "udev" in rapl["remedy"]


def test_the_storage_traffic_of_another_users_process_is_unknown(user):
    if user.ids:
        stranger = os.getpid()
    elif os.stat("/proc/1").st_uid != os.geteuid():
        stranger = 1
    else:
        pytest.skip("no process of another user is in sight")
    user("attach", stranger, input="")
    report = user.jobwatt.report()
    assert report["command_mem_peak_bytes"] > 0
    assert (report["command_read_bytes"], report["command_write_bytes"]) == (None, None)


@pytest.mark.parametrize("source", ["rapl", "hwmon"])
def test_one_socket_for_root_only(user, source):
    if source == "rapl":
        first, second = (user.node.rapl(f"{i}", f"package-{i}", start=0) for i in range(2))
    else:
        folder = user.node.hwmon(0, "amd_energy", energy1_input=0, energy1_label="Esocket0",
                                 energy2_input=0, energy2_label="Esocket1")
        first, second = folder / "energy1_input", folder / "energy2_input"
    first.chmod(0o666)
    user.forbid(second)
    user("run", "--exclude", "nvml", *acts({first: 100 * J}))
    report = balanced(user.jobwatt.report())
    assert joules(report) == approx({"cpu": 100})
    assert report["coverage"] == approx(0.5) and warns(report, "-1", "not counted")


def test_perf_event_stands_in_for_powercap(measure, jobwatt, node):
    # The kernel's software clock counts nanoseconds, so its scale sets the power.
    pmu = node.sys / "bus/event_source/devices/power"
    node.write(pmu / "type", 1)
    node.write(pmu / "cpumask", min(os.sched_getaffinity(0)))
    for event, scale in ("pkg", "1e-7"), ("ram", "1e-8"), ("psys", "5e-7"), ("cores", "5e-8"):
        node.write(pmu / f"events/energy-{event}", "event=0x00")
        node.write(pmu / f"events/energy-{event}.scale", scale)
    report = measure("--period", 0.05, "--", "sleep", 0.6)
    if warns(report, "perf_event_open"):
        pytest.skip("perf_event_open is not permitted on whole CPUs")
    assert watts(report) == approx({"cpu": 100, "dram": 10}, rel=0.1)
    assert report["basis"]["cpu"] == "counter"
    assert joules(measure(*acts(zones(node, ("0", "package-0", 7))))) == approx({"cpu": 7})


def test_amd_energy_counts_sockets_and_shows_cores(measure, node):
    used = {"Ecore000": 1, "Ecore001": 2, "Ecore010": 3, "Esocket0": 100, "Esocket1": 120}
    folder, step = node.hwmon(0, "amd_energy"), {}
    for number, (label, energy) in enumerate(used.items(), 8):
        node.write(folder / f"energy{number}_label", label)
        step[node.write(folder / f"energy{number}_input", 1 << 50)] = (1 << 50) + energy * J
    node.hwmon(1, "amd_hsmp_hwmon", power1_input=500 * W)
    report = measure(*acts(step))
    assert joules(report) == approx({"cpu": 220})
    cores = {core["cpu"]: core["energy_j"] for core in report["hosts"][0]["cores"]}
    assert cores == {0: 1, 1: 2, 2: None, 3: None, 10: 3}
    step = {**{path: value + 9 * J for path, value in step.items()},
            **zones(node, ("0", "package-0", 50))}
    assert joules(measure(*acts(step))) == approx({"cpu": 50})


def test_a_power_reading_is_a_gauge(measure, node):
    node.hwmon(0, "amd_hsmp_hwmon", power1_input=22040000, power1_cap=400 * W)
    node.hwmon(1, "amd_hsmp_hwmon", power1_input=100 * W)
    report = measure(*NAP)
    assert sensors(report)["hsmp-0"] / report["runtime_s"] == approx(22.04, rel=1e-3)
    assert watts(report) == approx({"cpu": 122.04}, rel=1e-3)
    assert report["basis"]["cpu"] == "integrated"


@pytest.mark.parametrize("inside", ["", "device"])
def test_other_is_the_node_less_its_parts(measure, jobwatt, node, inside):
    node.hwmon(0, "amd_hsmp_hwmon", power1_input=100 * W)
    node.write(node.sys / "class/hwmon/hwmon1" / inside / "name", "power_meter")
    node.write(node.sys / "class/hwmon/hwmon1" / inside / "power1_average", 750 * W)
    node.hwmon(2, "power_meter", power1_average=400 * W)
    report = measure(*NAP, env=cards(jobwatt, 200, 300))
    assert watts(report) == approx({"cpu": 100, "gpu": 500, "other": 150}, rel=1e-3)


@pytest.mark.parametrize("hidden", ["cpu", "gpu"])
def test_other_is_null_while_a_part_is_hidden(measure, jobwatt, node, hidden):
    node.hwmon(0, "power_meter", power1_average=750 * W)
    env = cards(jobwatt, 200, 300)
    if hidden == "gpu":
        node.hwmon(1, "amd_hsmp_hwmon", power1_input=100 * W)
        env["CUDA_VISIBLE_DEVICES"] = "1"
    report = measure(*NAP, env=env)
    assert report["energy_j"]["other"] is None and warns(report, "not in the total")
    assert report["hosts"][0]["node_energy_j"] / report["runtime_s"] == approx(750, rel=1e-3)


def test_other_is_never_negative(measure, node):
    node.hwmon(0, "amd_hsmp_hwmon", power1_input=100 * W)
    node.hwmon(1, "power_meter", power1_average=60 * W)
    report = measure("--", "sleep", 1.05)
    assert watts(report) == approx({"cpu": 100, "other": 0}, rel=1e-3)
    assert warns(report, "less than its parts")


def test_an_impossible_sample_is_bridged(measure, node):
    node.hwmon(0, "amd_hsmp_hwmon", power1_input=100 * W)
    meter = node.hwmon(1, "power_meter", power1_average=400 * W) / "power1_average"
    report = measure(*acts({meter: 4294967295000}, {meter: 400 * W}))
    assert watts(report) == approx({"cpu": 100, "other": 300}, rel=1e-3)
    assert report["coverage"] < 1 and warns(report, "acpi-0", "impossible")


@pytest.mark.parametrize("driver", ["power_meter", "amd_hsmp_hwmon"])
@pytest.mark.parametrize("value, why", [(4294967295000, "impossible"), (0, "0 W")])
def test_a_meter_with_no_sensor_behind_it(measure, node, driver, value, why):
    node.hwmon(0, driver, power1_average=value)
    report = measure("--no-model", *NAP)
    assert joules(report) == {} and warns(report, why, "not counted")


def test_graces_nested_meters_count_once(measure, jobwatt, node):
    rails = [(f"{rail} Power Socket {socket}", power) for socket in range(2)
             for rail, power in (("Module", 600), ("Grace", 90), ("CPU", 70), ("SysIO", 5))]
    for number, (label, power) in enumerate(rails):
        node.hwmon(number, "power_meter", power1_oem_info=label, power1_average=power * W)
    report = measure(*NAP, env=cards(jobwatt, 400, 400))
    assert watts(report) == approx({"cpu": 180, "gpu": 800}, rel=1e-3)
    assert len(sensors(report)) == len(rails) + 2


def test_temperatures(measure, node):
    chip = node.hwmon(0, "k10temp", temp1_input=40500, temp1_label="Tctl", temp3_input=-5000)
    node.hwmon(1, "nvme", temp1_input=99000)
    report = measure(*acts({chip / "temp1_input": 83000}, {chip / "temp1_input": 50000}))
    assert sensors(report, "temp_max_c") == {"k10temp-0/Tctl": 83, "k10temp-0/temp3_input": -5}
    assert "peak temperature 83 C" in report["text"]


def test_a_capture_of_hwmon(measure, node):
    captures.unpack("sysfs/node_exporter.tar.gz", "node_exporter/sys", node.sys)
    assert sensors(measure("--sources", "hwmon", *NAP), "temp_max_c") == {
        "coretemp-0/Physical id 0": 55, "coretemp-1/Physical id 0": 55}


def blade(node, line="{} {}", **used):
    """Adds Cray counters, and returns the arguments of a job that uses so many joules of each."""
    folder = node.cray(line, **dict.fromkeys(used, 7_000_000))
    return acts({folder / name: line.format(7_000_000 + energy, "J")
                 for name, energy in used.items()}, pause=CRAY_PAUSE)


@pytest.mark.parametrize("line", ["{} {}", "{} {} 1700000000123456 us"])
def test_cray_counters(measure, node, line):
    node.cray(line, cpu0_temp=48, power_cap=0, version=3)
    report = measure(*blade(node, line, energy=500, cpu_energy=300, memory_energy=80))
    assert joules(report) == approx({"cpu": 300, "dram": 80, "other": 120})
    assert sensors(report, "temp_max_c")["cpu0_temp"] == 48


def test_a_gh200_blade_without_a_gpu_driver(measure, node):
    parts = {f"{part}{i}_energy": energy for i in range(4)
             for part, energy in (("cpu", 50), ("accel", 300))}
    report = measure(*blade(node, energy=1700, cpu_energy=200, **parts))
    assert joules(report) == approx({"cpu": 200, "gpu": 1200, "other": 300})


def test_crays_accelerators_cannot_be_matched_without_a_driver(measure, node):
    job = blade(node, energy=1000, cpu_energy=200, accel0_energy=300, accel1_energy=400)
    report = measure(*job, env={"CUDA_VISIBLE_DEVICES": "1"})
    assert joules(report) == approx({"cpu": 200, "other": 100})
    assert warns(report, "GPU energy is not counted")


@pytest.mark.parametrize("visible, power", [("0,1", 50), ("1", 30)])
def test_a_gpu_driver_is_preferred_to_crays_accelerators(measure, jobwatt, node, visible, power):
    job = blade(node, energy=9000, cpu_energy=200, accel0_energy=300, accel1_energy=400)
    report = measure(*job, env={**cards(jobwatt, 20, 30), "CUDA_VISIBLE_DEVICES": visible})
    assert watts(report)["gpu"] == approx(power, rel=1e-3)
    all_gpus = report["energy_j"]["gpu"] if visible == "0,1" else 700
    assert report["energy_j"]["other"] == approx(9000 - 200 - all_gpus)


def test_a_cray_controller_that_stops_scanning(measure, node):
    folder = node.cray(freshness=1, cpu_energy=1000)
    step = {folder / "freshness": 2, folder / "cpu_energy": "1050 J"}
    report = measure("--period", 0.4, "--", "sh", "-c",
                     "; ".join([*(node.put(*change) for change in step.items()), "sleep 1.5"]))
    # Frozen values are no readings, so the power from before them carries on.
    assert report["energy_j"]["cpu"] > 75
    assert report["coverage"] < 0.7 and warns(report, "cray_pm", "estimated")


def test_a_cray_controller_that_restarts(measure, node):
    folder = node.cray(startup=1, cpu_energy=7_000_000)
    counter = folder / "cpu_energy"
    report = measure(*acts({counter: "7000100 J"}, {folder / "startup": 2, counter: "3 J"},
                           {counter: "103 J"}, pause=0.4))
    assert 200 < report["energy_j"]["cpu"] < 400
    assert report["coverage"] < 1 and warns(report, "reset")


@pytest.mark.parametrize("model, options, rated", [
    ("Simulated CPU", [], 4 * 3.5), ("AMD EPYC 7763 64-Core Processor", [], 280 * 4 / 64),
    ("Intel(R) Xeon(R) Gold 6248R CPU", [], 205 * 4 / 24), ("Any", ["--rated-power", 400], 400),
])
def test_the_model(measure, tmp_path, model, options, rated):
    report = measure(*options, "--", "sleep", 0.3, on=Node(tmp_path / "n", 4, 2, model=model))
    assert watts(report) == approx(
        {"cpu": rated * (0.21 + 0.79 * 0.5), "dram": 0.3725 * 8 * GIB / 1e9}, rel=0.01)
    assert report["basis"]["cpu"] == report["basis"]["dram"] == "modelled"
    assert all(words in prose(report["text"])
               for words in ("~ Modelled, not measured", "used ~", "emitted ~", "cost ~"))


def test_no_model_leaves_everything_null(measure):
    report = measure("--no-model", *NAP)
    assert joules(report) == {} and "~" not in report["text"]
    assert [report[key] for key in ("facility_energy_j", "co2e_g", "cost")] == [None] * 3


def test_sources_can_be_chosen(measure, jobwatt, node):
    node.hwmon(0, "amd_hsmp_hwmon", power1_input=100 * W)
    env = cards(jobwatt, 300)
    report = measure("--sources", "hwmon,memory", *NAP, env=env)
    assert watts(report) == approx({"cpu": 100}, rel=1e-3)
    assert (report["mem_peak_bytes"], report["cpu_util_pct"]) == (8 * GIB, None)
    report = measure("--exclude", "hwmon,memory", *NAP, env=env)
    assert (report["basis"]["cpu"], report["mem_peak_bytes"]) == ("modelled", None)
    assert watts(report)["gpu"] == approx(300, rel=1e-3) and report["warnings"] == []
    done = jobwatt("run", "--exclude", "rapel", "--", "echo", "ran")
    assert (done.returncode, done.stdout) == (2, "") and "rapel" in done.stderr


def test_sensors_says_what_is_there_and_what_is_not(jobwatt, node):
    node.hwmon(0, "amd_hsmp_hwmon", power1_input=120 * W)
    node.hwmon(1, "k10temp", temp1_input=61000, temp1_label="Tctl")
    arguments, env = ["sensors", *node.flags, "--exclude", "disk"], cards(jobwatt, 300)
    found = json.loads(jobwatt(*arguments, "--format", "json", env=env).stdout)
    sources = {source["name"]: source for source in found["sources"]}
    assert [sources[name]["state"] for name in ("rapl", "hwmon", "nvml", "disk")] == [
        "absent", "ok", "ok", "excluded"]
    meter, thermometer = sources["hwmon"]["devices"]
    assert (meter["counted"], meter["power_w"]) == (True, approx(120, rel=1e-3))
    assert (thermometer["counted"], thermometer["temp_c"]) == (False, 61)
    text = jobwatt(*arguments, env=env).stdout
    assert all(words in prose(text) for words in (
        "hsmp-0: 120 W (integrated), counted as cpu", "Tctl: 61 C", gpus.nvidia_uuid(0),
        "Why: no zones", "intel_rapl_msr", "energy of CPU: integrated", "energy of DRAM: none"))


@pytest.mark.parametrize("kwh, intensity, price, words", [
    (1, 400, 0.30, "used 1.000 kWh, emitted 0.4000 kg CO2e and cost 0.30"),
    (3.128, 417.8, 0.3251, "used 3.128 kWh, emitted 1.307 kg CO2e and cost 1.02"),
])
def test_carbon_and_cost(jobwatt, tmp_path, kwh, intensity, price, words):
    log = tmp_path / "hour.csv"
    log.write_text("time,wall_w\n" + "".join(f"{t},{kwh * 1000}\n" for t in range(0, 3601, 10)))
    arguments = [log, "--carbon-intensity", intensity, "--price", price]
    report = balanced(jobwatt.report(*arguments))
    assert [report[key] for key in ("facility_energy_j", "co2e_g", "cost")] == approx(
        [kwh * 3.6e6, kwh * intensity, kwh * price])
    assert words in prose(jobwatt("report", *arguments).stdout)


def test_pue_and_the_worlds_intensity(measure, jobwatt, node):
    report = measure("--pue", 1.5, *acts(zones(node, ("0", "package-0", 360))))
    assert (report["energy_j"]["total"], report["facility_energy_j"]) == approx((360, 540))
    assert (report["co2e_g"], report["cost"]) == approx((1.5e-4 * 472.94, 1.5e-4 * 0.25), rel=1e-4)
    assert "Facility energy: 540 J, from 360 J measured" in prose(report["text"])
    assert "world average, Ember 2024" in prose(report["text"])
    assert jobwatt.report("--country", "FR")["co2e_g"] == approx(1.5e-4 * 44.18, rel=1e-4)
