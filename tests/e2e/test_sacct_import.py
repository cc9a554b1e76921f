"""jobwatt-server import-sacct"""

import pytest

from captures import DATA
from site_data import Site

AWS = ("State,JobID,ReqCPUS,ReqMem,ReqNodes,Constraints,Submit,Eligible,Start,Elapsed,Suspended,"
       "End,ExitCode,DerivedExitCode,AllocNodes,NCPUS,MaxDiskRead,MaxDiskWrite,MaxPages,MaxRSS,"
       "MaxVMSize,CPUTime,UserCPU,SystemCPU,TotalCPU")
T = 1762074000


@pytest.fixture
def site(jobwatt):
    return Site(jobwatt)


def capture(name):
    if not (DATA / "slurm" / name).exists():
        pytest.skip(f"{name} is not here")
    return DATA / "slurm" / name


CAPTURED = [
    ("17", "", "TIMEOUT", 89000, 8894), ("18", "18_2", "COMPLETED", 2000, 993),
    ("19", "", "CANCELLED", 5000, 483), ("20", "", "REQUEUED", 5000, 972),
    ("20", "", "COMPLETED", 8000, 1624), ("21", "", "FAILED", 1000, 919),
    ("26", "18_0", "COMPLETED", 3000, 494), ("27", "18_1", "COMPLETED", 3000, 715)]


@pytest.mark.parametrize("name", ["sacct-parsable2-duplicates.txt", "sacct-parsable2.txt",
                                  "sacct-parsable2-us-delimiter.txt", "sacct-22.05.json"])
def test_real_output(site, name):
    done = site("import-sacct", capture(name))
    assert (done.returncode, done.stderr) == (0, "")
    jobs = site.jobs("id", "alias", "state", "runtime_ms", "energy_j")
    left_out = "REQUEUED" if name == "sacct-parsable2.txt" else None  # made without --duplicates
    assert [job for job in jobs if job[3] > 0] == [job for job in CAPTURED if job[2] != left_out]
    assert [(job[0], job[2]) for job in jobs if job[3] <= 0] == [
        ("22", "PENDING"), ("23", "CANCELLED")]
    code = "" if name.endswith(".json") else "3:0"  # this JSON has 0 for every job
    assert ("21", "a|b `dq` 'sq' \\x", code, 2) in site.jobs("id", "name", "exit_code", "gpus")


def test_real_output_of_two_nodes_with_comments(site):
    done = site("import-sacct", capture("sacct-parsable2-multinode-admincomment.txt"))
    assert done.stderr == "" and "3 with modelled energy" in done.stdout
    assert site.jobs("id", "node_list", "gpus", "energy_j")[0] == ("10", "n[1-2]", 4, 6306)


@pytest.mark.parametrize("columns", [AWS, AWS + ",Partition"], ids=["25", "26"])
def test_real_rows_with_no_header_and_a_column_that_comes_and_goes(site, columns):
    path = capture("sacct-aws.txt")
    done = site("import-sacct", path, "--columns", columns)
    assert (done.returncode, done.stderr) == (0, "")
    rows = [line.split("|") for line in path.read_text().splitlines()]
    assert site.jobs("id", "runtime_ms") == [
        (row[1], sum(int(part) * ms for part, ms in zip(row[9].split(":"), (3600e3, 60e3, 1e3))))
        for row in sorted(rows, key=lambda row: int(row[1].split(".")[0]))
        if "." not in row[1]]
    assert "483 with modelled energy" in done.stdout


def test_real_odd_rows(site):
    done = site("import-sacct", capture("sacct-aws-odd-rows.txt"), "--columns", AWS)
    assert done.returncode == 0 and "line 1: the steps of job 2346371" in done.stderr
    assert site.jobs("id", "start_ms", "runtime_ms", "mem_bytes") == [
        ("39", -1, 0, 14947 << 20), ("2346372", 1654841955000, 1861000, -1)]


def test_a_time_with_no_offset_is_local(site):
    site.load("JobID|Start|Elapsed\n1|2025-11-02T10:00:00|00:10\n", env={"TZ": "Europe/Paris"})
    assert site.jobs("start_ms", "end_ms") == [(1762074000000, 1762074010000)]


@pytest.mark.parametrize("columns", ["Submit,Start,End", "Start", "End", "State"])
def test_three_rows_of_a_requeued_job_are_three_attempts(site, columns):
    text = ""
    for elapsed, seconds in ("01:04:49", 3889), ("01:14:33", 4473), ("01:42:02", 6122):
        start = T + 20 * seconds
        cells = {"Submit": start - 5, "Start": start, "End": start + seconds, "State": "REQUEUED"}
        text += "|".join(["77", elapsed, *(str(cells[name]) for name in columns.split(","))]) + "\n"
    for _ in range(2):
        site.load(text, "--columns", "JobID,Elapsed," + columns)
        runtimes = [runtime for runtime, in site.jobs("runtime_ms")]
        assert (len(runtimes), sum(runtimes)) == (3, 14484000)


def test_reused_ids_clusters_and_heterogeneous_jobs_stay_apart(site):
    site.load("JobID|JobIDRaw|Cluster|User|Start|ElapsedRaw|ConsumedEnergyRaw\n"
              f"5|5|a|ann|{T}|10|100\n5|5|a|bob|{T + 9000000}|10|200\n5|5|b|cy|{T + 1}|10|300\n"
              f"12+0|12|a|ann|{T}|10|\n12+0.extern|12.extern|a||{T}|10|400\n"
              f"12+1|13|a|ann|{T}|10|\n12+1.0|13.0|a||{T}|10|500\n")
    assert site.jobs("cluster", "id", "alias", "username", "energy_j") == [
        ("a", "5", "", "ann", 100), ("b", "5", "", "cy", 300), ("a", "5", "", "bob", 200),
        ("a", "12", "12+0", "ann", 400), ("a", "13", "12+1", "ann", 500)]


HOURLY = ("JobID|Start|Elapsed|TotalCPU|AllocTRES|ConsumedEnergyRaw\n"
          f"1|{T}|01:00:00|05:00:00|cpu=10,mem=62.50G,gres/gpu=2|0\n"
          f"2|{T}|01:00:00|00:00:00|cpu=10|101630\n")
DRAM_W = 0.3725 * 62.5 * 1.024**3


@pytest.mark.parametrize("flags, joules, summary", [
    ([], [3600 * (35 * 0.605 + DRAM_W + 500), 101630], "1 with modelled"),
    (["--cpu-watts", 5, "--gpu-watts", 400, "--no-slurm-energy"],
     [3600 * (50 * 0.605 + DRAM_W + 800), 3600 * 50], "2 with modelled")])
def test_the_model_stands_in_where_slurm_measured_nothing(site, flags, joules, summary):
    assert summary in site.load(HOURLY, *flags).stdout
    assert [energy for energy, in site.jobs("energy_j")] == pytest.approx(joules, rel=1e-9)


def test_modelled_energy_is_marked_and_can_be_left_unknown(site):
    assert "1 with no energy" in site.load(HOURLY, "--no-model").stdout
    with site.serving():
        assert site.ask("jobs/1")["energy_j"]["total"] is None
        site.load(HOURLY)
        modelled, measured = site.ask("jobs/1"), site.ask("jobs/2")
    assert modelled["basis"] == {"cpu": "modelled", "dram": "modelled", "gpu": "modelled",
                                 "other": None}
    assert (measured["energy_j"]["total"], measured["total_basis"]) == (101630, "counter")


def test_bad_rows_are_named_and_the_rest_is_kept(site):
    done = site.load("JobID|JobName|Start|End|User\n"
                     f"1|a|b|{T}|{T + 5}|ann\n2|b|yesterday|{T}|ann\n3|c|{T}|{T - 9}|ann\n"
                     f"4|\x1b[2J'; DROP TABLE jobs|{T}|{T + 5}|ann\n5|e|{T}")
    assert 'line 3: Start cannot be "yesterday"' in done.stderr
    assert "line 4: job 3 ends before it starts" in done.stderr
    assert "line 6: 3 of 5 columns" in done.stderr
    assert site.jobs("id", "name") == [("1", "a|b"), ("4", "?[2J'; DROP TABLE jobs")]


def test_joined_exports_may_have_other_columns(site):
    done = site.load(f"JobID|Start|User\n1|{T}|ann\n\nUser;JobID;Start\nbob;2;{T}\n")
    assert (done.stderr, site.jobs("id", "username")) == ("", [("1", "ann"), ("2", "bob")])


@pytest.mark.parametrize("text, flags, status, cause", [
    ("", [], 1, "it is empty"), ("1|ann\n", [], 1, "--columns"),
    ("JobID   User\n------- ----\n1       ann\n", [], 1, "sacct -P"),
    ("ann|1\n", ["--columns", "JobID,User"], 1, "do --columns match"),
    ("ann|1\n", ["--columns", "User,NCPUS"], 2, "needs JobID"),
    ('{"jobs": [], "errors": [{"error": "no database"}]}', [], 1, "no database")])
def test_other_input_is_refused_with_the_cause(site, text, flags, status, cause):
    done = site("import-sacct", "-", *flags, input=text)
    assert done.returncode == status and cause in done.stderr
