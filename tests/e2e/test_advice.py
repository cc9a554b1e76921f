"""Each piece of advice, from a run and from the server, with stakes of known truth."""

import time

import pytest

import gpus
from agent_fixtures import Machine
from servers import T0, Server
from sizes import GIB
from waiting import until
from wasteful import CPU_REST_W, DRAM_REST_W, GPU_REST_W, SECONDS, Gpu, Job, Node

FACTORS = "--pue", 1.5, "--carbon-intensity", 400, "--price", 0.3
FAILED = Job(Node(), state="FAILED")
IDLE_GPUS = Job(Node(1, gpus=[Gpu(), Gpu(0, 0), Gpu(0.04, 1)]))
TAIL = Job(Node(gpus=[Gpu()]), tail_s=2700)

# A job, and for each kind of advice that it gets, the joules at stake and the option.
CASES = {
    "healthy": (Job(Node()), {}),
    "cancelled": (Job(Node(), state="CANCELLED"), {}),
    "failed": (FAILED, {"failed": (FAILED.joules, "--time=00:10:00")}),
    "timeout": (Job(Node(), state="TIMEOUT"), {"timeout": (FAILED.joules, "--time=03:00:00")}),
    "tail": (TAIL, {"idle_tail": (2700 * (CPU_REST_W + 17.5 + GPU_REST_W), "--time=01:34:00")}),
    "gpu job with idle cores": (Job(Node(0.8, gpus=[Gpu(), Gpu()])), {}),
    "idle gpus": (IDLE_GPUS, {"idle_gpu": (GPU_REST_W * SECONDS * 1.96, "--gres=gpu:1")}),
    "lightly used gpu": (Job(Node(gpus=[Gpu(0.12)])), {}),
    "oversized": (Job(Node(gpus=[Gpu(0.2, 6)])),
                  {"oversized_gpu": (GPU_REST_W * SECONDS * 0.8, "--gres=gpu:2g.20gb:1")}),
    "oversized pair": (Job(Node(gpus=[Gpu(0.2, 6)] * 2)),
                       {"oversized_gpu": (GPU_REST_W * SECONDS * 1.6, "--gres=gpu:TYPE:2")}),
    "busy gpu with little memory": (Job(Node(gpus=[Gpu(0.95, 2)])), {}),
    "one gpu of two is needed whole": (Job(Node(gpus=[Gpu(0.2, 6), Gpu(0.2, 70)])), {}),
    "cancelled before its peak": (Job(Node(gpus=[Gpu(0.2, 6)]), state="CANCELLED"), {}),
    "imbalance": (Job(Node(8, 0.0), Node(8, 48), Node(0.4, 64), Node(0.4, 64)),
                  # The nodes' memory is taken to rest as their CPUs do: 20 W at the same ratio.
                  {"imbalance": (2 * 0.95 * CPU_REST_W * SECONDS * (1 + 20 / 49.9), "--nodes=3")}),
    "nearly even": (Job(Node(8), Node(6), Node(6.5)), {}),
    "cores": (Job(Node(2)), {"unused_cores": (CPU_REST_W * SECONDS * 0.75, "--cpus-per-task=3")}),
    "one thread of each core": (Job(Node(4)), {}),
    "memory": (Job(Node(1, 4)), {
        "unused_cores": (CPU_REST_W * SECONDS * 7 / 8, "--cpus-per-task=1"),
        "unused_memory": (DRAM_REST_W * SECONDS * 60 / 64, "--mem=5G")}),
    "memory that nobody else could use": (Job(Node(8, 4)), {}),
    "throttled": (Job(Node(gpus=[Gpu(1, slowed=0.5, degrees=88), Gpu()])),
                  {"throttling": (GPU_REST_W * SECONDS / 2, "--exclude=n1")}),
    "briefly throttled": (Job(Node(gpus=[Gpu(slowed=0.125)])), {}),
    "failed with an idle gpu": (Job(Node(gpus=[Gpu(0, 0)]), state="FAILED"), {
        "failed": (FAILED.joules + GPU_REST_W * SECONDS, "--time=00:10:00"),
        "idle_gpu": (0, "--gres=none")}),
    # Each joule counts once: the tail's first, and then what else rested before it.
    "tail with an idle gpu": (Job(Node(gpus=[Gpu(), Gpu(0, 0)]), tail_s=2700), {
        "idle_tail": (2700 * (CPU_REST_W + 17.5 + 2 * GPU_REST_W), "--time=01:34:00"),
        "idle_gpu": (4500 * GPU_REST_W, "--gres=gpu:1")}),
}


def kinds(answer):
    return [advice["kind"] for advice in answer["advice"]]


def check(answer, job, expected):
    assert answer["energy_j"]["total"] == pytest.approx(job.joules, rel=1e-6)
    assert kinds(answer) == list(expected)
    for advice, (joules, option) in zip(answer["advice"], expected.values()):
        kwh = 1.5 * joules / 3.6e6
        assert [advice[key] for key in ("energy_j", "facility_energy_j", "co2e_g", "cost")] == (
            pytest.approx([joules, 1.5 * joules, 400 * kwh, 0.3 * kwh], rel=0.005))
        assert advice["option"] == option and option in advice["text"] and not advice["modelled"]
    assert sum(advice["energy_j"] for advice in answer["advice"]) <= job.joules * (1 + 1e-6)


@pytest.mark.parametrize("name", CASES)
def test_a_run_gets_the_advice(jobwatt, name):
    job, expected = CASES[name]
    check(jobwatt.report(job.record(jobwatt), *FACTORS), job, expected)


def test_the_server_gives_the_same(server):
    server.start(*FACTORS)
    rows = []
    for number, (job, _) in enumerate(CASES.values()):
        server.push(*job.messages(number + 1, T0 + number * SECONDS, number + 1))
        header, row = job.sacct(number + 1, T0 + number * SECONDS).splitlines()
        rows.append(row)
    server.import_sacct("\n".join([header, *rows, ""]))
    for number, (job, expected) in enumerate(CASES.values()):
        check(server.get(f"jobs/{number + 1}"), job, expected)
    shown = " ".join(server.client("job", list(CASES).index("idle gpus") + 1).split())
    assert "Advice: 2 of the job's 3 GPUs (gpu1, gpu2) worked for at most 4.0% of the" in shown
    assert "Advice" not in server.client("job", 1)


def test_text_and_html_give_the_evidence_the_stake_and_the_option(jobwatt):
    folder = IDLE_GPUS.record(jobwatt)
    # 60 W for 1.96 of two hours is 0.2352 kWh, of the job's 1.191 kWh.
    said = ("2 of the job's 3 GPUs (gpu1, gpu2) worked for at most 4.0% of the time. At stake: "
            "0.3528 kWh (20% of the job's), 0.1411 kg CO2e and 0.11 €. Make the program use "
            "them all, or ask for 1: --gres=gpu:1.")
    assert "Advice: " + said in " ".join(jobwatt("report", folder, *FACTORS).stdout.split())
    page = jobwatt("report", folder, "--format=html", *FACTORS).stdout
    assert "<h3>Advice</h3>" in page and said in page.replace("&#39;", "'")
    assert "Advice" not in jobwatt("report", Job(Node()).record(jobwatt, "fine")).stdout


@pytest.mark.parametrize("name, option, value", [
    ("tail", "tail", 40), ("tail", "min-runtime", 3000), ("failed", "min-runtime", 7200),
    ("idle gpus", "idle-gpu", 0), ("oversized", "busy-gpu", 15), ("oversized", "gpu-memory", 5),
    ("imbalance", "imbalance", 60), ("cores", "cores", 20), ("throttled", "throttling", 60),
    ("timeout", "skip", "throttling,timeout")])
def test_a_threshold_silences_its_advice(jobwatt, name, option, value):
    folder = CASES[name][0].record(jobwatt)
    variable = {"JOBWATT_ADVICE_" + option.upper().replace("-", "_"): str(value)}
    assert kinds(jobwatt.report(folder, f"--advice-{option}", value)) == []
    assert kinds(jobwatt.report(folder, env=variable)) == []


def test_the_server_has_the_same_thresholds_and_both_refuse_bad_ones(jobwatt, server):
    server.start("--advice-memory", 5, "--advice-cores", 60)
    server.push(*Job(Node(4, 4)).messages(1))
    assert kinds(server.get("jobs/1")) == ["unused_cores"]
    for flags, cause in [(["--advice-skip=idle"], 'no kind of advice is called "idle"'),
                         (["--advice-cores=101"], "from 0 to 100")]:
        for done in (jobwatt("run", *flags, "--", "touch", "ran"),
                     Server(jobwatt.build, jobwatt.folder / "other", jobwatt.env).run(
                         *flags, "--listen", "127.0.0.1:0", "--munge-socket", "none")):
            assert done.returncode == 2 and cause in done.stderr
    assert not (jobwatt.folder / "ran").exists()


def test_a_run_takes_nothing_unknown_for_idle(jobwatt):
    def advised(job, *flags, **changes):
        return kinds(jobwatt.report(job.record(jobwatt, **changes), *flags))

    serial = Job(Node(1))
    assert advised(serial) == ["unused_cores"]
    assert advised(serial, scheduler="", allocated=0) == []
    assert advised(serial, allocated=0) == []
    assert advised(serial, hosts="n[1-2]") == []
    assert advised(serial, "--to", 1_700_003_600) == []
    # The command only launched the work, which a daemon's children did.
    launched = Job(Node())
    for allocated in 8, 4:
        assert advised(launched, own=0.001, allocated=allocated) == []
    # A GPU that tells no utilisation, as a MIG slice does not, may have been busy all along.
    assert advised(Job(Node(1, gpus=[Gpu(0, 0)]), tail_s=2700), gpu=[(0, 60, 0)]) == []
    # Memory that is not in use yet may be needed later.
    assert advised(Job(Node(1, 4)), running=1) == ["unused_cores"]


def test_a_run_on_a_part_of_its_nodes_is_healthy(jobwatt):
    def advised(job, **changes):
        return kinds(jobwatt.report(job.record(jobwatt, allocated=4, **changes)))

    # Memory that is handed out with CPUs, or with a GPU.
    assert advised(Job(Node(4, 1)), allocated_memory=16 * GIB) == []
    assert advised(Job(Node(1, 4, [Gpu()]))) == []
    assert advised(Job(Node(1, 4, [Gpu()])), allocated_memory=400 * GIB) == ["unused_memory"]
    # Other jobs fill one of the nodes, whose load has to stand in for a launcher's.
    assert advised(Job(Node(8), Node(4), Node(4), Node(4)), own=0.001) == []


# The names are those of the default MIG configuration of NVIDIA's GPU Operator.
@pytest.mark.parametrize("model, mib, profiles", [
    ("A30", 24576, "1g.6gb 2g.12gb 2g.12gb"), ("A100-PCIE-40GB", 40960, "1g.5gb 2g.10gb 3g.20gb"),
    ("H100 80GB HBM3", 81559, "1g.10gb 2g.20gb 3g.40gb"),
    ("H100 NVL", 95830, "1g.12gb 2g.24gb 3g.47gb"), ("H200", 143771, "1g.18gb 2g.35gb 3g.71gb"),
    ("GH200 480GB", 97871, "1g.12gb 2g.24gb 3g.48gb"),
    ("GH200 144G HBM3e", 146831, "1g.18gb 2g.36gb 3g.72gb"),
    ("B200", 183359, "1g.23gb 2g.45gb 3g.90gb"), ("GB200", 189471, "1g.23gb 2g.47gb 3g.93gb"),
    ("RTX A3000", 12288, "TYPE TYPE TYPE")])
def test_a_slice_is_named_as_nvidia_names_it(jobwatt, model, mib, profiles):
    for util, profile in zip((0.12, 0.27, 0.4), profiles.split()):
        folder = Job(Node(gpus=[Gpu(util, 2)])).record(
            jobwatt, gpu_model="NVIDIA " + model, gpu_total=mib << 20)
        assert jobwatt.report(folder)["advice"][0]["option"] == f"--gres=gpu:{profile}:1"


def test_a_shared_node_and_a_model_bound_the_stakes(jobwatt):
    report = jobwatt.report(Job(Node(4, 4), state="FAILED").record(jobwatt, allocated=4))
    assert report["own_energy_j"] < 0.9 * report["energy_j"]["total"]
    assert report["advice"][0]["energy_j"] == pytest.approx(report["own_energy_j"])
    assert report["advice"][0]["cost"] == pytest.approx(report["cost"])
    assert kinds(jobwatt.report(Job(Node(4, 4)).record(jobwatt, allocated=4))) == ["unused_memory"]

    unmetered = Job(Node(2)).record(jobwatt, watts=0, dram=0, rated=200)
    [advice] = jobwatt.report(unmetered)["advice"]
    assert advice["modelled"] and "At stake: ~0.06300 kWh" in advice["text"]
    [advice] = jobwatt.report(unmetered, "--no-model")["advice"]
    assert advice["energy_j"] is advice["cost"] is None and "not measured" in advice["text"]


def test_of_several_rounds_only_the_one_that_failed_is_at_stake(jobwatt):
    folder = Job(Node()).record(jobwatt, rounds=2)
    (folder / "1.jwr").rename(folder / "first.jwr")
    FAILED.record(jobwatt, rounds=2, round=1, start=SECONDS)
    [advice] = jobwatt.report(folder)["advice"]
    assert (advice["energy_j"], advice["share"]) == pytest.approx((FAILED.joules, 0.5))
    assert advice["text"].startswith("Round 2: The job failed")


def test_the_server_takes_nothing_unknown_for_idle(server):
    server.start()
    numbers = iter(range(1, 100))

    def advised(job, change=lambda quarter: None, nodes=None, **more):
        number = next(numbers)
        messages = job.messages(number, T0 + number * SECONDS, number, **more)[:nodes]
        for quarter in messages[0]["jobs"][0]["quarters"]:
            change(quarter)
        server.push(*messages)
        if nodes:
            server.import_sacct(job.sacct(number, T0 + number * SECONDS))
        return server.get(f"jobs/{number}")

    def change_gpu(**values):
        return lambda quarter: quarter["gpus"][0].update(values)

    resting = Job(Node(1, gpus=[Gpu(0, 0)]), tail_s=2700)
    assert kinds(advised(resting)) == ["idle_tail", "idle_gpu", "unused_cores"]
    assert kinds(advised(resting, change_gpu(watched_ns=None, busy_ns=None))) == []
    assert kinds(advised(resting, change_gpu(watched_ns=400 * 10**9))) == []
    assert kinds(advised(resting, lambda quarter: quarter.pop("gpus"))) == []
    assert kinds(advised(Job(Node(gpus=[Gpu(0.2, 6)])), change_gpu(shared=True))) == []
    assert kinds(advised(Job(Node(1, gpus=[Gpu(0.05, 6)])), change_gpu(shared=True))) == []
    assert kinds(advised(Job(Node(gpus=[Gpu(0, 0)])), change_gpu(shared=True))) == ["idle_gpu"]
    uneven = Job(Node(gpus=[Gpu()]), Node(gpus=[Gpu(0.2)]))
    assert kinds(advised(uneven)) == ["imbalance"]
    assert kinds(advised(uneven, change_gpu(shared=True))) == []
    # CPUs that wait for 100 MB/s are not unused.
    assert kinds(advised(Job(Node(2)), lambda quarter: quarter.update(read=9 * 10**10))) == []
    assert kinds(advised(Job(Node(1), tail_s=2700), lambda quarter: quarter.pop("cpu_ns"))) == []
    assert kinds(advised(Job(Node(1)), lambda quarter: quarter.update(run_ns=500 * 10**9))) == []
    assert kinds(advised(Job(Node(1), Node()), nodes=1)) == []
    assert kinds(advised(Job(Node(1), Node(), state="FAILED"), nodes=1)) == ["failed"]
    assert kinds(advised(Job(Node(1, 4)), running=True)) == ["unused_cores"]
    # Results that are being written are no tail, and page cache counts as needed.
    assert kinds(advised(Job(Node(), tail_s=2700), lambda q: q.update(write=20 * GIB))) == []
    assert kinds(advised(Job(Node(1, 60)), lambda q: q.update(mem_kib_s=900 << 20))) == [
        "unused_cores"]
    # The CPUs go on, so only the GPU's energy is at stake.
    [advice] = advised(TAIL, lambda quarter: quarter.update(cpu_ns=900 * 10**9))["advice"]
    assert advice["energy_j"] == pytest.approx(2700 * GPU_REST_W)
    assert advice["option"] == "--dependency=afterok:JOBID"


def test_a_job_that_is_starting_up_is_left_alone(jobwatt):
    loading = Job(Node(1, gpus=[Gpu(0, 0)]))
    for seconds, expected in (900, []), (2700, ["idle_gpu", "unused_cores"]):
        folder = loading.record(jobwatt, seconds=seconds, running=1)
        assert kinds(jobwatt.report(folder)) == expected


def test_jobs_known_only_from_sacct(server):
    server.start()
    head = "JobID|Start|ElapsedRaw|End|State|AllocTRES|TotalCPU|MaxRSS|ConsumedEnergyRaw\n"
    tres = "cpu=16,mem=256G,node=1"
    jobs = [("COMPLETED", tres, "02:00:00", ["unused_cores", "unused_memory"]),
            ("COMPLETED", tres, "1-06:00:00", ["unused_memory"]),
            ("COMPLETED", "cpu=16,mem=32G,node=1", "00:00:00", []),
            ("COMPLETED", "cpu=16,mem=120G,node=1,gres/gpu=1", "02:00:00", []),
            ("COMPLETED", "cpu=32,mem=512G,node=2", "02:00:00", []),  # it may have used ssh
            ("CANCELLED by 1001", tres, "00:00:01", []),
            ("OUT_OF_MEMORY", tres, "00:00:01", ["failed"]),
            ("NODE_FAIL", tres, "00:00:01", ["failed"])]
    server.import_sacct(head + "".join(
        f"{number}{step}|{T0}|7200|{T0 + 7200}|{state}|{held}|{cpu}|{rss}|3600000\n"
        for number, (state, held, cpu, _) in enumerate(jobs, 1)
        for step, rss in (("", ""), (".batch", "1G"))))
    answers = [server.get(f"jobs/{number + 1}") for number in range(len(jobs))]
    assert list(map(kinds, answers)) == [job[3] for job in jobs]
    # Each of the 16 CPUs may have had a task of 1 GiB.
    assert [(a["option"], a["energy_j"]) for a in answers[1]["advice"] + answers[6]["advice"]] == [
        ("--mem=20G", None), ("--mem=512G", 3600000)]


def test_an_uploaded_run_gets_advice_too(jobwatt, server):
    server.start()
    server.get("runs", body=jobwatt.report(IDLE_GPUS.record(jobwatt)))
    [advice] = server.get("jobs/1")["advice"]
    assert advice["energy_j"] == pytest.approx(GPU_REST_W * SECONDS * 1.96)


SLURM = {"SLURM_JOB_ID": "7", "JOBWATT_ADVICE_MIN_RUNTIME": "0.1"}


@pytest.mark.parametrize("card, expected", [
    (gpus.Nvidia(), []), (gpus.Nvidia(util=0), ["idle_gpu"]),
    (gpus.Nvidia(util=10, mem_used=2 * GIB), ["oversized_gpu"]),
    (gpus.Nvidia(reasons=0x40), ["throttling"]), (gpus.Nvidia(reasons=0x80), ["throttling"]),
    (gpus.Nvidia(reasons=0x4), []),  # at its power limit
    (gpus.Nvidia(util=0, slices=[gpus.Slice()]), [])])
def test_a_live_run_is_advised_on_its_gpu(jobwatt, node, card, expected):
    env = {**gpus.nvidia(jobwatt.folder, jobwatt.build, [card]), **SLURM}
    report = jobwatt.measure(node, "--period", 0.05, "--advice-idle-gpu", 5, "--", "sleep", 0.5,
                             env=env)
    assert kinds(report) == expected and ("Advice:" in report["text"]) == bool(expected)


def test_a_live_run_on_a_shard_may_load_it_lightly(jobwatt, node):
    card = gpus.Nvidia(util=8, mem_used=2 * GIB)
    env = {**gpus.nvidia(jobwatt.folder, jobwatt.build, [card]), **SLURM}
    assert kinds(jobwatt.measure(node, "--period", 0.05, "--", "sleep", 0.5,
                                 env={**env, "SLURM_SHARDS_ON_NODE": "1"})) == []


def test_a_live_run_tells_a_time_limit_from_a_cancellation(jobwatt):
    def advised(script, **env):
        jobwatt("run", "--out", script, "--", "sh", "-c", f"sleep 0.2; {script}", env=env)
        return kinds(jobwatt.report(script))

    short = {"JOBWATT_ADVICE_MIN_RUNTIME": "0.1"}
    assert advised("exit 1") == []
    assert advised("exit 2", **short) == ["failed"]
    assert advised("exit 124", **short) == ["timeout"]
    for script, left_s, expected in ("kill $$", 0, ["timeout"]), ("kill -15 $$", 3600, []):
        deadline = str(int(time.time()) + left_s)
        assert advised(script, SLURM_JOB_END_TIME=deadline, **short) == expected


def test_a_real_agents_figures_lead_to_advice(jobwatt, server, machines):
    server.start("--advice-min-runtime", 0.2)
    machine = Machine(jobwatt, "n1", *server.flags("agent"))
    machines.append(machine)
    cards = [gpus.Nvidia(util=0), gpus.Nvidia(reasons=0x40), gpus.Nvidia(reasons=0x4)]
    agent = machine.agent
    agent.env.update(gpus.nvidia(jobwatt.folder, jobwatt.build, cards))
    agent.start(*machine.flags).tick()
    agent.hook("job-start", 1, SLURM_JOB_GPUS=",".join(map(gpus.nvidia_uuid, range(3))))
    until(lambda: server.ask("jobs/1")[1].get("advice"), "the advice")
    job = server.get("jobs/1")
    assert kinds(job) == ["idle_gpu", "throttling"]
    assert job["advice"][0]["energy_j"] == pytest.approx(job["hosts"][0]["gpus"][0]["energy_j"])
    assert job["advice"][0]["option"] == "--gres=gpu:2"
    assert job["advice"][1]["text"].startswith("1 of the job's 3 GPUs (gpu1) had its clocks")
