"""The limits of docs/limits.md: what is at one is taken, and what is past it soon refused."""

import json
import os
import socket
import subprocess
import sys

import pytest

import nics
from recordings import write_run
from servers import T0, job, message, quarter
from site_data import Site
from sizes import GIB, KIB, MIB

LOG = f"time,cpu_w\n{T0},100\n{T0 + 10},100\n"

# What reads FILE, and its limit in bytes.
READERS = {
    "power log": ("jobwatt report FILE", GIB),
    "carbon series": ("jobwatt report log.csv --carbon-file FILE", GIB),
    "price series": ("jobwatt report log.csv --price-file FILE", GIB),
    "model": ("jobwatt report log.csv --model FILE", MIB),
    "perun's settings": ("jobwatt perun --configuration FILE showconf", MIB),
    "snapshot": ("jobwatt net diff FILE FILE", 64 * MIB),
    "names": ("jobwatt net diff dump.txt dump.txt --names FILE", 4 * MIB),
    "sacct": ("jobwatt-server import-sacct FILE --data data", 4 * GIB),
    "upload": ("jobwatt-client upload FILE --server URL --token-file token", GIB),
    "client's token": ("jobwatt-client jobs --server URL --token-file FILE", 4 * KIB),
}


@pytest.fixture
def read(jobwatt):
    """Runs a reader on a file. URL is a port of the test's own, which refuses connections."""
    (jobwatt.folder / "log.csv").write_text(LOG)
    (jobwatt.folder / "dump.txt").write_text(f"1@{T0}.000000000\n")
    (jobwatt.folder / "token").write_text("token\n")

    def run(reader, path, **options):
        values = {"FILE": str(path), "URL": f"http://127.0.0.1:{closed.getsockname()[1]}"}
        name, *words = [values.get(word, word) for word in READERS[reader][0].split()]
        if not (jobwatt.build / "bin" / name).exists():
            pytest.skip(f"{name} was left out of the build")
        return subprocess.run([jobwatt.build / "bin" / name, *words], cwd=jobwatt.folder,
                              env=jobwatt.env, capture_output=True, encoding="utf-8", timeout=60,
                              **options)

    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        yield run


def assert_refused(done, *words):
    assert done.returncode in (1, 2), done.stderr
    assert done.stderr.count("\n") == 1 and any(word in done.stderr for word in words), done.stderr


def sparse(path, size, start=b""):
    path.write_bytes(start)
    os.truncate(path, size)
    return path


def feed(run, start, piece):
    """Gives the outcome of reading a pipe without end, and how many bytes were taken from it."""
    script = ("import os, sys\nsent = os.write(1, sys.argv[1].encode())\n"
              "piece = bytes.fromhex(sys.argv[2]) * 65536\ntry:\n"
              "    while True: sent += os.write(1, piece)\n"
              "except BrokenPipeError: sys.exit(str(sent))")
    with subprocess.Popen([sys.executable, "-S", "-c", script, start, piece.hex()],
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE) as writer:
        done = run(writer.stdout)
        writer.stdout.close()
        return done, int(writer.stderr.read())


@pytest.mark.parametrize("reader", READERS)
def test_what_is_too_large_or_no_text_is_refused(read, tmp_path, reader):
    limit = READERS[reader][1]
    named = f"limit of {limit // MIB} MiB" if limit >= MIB else f"limit of {limit} bytes"
    assert_refused(read(reader, sparse(tmp_path / "large", limit + 1)), named)
    assert_refused(read(reader, sparse(tmp_path / "zeros", limit)), "not a text file")
    assert_refused(read(reader, "/dev/zero"), "not a text file" if limit >= 8 * KIB else named)
    (tmp_path / "folder").mkdir()
    assert_refused(read(reader, "folder"), "folder")


@pytest.mark.parametrize("reader, start, piece, words", [
    ("power log", "", b"\0", "not a text file"),
    ("power log", "", b"\x1f\x8b\x08\0\0\0\0\0\0\x03", "not a text file"),
    ("power log", LOG, b"1", "line longer than the limit of 1 MiB"),
    ("carbon series", "", b"a", "line longer than the limit of 1 MiB"),
    ("sacct", "", b"\0", "not a text file"),
    ("upload", "", b"\0", "not a text file"),
    ("names", "", b"a\n", "limit of 4 MiB"),
    ("client's token", "", b"a", "limit of 4096 bytes"),
])
def test_a_pipe_without_end_is_soon_left(read, reader, start, piece, words):
    done, taken = feed(lambda pipe: read(reader, "/dev/stdin", stdin=pipe), start, piece)
    assert_refused(done, words)
    assert taken < 6 * MIB


@pytest.mark.parametrize("reader, start, words", [
    ("power log", '{"id": "app", "metadata": {"a": ', "nesting too deep"),
    ("snapshot", "", "nesting too deep"),
    ("sacct", '{"a": ', "not JSON with a list"),
    ("upload", "", "not from jobwatt report"),
])
def test_deep_json_is_refused(read, tmp_path, reader, start, words):
    (tmp_path / "deep.json").write_text(start + "[" * MIB + "]" * MIB)
    assert_refused(read(reader, "deep.json"), words)


def wide_log(columns):
    names = "".join(f",note{i}" for i in range(columns - 2))
    return f"time,cpu_w{names}\n" + "".join(f"{T0 + s},100{',' * (columns - 2)}\n" for s in (0, 10))


def gpu_log(gpus):
    return "timestamp,index,power.draw [W]\n" + "".join(
        f"{T0 + s},{i},100\n" for s in (0, 10) for i in range(gpus))


def snapshot(nics, counters):
    values = {f"pct_{i}": 1 for i in range(counters)}
    return json.dumps({"net_snapshot": 1, "nics": [
        {"name": f"cxi{i}", "family": "cassini", "counters": values} for i in range(nics)]})


def model(size):
    return "jobwatt_model = 1\nconstant_w = 9\nslope = 1\ncomponents = cpu\n".ljust(size, "#")


@pytest.mark.parametrize("reader, make, most, words", [
    ("power log", wide_log, 4096, "limit of 4096"),
    ("power log", lambda n: LOG + "#" * n + "\n", MIB, "limit of 1 MiB"),
    ("power log", gpu_log, 64, "more than 64 GPUs"),
    ("model", model, MIB, "limit of 1 MiB"),
    ("snapshot", lambda n: snapshot(n, 1), 256, "256 NICs"),
    ("snapshot", lambda n: snapshot(1, n), 16384, "16384 counters"),
])
def test_files_at_a_limit_and_past_it(read, tmp_path, reader, make, most, words):
    (tmp_path / "at").write_text(make(most))
    (tmp_path / "past").write_text(make(most + 1))
    done = read(reader, "at")
    assert done.returncode == 0, done.stderr
    assert_refused(read(reader, "past"), words)


@pytest.mark.parametrize("key, at, past, words", [
    ("ROUNDS", "10000", "10001", "1 to 10000"),
    ("HOST", "n" * 200, "n" * 201, "1 to 200"),
    ("RUN_ID", "i" * 200, "i" * 201, "1 to 200"),
    ("OUT", "o" * 4095, "o" * 4096, "1 to 4095"),
], ids=lambda value: value[:8])
def test_settings_at_a_limit_and_past_it(jobwatt, key, at, past, words):
    assert jobwatt("config", env={f"JOBWATT_{key}": at}).returncode == 0
    assert_refused(jobwatt("config", env={f"JOBWATT_{key}": past}), words)


@pytest.mark.parametrize("name", ["2.jwr", "1.stacks", "carbon.series", "../.totals", "../.sum"])
@pytest.mark.parametrize("plant", [os.mkfifo, os.mkdir, lambda path: os.symlink("/dev/zero", path),
                                   lambda path: sparse(path, 1024 * GIB)],
                         ids=["pipe", "folder", "zeros", "sparse"])
def test_nothing_in_a_runs_folder_holds_the_report_up(jobwatt, name, plant):
    run = write_run(jobwatt, "out/app/1", dict(seconds=10, watts=100))
    plant(run / name)
    assert jobwatt.report(run)["energy_j"]["total"] == 1000
    if not (run / name).is_dir():
        (run / name).unlink()


def test_a_recording_is_not_searched_for_ever(jobwatt):
    run = write_run(jobwatt, "run", dict(seconds=10, watts=100, running=1))
    os.truncate(run / "1.jwr", 1024 * GIB)
    report = jobwatt.report(run)
    (run / "1.jwr").unlink()
    assert (report["energy_j"]["total"], report["complete"]) == (1000, False)
    assert "limit of 256 MiB" in report["warnings"][0]


@pytest.mark.parametrize("count", [64, 65])
def test_interfaces_past_the_limit_are_told_of(jobwatt, node, count):
    names = [f"eno{i}" for i in range(count)]
    for name in names:
        nics.interface(node, name)
    node.write(node.proc / "net/dev", nics.net_dev(**dict.fromkeys(names, 100)))
    report = jobwatt.measure(node, "--", "true")
    assert len(report["hosts"][0]["nics"]) == 64
    assert any("limit of 64" in warning for warning in report["warnings"]) == (count > 64)


def unwritten(file, *lengths):
    for i, length in enumerate(lengths):
        file.create_dataset(f"x{i}", (length,), "f8", compression="gzip")


def doubling(file):
    """Twenty groups, and a million ways to the last."""
    for _ in range(20):
        file["b"] = file.create_group("a")
        file = file["a"]


@pytest.mark.parametrize("fill, words", [
    (lambda file: unwritten(file, 1 << 40), "limit of 268 million"),
    (lambda file: unwritten(file, *[1 << 27] * 100), "16 for each byte"),
    (doubling, "one for each 16 bytes"),
])
def test_a_small_hdf5_file_cannot_unpack_to_much(jobwatt, fill, words):
    h5py = pytest.importorskip("h5py")
    if not (jobwatt.build / "bin/jobwatt-hdf5").exists():
        pytest.skip("jobwatt-hdf5 was left out of the build")
    with h5py.File(jobwatt.folder / "bomb.hdf5", "w") as file:
        fill(file)
    assert_refused(jobwatt("report", "bomb.hdf5"), words)


@pytest.mark.once
@pytest.mark.parametrize("steps", [50_000, 50_001])
def test_a_job_with_more_steps_than_are_kept(jobwatt, server, steps):
    rows = ["JobID|User|Start|End|TotalCPU", f"7|ann|{T0}|{T0 + 60}|",
            *(f"7.{i}||{T0}|{T0 + 60}|00:01" for i in range(steps))]
    done = Site(jobwatt).load("\n".join(rows) + "\n")
    assert ("limit of 50000" in done.stderr) == (steps > 50_000)
    found = server.start().get("jobs/7")
    assert (len(found["steps"]), found["cpu_s"]) == (50_000, steps)


def with_steps(count):
    steps = [{"id": str(i), "start_ms": T0 * 1000, "run_ns": 1} for i in range(count)]
    return {"body": message([job(1, [quarter(T0, 1000, steps=steps)])]), "who": "agent"}


def padded(size):
    return {"body": json.dumps(message([job(1, [quarter(T0, 1000)])])).ljust(size).encode(),
            "who": "agent"}


def test_requests_at_a_limit_and_past_it(server):
    server.start()
    for path, make, most, status, words in [
        ("jobs", lambda n: {"limit": n}, 1000, 400, "1000"),
        ("jobs", lambda n: {"user": ",".join(f"u{i}" for i in range(n))}, 64, 400, "64"),
        ("jobs", lambda n: {"name": "n" * n}, 4096, 400, "4096"),
        ("ingest", with_steps, 4096, 400, "4096"),
        ("ingest", padded, 512 * KIB, 413, "524288"),
    ]:
        assert server.ask(path, **make(most))[0] == 200, (path, most)
        refusal, answer = server.ask(path, **make(most + 1))
        assert refusal == status and words in answer["error"], answer
    assert server.ask("ingest", "agent", body=b"[" * 100_000)[0] == 400


def test_names_stay_apart_among_many_regions(jobwatt):
    if not (jobwatt.build / "bin/jobwatt-hdf5").exists():
        pytest.skip("jobwatt-hdf5 was left out of the build")
    names = [f"r{i}" for i in range(40)] + ["a/b", "a_b"]
    run = write_run(jobwatt, "run", dict(region=[(1, 2, name) for name in names]))
    assert jobwatt("report", run, "--format", "hdf5", "-o", "app.hdf5").returncode == 0
    assert {region["name"] for region in jobwatt.report("app.hdf5")["regions"]} == set(names)
