"""packaging/jobwatt-apache.conf, through Apache, mod_auth_openidc and an OpenID provider."""

import json
import os
import shutil
import ssl
import subprocess
import urllib.request

import pytest

from apache import IS_THERE, SECRET, apache
from browser import PROGRAM
from conftest import ROOT
from servers import T0, job, message, quarter
from sessions import cookie_of
from waiting import until

pytestmark = [
    pytest.mark.once,
    pytest.mark.skipif(not (IS_THERE and shutil.which("openssl")),
                       reason="needs Debian's Apache with mod_auth_openidc, and openssl"),
]
JOBS = message([job(1, [quarter(T0, 10**9)], name="first-job"),
                job(2, [quarter(T0, 10**9)], name="second-job", user="u1002")])


@pytest.mark.parametrize("path", ["/jobwatt", pytest.param("", marks=pytest.mark.full)])
def test_a_browser_signs_in_and_out(server, path):
    provider = ROOT / "web/node_modules/oidc-provider"
    if not (PROGRAM and shutil.which("node") and provider.exists()):
        pytest.skip("needs Chromium, and npm ci in web/")
    server.start("--admins", "u1009").push(JOBS)
    with apache(server, path) as front:
        settings = {"site": front.url, "port": front.provider_port, "secret": SECRET,
                    "certificate": front.certificate, "key": front.key, "chromium": PROGRAM}
        done = subprocess.run(
            ["node", ROOT / "web/tests/sso/walk.js", json.dumps(settings, default=str)],
            capture_output=True, encoding="utf-8", timeout=600)
    assert done.returncode == 0, done.stderr


def status_of(front, path, body=None, **headers):
    trusting = urllib.request.HTTPSHandler(
        context=ssl.create_default_context(cafile=front.certificate))
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), trusting)
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    request = urllib.request.Request(front.url + path, body, headers)
    try:
        with opener.open(request, timeout=60) as answer:
            return answer.status
    except urllib.error.HTTPError as refusal:
        return refusal.code


def test_programs_get_through_and_strangers_do_not(server, munge, jobwatt, agent):
    server.start("--munge-socket", munge, "--admins", "u1009").push(JOBS)
    with apache(server, "/jobwatt") as front:
        through = ["--server", front.url, "--ca-file", front.certificate]
        by_token = ["--token-file", server.flags("u1002")[-1]]
        done = jobwatt("jobs", "--all", "--format=json", *through, *by_token)
        assert [each["id"] for each in json.loads(done.stdout)] == ["2"]
        assert jobwatt("usage", *through, "--munge-socket", munge).returncode == 0
        means = {"n2": ["--token-file", server.data / "agent.token"]}
        means.update({"n3": ["--munge-socket", munge]} if os.geteuid() == 0 else {})
        for name, flags in means.items():
            agent.state = jobwatt.folder / name
            agent.start(*through, *flags, "--host", name, "--push-period", 1)
            until(lambda: server.get("nodes", node=name)["nodes"], "the agent's message")
            agent.stop()

        assert status_of(front, "/health") == 200
        for more in (
            {},
            {"Cookie": cookie_of(server, server.client("web"))},
            {"Authorization": "Bearer unknown"},
            {"Authorization": f"Bearer {server.token('apache')}"},
        ):
            for path in "/api/v1/me", "/api/v1/jobs/1", "/metrics":
                assert status_of(front, path, X_Remote_User="u1009", **more) == 401
        as_json = {"Content_Type": "application/json"}
        assert status_of(front, "/api/v1/ingest", json.dumps(JOBS).encode(), **as_json) == 401
        own = {"Authorization": f"Bearer {server.token('u1002')}", "X_Remote_User": "u1009"}
        assert status_of(front, "/api/v1/jobs/1", **own) == 404
