"""Who may ask what, what is refused, and the shapes of the answers."""

import json
import os
import pwd
import resource
import subprocess

import pytest
from pytest import approx

from commands import program
from servers import KWH_UJ, T0, job, message, quarter

CURVE = {"of": "power", "start_s": T0, "step_s": 15, "values": [1000, None, 2000]}
REPORT = {
    "run_id": "r1",
    "app": "a",
    "start": "2023-11-15T00:00:00Z",
    "end": "2023-11-15T00:01:00Z",
    "runtime_s": 60,
    "hosts": [{"name": "h", "energy_j": {"cpu": 5}, "basis": {"cpu": "counter"}}],
}
PEOPLE = {"u1001", "u1002", "u1003", "u1004", "proxy", "admin"}
OWNERS = {"u1001", "u1003", "proxy", "admin"}
ALL = PEOPLE | {None, "stranger", "agent", "monitor"}
ADMITTED = {
    "/health": ALL,
    "openapi.json": ALL,
    "sign-in-links": PEOPLE - {"proxy"},
    "sign-in": set(),
    "sign-out": ALL,
    "/metrics": {"admin", "monitor"},
    "status": {"admin", "monitor"},
    "ingest": {"agent"},
    "rates": PEOPLE | {"agent"},
    "jobs/{id}": OWNERS,
    "jobs/{id}/curves": OWNERS,
    "jobs/{id}/bands": OWNERS,
    "jobs/{id}/network": OWNERS,
    "jobs/{id}/profile": OWNERS,
    "jobs/{id}/stacks": OWNERS,
    "waste": PEOPLE,
    "forecast": PEOPLE,
    "jobs.csv": PEOPLE,
    "books": {"admin"},
    "power": {"admin"},
    "units/verify": OWNERS,
    **dict.fromkeys(["me", "providers", "jobs", "usage", "runs", "units", "usage/current",
                     "usage/global", "users", "projects"], PEOPLE),
    **dict.fromkeys(["members", "nodes", "nodes/{id}/curves", "audit", "units/admin",
                     "usage/current/admin", "usage/global/admin", "users/admin", "projects/admin",
                     "clusters/admin"], {"admin"}),
}


@pytest.fixture(name="site")
def site_fixture(server):
    """u1001 and u1002 are in abc, which u1003 coordinates; u1004 is in xyz. Job N used N kWh."""
    owners = [("u1001", "abc"), ("u1002", "abc"), ("u1004", "xyz"), ("u1001", "xyz")]
    step = {"id": "batch", "start_ms": T0 * 1000, "run_ns": 1}
    server.start("--carbon-intensity", 100).push(message(
        [job(n, [quarter(T0, n * KWH_UJ // 2, n * KWH_UJ // 2, steps=[step])], user=user,
             account=account, curves=[CURVE]) for n, (user, account) in enumerate(owners, 1)],
        curves=[CURVE, {**CURVE, "of": "tx", "device": "ib0"}],
        sensors=[{"name": "ipmi", "state": "denied", "reason": "no access"}]))
    server.members(("abc", "u1001"), ("abc", "u1002"), ("abc", "u1003", True), ("xyz", "u1004"))
    return server


def routes(site):
    for path, methods in site.get("openapi.json", None)["paths"].items():
        [(method, operation)] = methods.items()
        name = path.removeprefix("/api/v1/")
        body = {
            "ingest": message([job(9, [quarter(T0, 1)])], "n9"),
            "runs": REPORT,
            **dict.fromkeys(["sign-in-links", "sign-in", "sign-out"], {"secret": "spent"}),
            "members": {"members": []},
        }.get(name)
        extra = {
            "units/verify": {"uuid": 1},
            "members": {"cluster": "other"},
            "jobs": {"hosts": 1, "recent": 1, "all_providers": 1},
            "books": {"group": "cluster,day", "from": 0},
            **dict.fromkeys(["jobs/{id}/curves", "jobs/{id}/bands"], {"network": 1}),
            "usage": {"group": "cluster,account,user,partition,day", "from": 0},
        }.get(name, {})
        yield name, operation, {"path": name.replace("{id}", "n1" if "nodes" in name else "1"),
                                "method": method.upper(), "body": body, **extra}


def test_every_route_as_every_role(site):
    site.tokens["stranger"] = "jw_" + "0" * 64
    for role in "proxy", "monitor":
        site.token(role, "--role", role)
    admitted = {}
    for name, _, request in routes(site):
        statuses = {who: site.ask(who=who, headers={"X-Remote-User": "u1001"}, **request)[0]
                    for who in ALL}
        admitted[name] = {who for who, status in statuses.items() if status == 200}
        assert set(statuses.values()) <= {200, 401, 403, 404}, (name, statuses)
    assert admitted == ADMITTED


def test_each_sees_their_own_their_projects_totals_or_everything(site):
    for who, jobs, usage in (
        ("u1001", "14", "124"),
        ("u1002", "2", "12"),
        ("u1003", "12", "12"),
        ("u1004", "3", "34"),
        ("u1005", "", ""),
        ("admin", "1234", "1234"),
    ):
        assert "".join(each["id"] for each in site.get("jobs", who, order="asc")["jobs"]) == jobs
        rows = site.get("usage", who, group="account,user", **{"from": 0})["rows"]
        assert ("".join(sorted(str(round(row["energy_j"]["total"] / 3.6e6)) for row in rows))
                == usage)
    assert site.get("jobs", "u1002", user="u1001")["jobs"] == []
    attempt = site.get("jobs/1")["attempt"]
    assert site.ask("jobs/2", "u1002", attempt=attempt)[0] == 404
    assert site.get("units", "u1002", uuid=1, user="u1001")["data"] == []


def test_tokens_are_hashed_revocable_and_expire(site):
    assert (site.data / "admin.token").stat().st_mode & 0o077 == 0
    secret = site.token("u1001")
    assert not any(secret.encode() in path.read_bytes() for path in site.data.glob("jobwatt.db*"))
    [number] = [line.split()[2] for line in site.run("token", "list").stdout.splitlines()
                if "u1001" in line]
    assert site.ask("me", "u1001")[0] == 200 and site.run("token", "revoke", number).returncode == 0
    assert site.ask("me", "u1001") == (401, {"error": "the token was revoked"})
    site.token("u1002", "--expires", 0)
    assert site.ask("me", "u1002") == (401, {"error": "the token has expired"})


def test_only_a_proxy_names_the_user(server):
    server.start("--admins", "u1008, u1009").token("proxy", "--role", "proxy")
    assert server.get("me", "proxy", headers={"X-Remote-User": "u1009"})["role"] == "admin"
    assert server.get("me", "proxy", headers={"X-Remote-User": "u100"})["role"] == "user"
    assert server.get("me", "u1001", headers={"X-Remote-User": "u1009"})["user"] == "u1001"
    for headers in {}, {"X-Remote-User": "u" * 64}, {"X-Remote-User": "u1009, u1001"}:
        assert server.ask("me", "proxy", headers=headers)[0] == 401


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to be two users")
def test_munge_tells_people_and_agents(server, munge, jobwatt):
    nobody = pwd.getpwnam("nobody").pw_uid

    def credential(payload, user):
        return subprocess.check_output(["munge", "-S", munge], input=payload.encode(),
                                       user=user).strip()

    def push(body):
        return server.ask("ingest", None, body, headers={"Content-Type": "application/x-munge"})[0]

    def me(made):
        return server.ask("me", None, headers={"Authorization": f"MUNGE {made.decode()}"})

    server.start("--munge-socket", munge)
    text = json.dumps(message([job(1, [quarter(T0, 10**6)], user="", uid=nobody)]))
    sealed = credential(text, 0)
    changed = sealed[:200] + (b"B" if sealed[200:201] == b"A" else b"A") + sealed[201:]
    assert [push(each) for each in (credential(text, nobody), changed, sealed, sealed)] == [
        403, 401, 200, 200]
    made = credential("jobwatt GET /api/v1/me", nobody)
    assert me(made)[1].items() >= {"user": "nobody", "role": "user", "accounts": []}.items()
    assert [me(each)[0] for each in (made, credential("", 0),
                                     credential("jobwatt GET /api/v1/jobs", 0))] == [401] * 3
    done = jobwatt("job", 1, "--server", server.url, "--munge-socket", munge)
    assert "User nobody" in done.stdout, done.stderr


def test_bad_requests_name_their_cause(site):
    unbalanced = message([job(1, [quarter(T0, 5)])], sequence=9)
    unbalanced["books"][0]["idle_uj"][0] += 1
    for request, status, words in (
        (dict(path="ingest", who="agent", body=b"{" * 100), 400, "not JSON"),
        (dict(path="ingest", who="agent", body=b""), 400, "not JSON"),
        (dict(path="ingest", who="agent", body=b" " * 600_000), 413, "524288"),
        (dict(path="ingest", who="agent", body=b" " * 3_000_000), 413, "1048576"),
        (dict(path="ingest", who="agent", body=iter([b" " * 900_000] * 2)), 413, "1048576"),
        (dict(path="ingest", who="agent", body=unbalanced), 400, "does not balance"),
        (dict(path="ingest", who="agent", body={"version": 2}), 422, "version 2"),
        (dict(path="runs", body=REPORT, headers={"Content-Type": "text/plain"}),
         415, "Content-Type"),
        (dict(path="runs", body={**REPORT, "hosts": [{"name": "h", "runtime_s": -1}]}),
         400, "runtime_s"),
        (dict(path="runs", body={**REPORT, "end": "2199-01-01T00:00Z"}), 400, "400 days"),
        (dict(path="runs", body={**REPORT, "run_id": "r" * 64}), 400, "63 bytes"),
        (dict(path="members", method="PUT", body={"members": []}, cluster="c" * 64), 400, "63"),
        (dict(path="runs", body=b"[]"), 400, "JSON object"),
        (dict(path="members", method="PUT", body={"members": [3]}), 400, "account"),
        (dict(path="jobs", usr="u1001"), 400, "unknown parameter"),
        (dict(path="jobs", limit=1001), 400, "1000"),
        (dict(path="jobs", user=",".join("u" * 65)), 400, "64 values"),
        (dict(path="jobs", sort="name; drop"), 400, "sort must be"),
        (dict(path="jobs", to="soon"), 400, "to:"),
        (dict(path="jobs", method="DELETE"), 405, "GET"),
        (dict(path="usage", provider="rte"), 400, "country, fixed"),
        (dict(path="usage", group="15min", **{"from": 1}), 400, "10000"),
        (dict(path="jobs/1/curves", step=1, **{"from": 1}), 400, "10000"),
        (dict(path="nothing"), 404, "no route"),
    ):
        got, answer = site.ask(**request)
        assert got == status and words in answer["error"], (request["path"], answer)
    assert site.ask("me", headers={"X-Long": "x" * 40_000})[0] == 431
    assert site.get("jobs/1")["energy_j"]["total"] == 3.6e6


@pytest.mark.parametrize("sort", ["start", "energy", "user"])
def test_pages_hold_each_job_once_while_more_come(site, sort):
    seen, cursor = [], ""
    while cursor is not None:
        page = site.get("jobs", limit=1, sort=sort, cursor=cursor)
        seen, cursor = seen + [each["id"] for each in page["jobs"]], page["next"]
        site.push(message([job(f"x{len(seen)}", [quarter(T0 + 900, 9 * KWH_UJ)], user="u9")],
                          f"m{len(seen)}"))
    assert seen == list({"start": "4321", "energy": "4321", "user": "3241"}[sort])
    first = site.get("usage", group="user", limit=3, **{"from": 0})
    last = site.get("usage", group="user", cursor=first["next"], **{"from": 0})
    assert [row["user"] for row in first["rows"] + last["rows"]] == [
        "u9", "u1001", "u1002", "u1004"]


def test_answers_follow_the_description(site):
    jsonschema = pytest.importorskip("jsonschema")
    components = site.get("openapi.json")["components"]
    for schema in components["schemas"].values():
        schema["additionalProperties"] = False
    for name, operation, request in routes(site):
        if name == "sign-in":
            request["body"] = site.get("sign-in-links", body={})
        for content in operation["responses"]["200"].get("content", {}).values():
            answer = site.get(who="agent" if name == "ingest" else "admin", **request)
            jsonschema.validate(answer, {**content["schema"], "components": components})


def test_metrics_pass_promtool(site):
    text = site.get("/metrics")
    assert "jobwatt_server_messages_total 1\n" in text and "jobwatt_server_nodes 1\n" in text
    if not program("promtool"):
        pytest.skip("needs promtool")
    subprocess.run(["promtool", "check", "metrics"], input=text.encode(), check=True)


def test_ceems_shapes(site):
    answer = site.get("units", "u1001", project="abc", to=T0 + 900, **{"from": T0})
    [unit] = answer["data"]
    assert answer["status"] == "success"
    assert [
        unit[key] for key in ("uuid", "username", "project", "started_at", "ended_at_ts", "elapsed")
    ] == ["1", "u1001", "abc", "2023-11-15T00:00:00+0000", (T0 + 900) * 1000, "00:15:00"]
    assert unit["total_gpu_energy_usage_kwh"] == unit["total_cpu_energy_usage_kwh"] == approx(
        {"total": 0.5})
    assert unit["total_gpu_emissions_gms"]["custom_total"] == approx(50)
    assert (unit["avg_cpu_usage"], unit["total_time_seconds"]["alloc_cputime"]) == (
        {"global": 50}, 7200)
    assert site.get("units", "u1001")["data"] == []
    assert site.get("usage/global", "u1002", field=["username", "num_units"])["data"] == [
        {"num_units": 1, "username": user} for user in ("u1001", "u1002")]
    assert [(each["name"], each["projects"]) for each in site.get("users", "u1001")["data"]] == [
        ("u1001", ["abc"])]
    assert [each["users"] for each in site.get("projects", "u1001")["data"]] == [
        ["u1001", "u1002", "u1003"]]
    assert site.ask("units/admin", "u1001")[1]["errorType"] == "forbidden"


def test_ceems_parameters(site):
    def listed(path, key, **parameters):
        return [each[key] for each in site.get(path, field=key, **parameters)["data"]]

    assert listed("units/admin", "uuid", to=T0 + 3600) == list("1234")
    assert listed("units/admin", "uuid", **{"from": T0 - 3600}) == list("1234")
    assert listed("units/admin", "uuid", **{"from": T0 - 86400}) == []
    assert listed("usage/global/admin", "username", user="u1002") == ["u1001", "u1002"]
    assert listed("projects/admin", "users", user="u1002")[0] == ["u1001", "u1002", "u1003"]
    assert listed("users/admin", "name", role="admin") == []
    site.stop()
    site.start("--admins", "u1008, u1009")
    assert listed("users/admin", "name", role="admin") == ["u1008", "u1009"]


def test_every_filter_may_be_full(site):
    real = dict(job=1, cluster="default", account="abc", partition="gpu", user="u1001")
    real["state"] = "ENDED"
    full = {key: ",".join(map(str, [*range(10, 73), value])) for key, value in real.items()}
    assert [each["id"] for each in site.get("jobs", "u1001", **full)["jobs"]] == ["1"]


def test_many_uploads_do_not_hide_a_job(site):
    for second in range(101):
        times = dict.fromkeys(("start", "end"), str(T0 + 1 + second))
        site.get("runs", "u1004", body={**REPORT, "run_id": "1", **times})
    assert site.get("jobs/1")["source"] == "agents"
    assert site.get("jobs/1", "u1004")["source"] == "upload"


@pytest.mark.once
def test_it_answers_where_the_stack_limit_is_above_the_memory_limit(server):
    def limit():
        resource.setrlimit(resource.RLIMIT_STACK, (8 << 30, 8 << 30))
        resource.setrlimit(resource.RLIMIT_AS, (6 << 30, 6 << 30))

    if 0 <= resource.getrlimit(resource.RLIMIT_STACK)[1] < 8 << 30:
        pytest.skip("the stack limit cannot be raised here")
    assert server.start(preexec_fn=limit).get("jobs")["jobs"] == []
