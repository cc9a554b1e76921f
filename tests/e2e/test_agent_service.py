"""The agent as a service: its pushes, its state, its socket, its metrics and the node's meters."""

import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from pytest import approx

import gpus
import nics
import redfish
from agent import DIRECT, SCOPE, cgroup, merge, put, total
from bmcs import IpmiBmc
from commands import freeze, program
from conftest import ROOT
from node import START_UJ, Node, stat_text
from roots import NOBODY
from sizes import GIB
from slurm_site import skip_without_slurm
from waiting import until


def pushing(agent, ingest, *flags):
    (agent.folder / "token").write_bytes(b"\xef\xbb\xbfsecret\r\n")
    return agent.start("--server", ingest.url + "/", "--token-file", "token", *flags)


def test_kill_9_loses_nothing_and_counts_nothing_twice(agent, node, ingest):
    rapl = node.rapl("0", "package-0")
    pushing(agent, ingest, "--idle-power", 0).hook("job-start", 1, SLURM_JOB_USER="u1")
    for turn in range(1, 5):
        agent.stop(signal.SIGKILL)
        cgroup(node, f"{SCOPE}/job_1", turn)
        put(node.proc / "stat", stat_text(4, 1, turn))
        put(rapl, START_UJ + turn * 100_000_000)
        if turn == 4:
            assert "a note is left" in agent.hook("job-end", 1)
        pushing(agent, ingest, "--idle-power", 0).tick()
    agent.stop()
    books, [job] = merge(ingest.taken())
    assert total(books, "meter_uj", 0) == total(job["quarters"], "energy_uj", 0) == 400_000_000
    assert (job["user"], total(job["quarters"], "cpu_ns")) == (
        "u1", 4_000_000_000) and job["end_ms"]
    assert {(path, headers["Authorization"]) for _, path, headers, *
            _ in ingest.requests} == {("/api/v1/ingest", "Bearer secret")}


def test_a_damaged_state_starts_a_new_epoch(agent):
    agent.start().stop()
    (agent.state / "state.json").write_text('{"version":1,"epo')
    assert len({message["epoch"] for message in agent.start().spooled()}) == 2
    assert "counting starts afresh" in agent.said()


def test_a_commit_that_was_cut_short_is_finished_or_undone(agent):
    agent.start().stop()
    last = max(agent.state.glob("spool/*"))
    ahead = last.with_name(f"{last.name.split('-')[0]}-0000000099.final.new")
    shutil.copy(last, ahead)
    last.rename(f"{last}.new")
    agent.start()
    assert last.exists() and not list(agent.state.glob("spool/*99.final*"))


def test_the_node_is_counted_while_no_job_runs(agent, node):
    def show(sent, core_uj):
        put(node.proc / "net/dev", f"-\n-\n eth0: 7 1 0 0 0 0 0 0 {sent} 1 0 0 0 0 0 0")
        put(node.sys / "class/hwmon/hwmon0/energy1_input", core_uj)
    node.hwmon(0, "amd_energy", energy1_label="Ecore000")
    put(node.sys / "class/net/eth0/device/vendor", "0x8086")
    show(1000, 5_000_000)
    agent.start().tick()
    show(4000, 9_000_000)
    metrics = agent.tick()
    assert metrics("nic_bytes_total", nic="eth0", direction="tx") == 3000
    assert metrics.select("core_energy_joules_total") == [({"cpu": "0", "basis": "measured"}, 4)]


def test_only_what_is_booked_is_read(agent, node):
    node.hwmon(0, "acpitz", temp1_input=54000)
    counters = nics.port(node.sys / "class/infiniband", port_xmit_data=100, symbol_error=0)
    agent.start().tick()
    with open(counters / "port_xmit_data", "r+") as counter:
        counter.write("350")
    metrics = agent.tick()
    assert metrics("nic_bytes_total", nic="mlx5_0", direction="tx") == 4 * 250
    assert metrics("source_up", source="hwmon") == 1
    held = {fd.resolve().name for fd in Path(f"/proc/{agent.process.pid}/fd").iterdir()}
    assert "port_rcv_packets" in held and not held & {"temp1_input", "symbol_error"}


def test_only_a_2xx_drops_a_message(agent, ingest):
    answers = [(503, {"Retry-After": 1}), (401, {}), (400, {}), (500, {})]
    ingest.answer = lambda _: answers.pop(0) if answers else (200, {})
    pushing(agent, ingest, "--push-period", 0.2)
    until(lambda: {2, 3, 4} <= {message["sequence"] for message in ingest.taken()})
    assert ingest.requests[1][0] - ingest.requests[0][0] >= 1
    assert [json.loads(request[3])["sequence"]
            for request in ingest.requests[:5]] == [1, 1, 1, 2, 3]
    assert len(list(agent.state.glob("spool/*.refused"))) == 1


def test_a_message_that_the_server_chokes_on_is_logged_once(agent, ingest):
    ingest.answer = lambda body: (500 if json.loads(body)["sequence"] == 1 else 200, {})
    pushing(agent, ingest, "--push-period", 0.1)
    until(lambda: [request[-1] for request in ingest.requests].count(500) > 3)
    assert ingest.taken() and agent.said().count("\n") == 2
    ingest.answer = lambda _: (200, {})
    until(lambda: "takes messages again" in agent.said())


def test_messages_that_were_deleted_or_cannot_be_read(agent, ingest):
    ingest.answer = lambda _: (503, {})
    pushing(agent, ingest, "--push-period", 0.1)
    until(lambda: len(list(agent.state.glob("spool/*[lm]"))) > 3)
    _, deleted, spoilt, *_ = sorted(agent.state.glob("spool/*[lm]"))
    deleted.unlink()
    spoilt.unlink()
    spoilt.mkdir()
    ingest.answer = lambda _: (200, {})
    until(lambda: agent.metrics()("agent_unsent_messages") == 1)
    assert agent.said().count("cannot be read") == 1


@pytest.mark.parametrize("flag", ["--token-file", "--metrics-token-file"])
def test_a_replaced_token_opens_the_metrics(agent, flag):
    put(agent.folder / "token", "old")
    assert agent.start(flag, "token").get("/metrics", "old")[0] == 200
    put(agent.folder / "token", "new")
    until(lambda: agent.get("/metrics", "new")[0] == 200)
    assert agent.get("/metrics", "old")[0] == 401


def test_a_full_spool_keeps_the_finished_jobs(agent, ingest):
    ingest.answer = lambda _: (503, {})
    pushing(agent, ingest, "--push-period", 0.02, "--spool-limit", 0.03)
    agent.hook("job-start", 1)
    agent.hook("job-end", 1)
    first = json.loads((agent.state / "state.json").read_text())["sequence"]
    until(lambda: json.loads((agent.state / "state.json").read_text())["sequence"] > first + 20)
    assert agent.metrics()("agent_unsent_messages") <= 8
    ingest.answer = lambda _: (200, {})
    until(lambda: any("end_ms" in job for job in merge(ingest.taken())[1]))
    assert agent.said().count("cannot push") == 1


@pytest.fixture(name="filler")
def filler_fixture(agent):
    """Puts the state on 1 MiB of its own, and gives a file there that can take all the room."""
    agent.state.mkdir()
    script = 'mount -t tmpfs -o size=1m,mode=700 small "$0" && echo mounted && exec cat'
    with subprocess.Popen(["unshare", "-rm", "sh", "-c", script, agent.state],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            pytest.skip("needs user namespaces, to mount a small disk")
        agent.state = Path(f"/proc/{holder.pid}/root{agent.state}")
        yield agent.state / "filler"
        agent.stop()


@pytest.mark.parametrize("spare_bytes, ending",
                         [(0, None), (4096, None), (4096, signal.SIGKILL)])
def test_a_full_disk_loses_nothing_and_repeats_nothing(agent, node, ingest, filler, spare_bytes,
                                                       ending):
    def burn(turn):
        with agent.paused():
            cgroup(node, f"{SCOPE}/job_1", turn)
            put(node.proc / "stat", stat_text(4, 1, turn))
            put(rapl, START_UJ + turn * 100_000_000)
    rapl = node.rapl("0", "package-0")
    pushing(agent, ingest, "--idle-power", 0).hook("job-start", 1, SLURM_JOB_USER="u1")
    burn(1)
    until(lambda: any("jobs" in message for message in ingest.taken()))
    until(lambda: not list(agent.state.glob("spool/*")))
    filler.write_bytes(bytes(shutil.disk_usage(agent.state).free - spare_bytes))
    agent.hook("job-start", 2, SLURM_JOB_USER="u2")
    until(lambda: "cannot write to the state folder" in agent.said())
    sent = len(ingest.requests)
    burn(2)
    if ending:
        agent.stop(ending)
        pushing(agent, ingest, "--idle-power", 0)
    burn(3)
    agent.hook("job-end", 1)
    assert len(ingest.requests) == sent
    filler.unlink()
    until(lambda: any("end_ms" in job for job in merge(ingest.taken())[1]))
    agent.stop()
    books, jobs = merge(ingest.taken())
    assert total(books, "meter_uj", 0) == total(jobs[0]["quarters"], "energy_uj", 0) == 300_000_000
    assert [job["user"] for job in jobs] == ["u1", "u2"]
    assert [message["sequence"] for message in ingest.taken()] == [
        *range(1, len(ingest.requests) + 1)]


def test_munge_signs_the_whole_message(agent, ingest, munge):
    agent.start("--server", ingest.url, "--munge-socket", munge)
    _, _, headers, body, _ = until(lambda: ingest.requests)[0]
    said = subprocess.check_output(["unmunge", "-S", munge, "-k", "UID"], input=body).decode()
    assert headers["Content-Type"] == "application/x-munge" and f"({os.geteuid()})" in said
    assert json.loads(said.splitlines()[-1])["node"] == "n1"


def test_hooks_never_fail_the_job(agent):
    assert "no answer from an agent" in agent.hook("job-start", 1)
    assert "SLURM_JOB_ID" in agent.hook("job-start", "")
    running = agent.start().process
    agent.process = None
    freeze(running)
    said = agent.hook("job-start", 2)
    running.send_signal(signal.SIGCONT)
    agent.process = running
    subprocess.run([agent.program, "--socket", agent.socket, "job-start"], cwd=agent.folder,
                   env={**agent.env, "SLURM_JOB_ID": "3"}, check=True)
    until(lambda: agent.tick()("job_running", job_id=3) == 1)
    assert "timed out" in said
    until(lambda: agent.tick()("job_running", job_id=2) == 1)


def test_bad_clients_cost_only_themselves(agent):
    host, port = agent.start().address.split(":")
    stalled = [agent.connect() for _ in range(20)] + [socket.create_connection((host, port))
                                                      for _ in range(20)]
    assert "another version" in agent.ask("jobwatt 2 node")["reason"]
    assert "too long" in agent.ask("jobwatt 1 node\n" + "x" * 9000)["reason"]
    agent.hook("job-start", 1)
    assert agent.ask("jobwatt 1 job\nid=1")["running"] == "1"
    assert agent.get("/health") == (200, "ok\n")
    assert [agent.get("/metrics", token)[0] for token in (None, "wrong")] == [401, 401]
    assert b"no request" in stalled[0].recv(100) and agent.said().count("sent nothing") == 1
    for link in stalled:
        link.close()


@pytest.mark.parametrize("flags, status, words", [
    (["--listen", "9"], 2, "must be like"), (["--server", "head:80"], 2, "http://"),
    (["--cgroup-pattern", "pbs"], 2, "{job}"), (["--bogus"], 2, "jobwatt-agent --help"),
    (["--meter-gpus", "x"], 2, "yes, no or auto"), ([], 1, "another agent")])
def test_refusals(agent, flags, status, words):
    done = subprocess.run(agent.start().command(*flags), cwd=agent.folder, env=agent.env,
                          capture_output=True, encoding="utf-8", timeout=30)
    assert (done.returncode, done.stderr.count("\n")) == (status, 1) and words in done.stderr


def test_its_section_of_the_configuration(agent, jobwatt):
    put(agent.folder / "home/.config/jobwatt/config.ini",
        "pue = 1.2\nexclude = disk\n[agent]\ncluster = alpha")
    put(agent.folder / "jobwatt.ini", "[agent]\ncluster = beta")
    assert agent.start().spooled()[0]["cluster"] == "alpha"
    assert jobwatt("config").returncode == 0


@pytest.fixture(name="run_as_user")
def run_as_user_fixture(agent, jobwatt):
    """Only root may read this node's RAPL, which shows 100 W until there is a file "broken"."""
    if os.geteuid() != 0:
        pytest.skip("needs root, to be another user")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o777)
        agent.node = node = Node(folder / "node")
        agent.folder, agent.program = folder, shutil.copy(agent.program, folder)
        node.follow(node.rapl("0", "package-0"), lambda t: "" if (folder / "broken").exists()
                    else START_UJ + round(t * 100e6)).chmod(0o400)
        copy = shutil.copy(jobwatt.program, folder)

        def run(job, script):
            env = {**agent.env, "HOME": name, "SLURM_JOB_ID": job, "SLURM_CPUS_ON_NODE": "1"}
            options = {"cwd": folder, "env": env, "user": NOBODY, "check": True,
                       "capture_output": True}
            subprocess.run([copy, "run", *node.flags, "--socket", agent.socket,
                           "--no-model", "--", "sh", "-c", script], **options)
            return json.loads(subprocess.run(
                [copy, "report", "--format", "json"], **options).stdout)

        with node:
            yield run
        agent.stop()


def test_a_user_gets_their_own_jobs_share_and_no_more(agent, run_as_user):
    agent.start("--idle-power", 2000)
    agent.hook("job-start", 1, SLURM_JOB_UID=NOBODY, SLURM_JOB_CPUS_PER_NODE=1)
    agent.hook("job-start", 2, SLURM_JOB_CPUS_PER_NODE=2)
    own, others = run_as_user("1", "sleep 2"), run_as_user("2", "sleep 2")
    assert own["own_energy_j"] == own["energy_j"]["cpu"] == approx(25 * own["runtime_s"], rel=0.3)
    assert others["energy_j"]["cpu"] is None
    assert "only root" in agent.hook("job-end", 1, user=NOBODY)
    assert agent.tick()("job_running") == 2


def test_what_the_agent_only_guesses_is_a_gap_in_a_users_run(agent, run_as_user):
    """The agent calls a silence a gap after 5 s and three periods."""
    agent.start("--idle-power", 2000, "--period", 0.1)
    agent.hook("job-start", 1, SLURM_JOB_UID=NOBODY, SLURM_JOB_CPUS_PER_NODE=1)
    report = run_as_user("1", "sleep 1; touch broken; sleep 11")
    assert report["coverage"] == approx(6.3 / report["runtime_s"], abs=0.2)


def busy_node(agent, node):
    node.hwmon(0, "amd_hsmp_hwmon", power1_input=100_000_000)
    agent.env.update(gpus.nvidia(agent.folder, agent.jobwatt.build,
                                 [gpus.Nvidia(energy_error=gpus.NOT_SUPPORTED)]))
    cgroup(node, f"{SCOPE}/job_1", 4, cpuset_cpus="0", memory_current=GIB)


def test_prometheus_scrapes_it(agent, node):
    if not program("promtool"):
        pytest.skip("needs Prometheus")
    busy_node(agent, node)
    agent.start().hook("job-start", 1, SLURM_JOB_GPUS=0, SLURM_JOB_USER='a"\\\n')
    subprocess.run(["promtool", "check", "metrics"], input=agent.tick().text.encode(), check=True)
    scrape = {"job_name": "agent", "scrape_interval": "200ms",
              "static_configs": [{"targets": [agent.address]}],
              "authorization": {"credentials_file": str(agent.state / "metrics.token")}}
    put(agent.folder / "p.yml", json.dumps({"scrape_configs": [scrape]}))
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"

    def query():
        try:
            url = f"http://{address}/api/v1/query?query=jobwatt_job_cpu_seconds_total"
            with DIRECT.open(url, timeout=9) as answer:
                return json.load(answer)["data"]["result"]
        except OSError:
            return None
    command = ["prometheus", "--config.file=p.yml", "--storage.tsdb.path=tsdb",
               "--log.level=error", f"--web.listen-address={address}"]
    with subprocess.Popen(command, cwd=agent.folder) as prometheus:
        try:
            [series] = until(query, "a scrape")
        finally:
            prometheus.kill()
    assert (series["metric"]["job_id"], series["value"][1]) == ("1", "4")


def other_watts_become(agent, watts):
    until(lambda: agent.metrics()("node_power_watts", component="other") == approx(watts, rel=0.02),
          f"{watts} W")


@pytest.mark.parametrize("watts, flags, other",
                         [(520, [], 120), (220, [], 120), (520, ["--meter-gpus", "no"], 420)])
def test_a_slow_dcmi_device(agent, node, watts, flags, other):
    busy_node(agent, node)
    bmc = IpmiBmc(agent.jobwatt.build, node.dev / "ipmi0").start()
    bmc.watts, bmc.delay_s = watts, 0.7
    agent.env.update(bmc.env)
    try:
        other_watts_become(agent.start("--dcmi", "--period", 0.2, *flags), other)
        bmc.watts = 0
        until(lambda: agent.metrics()("node_gap_seconds_total", component="other") > 2)
        other_watts_become(agent, other)
        assert agent.metrics().joules(1, "other") > 0
        agent.stop()
    finally:
        bmc.stop()


def test_a_dcmi_command(agent, node):
    busy_node(agent, node)
    put(agent.folder / "reading", "Current Power : 520 Watts\nPower Measurement : Active")
    agent.start("--dcmi-command", "cat reading", "--period", 0.2, "--meter-gpus", "yes")
    other_watts_become(agent, 120)
    put(agent.folder / "reading", "Current Power : 520 Watts\nPower Measurement : Not Available")
    until(lambda: agent.metrics()("node_gap_seconds_total", component="other") > 2)
    assert agent.said().count("dcmi: no reading") == 1


@pytest.mark.parametrize("flags, expected", [([], [25, 5, None, 25]),
                                             (["--exclusive"], [100, 20, 400, 100])])
def test_cray_meters(agent, node, flags, expected):
    gains = {"cpu_energy": 100, "memory_energy": 20, "accel0_energy": 250, "accel1_energy": 150,
             "energy": 620}
    folder = node.cray(**dict.fromkeys(gains, 1000))
    agent.start(*flags).hook("job-start", 1, SLURM_JOB_CPUS_PER_NODE=1)
    put(node.proc / "meminfo", "MemTotal: 67108864 kB\nMemAvailable: 67108864 kB")
    with agent.paused():
        for name, joules in gains.items():
            put(folder / name, f"{1000 + joules} J")
    metrics = agent.metrics()
    assert [metrics.joules(1, part) for part in ("cpu", "dram", "gpu", "other")] == expected
    assert metrics("node_energy_joules_total") == metrics("node_booked_joules_total") == 620


def test_questions_do_not_hurry_a_bmc(agent, node):
    bmc = IpmiBmc(agent.jobwatt.build, node.dev / "ipmi0").start()
    bmc.delay_s = 0.3
    agent.env.update(bmc.env)
    try:
        began = time.monotonic()
        agent.start("--dcmi", "--period", 2)
        while len(bmc.requests) < 6:
            agent.tick()
        assert time.monotonic() - began > 6
        agent.stop()
    finally:
        bmc.stop()


@pytest.fixture(name="service")
def service_fixture(agent):
    """A Redfish service, with the agent's `flags` for it."""
    bmc = redfish.RedfishBmc().start()
    put(agent.folder / "secret", f"{redfish.USER}:{redfish.PASSWORD}")
    (agent.folder / "secret").chmod(0o600)
    bmc.flags = ["--redfish-url", bmc.url, "--redfish-insecure",
                 "--redfish-credentials-file", "secret"]
    yield bmc
    bmc.stop()


def test_a_redfish_service_that_hangs_at_first(agent, node, service):
    busy_node(agent, node)
    service.add_chassis("1", Power=redfish.power(450))
    service.awake.clear()
    agent.start(*service.flags, "--period", 0.2)
    assert agent.tick().joules(1, "cpu") > 0 and agent.metrics().joules(1, "other") is None
    service.awake.set()
    other_watts_become(agent, 50)


def test_the_first_tick_knows_of_a_bmc(agent, service):
    """Else it would take no parts off what the BMC's counter gained while the agent was away."""
    for _ in range(5):
        agent.start(*service.flags).stop()
    assert all("redfish/node" in json.dumps(message) for message in agent.start(
        *service.flags).spooled())


@pytest.mark.parametrize("answers", [True, False])
def test_a_stop_ends_the_redfish_session_if_it_can(agent, service, answers):
    service.add_chassis("1", Power=redfish.power(450))
    agent.start(*service.flags, "--period", 1, "--bmc-timeout", 300)
    until(lambda: agent.metrics()("meter_up", source="redfish"))
    if not answers:
        service.awake.clear()
        asked = len(service.requests)
        until(lambda: len(service.requests) > asked)
    agent.stop()
    assert len(service.sessions) == (not answers)


@pytest.mark.parametrize("watts", [450, 150], ids=["with_gpus", "without"])
def test_ticks_between_a_redfish_counters_readings(agent, node, service, watts):
    """The CPU draws 100 W, the GPU 300 W, and the rest 50 W."""
    def readings():
        return redfish.environment(EnergyJoules=1 + watts * (time.monotonic() - began))

    def after(seconds):
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            agent.tick()
        metrics = agent.tick()
        return [metrics("node_energy_joules_total", component=part) for part in ("cpu", "other")]
    busy_node(agent, node)
    began = time.monotonic()
    service.add_chassis("1", EnvironmentMetrics=readings)
    agent.start(*service.flags, "--period", 1)
    cpu, other = (b - a for a, b in zip(after(16), after(6)))
    assert other == approx(cpu / 2, rel=0.3)


@pytest.mark.parametrize("key", ["PowerWatts", "EnergyJoules"])
def test_a_restart_takes_the_parts_off_what_a_bmc_gained_meanwhile(agent, node, service, key):
    """The parts draw 400 W, so 2 kJ while the agent is away."""
    def beyond_the_meter():
        asked = len(service.requests)
        until(lambda: len(service.requests) > asked + 9)
        metrics = agent.tick()
        return (metrics("node_energy_joules_total") -
                metrics("meter_energy_joules_total", source="redfish"))
    busy_node(agent, node)
    service.add_chassis("1", EnvironmentMetrics=lambda: redfish.environment(
        **{key: 2000 if key == "PowerWatts" else 2000 * time.monotonic()}))
    service.delay_s = 0.1
    flags = [*service.flags, "--period", 1, "--meter-gpus", "yes"]
    agent.start(*flags)
    before = beyond_the_meter()
    agent.stop()
    time.sleep(5)
    agent.start(*flags)
    assert beyond_the_meter() == approx(before, abs=600)


def test_models_stand_in_for_meters(agent):
    put(agent.folder / "model.ini",
        "jobwatt_model = 1\nconstant_w = 200\nslope = 1.5\ncomponents = cpu")
    metrics = agent.start("--rated-power", 100, "--model", "model.ini").tick()
    assert metrics("node_power_watts", component="cpu") == approx(21, rel=0.01)
    assert metrics("node_power_watts") == approx(200 + 1.5 * 21, rel=0.01)
    assert metrics("node_basis_info", basis="modelled") == 3
    assert "another kind" not in agent.said()


def test_a_model_of_another_kind_of_node_is_logged_once(agent):
    put(agent.folder / "model.ini", "jobwatt_model = 1\nconstant_w = 200\nslope = 1.5\n"
        "components = cpu\ncpu_model = Some Other CPU")
    agent.start("--rated-power", 100, "--model", "model.ini").tick()
    agent.tick()
    assert agent.said().count("its CPU was Some Other CPU") == 1


@pytest.mark.full
def test_slurms_own_prolog_and_epilog(agent):
    skip_without_slurm()
    agent.env.update(gpus.nvidia(agent.folder, agent.jobwatt.build, [gpus.Nvidia(watts=50.0)] * 4))
    for verb in "job-start", "job-end":
        script = (ROOT / "packaging/jobwatt-hook.sh").read_text()
        put(agent.folder / verb, script.replace('"$agent" @verb@',
            f"{agent.program} {verb} --socket {agent.folder / agent.socket}"))
        (agent.folder / verb).chmod(0o755)
    agent.start()
    with tempfile.TemporaryDirectory() as cluster:
        subprocess.run(
            ["sh", ROOT / "tests/rig/slurm_cluster.sh", cluster, "sh", "-ec",
             'printf "Prolog=$PWD/job-start\\nEpilog=$PWD/job-end\\n" >>"$SLURM_CONF";'
             "scontrol reconfigure; sleep 2; srun -w n1 -c2 --gres=gpu:2 sleep 2; sleep 2"],
            cwd=agent.folder, env=agent.env, check=True, timeout=180)
    [job] = merge(agent.spooled())[1]
    assert (job["id"], job["user"], job["cluster"], job["verified"]) == ("1", "root", "test", True)
    seconds = (job["end_ms"] - job["start_ms"]) / 1000
    assert seconds >= 2 and total(job["quarters"], "energy_uj", 2) == approx(
        100e6 * seconds, rel=0.05)
