"""The dashboards' files, sign-in links and sessions, as a browser would ask for them."""

import gzip
import json
import os
import pwd
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from commands import write_script
from conftest import ROOT
from servers import T0, job, message, quarter
from sessions import cookie_of, fetch, secret_of, sign_in
from waiting import until


def me(server, cookie):
    return json.loads(fetch(server, "/api/v1/me", Cookie=cookie).data)


def test_files_have_their_types_and_are_sent_once(server, jobwatt):
    server.start()
    types = {".html": "text/html", ".css": "text/css", ".js": "text/javascript",
             ".svg": "image/svg", ".txt": "text/plain"}
    files = list((jobwatt.build / "web/files").glob("[!.]*"))
    for path in files:
        plain = fetch(server, f"/{path.name}", Accept_Encoding="gzip;q=0, identity")
        small = fetch(server, f"/{path.name}", Accept_Encoding="br, gzip")
        again = fetch(server, f"/{path.name}", If_None_Match=plain.headers["ETag"])
        assert plain.data == gzip.decompress(small.data) == path.read_bytes()
        assert small.headers["Content-Encoding"] == "gzip"
        assert plain.headers["Content-Type"].startswith(types[path.suffix])
        assert (again.status, again.data) == (304, b"")
        assert fetch(server, f"/{path.name}", If_None_Match='W/"older"').status == 200
    page = fetch(server, "/?page=job&id=1")
    assert page.data == (jobwatt.build / "web/files/index.html").read_bytes()
    policy = page.headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
    assert "unsafe" not in policy and page.headers["X-Content-Type-Options"] == "nosniff"
    assert not re.search(rb'(href|src)="(/|\w+:)', page.data)
    assert b"signed out" in fetch(server, "/signed-out").data
    assert [fetch(server, path).status for path in ("/notice", "/../index.html")] == [404] * 2
    assert fetch(server, "/", {}).status == 405


@pytest.mark.once
def test_the_build_takes_prebuilt_files_or_says_what_is_missing(tmp_path):
    def build(prebuilt="", strict="OFF"):
        settings = dict(SOURCE=ROOT, WORK=tmp_path / "work", PREBUILT=prebuilt, STRICT=strict)
        return subprocess.run(
            [shutil.which("cmake"), *(f"-D{name}={value}" for name, value in settings.items()),
             "-P", ROOT / "cmake/WebFiles.cmake"],
            env={"PATH": str(tmp_path)}, capture_output=True, encoding="utf-8")

    page, code = tmp_path / "work/files/index.html", tmp_path / "work/web_files.c"
    assert "they need npm" in build().stdout and "without its dashboards" in page.read_text()
    write_script(tmp_path / "npm", "echo no network; exit 1")
    done = build()
    assert done.returncode == 0 and "no network" in done.stderr
    assert "without its dashboards" in page.read_text() and build(strict="ON").returncode == 1
    (tmp_path / "built").mkdir()
    (tmp_path / "built/index.html").write_text("AB")
    assert build(tmp_path / "built").returncode == 0 and r'"\x41\x42", 2,' in code.read_text()
    os.utime(code, (1, 1))
    assert build(tmp_path / "built").returncode == 0 and code.stat().st_mtime == 1


def test_a_link_signs_in_once_and_sign_out_ends_it(server):
    server.start().push(message([job(1, [quarter(T0, 5)]), job(2, [quarter(T0, 5)], user="u1002")]))
    link = server.client("web", who="u1001")
    assert re.fullmatch(re.escape(server.url) + r"/#sign-in=jw_[0-9a-f]{64}\n", link)
    assert "error" in me(server, f"jobwatt_session={secret_of(link)}")
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda _: sign_in(server, link), range(8)))
    assert sorted(answer.status for answer in answers) == [200] + [401] * 7
    [[cookie, *attributes]] = [
        each.headers["Set-Cookie"].split("; ") for each in answers if each.status == 200]
    assert attributes == ["HttpOnly", "SameSite=Strict"]
    secret = cookie.partition("=")[2]
    kept = b"".join(path.read_bytes() for path in [server.log, *server.data.glob("jobwatt.db*")])
    assert secret.encode() not in kept and secret_of(link).encode() not in kept

    server.stop()
    server.start()
    assert me(server, f"other=1; {cookie}") == {
        "user": "u1001", "role": "user", "signed_in_by": "session", "sign_out_url": None,
        "accounts": []}
    paths = "jobs/1", "jobs/2", "nodes"
    statuses = [fetch(server, f"/api/v1/{path}", Cookie=cookie).status for path in paths]
    assert statuses == [200, 404, 403]
    assert fetch(server, "/api/v1/sign-in-links", {}, Cookie=cookie).status == 403
    assert sign_in(server, f"#sign-in={secret}").status == 401
    assert fetch(server, "/api/v1/me", Authorization=f"Bearer {secret}").status == 401
    assert "Max-Age=0" in fetch(server, "/api/v1/sign-out", {}, Cookie=cookie).headers["Set-Cookie"]
    assert "has ended" in me(server, cookie)["error"]


def test_a_session_neither_outlives_nor_outranks_its_token(server):
    server.start("--admins", "u1001")
    cookie, waiting = cookie_of(server, server.client("web", who="u1001")), server.client(
        "web", who="u1001")
    assert me(server, cookie)["role"] == "admin"
    server.stop()
    server.start()
    assert me(server, cookie)["role"] == "user"
    listed = server.run("token", "list").stdout.splitlines()
    server.run("token", "revoke", *[line.split()[2] for line in listed if "u1001" in line])
    assert me(server, cookie) == {"error": "the token was revoked"}
    assert sign_in(server, waiting).status == 401


def test_links_and_sessions_expire_and_are_few(server):
    server.start("--session-hours", 1 / 3600)
    short = server.client("web", "--valid", 1)
    cookie = cookie_of(server, server.client("web"))
    until(lambda: "error" in me(server, cookie), "the session's end")
    assert b"expired" in sign_in(server, short).data
    oldest = server.client("web")
    links = ["#sign-in=" + server.get("sign-in-links", body={})["secret"] for _ in range(32)]
    assert [sign_in(server, link).status for link in (oldest, links[-1])] == [401, 200]
    assert fetch(server, "/api/v1/sign-in", {"secret": 7}).status == 400


def test_the_link_leads_where_browsers_find_the_server(server):
    server.start("--web-url", "https://hpc.example/jobwatt/")
    link = server.client("web", "12+1")
    assert link.startswith("https://hpc.example/jobwatt/?page=job&id=12%2B1#sign-in=")
    assert sign_in(server, link, Origin="https://hpc.example").headers["Set-Cookie"].endswith(
        "; Secure")
    assert server.client("web", "--web-url", "localhost:8000").startswith("http://localhost:8000/#")


def test_another_sites_page_cannot_write(server):
    server.start().token("proxy", "--role", "proxy")
    cookie = cookie_of(server, server.client("web"))
    proxied = {"Authorization": f"Bearer {server.token('proxy')}", "X_Remote_User": "u1001"}
    for path, known in ("sign-out", {"Cookie": cookie}), ("runs", proxied), ("sign-in", {}):
        for headers, status in (
            ({"Content_Type": "text/plain"}, 415),
            ({"Sec_Fetch_Site": "cross-site"}, 403),
            ({"Sec_Fetch_Site": "same-site"}, 403),
        ):
            assert fetch(server, f"/api/v1/{path}", {}, **known, **headers).status == status
        asked = fetch(server, f"/api/v1/{path}", method="OPTIONS", Origin="https://other.example")
        assert asked.status == 405 and "Access-Control-Allow-Origin" not in asked.headers
    assert me(server, cookie)["user"] == "root"


def test_only_a_proxy_says_where_to_sign_out(server):
    server.start().token("proxy", "--role", "proxy")
    for who, url, given in (
        ("proxy", "/out", "/out"), ("proxy", "javascript:1", None), ("u1001", "/out", None)
    ):
        headers = {"X-Remote-User": "u1001", "X-Sign-Out-Url": url}
        assert server.get("me", who, headers=headers)["sign_out_url"] == given


def test_a_visitor_cannot_use_a_header_that_the_proxy_does_not_replace(server):
    server.start("--user-header", "X-Grafana-User").token("proxy", "--role", "proxy")
    headers = {"X-Grafana-User": "u1002"}
    assert server.get("me", "proxy", headers=headers)["user"] == "u1002"
    assert server.ask("me", "proxy", headers={**headers, "X-Remote-User": "u1001"})[0] == 401


def test_munge_gets_a_link(server, munge, jobwatt):
    server.start("--munge-socket", munge)
    done = jobwatt("web", "--server", server.url, "--munge-socket", munge)
    user = pwd.getpwuid(os.geteuid()).pw_name
    assert f"as {user}" in done.stderr
    caller = me(server, cookie_of(server, done.stdout))
    assert (caller["user"], caller["role"]) == (user, "user" if os.geteuid() else "admin")
