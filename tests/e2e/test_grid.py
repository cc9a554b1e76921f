"""The histories of emission factors, against stand-ins for the providers."""

import time

import pytest

from grid_fixtures import PROVIDERS
from grid_services import DAY, HOUR, TOKEN, moment, stamp, truth
from site_data import Site
from waiting import eventually

NOW = int(time.time()) // HOUR * HOUR


@pytest.fixture
def site(jobwatt):
    return Site(jobwatt)


def expected(name, services, first, end):
    def value(at):
        if name == "watttime":
            return sum(truth(at + 300 * i) for i in range(3)) / 3 * 0.45359237
        step = {"emaps": HOUR, "uk": 1800, "rte": 1800 if at < services.real_time_since else 900}[
            name]
        return truth(at // step * step)
    return {at: value(at) for at in range(first, end, 900)}


def await_values(site, name, values):
    def check():
        stored = site.factors(name)
        assert [at for at, value in values.items() if abs(stored.get(at, -1) - value) > 1e-9] == []
        return bool(values)
    eventually(check)


def use_energy_at(site, start):
    site.load(f"JobID|Start|ElapsedRaw|ConsumedEnergyRaw\n{start}|{start}|3600|3600000\n")


def test_histories_are_filled_side_by_side_back_to_the_first_job(site, services):
    use_energy_at(site, NOW - 5 * DAY)
    with site.serving(*services.flags, *sum(PROVIDERS.values(), [])):
        await_values(site, "rte", expected("rte", services, NOW - 5 * DAY, NOW))
        use_energy_at(site, NOW - 40 * DAY)
        for name in PROVIDERS:
            await_values(site, name, expected(name, services, NOW - 40 * DAY, NOW))
            assert min(site.factors(name)) >= NOW - 42 * DAY
    assert any("offset=300" in path for _, path in services.requests)
    assert services.logins == 1


def test_a_query_chooses_the_provider_and_late_factors_correct_a_job(site, services):
    start = NOW - 4 * HOUR
    services.known_until = start - HOUR
    use_energy_at(site, start)

    def grams(provider):
        return site.ask(f"jobs/{start}?provider={provider}")["co2e_g"]

    with site.serving(*services.flags, "--rte", *PROVIDERS["emaps"], "--country", "FR",
                      "--carbon-intensity", 400):
        await_values(site, "emaps", {start: 50})
        assert [grams(name) for name in ("country", "fixed", "rte", "emaps")] == pytest.approx(
            [44.18, 400, 400, 50], abs=0.005)
        services.known_until = NOW
        mean = sum(truth(start + 900 * quarter) for quarter in range(4)) / 4
        eventually(lambda: [grams("rte"), grams("emaps")] == pytest.approx([mean, truth(start)]))


def test_what_is_stored_is_not_asked_for_again(site, services):
    use_energy_at(site, NOW - 20 * DAY)
    with site.serving(*services.flags, "--rte"):
        await_values(site, "rte", expected("rte", services, NOW // DAY * DAY - 20 * DAY, NOW))
    services.requests.clear()
    services.known_until = 0
    stopped = time.time()
    with site.serving(*services.flags, "--rte"):
        eventually(lambda: any(task["name"] == "rte" and task["succeeded"]
                               and moment(task["succeeded"]) > stopped + 0.5
                               for task in site.ask("status")["tasks"]))
    assert all(moment(path.split("%27")[1]) >= NOW for _, path in services.requests)


@pytest.mark.parametrize("name", PROVIDERS)
def test_late_values_replace_gaps_and_estimates(site, services, name):
    services.known_until = NOW - 6 * HOUR
    with site.serving(*services.flags, *PROVIDERS[name]):
        await_values(site, name, expected(name, services, NOW - 20 * HOUR, NOW - 6 * HOUR))
        assert site.factors(name).get(NOW - HOUR) == (50 if name in ("uk", "emaps") else None)
        services.known_until = NOW
        await_values(site, name, expected(name, services, NOW - 20 * HOUR, NOW))


@pytest.mark.parametrize("region", ["national", "13", "RG10"])
def test_uk_regions_and_the_turn_of_the_year(site, services, region):
    new_year = moment(stamp(NOW - 3 * DAY, "%Y-01-01T00:00Z"))
    use_energy_at(site, new_year - DAY)
    with site.serving(*services.flags, "--uk-region", region, "--carbon-period", 0.01):
        await_values(site, "uk", expected("uk", services, new_year - DAY, new_year + DAY))


def test_nothing_is_requested_unless_configured(site, services):
    use_energy_at(site, NOW - DAY)
    with site.serving(*services.flags, "--country", "FR", *PROVIDERS["uk"]):
        await_values(site, "uk", expected("uk", services, NOW - DAY, NOW))
    assert all(path.startswith("/intensity/") for _, path in services.requests)


@pytest.mark.parametrize("fault, cause", [
    (None, "no answer within 2 s"), ((503, b"<html>"), "HTTP 503"), ((200, b"<html>"), "not JSON"),
    ((200, {"error": TOKEN}), "tells of an error"), ((401, {"message": TOKEN}), "refused"),
    ((302, b"", ("Location", "/elsewhere")), "HTTP 302"), ((200, b" " * (17 << 20)), "16 MiB"),
    ((200, {"zone": "US", "history": [{"datetime": stamp(NOW), "carbonIntensity": 7}]}), "zone")],
    ids=lambda value: value if isinstance(value, str) else "")
def test_a_failure_is_logged_without_secrets_and_passes(site, services, fault, cause):
    services.faults = [fault]
    with site.serving(*services.flags, *PROVIDERS["emaps"], "--carbon-timeout", 2):
        await_values(site, "emaps", expected("emaps", services, NOW - 20 * HOUR, NOW))
    assert cause in site.log and "s3cret" not in site.log


def test_empty_and_impossible_values_are_not_zero(site, services):
    rows = [{"datetime": stamp(NOW - 50 * HOUR), "carbonIntensity": value}
            for value in (None, -1, 1e9, "12")] + [7, {"datetime": 5, "carbonIntensity": 9}]
    services.faults = [(200, body) for body in (b"", {}, [], {"history": []}, {"history": rows})]
    with site.serving(*services.flags, *PROVIDERS["emaps"]):
        await_values(site, "emaps", expected("emaps", services, NOW - 20 * HOUR, NOW))
    assert min(site.factors("emaps")) > NOW - 25 * HOUR


def test_a_rate_limit_is_waited_out(site, services):
    services.faults = [(429, {}, ("Retry-After", 1))]
    with site.serving(*services.flags, "--rte"):
        await_values(site, "rte", expected("rte", services, NOW - DAY, NOW))
    assert services.requests[1][0] - services.requests[0][0] >= 1
    assert "rate limit" in site.log


def test_a_plan_without_history_still_gets_the_last_day(site, services):
    use_energy_at(site, NOW - 100 * DAY)
    services.has_history = False
    with site.serving(*services.flags, *PROVIDERS["emaps"], "--carbon-period", 900):
        eventually(lambda: "older values are not filled in: access is refused" in site.log)
        await_values(site, "emaps", expected("emaps", services, NOW - 20 * HOUR, NOW))
    assert len(services.requests) == 2 and "s3cret" not in site.log


def test_watttime_logs_in_again_and_checks_the_unit(site, services):
    services.units = "percentile"
    with site.serving(*services.flags, *PROVIDERS["watttime"]):
        eventually(lambda: "unit" in site.log)
        assert site.factors("watttime") == {}
        services.logins += 1
        services.units = "lbs_co2_per_mwh"
        await_values(site, "watttime", expected("watttime", services, NOW - DAY, NOW))
    assert "s3cret" not in site.log


def test_two_zones_are_never_mixed(site, services):
    use_energy_at(site, NOW - 3 * DAY)
    with site.serving(*services.flags, *PROVIDERS["emaps"]):
        await_values(site, "emaps", expected("emaps", services, NOW - 3 * DAY, NOW))
    services.has_history = False
    with site.serving(*services.flags, *PROVIDERS["emaps"], "--emaps-zone", "PL"):
        await_values(site, "emaps", {NOW - HOUR: truth(NOW - HOUR) + 1000})
    assert min(site.factors("emaps").values()) > 1000


def test_a_hung_provider_does_not_hold_up_the_end(site, services):
    services.faults = [None]
    with site.serving(*services.flags, "--rte", "--carbon-timeout", 600):
        eventually(lambda: services.requests != [])


def test_a_file_that_is_rewritten_adds_to_its_history(site):
    def write(text):
        (site.folder / "new").write_text("time (UTC);intensity (kg/kWh)\n" + text)
        (site.folder / "new").rename(site.folder / "grid.csv")

    start = moment("2025-02-01T00:00Z")
    write("01/02/2025 00:00;0,1\n01/02/2025 01:00;0,5\n")
    with site.serving("--carbon-file", "grid.csv", "--date-order", "dmy", "--carbon-period", 0.05):
        await_values(site, "file", {start + 2700: 100, start + HOUR: 500})
        write("nonsense")
        eventually(lambda: "grid.csv" in site.log)
        write("01/02/2025 01:00;0,4\n01/02/2025 02:00;0,3\n")
        await_values(site, "file", {start: 100, start + HOUR: 400, start + 2 * HOUR: 300})


@pytest.mark.parametrize("flags, cause", [
    (["--emaps-zone", "DE"], "needs --emaps-token-file"),
    (["--emaps-zone", "DE", "--emaps-token-file", TOKEN], "is missing"),
    (PROVIDERS["watttime"], "open to every user"), (["--uk-region", "../x"], "only letters"),
    (["--rte", "--rte-url", "ftp://127.0.0.1"], "https://"),
    (["--carbon-file", "absent.csv"], "absent.csv")])
def test_bad_settings_stop_the_start(site, services, flags, cause):
    (site.folder / "login").chmod(0o644)
    done = site("--listen", "127.0.0.1:0", *services.flags, *flags)
    assert done.returncode and cause in done.stderr and "s3cret" not in done.stderr
