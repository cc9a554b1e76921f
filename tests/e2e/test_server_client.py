"""jobwatt jobs, job, usage, top and audit, and the upload of a run."""

import csv
import io
import socket
import subprocess
import time

from pytest import approx

from node import acts
from servers import KWH_UJ, T0, job, message, quarter
from sizes import GIB

NAME = '=cmd("x"), <b>é|\'; --'


def table(text):
    return list(csv.DictReader(io.StringIO(text)))


def running(number, watts, sequence=1, ended=False, **more):
    now = int(time.time()) // 15 * 15
    curves = [{"of": "power", "start_s": now - 60, "step_s": 15, "values": [watts * 10] * 4}]
    told = job(number, [quarter(now // 900 * 900, 10**6, seconds=1)], start_ms=T0 * 1000,
               curves=curves, end_ms=now * 1000 if ended else None, **more)
    return message([told], f"n{number}", sequence, time_ms=now * 1000)


def test_a_job_in_each_format(server):
    curves = [
        {"of": "memory", "device": "gpu0", "start_s": T0, "step_s": 450, "values": [1024, 40960]}]
    server.start("--thin-after", 99999).push(
        *(message([job(4711, [quarter(T0, KWH_UJ, KWH_UJ)], name=NAME, curves=curves)], f"n{i}")
          for i in range(20)))
    found = server.json("job", 4711, who="u1001")
    assert [found[key] for key in ("id", "user", "account", "name", "gpu_mem_peak_bytes",
                                   "runtime_s")] == ["4711", "u1001", "abc", NAME, 40 * GIB, 900]
    assert (found["energy_j"]["total"], found["cost"], len(found["hosts"])) == approx(
        (40 * 3.6e6, 10, 20))
    text = server.client("job", 4711)
    assert ("Peak GPU memory  40" in text and "GPU memory _# 0 to 40" in text
            and "and 4 more" in text)
    assert table(server.client("job", 4711, "--format", "csv"))[0]["name"] == "'" + NAME
    series = table(server.client("job", 4711, "--series"))
    assert len(series) == 40 and series[-1] == {
        "time": "2023-11-15T00:07:30Z", "host": "n19", "device": "gpu0", "of": "memory",
        "unit": "B", "value": str(40 * GIB), "peak": str(40 * GIB)}


def test_filters_and_fields(server):
    def ids(*flags, who="u1001"):
        return server.client("jobs", "-n", "-o", "JobID%20", *flags, who=who).split()

    old = [job(n, [quarter(T0 + 900 * n, n)], user=f"u100{n % 2}", name=NAME * (n == 3))
           for n in range(1, 602)]
    server.start().push(message(old), running(900, 1))
    assert ids() == ids("-s", "r", "--all") == ids("-S", "now-1hour") == ["900"]
    assert ids(who="admin") == [] and len(server.json("jobs", "--all")) == 602
    assert ids("-S", T0 + 901, "-E", T0 + 3600) == ["900", "1", "3"] and ids("-j", "2,3") == ["3"]
    assert ids("--all", "--name", NAME) == ["3"] and ids("-a", "--sort=-energy")[:2] == [
        "900", "601"]
    assert table(
        server.client("jobs", "-j", 5, "--fields", "user,hostenergy,gpuenergy", "--format", "csv")
    ) == [{"user": "u1001", "host_energy_j": "5e-06", "energy_j.gpu": ""}]
    rows = table(server.client("usage", "--all", "--by", "user", "--format", "csv"))
    assert [(row["user"], row["jobs"]) for row in rows] == [("u1000", "300"), ("u1001", "302")]
    assert "to the microjoule" in server.client("audit")


def test_top_and_watch(server, jobwatt):
    server.start().push(running(1, 100), running(2, 300), running(3, 900, user="u1002"),
                        running(4, 5, ended=True))
    assert [(each["id"], each["recent"]["power_w"])
            for each in server.json("top", who="u1001")] == [("2", 300), ("1", 100)]
    with subprocess.Popen(
            [jobwatt.program, "job", "1", "--watch", "--interval", "0.1", *server.flags()],
            env=jobwatt.env, stdout=subprocess.PIPE, encoding="utf-8") as watch:
        try:
            assert "RUNNING" in watch.stdout.readline()
            server.push(running(1, 100, 2, ended=True))
            assert "ENDED" in watch.communicate(timeout=30)[0] and watch.returncode == 0
        finally:
            watch.kill()


def test_failures_are_one_line(server, jobwatt):
    server.start()
    for arguments, status, words in (
        (["job", 1], 1, "no job 1"),
        (["job"], 2, "needs ID"),
        (["audit"], 1, "not open"),
        (["jobs", "-o", "x"], 2, "no field"),
        (["jobs", "-S", "x"], 2, "--from"),
        (["usage", "--by", "x"], 2, "cannot group"),
    ):
        done = jobwatt(*arguments, *server.flags("u1001"))
        assert (done.returncode, done.stdout, done.stderr.count("\n")) == (
            status, "", 1) and words in done.stderr


def test_a_shared_folder_names_no_server(server, jobwatt):
    server.start()
    settings = jobwatt.folder / "home/.config/jobwatt/config.ini"
    settings.parent.mkdir(parents=True)
    settings.write_text("pue = 2\nserver = {1}\ntoken_file = {3}\n".format(*server.flags()))
    (jobwatt.folder / "jobwatt.ini").write_text(f"server = {server.url}/elsewhere\n")
    assert jobwatt("audit").returncode == 0
    assert "server cannot be set here" in jobwatt("run", "--", "true").stderr


def test_an_upload_is_its_users_and_in_no_total(server, jobwatt, node):
    meter = node.rapl("0", "package-0", start=1_000_000_000)
    server.start()
    # A run gives its upload three seconds, which a busy machine may not keep.
    for turn in range(1, 6):
        step = acts({meter: 1_000_000_000 + 20_000_000 * turn})
        report = jobwatt.measure(node, *server.flags("u1001"), "--run-id", f"r{turn}", *step)
        if "may not have been uploaded" not in report["text"]:
            break
    assert f"Uploaded as job r{turn}" in report["text"]
    again = jobwatt("upload", *server.flags("u1001"),
                    input=jobwatt("report", "--format", "json").stdout)
    assert again.returncode == 0, again.stderr
    [found] = server.json("jobs", "-j", f"r{turn}", who="u1001")
    assert (found["user"], found["self_reported"], found["state"]) == ("u1001", True, "COMPLETED")
    assert found["hosts"][0]["energy_j"]["cpu"] == approx(20) and found["co2e_g"] == approx(
        report["co2e_g"])
    assert server.json("usage", "--all")["rows"] == server.json("audit")["nodes"] == []


def test_a_server_that_hangs_costs_the_job_a_warning(server, jobwatt, node):
    flags = server.start().flags()[2:]
    with socket.create_server(("127.0.0.1", 0)) as mute:
        done = jobwatt("run", *node.flags, "--server", f"http://127.0.0.1:{mute.getsockname()[1]}",
                       *flags, "--", "sh", "-c", "exit 7")
    assert done.returncode == 7 and "may not have been uploaded" in done.stderr


def test_tables_fit_a_narrow_terminal(server, jobwatt):
    def shown(*words):
        return jobwatt(*words, *server.flags(), env={"COLUMNS": "80"}).stdout.splitlines()

    told = running(12345678, 900, name="日本語-training-of-a-model", account="project@a100")
    told["jobs"][0]["quarters"] = [quarter(T0, KWH_UJ, KWH_UJ)]
    server.start().push(message(told["jobs"], time_ms=told["time_ms"]))
    for words in ["jobs", "--all"], ["top"], ["usage", "--all", "--by", "account,user,cluster"]:
        lines = shown(*words)
        assert max(len(line) + 3 * ("日本語" in line) for line in lines) <= 80, lines
        assert any("7.20 MJ" in line and "u1001" in line for line in lines)
    assert "40.0 GiB" in shown("jobs", "--all")[1]
    assert "Some columns do not fit" in shown("jobs", "--all")[-1]
    assert "project@a100" in jobwatt("jobs", "-a", *server.flags(), env={"COLUMNS": ""}).stdout
    assert "project@a100" in shown("jobs", "--all", "-o", "+nodes")[1]


def test_totals_say_what_is_modelled_and_what_the_pue_adds(server):
    rows = f"JobID|State|Start|End|NCPUS\n1|COMPLETED|{T0}|{T0 + 3600}|10\n"
    server.import_sacct(rows, "--cpu-watts", 100)
    server.start("--pue", 1.5, "--carbon-intensity", 400)
    for command in "jobs", "usage":
        text = " ".join(server.client(command, "--all").split())
        assert "~3.60 MJ (1.000 kWh), ~600 g CO2e" in text
        assert "facility energy: ~5.40 MJ, at a PUE of 1.5" in text


def test_a_modelled_gpu_has_its_power_marked_too(server):
    told = quarter(T0, 10**6, 90_000 * 10**6, basis="c-m-")
    told["gpus"][0]["basis"] = "m"
    server.start().push(message([job(7, [told])]))
    [row] = [line for line in server.client("job", 7).splitlines() if " gpu0 " in line]
    assert "~90.0 kJ" in row and "~100 W" in row
