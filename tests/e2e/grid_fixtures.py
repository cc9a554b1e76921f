"""What the tests of the providers of emission factors share."""

import pytest

from grid_services import LOGIN, TOKEN, Services

PROVIDERS = {
    "rte": ["--rte"], "uk": ["--uk-region", "national"],
    "emaps": ["--emaps-zone", "DE", "--emaps-token-file", "token"],
    "watttime": ["--watttime-region", "CAISO_NORTH", "--watttime-login-file", "login"]}


@pytest.fixture
def services(jobwatt):
    """The secrets are in the test's folder, under the names in PROVIDERS."""
    for name, secret in ("token", TOKEN), ("login", LOGIN):
        (jobwatt.folder / name).write_text(f"\ufeff{secret}\r\n", encoding="utf-8")
        (jobwatt.folder / name).chmod(0o640)
    services = Services()
    services.flags = ["--carbon-period", 0.05]
    for name in PROVIDERS:
        services.flags += [f"--{name}-url", services.url]
    yield services
    services.close()
    assert services.refused == []
