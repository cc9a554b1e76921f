"""`jobwatt perun`: its command line, its Python interface, and the ways a job can end."""

import configparser
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import textwrap

import pytest
from pytest import approx

import gpus
from commands import sanitizer_variables, write_script
from node import RAPL_RANGE, Node, stat_text
from perun_files import app_in, variables
from sizes import GIB
from waiting import eventually, until

# Moves the package's counter on by so many joules, so that energies are exact on any machine.
PRELUDE = """
import os, sys, time
def use(joules):
    time.sleep(0.08)
    with open(os.environ["METER"], "r+") as file:
        now = int(file.read())
        file.seek(0)
        file.write(str((now + joules * 1000000) % {wrap}).ljust(24))
    time.sleep(0.08)
""".format(wrap=RAPL_RANGE)


class Perun:
    def __init__(self, jobwatt, node):
        self.jobwatt, self.folder = jobwatt, jobwatt.folder
        self.results = self.folder / "perun_results"
        self.meter = node.rapl("0", "package-0", start=RAPL_RANGE - 5_000_000)
        jobwatt.env.update(variables(node), METER=str(self.meter), PERUN_SAMPLING_PERIOD="0.02",
                           JOBWATT_PYTHON=interpreter(jobwatt))

    def __call__(self, *arguments, status=0, **options):
        done = self.jobwatt("perun", *arguments, **options)
        assert done.returncode == status, done.stderr
        return done

    def script(self, text, name="job.py"):
        (self.folder / name).write_text(PRELUDE + textwrap.dedent(text))
        return name

    def start(self, *arguments, **options):
        return subprocess.Popen([self.jobwatt.program, "perun", *arguments], cwd=self.folder,
                                env=self.jobwatt.env, **options)

    def app(self, name="job"):
        return app_in(self.results / f"{name}.hdf5")

    @property
    def files(self):
        return sorted(set(os.listdir(self.results)) - {".jobwatt"})


def interpreter(jobwatt):
    """One that can load the package, which in a sanitized build needs the sanitizer's library."""
    module = jobwatt.build / "python/jobwatt/_marks.abi3.so"
    if not module.exists() or not (jobwatt.build / "bin/jobwatt-hdf5").exists():
        pytest.skip("built without Python's headers or libhdf5")
    words = " ".join(f"{name}={value}" for name, value in sanitizer_variables(module).items())
    if not words:
        return sys.executable
    return str(write_script(jobwatt.folder / "python", f'{words} exec {sys.executable} "$@"'))


@pytest.fixture
def perun(jobwatt, node):
    return Perun(jobwatt, node)


def test_a_script_leaves_hdf5_and_text_where_perun_would(perun):
    done = perun("monitor", perun.script("use(30); print(sys.argv, __name__, __file__)"), "-n", "x")
    assert done.stdout == f"['job.py', '-n', 'x'] __main__ {perun.folder}/job.py\n"
    (run_id,) = perun.app().names
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}", run_id)
    assert perun.files == ["job.hdf5", f"job_{run_id}.txt"]
    host = perun.app()[run_id]["0"]["n1"]
    assert (host.ENERGY, host.CPU_ENERGY, host.DRAM_MEM) == (30, 30, 8 * GIB)
    assert host["cpu"]["cpu_0_package-0"].raw("alt_values")[[0, -1]].tolist() == [
        RAPL_RANGE - 5_000_000, 25_000_000]
    assert re.search(r"\| +0 \| +n1 \| +\S+ s \| +30.000 J \|",
                     (perun.results / perun.files[1]).read_text())
    for place in "perun_results", "perun_results/.jobwatt":
        assert perun.jobwatt.report(place)["energy_j"]["cpu"] == 30


def test_rounds_share_an_interpreter_and_regions_count_in_their_own(perun):
    script = perun.script("""
        import perun
        sys.count = getattr(sys, "count", 0) + 1
        assert "work" not in globals()
        @perun.monitor()
        def work(depth):
            work(depth - 1) if depth else use(10 * sys.count)
        work(1)
        sys.exit(0)
        """)
    perun("monitor", "--rounds", 2, "--warmup_rounds=1", "-ir", "--pue", 2, "--emission_factor",
          360, "-f", "bench", script)
    run = perun.app()["r"]
    assert [run[number].ENERGY for number in run.names] == [40, 60]
    assert run.CO2["sum"] == approx(0.01)
    assert run["1"].region("work", "N_RUNS")["sum"] == 2
    (work,) = perun.jobwatt.report("perun_results/job.hdf5")["regions"]
    assert work["calls"] == 4 and work["energy_j"] <= 50.001
    entries = json.loads((perun.results / "job_r.json").read_text())
    bench = {entry["name"]: entry for entry in entries}
    assert bench["job_r - ENERGY"] == dict(name="job_r - ENERGY", unit="kJ", value=approx(0.05),
                                           range=approx(0.01))
    assert "work_r - POWER" in bench


@pytest.mark.parametrize("ending, status, name", [
    ("sys.exit(0)", 0, "job"), ("os._exit(0)", 0, "job"), ("sys.exit(7)", 7, "failed_job"),
    ("1 / 0", 1, "failed_job"), ("raise KeyboardInterrupt", -signal.SIGINT, "failed_job"),
    ("os.kill(os.getpid(), 9)", -signal.SIGKILL, "failed_job")])
def test_however_a_script_ends_it_is_saved(perun, ending, status, name):
    done = perun("monitor", "-i", "r", perun.script(f"use(30)\n{ending}"), status=status)
    assert perun.files == [f"{name}.hdf5", f"{name}_r.txt"]
    assert perun.app(name)["r"]["0"].ENERGY == 30
    if ending == "1 / 0":
        assert "ZeroDivisionError" in done.stderr
        assert re.findall(r'File "(.*)"', done.stderr) == [f"{perun.folder}/job.py"]


@pytest.mark.parametrize("whole_group", [False, True])
def test_sigterm_reaches_the_script_once_and_the_run_is_saved(perun, whole_group):
    script = perun.script("use(30); print(flush=True); time.sleep(60)")
    with perun.start("monitor", script, stdout=subprocess.PIPE, start_new_session=True) as job:
        job.stdout.readline()
        (os.killpg if whole_group else os.kill)(job.pid, signal.SIGTERM)
        assert job.wait(30) == -signal.SIGTERM
    assert perun.app("failed_job").ENERGY["sum"] == 30


def test_a_program_keeps_its_status(perun):
    perun.script("use(30); sys.exit(int(sys.argv[1]))")
    perun("monitor", "-b", "-n", "job", "-i", "r", "--rounds", 2, sys.executable, "job.py", 0)
    perun("monitor", "-b", "-n", "job", "-i", "r", "--rounds", 2, sys.executable, "job.py", 3,
          status=3)
    app = perun.app()
    assert (app["r"].names, app["r_1"].names, app.ENERGY["sum"]) == (["0", "1"], ["0"], 90)
    assert perun.jobwatt.report("perun_results/job.hdf5")["exit_status"] == 3
    assert "has been run 2 times" in (perun.results / "job_r_1.txt").read_text()


def test_what_cannot_be_run_fails_and_leaves_no_result(perun):
    assert "missing.py" in perun("monitor", "missing.py", status=2).stderr
    assert "cannot run" in perun("monitor", "-b", "./missing", status=127).stderr
    assert "--bogus" in perun("monitor", "--bogus", "-b", "true", status=2).stderr
    assert "pue must be" in perun("monitor", "--pue", 0.5, "-b", "true", status=2).stderr
    assert perun.files == []
    done = perun("monitor", "--data_out", perun.script("print('ran')"), "job.py", status=1)
    assert (done.stdout, done.stderr.count("\n")) == ("", 1)


def test_eight_runs_that_end_together_keep_eight_results(perun):
    jobs = [perun.start("monitor", "-i", "r", "-f", "json", "-b", "cat", stdin=subprocess.PIPE,
                        stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) for _ in range(8)]
    for job in jobs:
        job.stdin.write(b"\n")
        job.stdin.flush()
        job.stdout.readline()
    for job in jobs:
        job.stdin.close()
    assert [job.wait(60) for job in jobs] == [0] * 8
    ids = ["r"] + [f"r_{n}" for n in range(1, 8)]
    assert perun.app("cat").names == ids
    assert sorted(json.loads((perun.results / "cat.json").read_text())["nodes"][0]) == ids
    assert perun.files == ["cat.hdf5", "cat.json"]


def test_a_writer_that_died_in_its_turn_is_passed(perun):
    with subprocess.Popen(["true"]) as dead:
        own = perun.results / f".true.hdf5.turn/{dead.pid}-0@{socket.gethostname()}"
    own.mkdir(parents=True)
    (own / "draft").write_text("half")
    perun("monitor", "-i", "r", "-b", "true")
    assert perun.files == ["true.hdf5", "true_r.txt"]


def test_a_damaged_file_is_left_alone_and_the_run_saved_apart(perun):
    perun.results.mkdir()
    (perun.results / "true.hdf5").write_text("precious")
    assert "true_r.hdf5" in perun("monitor", "-i", "r", "-b", "true").stderr
    assert (perun.results / "true.hdf5").read_text() == "precious"
    assert perun.app("true_r").names == ["r"]


def test_without_the_hdf5_program_the_measurements_are_kept(perun):
    perun.jobwatt.program = shutil.copy(perun.jobwatt.program, perun.folder)
    assert "libhdf5" in perun("monitor", "-i", "r", "-b", "true").stderr
    assert perun.files == ["true_r.txt"]
    assert "libhdf5" in perun.jobwatt("run", "--format", "hdf5", "--", "true").stderr
    for place in "jobwatt_results", "perun_results/.jobwatt":
        assert perun.jobwatt.report(place)["complete"]
    assert b"hdf5" not in subprocess.check_output(["ldd", perun.jobwatt.program])


def test_modelled_energy_is_not_passed_off_as_measured(perun, node):
    shutil.rmtree(node.sys / "class/powercap")
    assert "no CPU meter" in perun("monitor", "-i", "r", "-b", "sleep", 0.2).stderr
    host = perun.app("sleep")["r"]["0"]["n1"]
    assert not {"ENERGY", "POWER"} & (host.metrics | perun.app("sleep").metrics)
    assert float(host.attrs["jobwatt_modelled_energy_j"]) > 0
    assert "no CPU meter" in (perun.results / "sleep_r.txt").read_text()


def test_a_whole_node_in_hdf5_adds_up_as_the_report_does(jobwatt):
    interpreter(jobwatt)
    node = Node(jobwatt.folder / "node", busy_cpus=0.5)
    node.rapl("0", "package-0", 110)
    node.rapl("0:0", "dram", 12)
    node.hwmon(0, "power_meter", power1_average=950_000_000)
    node.disk(read_per_s=50 << 20, written_per_s=0)
    env = gpus.nvidia(jobwatt.folder, jobwatt.build, [gpus.Nvidia(watts=300.0)])
    report = jobwatt.measure(node, "--format", "hdf5", "--period", 0.1, "--", "sleep", 0.5, env=env)
    (path,) = jobwatt.results.glob("*/*/report.hdf5")
    host = app_in(path)[report["run_id"]]["0"]["n1"]
    energy = report["energy_j"]
    assert host.POWER == approx(950, rel=0.01)
    assert [host.CPU_ENERGY, host.DRAM_ENERGY, host.GPU_ENERGY, host.OTHER_ENERGY] == approx(
        [energy[part] for part in ("cpu", "dram", "gpu", "other")])
    assert {"CUDA:0_POWER", "CUDA:0_MEM"} <= set(host["gpu"].names) and host.DISK_READ > 0
    again = jobwatt.report(path)
    assert again["energy_j"] == approx(energy) and again["basis"] == report["basis"]
    assert again["cpu_util_pct"] == approx(host.CPU_UTIL, abs=0.1)


@pytest.mark.parametrize("before, after", [(0.4, 0.15), (0.05, 0.5)])
def test_cpu_time_that_the_kernel_shows_late_stays_in_the_series(jobwatt, node, before, after):
    """0.3 s of one core appear within an interval of 0.01 s."""
    interpreter(jobwatt)
    late = node.put(node.proc / "stat", stat_text(4, 1, 0.3))
    jobwatt("run", *node.flags, "--format", "hdf5", "--run-id", "r", "--period", 0.01, "--",
            "sh", "-c", f"sleep {before}; {late}; sleep {after}", check=True)
    (path,) = jobwatt.results.glob("*/*/report.hdf5")
    assert max(app_in(path)["r"]["0"]["n1"]["cpu"]["CPU_USAGE_0"].raw("values")) <= 100
    again = jobwatt.report(path)
    assert again["cpu_util_pct"] / 100 * 4 * again["runtime_s"] == approx(0.3, rel=0.01)


def test_filters(perun, node):
    node.rapl("0:0", "dram")

    def listed(*arguments, **env):
        return re.findall(r"^\| +(\w\S+) \|", perun(*arguments, env=env).stdout, re.M)[1:]

    cores = [f"CPU_USAGE_{n}" for n in range(4)]
    assert listed("sensors", PERUN_EXCLUDE_BACKENDS="psutil") == [
        "cpu_0_package-0", "ram_0_dram", *cores, "RAM_USAGE"]
    assert listed("sensors", "--active", PERUN_EXCLUDE_BACKENDS="psutil") == [
        "cpu_0_package-0", "ram_0_dram"]
    assert listed("sensors", "--active", PERUN_INCLUDE_SENSORS=r"CPU_USAGE_\d{1,2} ram,USAGE") == [
        "ram_0_dram", *cores]
    perun("monitor", "-i", "r", "--include_sensors", "RAM", perun.script("use(30)"))
    host = perun.app()["r"]["0"]["n1"]
    assert (host.names, host.metrics) == (["ram"], {"RUNTIME", "DRAM_MEM"})


def test_settings_rise_from_files_to_variables_to_flags(perun):
    def shown(*arguments, **env):
        parser = configparser.ConfigParser(allow_no_value=True)
        done = perun(*arguments, env=env)
        parser.read_string(done.stdout)
        return {key: value for name in parser for key, value in parser[name].items()}, done.stderr

    (perun.folder / "home/.config").mkdir(parents=True)
    (perun.folder / "home/.config/perun.ini").write_text("[a]\npue = 1.1\nrounds = 4\nbyte = M\n")
    (perun.folder / ".perun.ini").write_bytes(
        ("\ufeff[post-processing]\r\nPUE: 1,25\r\nprice_factor = -1\r\ndepth = 3\r\njoule =\r\n"
         f"app_name\r\nwarmup_rounds = 5\r\nexclude_sensors = {'a' * 1000}\r\n  b\r\n").encode())
    values, said = shown("-l", "INFO", "showconf", PERUN_ROUNDS="6", PERUN_LOG_LVL="ERROR")
    assert [values[key] for key in ("pue", "rounds", "byte", "joule", "app_name", "price_factor",
                                    "log_lvl")] == ["1.25", "6", "M", "", None, "0.2678", "INFO"]
    assert values["exclude_sensors"].split() == ["a" * 1000, "b"]
    assert ".perun.ini:3: price_factor" in said and ".perun.ini:4: unknown key" in said
    assert shown("showconf", "--default")[0]["pue"] == "1.0"
    perun("--log_file", "log", "monitor", "--warmup_rounds", 0, "--rounds", 1, "-i", "SLURM", "-b",
          "sh", "-c", "echo >> ran", env=dict(SLURM_JOB_ID="4711"))
    assert (perun.folder / "ran").read_text() == "\n" and perun.app("sh").names == ["4711"]
    assert "price_factor" in (perun.folder / "log").read_text()


def test_the_name_perun(perun):
    (perun.folder / "perun").symlink_to(perun.jobwatt.program)
    perun.jobwatt.program = str(perun.folder / "perun")
    assert perun.jobwatt("--version").stdout.startswith("perun 0.9.1")
    assert json.loads(perun.jobwatt("metadata").stdout)["n1"]["processor"] == "Simulated CPU"
    assert perun.jobwatt("monitor", perun.script("import perun; use(30)")).returncode == 0
    assert perun.app().ENERGY["sum"] == 30


def test_other_programs_still_find_a_real_perun(perun):
    (perun.folder / "site").mkdir()
    (perun.folder / "site/perun.py").write_text("print('real')")
    script = perun.script("""
        import multiprocessing, subprocess, perun
        @perun.monitor()
        def work():
            pass
        if __name__ == "__main__":
            subprocess.run([sys.executable, "-c", "import perun"])
            worker = multiprocessing.get_context("spawn").Process(target=work)
            worker.start()
            worker.join()
        """)
    assert perun("monitor", "-i", "r", script, env=dict(PYTHONPATH="site")).stdout == "real\n"
    assert perun.app()["r"]["0"].region("work", "N_RUNS")["sum"] == 1


LIVE = """
import perun
def start():
    print("made", flush=True)
    return lambda values: print(values["n1_cpu_0_package-0"], values["n1_RAM_USAGE"], flush=True)
perun.register_live_callback(start, "mine")
"""


@pytest.mark.parametrize("how", [["both.py"], ["--live_callback_files", "live.py", "--", "job.py"],
                                 ["--live_callback_files", "live.py", "-b", sys.executable,
                                  "job.py"]])
def test_live_callbacks_fire(perun, how):
    perun.script(LIVE, "live.py")
    perun.script("use(30)")
    perun.script(LIVE + "use(30)", "both.py")
    first, *lines = perun("monitor", "--rounds", 2, *how).stdout.splitlines()
    assert first == "made" and "made" not in lines and len(lines) >= 4
    assert lines[-1] == f"55000000 {8 * GIB}"


def test_callbacks_get_the_run_once_it_is_saved(perun):
    script = perun.script("""
        import perun
        from perun.data_model.data import MetricType, NodeType
        def show(node):
            host = node.nodes["1"].nodes["n1"]
            print(node.id, node.type is NodeType.MULTI_RUN, node.metrics[MetricType.ENERGY].sum,
                  node.metrics["energy"].value, host.metrics["energy"].metric_md.unit.value,
                  host.nodes["cpu"].nodes["cpu_0_package-0"].raw_data.timesteps[0],
                  os.path.exists("perun_results/job.hdf5"))
        perun.register_callback(show)
        use(30)
        """)
    done = perun("monitor", "-i", "r", "--rounds", 2, script)
    assert done.stdout == "r True 60.0 30.0 J 0.0 True\n"


def test_the_decorator_measures_a_function(perun):
    script = perun.script("""
        import perun
        @perun.perun(data_out="perun_results", run_id="r", rounds=2, format="csv", depth=3)
        def train(joules):
            use(joules)
            return 1 / (joules - 5)
        use(100)
        status, result = train(30)
        print(status.name, result, os.path.exists("perun_results/train_r.csv"))
        try:
            train(5)
        except ZeroDivisionError:
            print("raised")
        """)
    env = {**perun.jobwatt.env, "PYTHONPATH": str(perun.jobwatt.build / "python")}
    done = subprocess.run([env["JOBWATT_PYTHON"], "-m", "jobwatt.perun", script], env=env,
                          cwd=perun.folder, capture_output=True, text=True, timeout=60)
    assert done.stdout == "PROCESSING 0.04 True\nraised\n", done.stderr
    assert 'unknown setting "depth"' in done.stderr
    assert (perun.app("train").ENERGY["sum"], perun.app("failed_train").ENERGY["sum"]) == (60, 5)
    perun("monitor", script)
    assert perun.app("train").names == ["r", "r_1"] and perun.app().ENERGY["sum"] == 165


def test_what_kill_9_leaves_is_found(perun):
    job = perun.start("monitor", "-i", "r", perun.script("""
        use(10)
        input()
        os.kill(os.getppid(), 9)
        os._exit(0)
        """), stdin=subprocess.PIPE)
    with job:
        eventually(lambda: perun.jobwatt.report(perun.results)["energy_j"]["cpu"] == 10)
        job.communicate(b"\n", timeout=60)
    assert job.returncode == -9 and perun.files == []
    report = perun.jobwatt.report(perun.results)
    assert (report["run_id"], report["complete"], report["energy_j"]["cpu"]) == ("r", False, 10)


def test_a_live_callback_can_tidy_up(perun):
    (perun.folder / "live.py").write_text(textwrap.dedent("""
        import perun
        class Logger:
            def __call__(self):
                return len
            def __del__(self):
                import colorsys
                print("closed")
        perun.register_live_callback(Logger(), "logger")
        """))
    done = perun("monitor", "--live_callback_files", "live.py", "--", perun.script(""))
    assert (done.stdout, done.stderr) == ("closed\n", "")


def test_a_script_may_close_every_descriptor(perun):
    done = perun("monitor", perun.script("use(10); os.closerange(3, 100)"))
    assert "Traceback" not in done.stderr and perun.app().ENERGY["sum"] == 10


def test_work_that_outlives_the_script_is_named(perun):
    done = perun("monitor", perun.script("""
        import threading
        from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
        pools = ProcessPoolExecutor(1), ThreadPoolExecutor(1)
        assert [pool.submit(abs, -1).result() for pool in pools] == [1, 1]
        threading.Thread(target=threading.main_thread().join, name="Thread-late").start()
        """))
    assert "what Thread-late still does is not counted" in done.stderr


def launch(perun, launcher, *arguments, subcommand="monitor"):
    """Four ranks, two on each of two simulated hosts."""
    if not shutil.which(launcher):
        pytest.skip(f"{launcher} is not installed")
    for host in "n0", "n1":
        Node(perun.folder / host).rapl("0", "package-0")
    place = ('export RANK_=${OMPI_COMM_WORLD_RANK:-$PMI_RANK}; h=n$((RANK_ / 2)); JOBWATT_HOST=$h '
             'JOBWATT_SYSFS=$h/sys METER=$h/sys/class/powercap/intel-rapl:0/energy_uj exec "$@"')
    flags = ["--allow-run-as-root", "--oversubscribe"] if "openmpi" in launcher else []
    return subprocess.run([launcher, *flags, "-n", "4", "sh", "-c", place, "sh",
                           perun.jobwatt.program, "perun", subcommand, *arguments],
                          cwd=perun.folder, env=perun.jobwatt.env, capture_output=True, text=True,
                          timeout=120)


def test_rounds_under_mpi4py(perun):
    pytest.importorskip("mpi4py")
    done = launch(perun, "mpirun.openmpi", "--rounds", "2", "--warmup_rounds", "1", perun.script("""
        import perun
        from mpi4py import MPI
        @perun.monitor()
        def work():
            assert MPI.COMM_WORLD.allreduce(1) == 4
            if MPI.COMM_WORLD.rank % 2:
                use(10 * MPI.COMM_WORLD.rank)
        perun.register_callback(lambda node: print(node.metrics["energy"].sum))
        work()
        """))
    assert (done.returncode, done.stdout) == (0, "80.0\n"), done.stderr
    (run_id,) = perun.app().names
    for each in (perun.app()[run_id][number] for number in "01"):
        assert [(each[host].ENERGY, each[host].attrs["mpi_ranks"]) for host in each.names] == [
            (10, "[0, 1]"), (30, "[2, 3]")]
        assert list(each.group["regions/work/raw_data"]) == list("0123")


@pytest.mark.once
def test_an_interpreter_that_outlives_its_round_keeps_its_use(jobwatt):
    """No reading falls within a round, so all rests on the one after the ranks have left it."""
    jobwatt.env["JOBWATT_PYTHON"] = interpreter(jobwatt)
    (jobwatt.folder / "burn.py").write_text(
        "import time\nend = time.process_time() + 0.3\nwhile time.process_time() < end: pass\n")

    def start(rank):
        step = {"SLURM_JOB_ID": "5", "SLURM_STEP_ID": "0", "SLURM_PROCID": str(rank),
                "SLURM_NTASKS": "2", "SLURM_STEP_NUM_TASKS": "2"}
        return subprocess.Popen(
            [jobwatt.program, "perun", "monitor", "--rounds", "2", "--sampling_period", "600",
             "burn.py"], cwd=jobwatt.folder, env={**jobwatt.env, **step})

    with start(0) as first, start(1) as second:
        assert (first.wait(timeout=60), second.wait(timeout=60)) == (0, 0)
    rounds = jobwatt.report("perun_results/.jobwatt")["hosts"]
    assert [host["command_cpu_s"] for host in rounds] == approx([0.65, 0.65], abs=0.11)


def test_a_rank_that_raises_ends_the_job(perun):
    pytest.importorskip("mpi4py")
    done = launch(perun, "mpirun.openmpi", "--rounds", "2", perun.script("""
        from mpi4py import MPI
        if MPI.COMM_WORLD.rank == 1:
            use(10)
            raise ValueError("no luck")
        MPI.COMM_WORLD.Barrier()
        """))
    assert done.returncode and "no luck" in done.stderr
    # mpirun kills the ranks at once; the node's sampler outlives them to save the run.
    until((perun.results / "failed_job.hdf5").exists)
    assert perun.app("failed_job").ENERGY["sum"] == 10


def test_a_rank_that_is_a_whole_round_late_still_runs_it(jobwatt):
    # Rank 0 holds rank 1 up from the end of its first round until its own third.
    write_script(jobwatt.folder / "job", """
        echo $PPID >>ran$SLURM_PROCID
        case $SLURM_PROCID:$(wc -l <ran$SLURM_PROCID) in
        0:1) until [ -s ran1 ]; do sleep 0.05; done; sleep 2; kill -STOP $(cat ran1) ;;
        0:3) kill -CONT $(cat ran1); until [ $(wc -l <ran1) = 3 ]; do sleep 0.05; done ;;
        esac""")
    ranks = [subprocess.Popen(
        [jobwatt.program, "perun", "monitor", "--rounds", "3", "-b", "./job"], cwd=jobwatt.folder,
        env={**jobwatt.env, "SLURM_JOB_ID": "5", "SLURM_STEP_ID": "0", "SLURM_PROCID": rank,
             "SLURM_STEP_NUM_TASKS": "2", "PERUN_QUEUE_TIMEOUT": "1"},
        stderr=subprocess.PIPE, encoding="utf-8") for rank in "01"]
    try:
        said = [rank.communicate(timeout=60)[1] for rank in reversed(ranks)]
    finally:
        for rank in ranks:
            rank.kill()
    assert [rank.returncode for rank in ranks] == [0, 0], said
    assert "rank 1 runs round 2 unmeasured" in said[0] and "missing in round 2" in said[1]


@pytest.mark.parametrize("launcher", ["mpirun.openmpi", "mpirun.mpich"])
def test_rounds_of_a_program_never_overlap_on_a_host(perun, launcher):
    perun.script("if int(os.environ['RANK_']) % 2: time.sleep(0.4); use(10)")
    done = launch(perun, launcher, "-n", "job", "-i", "r", "--rounds", "2", "-b", sys.executable,
                  "job.py")
    assert done.returncode == 0, done.stderr
    run = perun.app()["r"]
    assert [run[number].ENERGY for number in run.names] == [20, 20]


def test_sensors_and_metadata_cover_every_host(perun):
    Node(perun.folder / "n1").rapl("0:0", "dram")
    hosts = json.loads(launch(perun, "mpirun.openmpi", subcommand="metadata").stdout)
    assert {name: host["backends"]["powercap_rapl"]["sensors"] for name, host in hosts.items()} == {
        "n0": ["cpu_0_package-0"], "n1": ["cpu_0_package-0", "ram_0_dram"]}
    table = launch(perun, "mpirun.mpich", subcommand="sensors").stdout
    assert (table.count("cpu_0_package-0"), table.count("ram_0_dram")) == (1, 1)
    tables = launch(perun, "mpirun.mpich", "--by_rank", subcommand="sensors").stdout
    assert re.findall(r"RANK \d|dram", tables) == [
        "RANK 0", "RANK 1", "RANK 2", "dram", "RANK 3", "dram"]
    assert not list(perun.folder.glob(".*perun-*"))


@pytest.mark.parametrize("rank", "01")
def test_a_rank_that_meets_no_other_speaks_for_itself(perun, rank):
    done = perun("metadata", env=dict(OMPI_COMM_WORLD_RANK=rank, OMPI_COMM_WORLD_SIZE="2",
                                      PERUN_QUEUE_TIMEOUT="1"))
    assert list(json.loads(done.stdout)) == ["n1"] and not list(perun.folder.glob(".*perun-*"))
    assert ("1 of the 2 ranks" in done.stderr) == (rank == "0")
