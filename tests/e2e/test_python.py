"""The Python package, in scripts that move the simulated node's counter by known amounts."""

import importlib.util
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from commands import sanitizer_variables
from conftest import ROOT
from waiting import until

PRELUDE = '''\
import asyncio, inspect, json, os, pickle, subprocess, sys, threading, time
import jobwatt

def move_counter(joules):
    with open({counter!r}, "r+") as counter:
        now = int(counter.read())
        counter.seek(0)
        counter.write(str(now + joules * 1000000).ljust(24))

def await_readings():
    "A counter that has not yet moved is listed as an energy_reading."
    count = lambda: sum(map(jobwatt.load().series["metric"].count, ("energy", "energy_reading")))
    enough = count() + 3
    while count() < enough:
        time.sleep(0.01)

def spend(joules):
    "Between readings of its own, so that no edge cuts the interval, however late a tick is."
    await_readings()
    move_counter(joules)
    await_readings()

NODE = {options!r}
'''


class Python:
    def __init__(self, jobwatt, node):
        self.jobwatt, self.node = jobwatt, node
        extension = jobwatt.build / "python/jobwatt/_marks.abi3.so"
        if not extension.exists():
            pytest.skip("built without Python's headers")
        self.env = {"PYTHONPATH": str(jobwatt.build / "python"), "PYTHONDONTWRITEBYTECODE": "1"}
        self.env.update(sanitizer_variables(extension))
        if b"__asan_init" in extension.read_bytes() and "LD_PRELOAD" not in self.env:
            pytest.skip("the sanitizer's runtime is not a library that can be preloaded")
        options = {flag[2:]: value for flag, value in zip(node.flags[::2], node.flags[1::2])}
        self.prelude = PRELUDE.format(counter=str(node.rapl("0", "package-0", start=0)),
                                      options={**options, "period": 0.01})

    def write(self, code):
        path = self.jobwatt.folder / "script.py"
        path.write_text(self.prelude + textwrap.dedent(code))
        return path

    def start(self, script, **options):
        return subprocess.Popen([sys.executable, script], cwd=self.jobwatt.folder, encoding="utf-8",
                                env={**self.jobwatt.env, **self.env}, stdout=subprocess.PIPE,
                                stderr=subprocess.PIPE, **options)

    def alone(self, code):
        process = self.start(code if isinstance(code, Path) else self.write(code))
        out, err = process.communicate(timeout=60)
        assert process.returncode == 0, err
        return out, err

    def wrapped(self, code):
        """The regions by name, having checked that every mark was matched."""
        script = code if isinstance(code, Path) else self.write(code)
        report = self.jobwatt.measure(
            self.node, "--period", "0.01", "--", "env",
            *(f"{name}={value}" for name, value in self.env.items()), sys.executable, script)
        assert not [text for text in report["warnings"] if re.search("mark|never|begin", text)]
        return {region["name"]: region for region in report["regions"]}


@pytest.fixture
def python(jobwatt, node):
    return Python(jobwatt, node)


def calls(regions):
    return {name: region["calls"] for name, region in regions.items()}


EVERY_KIND = '''
    @jobwatt.monitor
    def bare(a: int, *, b=2) -> int:
        "Its docs."
        return a + b

    @jobwatt.monitor(region_name="factorial")
    def recursive(n):
        return n * recursive(n - 1) if n else 1

    class Model:
        @jobwatt.monitor()
        def fit(self): return self
        @jobwatt.monitor()
        @classmethod
        def make(cls): return cls
        @jobwatt.monitor("static")
        @staticmethod
        def double(x): return 2 * x

    @jobwatt.monitor()
    def generator():
        try:
            yield (yield 1)
        except KeyError:
            return "caught"

    @jobwatt.monitor()
    async def coroutine(x):
        async with jobwatt.region("block"):
            return await asyncio.sleep(0, x)

    closed = []

    @jobwatt.monitor()
    async def stream():
        try:
            yield (yield 1)
        except KeyError:
            yield "caught"
        finally:
            closed.append(await asyncio.sleep(0, True))

    @jobwatt.monitor()
    def fails(error):
        with jobwatt.region("failing"):
            raise error

    async def main():
        global abandoned
        assert await coroutine(3) == 3
        assert [item async for item in stream()] == [1, None]
        abandoned = s = stream()
        assert [await s.asend(None), await s.asend(7), await s.athrow(KeyError())] == [
            1, 7, "caught"]

    assert bare(1, b=5) == 6 and recursive(4) == 24
    assert (bare.__doc__, str(inspect.signature(bare))) == ("Its docs.", "(a: int, *, b=2) -> int")
    assert pickle.loads(pickle.dumps(bare)) is bare
    assert pickle.loads(pickle.dumps(jobwatt.region("x"))).name == "x"
    model = Model()
    assert (model.fit(), model.make(), model.double(2)) == (model, Model, 4)
    assert inspect.isgeneratorfunction(generator) and inspect.iscoroutinefunction(coroutine)
    assert inspect.isasyncgenfunction(stream)
    g, unfinished = generator(), generator()
    assert (next(g), next(unfinished), g.send(5)) == (1, 1, 5)
    try:
        g.throw(KeyError())
    except StopIteration as stop:
        result = stop.value
    assert result == "caught"
    unfinished.close()
    asyncio.run(main())
    assert closed == [True, True]
    error = KeyboardInterrupt()
    try:
        fails(error)
    except KeyboardInterrupt as caught:
        print(caught is error)
'''


def test_every_kind_of_callable_is_marked(python):
    assert calls(python.wrapped(EVERY_KIND)) == {
        "bare": 1, "factorial": 5, "Model.fit": 1, "Model.make": 1, "static": 1, "generator": 2,
        "coroutine": 1, "block": 1, "stream": 2, "fails": 1, "failing": 1}


def test_outside_jobwatt_nothing_changes(python, jobwatt):
    assert python.alone(EVERY_KIND) == ("True\n", "")
    assert not jobwatt.results.exists()


def test_threads_tasks_and_forks_share_one_region(python):
    assert calls(python.wrapped('''
        import contextlib
        shared = jobwatt.region("shared")

        @jobwatt.monitor()
        def work():
            for _ in range(100):
                with shared, shared:
                    time.sleep(0)

        async def task(turns):
            with shared, jobwatt.region(f"task {turns}"):
                for _ in range(turns):
                    await asyncio.sleep(0)

        async def main():
            await asyncio.gather(task(1), task(3), task(2))

        threads = [threading.Thread(target=work) for _ in range(4)]
        [thread.start() for thread in threads]
        [thread.join() for thread in threads]
        asyncio.run(main())
        with contextlib.ExitStack() as stack:
            stack.enter_context(shared)

        @jobwatt.monitor()
        def fork():
            with jobwatt.region("forking"):
                return os.fork()

        if fork() == 0:
            work()
            os._exit(0)
        assert os.wait()[1] == 0
    ''')) == {"shared": 1004, "work": 5, "task 1": 1, "task 2": 1, "task 3": 1, "fork": 1,
              "forking": 1}


def test_a_region_gets_its_own_energy(python):
    regions = python.wrapped('''
        spend(1)
        with jobwatt.region("inner"):
            spend(8)
        spend(2)
    ''')
    assert regions["inner"]["energy_j"] == pytest.approx(8)


def test_measure_gives_totals_and_series(python, jobwatt):
    out, err = python.alone('''
        move_counter(1)
        with jobwatt.measure(name="fit", pue=2, price=3600000, carbon_intensity=3600, no_model=True,
                             whole_node=False, **NODE) as m:
            assert repr(m) == "<Measurement running>"
            with jobwatt.region("step"):
                spend(5)
            subprocess.run([sys.executable, "-c", "import jobwatt as j; j.monitor('child')(id)(0)"])
        move_counter(1)
        assert "JOBWATT_MARKS" not in os.environ
        run = jobwatt.load(pue=1)
        with jobwatt.measure(**NODE):
            pass
        assert run.series == m.series and m.runtime_s > 0
        assert m.series["time"][0].utcoffset().total_seconds() == 0
        counted = zip(m.series["metric"], m.series["counted"], m.series["value"])
        print(json.dumps([m.energy_j, m.cost, m.co2e_g, run.cost, m.components,
                          {name: region.calls for name, region in m.regions.items()},
                          sum(value for *key, value in counted if key == ["energy", True]),
                          repr(m)]))
    ''')
    *values, shown = json.loads(out)
    assert values == [5, pytest.approx(10), pytest.approx(0.01), pytest.approx(5),
                      {"cpu": 5, "dram": None, "gpu": None, "other": None},
                      {"step": 1, "child": 1}, 5]
    assert shown.startswith("<Measurement fit: 5 J, ") and err == ""
    assert list(jobwatt.results.glob("fit/*/report.txt"))


def test_nested_measurements_all_get_the_marks(python):
    assert calls(python.wrapped('''
        step = jobwatt.monitor("step")(lambda: None)

        @jobwatt.monitor()
        def main():
            with jobwatt.measure(out="inner", **NODE) as outer:
                step()
                with jobwatt.measure(out="inner", **NODE) as inner:
                    [step() for _ in range(10)]
                step()
            assert (outer.regions["step"].calls, inner.regions["step"].calls) == (12, 10)

        with jobwatt.region("all"):
            step()
            main()
            [step() for _ in range(2)]
    ''')) == {"all": 1, "main": 1, "step": 15}


def test_a_forked_worker_neither_ends_nor_holds_the_measurement(python):
    out, _ = python.alone('''
        left, leaving = os.pipe()
        with jobwatt.measure(**NODE) as m:
            child = os.fork()
            if child:
                os.read(left, 1)
                spend(3)
        if not child:
            os.write(leaving, b"!")
            time.sleep(60)
        os.kill(child, 9)
        print(m.energy_j)
    ''')
    assert out == "3.0\n"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_block_is_still_measured(python, jobwatt, number):
    process = python.start(python.write('''
        import signal
        signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            with jobwatt.measure(**NODE) as m:
                spend(4)
                print(flush=True)
                while True:
                    time.sleep(0.01)
        except KeyboardInterrupt:
            print(m.energy_j)
    '''), start_new_session=True)
    process.stdout.readline()
    os.killpg(process.pid, number)
    assert process.communicate(timeout=60)[0] == ("4.0\n" if number == signal.SIGINT else "")
    until(lambda: list(jobwatt.results.glob("script/*/report.txt")), "the report", seconds=60)
    report = jobwatt.report()
    assert (report["complete"], report["energy_j"]["cpu"]) == (True, 4)


def test_mistakes_are_clear_errors(python):
    out, _ = python.alone('''
        for mistake in (lambda: jobwatt.measure(pue=0.5).__enter__(),
                        lambda: jobwatt.measure(contry="FR").__enter__(),
                        lambda: jobwatt.measure().energy_j, lambda: jobwatt.load("nowhere"),
                        lambda: jobwatt.region(3), lambda: jobwatt.monitor(3)):
            try:
                mistake()
            except Exception as error:
                print(type(error).__name__, error)
    ''')
    for line, pattern in zip(out.splitlines() + [""], [
            "ValueError --pue", "ValueError .*contry", "Error .*after its block",
            "Error .*nowhere", "TypeError .*str", "TypeError .*functions"]):
        assert re.match(pattern, line), out


@pytest.mark.parametrize("fault", ["folder", "program"])
def test_a_failure_to_measure_leaves_the_block_alone(python, jobwatt, tmp_path, fault):
    if fault == "program":
        shutil.copytree(jobwatt.build / "python/jobwatt", tmp_path / "lib/jobwatt")
        python.env.update(PYTHONPATH=str(tmp_path / "lib"), PATH=str(tmp_path))
    out, err = python.alone('''
        import warnings
        warnings.simplefilter("error")
        with jobwatt.measure(out="script.py/results", **NODE) as m:
            print("ran")
        print(m.energy_j, m.regions, m.error)
    ''')
    assert out.startswith("ran\nNone {} ") and "not measured" in err
    assert ("PATH" if fault == "program" else "script.py/results") in out


@pytest.mark.skipif(not importlib.util.find_spec("pandas"), reason="needs pandas")
def test_pandas_takes_the_series(python):
    out, _ = python.alone('''
        with jobwatt.measure(**NODE):
            spend(6)
        import pandas
        frame = pandas.DataFrame(jobwatt.load().series)
        print(frame.query("counted and metric == 'energy'").value.sum(), frame.time.dt.tz)
    ''')
    assert out == "6.0 UTC\n"


def test_the_examples(python):
    assert calls(python.wrapped(ROOT / "examples/regions.py")) == {"train": 1, "step": 5}
    out, _ = python.alone(ROOT / "examples/measure.py")
    assert "<Measurement sort: " in out and "'sort': RegionTotals(calls=1" in out


def test_a_block_is_not_charged_for_earlier_work(python):
    out, _ = python.alone('''
        while time.process_time() < 0.5:
            pass
        before = time.process_time()
        with jobwatt.measure(**NODE) as m:
            until = time.process_time() + 0.1
            while time.process_time() < until:
                pass
        print(m.report["command_cpu_s"], time.process_time() - before)
    ''')
    measured, around = map(float, out.split())
    assert 0.07 <= measured <= around + 0.03


def test_a_region_decorates_too(python):
    regions = python.wrapped("""
        @jobwatt.region("step")
        def steps():
            yield 1
        assert [*steps(), *steps()] == [1, 1] and steps.__name__ == "steps"
    """)
    assert calls(regions) == {"step": 2}
