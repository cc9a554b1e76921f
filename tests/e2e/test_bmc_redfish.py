"""The node's power and energy by Redfish."""

import json
import shutil

import pytest

from bmcs import Probe
from conftest import BUILD
from redfish import (CHASSIS, PASSWORD, ROOT, SESSIONS, USER, RedfishBmc, environment, link,
                     make_certificate, power, sensor)

pytestmark = pytest.mark.skipif(not (BUILD / "rig/bmc_probe").exists(),
                                reason="the agent was left out of the build")
POWER = f"{CHASSIS}/1/Power"


@pytest.fixture
def make_bmc():
    made = []
    yield lambda *certificate: made.append(RedfishBmc(*certificate)) or made[-1]
    for bmc in made:
        bmc.stop()


@pytest.fixture
def bmc(make_bmc):
    return make_bmc().start()


@pytest.fixture
def credentials(tmp_path):
    path = tmp_path / "credentials"
    path.write_text(f"{USER}:{PASSWORD}\n", encoding="utf-8")
    path.chmod(0o600)
    return path


@pytest.fixture
def connect(credentials):
    probes = []

    def make(bmc, **settings):
        defaults = {"url": bmc.url, "credentials": credentials, "insecure": "http:" in bmc.url}
        probes.append(Probe(BUILD, "redfish", **{**defaults, **settings}))
        return probes[-1]
    yield make
    assert not any("wörd" in line for probe in probes for line in probe.log)


def controls(**watts):
    return {"PowerControl": [{"PhysicalContext": context, "PowerConsumedWatts": value}
                             for context, value in watts.items()]}


@pytest.mark.parametrize("resources, watts, joules", [
    ({"Power": power(412.5)}, 412.5, None),
    ({"Power": power("412")}, 412, None),
    ({"Power": power(412, 200, 30)}, 412, None),
    ({"Power": power(None, 200)}, None, None),
    ({"Power": controls(CPUSubsystem=200, Intake=412)}, 412, None),
    ({"Power": controls(SystemBoard=300, Chassis=412)}, 412, None),
    ({"Power": controls(GPUSubsystem=200)}, None, None),
    ({"EnvironmentMetrics": environment(PowerWatts=412), "Power": power(400)}, 412, None),
    ({"EnvironmentMetrics": environment(PowerWatts=None), "Power": power(400)}, 400, None),
    ({"EnvironmentMetrics": environment(PowerWatts=412, EnergykWh=2.0005)}, 412, 7201800),
    ({"EnvironmentMetrics": environment(EnergyJoules=7201801, EnergykWh=2)}, None, 7201801),
    ({"EnvironmentMetrics": environment(PowerWatts=412, EnergykWh=325675.001)}, 412, None),
    ({"EnvironmentMetrics": environment(PowerWatts=412, EnergyJoules=2**64 - 1)}, 412, None),
    ({"EnvironmentMetrics": environment(EnergyJoules=0)}, None, None),
    ({"Sensors": {"Cpu": sensor("Power", 90, "CPU"), "Temp": sensor("Temperature", 30),
                  "Total": sensor("Power", 412), "Sum": sensor("EnergyWh", 1.5)}}, 412, 5400),
    ({"Sensors": {"power_cpu": sensor("Power", 90, None),
                  "power_total_power": sensor("Power", 412, None)}}, 412, None),
    ({"Sensors": {"A": sensor("Power", 200), "B": sensor("Power", 212)}}, None, None),
    ({"Sensors": {"A": {**sensor("Power", 412), "Status": {"State": "Disabled"}}}}, None, None),
    ({"Power": power(412), "Sensors": {"PS1Energy": sensor("EnergykWh", 0.0001, "PowerSupply"),
                                       "TotalEnergy": sensor("EnergykWh", 0.0002)}}, 412, 720),
])
def test_each_schema_is_read(bmc, connect, resources, watts, joules):
    bmc.add_chassis("1", **resources)
    with connect(bmc) as probe:
        assert (probe.watts(), probe.joules) == (watts, joules)
    assert len(probe.causes()) == (0 if watts or joules else 1)


def test_a_reading_is_one_request_on_one_connection_and_session(bmc, connect):
    bmc.add_chassis("1", Power=power(412), Sensors={"Fan": sensor("Rotational", 9000, "Fan")})
    with connect(bmc) as probe:
        probe.watts()
        assert not any("Fan" in path for _, path in bmc.requests)
        bmc.requests.clear()
        assert [probe.watts(100) for _ in range(5)] == [412] * 5
        assert bmc.requests == [("GET", POWER)] * 5
        assert len(bmc.connections) == len(bmc.sessions) == 1
    assert not bmc.sessions
    assert probe.log == [f"redfish: the node is chassis 1, power from {POWER}"
                         "#/PowerControl/0/PowerConsumedWatts"]


# Id, ChassisType, computer, enclosing chassis, watts.
NESTED = [("Board", "Module", "1", "Box", 300), ("Box", "RackMount", "1", "Rack", 412),
          ("Rack", "Rack", "1", None, 9000), ("GPU", "Card", None, "Board", 70)]
BLADE = [("Frame", "Enclosure", "1", None, 3000), ("Sled", "Sled", "1", "Frame", 412)]
TWINS = [("A", "Sled", "1", None, 412), ("B", "Sled", "2", None, 100)]
UNRELATED = [("A", "RackMount", "1", None, 412), ("B", "RackMount", "1", None, 100)]


@pytest.mark.parametrize("layout, names, outcome", [
    (NESTED, None, 412),
    (NESTED, "Board", 300),
    (NESTED, "GPU,Box", "GPU is inside Box"),
    (NESTED, "Nope", "no chassis Nope; give --redfish-chassis the node's, of: Board, Box, Rack"),
    (BLADE, None, 412),
    ([BLADE[0], ("Sled", "Sled", "1", "Frame", None)], None, "no meter is known to cover"),
    ([NESTED[0], ("Box", "RackMount", "1", None, None)], None, "no meter is known to cover"),
    (TWINS, None, "several computers"),
    (TWINS, "B", 100),
    (UNRELATED, None, "several chassis have a meter"),
    (UNRELATED, "A, B,A", 512),
    ([UNRELATED[0], ("Disks", "Enclosure", None, None, 50)], None, 412),
    ([("A", "Other", None, None, 412), ("B", "Other", None, None, None)], None, 412),
    ([("A", "Other", "1", "B", 412), ("B", "Other", "1", "A", 100)], None, "no meter is known"),
    ([], None, "lists no chassis"),
])
def test_the_nodes_chassis_is_found_or_asked_for(bmc, connect, layout, names, outcome):
    for *place, watts in layout:
        bmc.add_chassis(*place, **({"Power": power(watts)} if watts else {}))
    with connect(bmc, chassis=names) as probe:
        if isinstance(outcome, int):
            assert probe.watts() == outcome
        else:
            assert probe.watts() is None and outcome in probe.causes()[0]


def test_pages_redirects_and_full_links_are_followed_on_the_bmc(bmc, connect):
    bmc.add_chassis("Inner", Power=power(100))
    outer = bmc.add_chassis("1", Power=power(412))
    outer["Links"]["Contains"] = [link(f"{CHASSIS}/Inner/")]
    outer["Power"] = link(f"{bmc.url}/old#/PowerControl")
    bmc.overrides["/old"] = 308, {"Location": POWER}, b""
    bmc.resources[f"{CHASSIS}?$skip=1"] = {"Members": [bmc.resources[CHASSIS]["Members"].pop()]}
    bmc.resources[CHASSIS]["Members@odata.nextLink"] = f"{CHASSIS}?$skip=1"
    with connect(bmc) as probe:
        assert probe.watts() == 412


@pytest.mark.parametrize("members, pages, cause", [
    (1024, 1, None), (1025, 1, "over 1024 members"), (1025, 2, "over 1024 members"),
    (64, 64, None), (65, 65, "over 64 pages")])
def test_the_limits_of_a_collection(bmc, connect, members, pages, cause):
    bmc.add_chassis("1", Power=power(412))
    links = [link(f"{CHASSIS}/{number}") for number in range(members, 0, -1)]
    paths = [CHASSIS, *(f"{CHASSIS}?page={page}" for page in range(1, pages)), ""]
    for page in range(pages):
        bmc.resources[paths[page]] = {"Members": links[page::pages],
                                      "Members@odata.nextLink": paths[page + 1]}
    with connect(bmc, chassis="1") as probe:
        assert probe.watts() == (None if cause else 412)
        asked = len(bmc.requests)
        probe.watts(30)
        assert len(bmc.requests) == asked + (not cause)
    assert not cause or cause in probe.causes()[0]


@pytest.mark.parametrize("size, watts", [(511 << 10, 412), (512 << 10, None)])
def test_the_limit_of_a_reply_counts_its_headers(bmc, connect, size, watts):
    bmc.add_chassis("1", Power={})
    bmc.overrides[POWER] = 200, {}, json.dumps(power(412)).encode().rjust(size)
    with connect(bmc) as probe:
        assert probe.watts() == watts


def test_too_many_sensors_do_not_cost_the_power(bmc, connect):
    bmc.add_chassis("1", Power=power(412), Sensors=dict.fromkeys(range(1025), {}))
    with connect(bmc) as probe:
        assert probe.watts() == 412


def test_four_chassis_are_added_up(bmc, connect):
    for name, watts in zip("abcde", (1, 20, 300, 4000, 7)):
        bmc.add_chassis(name, Power=power(watts))
    with connect(bmc, chassis="a,b,c,d") as probe:
        assert probe.watts() == 4321


def test_a_failing_chassis_is_not_replaced_by_another_nor_left_out_of_a_sum(bmc, connect):
    for *place, watts in UNRELATED:
        bmc.add_chassis(*place, Power=power(watts))
    bmc.overrides[f"{CHASSIS}/A/Power"] = 500, {}, b""
    with connect(bmc) as probe:
        assert probe.watts() is None
    with connect(bmc, chassis="A,B") as probe:
        probe.assert_one_gap("HTTP 500", bmc.overrides.clear, 512)
        bmc.resources[f"{CHASSIS}/B/Power"] = power(None)
        assert probe.watts() is None


@pytest.mark.parametrize("from_start", [True, False], ids=["from_start", "later"])
@pytest.mark.parametrize("path, answer, cause", [
    (POWER, (200, {}, power(0)), "answers 0 W"),
    (POWER, (200, {}, power(65535)), "answers 65535 W"),
    (POWER, (200, {}, power(float("nan"))), "outside"),
    (POWER, (200, {}, power(None)), "null"),
    (POWER, (200, {}, power(True)), "not a number"),
    (POWER, (200, {}, b"<html>\xff\0"), "not a JSON object"),
    (POWER, (200, {}, b'{"PowerControl": [{"PowerConsumedWatts": 41'), "not a JSON object"),
    (POWER, (200, {}, b"[" * 100000), "not a JSON object"),
    (POWER, (200, {}, b" " * 600000), "larger than 512 KiB"),
    (POWER, (500, {}, power(412)), "HTTP 500"),
    (POWER, (307, {"Location": POWER}, b""), "redirects more than"),
    ("*", (503, {}, b""), "HTTP 503"),
], ids=lambda value: value if isinstance(value, str) and value != POWER else "")
def test_a_false_answer_is_a_gap(bmc, connect, from_start, path, answer, cause):
    bmc.add_chassis("1", Power=power(412))
    with connect(bmc) as probe:
        assert from_start or probe.watts() == 412
        bmc.overrides[path] = answer
        probe.assert_one_gap(cause, bmc.overrides.clear)


def test_a_bmc_may_start_late_restart_and_hang(make_bmc, connect):
    bmc = make_bmc()
    bmc.add_chassis("1", Power=power(412))
    with connect(bmc, timeout=1) as probe:
        probe.assert_one_gap("connect to server", bmc.start)
        descriptors = len(probe.descriptors())
        probe.log.clear()
        bmc.restart()
        assert probe.watts() == 412 and probe.log == []
        bmc.awake.clear()
        probe.assert_one_gap("did not answer within 1 s", bmc.awake.set)
        assert len(probe.descriptors()) == descriptors


def test_a_bmc_that_takes_five_seconds_is_waited_for(bmc, connect):
    bmc.add_chassis("1", Power=power(412))
    with connect(bmc, auth="basic") as probe:
        probe.watts()
        bmc.delay_s = 5
        assert probe.watts() == 412


def test_no_reading_is_dated_before_a_slow_search(bmc, connect):
    bmc.add_chassis("1", Power=power(412))
    with connect(bmc, slow=1) as probe:
        assert [probe.watts(), probe.watts()] == [None, 412] and probe.causes() == []


def test_meters_that_appear_or_move_are_found_within_a_minute(bmc, connect):
    with connect(bmc) as probe:
        probe.assert_one_gap("no chassis", lambda: bmc.add_chassis("1", Power=power(412)), 412, 60)
        assert bmc.requests.count(("GET", CHASSIS)) == 2
        del bmc.resources[POWER]
        bmc.resources[CHASSIS]["Members"].clear()
        bmc.add_chassis("2", EnvironmentMetrics=environment(PowerWatts=300))
        assert [probe.watts(31), probe.watts(31), probe.watts()] == [None, None, 300]


@pytest.mark.parametrize("joules_at, fault", [
    (lambda t: 400 * t, None),
    (lambda t: 400 * (t - t % 10), None),
    (lambda t: 400 * (t % 70), None),
    (lambda t: 400 * min(t, 30), "stood still"),
    (lambda t: 0.4 * t, "far from the power"),
], ids=["true", "steps", "resets", "stalls", "wrong_unit"])
def test_a_counter_is_used_until_it_proves_false(bmc, connect, joules_at, fault):
    metrics = environment(PowerWatts=400, EnergyJoules=1)
    bmc.add_chassis("1", EnvironmentMetrics=metrics)
    with connect(bmc) as probe:
        for t in range(0, 150, 5):
            metrics["EnergyJoules"]["Reading"] = joules = 1000001 + joules_at(t)
            assert probe.watts(5) == 400
            if not fault or t < 20:
                assert probe.joules == joules
    assert len(probe.log) == (2 if fault else 1)
    assert not fault or (probe.joules is None and fault in probe.log[1])


@pytest.mark.parametrize("step_s, is_used", [(55, True), (9000, False)])
def test_a_counter_alone_must_move_each_minute(bmc, connect, step_s, is_used):
    metrics = environment(EnergyJoules=1)
    bmc.add_chassis("1", EnvironmentMetrics=metrics)
    with connect(bmc) as probe:
        for t in [*range(0, 150, 5), 9000]:
            metrics["EnergyJoules"]["Reading"] = joules = 3600000 + 400 * (t - t % step_s)
            probe.watts(5)
            assert probe.joules == (joules if is_used or t < 60 else None)
    assert len(probe.log) == (1 if is_used else 2)
    assert is_used or "stood still for a minute" in probe.log[1]


@pytest.mark.parametrize("auth", ["session", "basic"])
def test_a_refused_password_is_tried_seldom_and_a_new_one_at_once(bmc, connect, credentials, auth):
    bmc.add_chassis("1", Power=power(412))
    bmc.password = "changed"
    with connect(bmc, auth=auth) as probe:
        assert not any(probe.watts() for _ in range(300))
        assert bmc.refusals == 3
        probe.assert_one_gap("refuses the user and password",
                             lambda: credentials.write_text(f"{USER}:changed"))
        assert (("POST", SESSIONS) in bmc.requests) == (auth == "session")
        bmc.overrides["*"] = 401, {}, b""
        assert probe.watts() is None
        bmc.overrides.clear()
        assert probe.watts(2) == 412


def test_a_refusal_that_is_cut_short_is_one(bmc, connect):
    bmc.add_chassis("1", Power=power(412))
    bmc.cuts_refusals = True
    with connect(bmc) as probe:
        assert probe.watts() == 412
        bmc.restart()
        assert probe.watts() == 412
        bmc.password, bmc.refusals = "changed", 0
        bmc.restart()
        assert not any(probe.watts() for _ in range(30))
        assert bmc.refusals == 3  # the session, and the password at once and after 2 s


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_credentials_are_read_as_people_save_them(bmc, connect, credentials, encoding):
    bmc.add_chassis("1", Power=power(412))
    credentials.write_bytes(f"\r\n{USER}:{PASSWORD} \r\n\r\n".encode(encoding))
    with connect(bmc) as probe:
        assert probe.watts() == 412


@pytest.mark.parametrize("spoil, cause", [
    (lambda path: path.chmod(0o644), "open to every user"),
    (lambda path: path.unlink(), "No such file"),
    (lambda path: path.write_bytes("wörd\n".encode()), "USER:PASSWORD"),
    (lambda path: path.write_bytes(b"a:b\nc:d\n"), "one line"),
    (lambda path: path.write_bytes(b"a:" + b"b" * 256), "at most 255 bytes"),
    (lambda path: path.write_bytes(b"a:b".ljust(4097)), "4096 bytes"),
], ids=["public", "missing", "no_user", "two_lines", "long", "large"])
def test_unfit_credentials_are_not_sent(bmc, connect, credentials, spoil, cause):
    spoil(credentials)
    with connect(bmc) as probe:
        assert probe.watts() is None and cause in probe.causes()[0]
    assert bmc.requests == []


def test_missing_logins_name_the_remedy(bmc, connect):
    with connect(bmc, credentials=None) as probe:
        assert probe.watts() is None and "--redfish-credentials-file" in probe.causes()[0]
    bmc.overrides[SESSIONS] = 405, {}, b""
    with connect(bmc) as probe:
        assert probe.watts() is None and "--redfish-auth basic" in probe.causes()[0]


@pytest.mark.parametrize("way", ["redirect", "link", "login", "page"])
@pytest.mark.parametrize("form", ["http://{other}/x", "//{other}/x", "{own}@{other}/x"])
def test_nothing_leads_to_another_server(bmc, make_bmc, connect, way, form):
    other = make_bmc().start()
    target = form.format(own=bmc.url, other=other.url.split("//")[1])
    chassis = bmc.add_chassis("1", Power=power(412))
    if way == "redirect":
        bmc.overrides[POWER] = 302, {"Location": target}, b""
    elif way == "link":
        chassis["Power"] = link(target)
    elif way == "login":
        bmc.resources[ROOT]["Links"]["Sessions"] = link(target)
    else:
        bmc.resources[CHASSIS]["Members@odata.nextLink"] = target
    with connect(bmc) as probe:
        assert probe.watts() is None and f"which is not on {bmc.url}" in probe.causes()[0]
    assert other.connections == []


def test_the_environments_proxy_is_not_used(bmc, make_bmc, connect):
    proxy = make_bmc().start()
    bmc.add_chassis("1", Power=power(412))
    env = {"http_proxy": proxy.url, "ALL_PROXY": proxy.url, "no_proxy": "", "NO_PROXY": ""}
    with connect(bmc, env=env) as probe:
        assert probe.watts() == 412
    assert proxy.connections == []


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl is not installed")
@pytest.mark.parametrize("address, trust, cause", [
    ("127.0.0.1", "own", None),
    ("127.0.0.2", "insecure", None),
    ("127.0.0.1", "system", "untrusted"),
    ("127.0.0.1", "other", "untrusted"),
    ("127.0.0.2", "own", "for another name"),
    ("127.0.0.1", "missing", "cannot read certificates"),
])
def test_the_certificate_is_checked(make_bmc, connect, tmp_path, address, trust, cause):
    bmc = make_bmc(make_certificate(tmp_path / "own", address)).start()
    make_certificate(tmp_path / "other")
    bmc.add_chassis("1", Power=power(412))
    settings = {"insecure": {"insecure": 1}, "system": {}}.get(trust,
                                                               {"ca": tmp_path / f"{trust}.pem"})
    with connect(bmc, url=bmc.url.split("//")[1] + ROOT, **settings) as probe:
        assert probe.watts() == (None if cause else 412)
    assert not cause or (cause in probe.causes()[0] and bmc.requests == [])


@pytest.mark.parametrize("settings, cause", [
    ({"url": None}, "not asked for"),
    ({"insecure": None}, "not encrypted"),
    ({"url": "http://meter:hunter2@{own}"}, "holds a user"),
    ({"url": "ftp://{own}"}, "not of the form"),
    ({"url": "http://{own}/redfish/v1/Chassis/1"}, "not of the form"),
    ({"auth": "digest"}, "session or basic"),
    ({"ca": "ca.pem"}, "turns off the check"),
    ({"chassis": "a,b,c,d,e"}, "more than 4"),
    ({"timeout": 1000}, "at most 300"),
])
def test_settings_that_cannot_work_are_refused(bmc, connect, settings, cause):
    if settings.get("url"):
        settings = {"url": settings["url"].format(own=bmc.url.split("//")[1])}
    status, errors = connect(bmc, **settings).close()
    assert status == 1 and cause in errors and "hunter2" not in errors
    assert bmc.connections == []
