"""`jobwatt report` on power logs: published totals, and logs whose energy is known."""

import csv
from datetime import datetime, timedelta

import pytest

from captures import DATA, needs
from gpus import balanced

PARIS = "CET-1CEST,M3.5.0,M10.5.0/3"
START = 1710928800  # 2024-03-20T10:00:00Z
J_PER_KWH = 3.6e6


@pytest.fixture
def report(jobwatt):
    return lambda path, *options, zone="UTC": balanced(
        jobwatt.report(path, *options, env={"TZ": zone}))


@pytest.fixture
def refusal(jobwatt):
    def refused(path):
        result = jobwatt("report", path, "--format", "json")
        assert result.returncode == 1 and result.stdout == ""
        assert len(result.stderr.splitlines()) == 1 and path.name in result.stderr
        return result.stderr
    return refused


@pytest.fixture
def save(tmp_path):
    def write(lines, end="\n", encoding="utf-8"):
        path = tmp_path / "log.csv"
        path.write_bytes("".join(line + end for line in lines).encode(encoding))
        return path
    return write


@needs("power")
@pytest.mark.parametrize("phase", ["idle", "mg", "lu", "ep"])
@pytest.mark.parametrize("meter", ["components", "wall"])
def test_published_node_totals(report, meter, phase):
    folder = DATA / "power/v100-node"
    with open(folder / "published.csv", newline="") as file:
        row = next(row for row in csv.DictReader(file) if row["phase"] == phase)
    result = report(folder / f"{meter}.csv", "--from", row["start"], "--to", row["end"])
    expected_j = float(row[f"{meter}_kwh"]) * J_PER_KWH
    assert result["energy_j"]["total"] == pytest.approx(expected_j, rel=0.005)


@needs("power")
def test_published_a100_total(report):
    result = report(DATA / "power/a100" / "nvidia-smi.csv")
    assert result["runtime_s"] == pytest.approx(12.678)
    assert result["energy_j"]["gpu"] == pytest.approx(1308.8, rel=0.005)
    assert result["energy_j"]["cpu"] is None


def ramp(time=lambda t: str(START + t), number=str, separator=","):
    """100 s, in which only the GPU's power changes."""
    return [separator.join(["time", "cpu_w", "dram_w", "gpu_w", "gpu_util", "wall_w"])] + [
        separator.join([time(t), number(100.5), "10", number(200.0 + t), "97", number(1200.5)])
        for t in range(101)]


def dated(pattern):
    return lambda t: (datetime(2024, 3, 20, 10) + timedelta(seconds=t)).strftime(pattern)


def german(value):
    return f"{value:,.1f}".translate(str.maketrans(",.", ".,"))


SAVED = {
    "clean": (ramp(), {}),
    "german": (ramp(dated("%d.%m.%Y %H:%M:%S"), german, ";"), {"end": "\r\n"}),
    "american": (ramp(dated("%m/%d/%Y %I:%M:%S %p"), lambda value: f'"{value:,}"'), {}),
    "unicode-text": (ramp(separator="\t"), {"encoding": "utf-16", "end": "\r\n"}),
    "capitals": ([line.upper() for line in ramp()], {"encoding": "utf-8-sig", "end": "\r"}),
    "titled": (["Power log, rack 4", "", *ramp(), "", "Total,1,2,3,4,5"], {}),
    "reversed": (ramp()[:1] + ramp()[:0:-1], {}),
    "shuffled": (ramp()[:1] + [ramp()[1 + i * 37 % 101] for i in range(101)], {}),
    "milliseconds": (ramp(lambda t: str((START + t) * 1000)), {}),
    "serial-dates": (ramp(lambda t: f"{25569 + (START + t) / 86400:.10f}"), {}),
}


@pytest.mark.parametrize("form", SAVED)
def test_saved_forms_give_the_known_energy(report, save, form):
    lines, how = SAVED[form]
    path = save(lines, **how)
    energy = report(path)["energy_j"]
    assert [energy[part] for part in ("cpu", "dram", "gpu", "other", "total")] == pytest.approx(
        [10050, 1000, 25000, 84000, 120050])
    window = report(path, "--from", "2024-03-20T10:00:10Z", "--to", START + 20.5)
    assert window["runtime_s"] == pytest.approx(10.5)
    assert window["energy_j"]["gpu"] == pytest.approx(10.5 * 215.25)


def test_missing_and_false_readings_are_not_zero(report, save):
    cells = {3: "", 5: "n/a", 7: "4294967295"}
    result = report(save(["time,power"] + [f"{t},{cells.get(t, 100)}" for t in range(21)]))
    assert result["energy_j"]["total"] == pytest.approx(2000)
    assert result["coverage"] < 1
    assert any("line 9" in warning for warning in result["warnings"])


def test_two_meters_need_an_option(report, refusal, save):
    path = save(["time,pdu_w,BMC (kW)", "0,500,0.4", "10,500,0.4"])
    assert all(word in refusal(path) for word in ("pdu_w", "BMC (kW)", "--node-column"))
    assert report(path, "--node-column", "bmc")["energy_j"]["total"] == pytest.approx(4000)


def test_options_name_the_columns(report, save):
    path = save(["n,a,b,c,d", "0,1,2,4,8", "10,1,2,4,8"])
    energy = report(path, "--time-column", "n", "--cpu-columns", "a,b", "--dram-columns", "c",
                    "--gpu-columns", "d")["energy_j"]
    assert [energy[part] for part in ("cpu", "dram", "gpu")] == pytest.approx([30, 40, 80])


def test_doubtful_dates_need_an_option(report, refusal, save):
    path = save(["time,power", "01/02/2024 00:00,1", "01/03/2024 00:00,1"])
    assert all(word in refusal(path) for word in (":2:", "01/02/2024", "--date-order"))
    assert report(path, "--date-order", "mdy")["runtime_s"] == 86400
    assert report(path, "--date-order", "dmy")["runtime_s"] == 29 * 86400


def test_the_repeated_hour_counts_twice(report, refusal, save):
    path = save(["time,power"] + [f"2025-10-26 {hour:02}:{minute:02},100"
                                  for hour in (1, 2, 2, 3) for minute in range(60)])
    assert report(path, zone=PARIS)["energy_j"]["total"] == pytest.approx(100 * 239 * 60)
    assert "TZ" in refusal(path)


def nvidia_smi(*fields):
    rows = [{"timestamp": f"2024/03/20 10:00:{t:02}.00{gpu}", "uuid": f"GPU-{gpu}",
             "power.draw [W]": f"{100 + 200 * gpu}.00 W", "power.limit [W]": "400.00 W",
             "memory.used [MiB]": f"{1024 + t} MiB"} for t in range(11) for gpu in range(2)]
    return [", ".join(fields)] + [", ".join(row[field] for field in fields) for row in rows]


def test_nvidia_smi_gpus_are_added(report, save):
    result = report(save(nvidia_smi(
        "timestamp", "uuid", "power.limit [W]", "power.draw [W]", "memory.used [MiB]")))
    assert result["energy_j"]["gpu"] == pytest.approx(4000, rel=0.001)
    gpus = {gpu["uuid"]: gpu for gpu in result["hosts"][0]["gpus"]}
    assert gpus["GPU-1"]["energy_j"] == pytest.approx(3000, rel=0.001)
    assert gpus["GPU-0"]["mem_peak_bytes"] == 1034 << 20


def test_nvidia_smi_gpus_are_never_averaged(refusal, save):
    assert "2 GPUs" in refusal(save(nvidia_smi("timestamp", "power.draw [W]")))


def test_a_column_of_watts_with_no_readings_is_named(jobwatt):
    (jobwatt.folder / "log.csv").write_text("time,cpu_w,node_w\n1700000000,100,\n1700000010,100,\n")
    report = jobwatt.report("log.csv")
    assert report["energy_j"]["total"] == 1000
    assert report["warnings"] == ["Column 'node_w' of log.csv has no readings."]
