"""perun's CSV as input, and its files that have no readings."""

import pickle
import random

import pytest
from pytest import approx

from commands import succeed
from recordings import rounds, write_run

pytestmark = pytest.mark.usefixtures("needs_hdf5")

HEADER = ",run id,hostname,device_group,sensor,unit,magnitude,timestep,value"
TIMES = [0.0, 1.0, 2.0, 4.0, 4.5]


def rows(values, sensor="cpu,cpu_0_package-0,W,1.0", host="n1", number=0):
    return [f"{number},{host},{sensor},{t},{value}" for t, value in zip(TIMES, values)]


def table(lines):
    return "".join(f"{line}\n" for line in [HEADER, *(f"{n},{row}" for n, row in enumerate(lines))])


def report(jobwatt, text, name="app_r1.csv", encoding="utf-8"):
    (jobwatt.folder / name).write_text(text, encoding)
    return jobwatt.report(name)


# A CPU's power is that of the interval before it; a GPU's is of the moment.
MIXED = [*rows([100.5, 100.5, 200.5, 50.25, 400.0]), *rows([10.0] * 5, "ram,ram_0_dram,W,1.0"),
         *rows([0.1e6, 0.1e6, 0.3e6, 0.3e6, 0.3e6], "gpu,CUDA:0_POWER,W,0.001"),
         *rows([55.5] * 5, "cpu,CPU_USAGE_0,%,1.0"), *rows([20.0] * 5, host="n2"),
         *rows([40.0] * 5, number=1)]


def shuffled(text):
    header, *lines = text.splitlines(keepends=True)
    random.Random(1).shuffle(lines)
    return header + "".join(lines)


@pytest.mark.parametrize("change, encoding", [
    (str, "utf-8"), (str.upper, "utf-8-sig"), (shuffled, "utf-16"),
    (lambda text: text.replace(",", ";").replace(".", ",").replace("\n", "\r\n"), "utf-8"),
    (lambda text: "My run\n\n" + text.replace(",", "\t"), "utf-8"),
    (lambda text: "\n".join(line.partition(",")[2] for line in text.splitlines()), "utf-8"),
], ids=["clean", "capitals", "shuffled", "German", "title", "no index"])
def test_hosts_rounds_and_sensors_are_kept_apart(jobwatt, change, encoding):
    found = report(jobwatt, change(table(MIXED)), "my_app_r1.csv", encoding)
    assert (found["app"], found["run_id"], found["runtime_s"]) == ("my_app", "r1", 9)
    assert [(host["name"].lower(), host["round"], host["energy_j"]["cpu"])
            for host in found["hosts"]] == [("n1", 0, 601.5), ("n2", 0, 90), ("n1", 1, 180)]
    assert (found["energy_j"]["dram"], found["energy_j"]["gpu"]) == (45, 1050)
    assert found["basis"]["cpu"] == "integrated" and "no regions" in str(found["warnings"])


@pytest.mark.parametrize("values", [[100, 100, 261143.3, 600.0e3, 100], [100, 100, "", "inf", 100]],
                         ids=["failed read", "missing"])
def test_a_power_that_cannot_be_is_bridged(jobwatt, values):
    found = report(jobwatt, table(rows(values)))
    assert (found["energy_j"]["cpu"], found["coverage"]) == approx((450, 1.5 / 4.5))


def test_before_0_8_it_held_the_counters(jobwatt):
    counter = rows([10 ** 9 + int(t * 1e8) for t in TIMES], "cpu,cpu_0_package-0,J,1e-06")
    found = report(jobwatt, table(counter))
    assert (found["energy_j"]["cpu"], found["basis"]["cpu"]) == (approx(450), "counter")


@pytest.mark.parametrize("text, cause", [
    (table(rows([100] * 5) + rows([200] * 5)), "a.csv:7: cpu_0_package-0 begins a second time"),
    (table(rows([1] * 5, "cpu,cpu_0_package-0,kW,1.0")), 'a.csv:2: "kW"'),
    (table(MIXED).replace("hostname", "x"), 'lacks its column "hostname"'),
], ids=["two runs", "unit", "column"])
def test_what_is_in_doubt_is_refused(jobwatt, text, cause):
    (jobwatt.folder / "a.csv").write_text(text)
    done = jobwatt("report", "a.csv")
    assert done.returncode == 1 and cause in done.stderr


def test_our_own_csv_gives_the_recordings_energy(jobwatt):
    run = write_run(jobwatt, "run", *rounds(10, 20, gpu=[(0, 300, 1000)], dram=10, node=900,
                                            gpu_extra=[(5, 30, 100)]))
    succeed(jobwatt("report", run, "--format", "hdf5", "-o", "app.hdf5"))
    succeed(jobwatt("perun", "export", "app.hdf5", "csv"))
    assert jobwatt.report("app_1.csv")["energy_j"] == approx(jobwatt.report(run)["energy_j"])


def test_peruns_own_csv_agrees_with_its_counters(jobwatt, sample):
    ours, whole = jobwatt.report(f"{sample}_r1.csv"), jobwatt.report(f"{sample}.hdf5")
    assert ours["energy_j"] == approx(whole["energy_j"], rel=1e-6)
    assert ours["runtime_s"] == approx(whole["runtime_s"], rel=1e-6)
    assert (ours["app"], ours["run_id"]) == (sample.name, "r1")


def test_peruns_own_summaries_point_to_its_hdf5(jobwatt, sample):
    for ending in "_r1.txt", "_r1.json":
        done = jobwatt("report", f"{sample}{ending}")
        assert done.returncode == 1 and f"use {sample}.hdf5" in done.stderr


def test_files_without_readings_point_to_the_one_with(jobwatt):
    run = write_run(jobwatt, "run", dict(app="my_app", id="a_b"))
    succeed(jobwatt("report", run, "--format", "hdf5", "-o", "my_app.hdf5"))
    for format in "text", "bench", "csv":
        succeed(jobwatt("perun", "export", "my_app.hdf5", format))
    (jobwatt.folder / "my_app.pkl").write_bytes(pickle.dumps(["perun.data_model.data"]))
    for words in (["my_app_a_b.txt"], ["my_app_a_b.json"], ["my_app.pkl"],
                  ["my_app_a_b.csv", "--format", "hdf5", "-o", "x.hdf5"]):
        done = jobwatt("report", *words)
        assert done.returncode == 1 and done.stderr.endswith("use my_app.hdf5, or its JSON\n")


def test_a_row_of_units_is_not_the_header(jobwatt):
    (jobwatt.folder / "app_1.csv").write_text(
        "run id,hostname,device_group,sensor,unit,magnitude,timestep,value\n,,,,,-,s,-\n"
        "0,n1,cpu,cpu_0,W,1,0,100\n0,n1,cpu,cpu_0,W,1,10,100\n")
    assert jobwatt.report("app_1.csv")["energy_j"]["total"] == 1000
