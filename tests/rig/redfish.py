"""A Redfish service on loopback, with resources laid out as the DMTF's schemas have them."""

import base64
import contextlib
import json
import secrets
import socket
import ssl
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

ROOT = "/redfish/v1/"
CHASSIS = "/redfish/v1/Chassis"
SESSIONS = "/redfish/v1/SessionService/Sessions"
USER, PASSWORD = "meter", 'pa:ss "wörd\\/%s'


def link(path):
    return {"@odata.id": path}


def make_certificate(stem, address="127.0.0.1"):
    """Self-signed, as a BMC's is. Returns the certificate's and the key's file."""
    files = stem.with_suffix(".pem"), stem.with_suffix(".key")
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                    "ec_paramgen_curve:prime256v1", "-nodes", "-days", "2", "-subj", "/CN=bmc",
                    "-addext", f"subjectAltName=IP:{address}", "-out", files[0],
                    "-keyout", files[1]], check=True, capture_output=True)
    return files


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.server.bmc.connections.append(self.connection)
        with contextlib.suppress(OSError):
            super().handle()

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, headers, answer = self.server.bmc.answer(self.command, self.path, self.headers,
                                                         body)
        answer = answer if isinstance(answer, bytes) else json.dumps(answer).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(answer), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(answer)

    do_POST = do_DELETE = do_CONNECT = do_GET

    def log_message(self, *_):
        pass


class RedfishBmc:
    """Its attributes may be changed while it runs."""

    def __init__(self, certificate=None):
        self.resources = {
            ROOT: {"Chassis": link(CHASSIS), "Links": {"Sessions": link(SESSIONS)}},
            CHASSIS: {"Members": []},
        }
        self.overrides = {}  # by path, or "*" for all: status, headers and body
        self.password, self.sessions = PASSWORD, set()
        self.delay_s = 0
        self.cuts_refusals = False  # hangs up in the body of a 401, as some iDRAC 8 do
        self.awake = threading.Event()  # requests hang while it is clear
        self.awake.set()
        self.requests, self.connections, self.refusals = [], [], 0
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler, bind_and_activate=False)
        self.server.bmc = self
        self.server.server_bind()  # the port is ours, and refuses until the start
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*certificate)
            self.server.socket = context.wrap_socket(self.server.socket, server_side=True,
                                                     do_handshake_on_connect=False)
        self.url = f"http{'s' if certificate else ''}://127.0.0.1:{self.server.server_port}"
        self.started = False

    def start(self):
        self.server.server_activate()
        threading.Thread(target=self.server.serve_forever, args=(0.02,), daemon=True).start()
        self.started = True
        return self

    def restart(self):
        """Drops connections and sessions."""
        self.sessions.clear()
        while self.connections:
            with contextlib.suppress(OSError):
                socket.socket.shutdown(self.connections.pop(), socket.SHUT_RDWR)

    def stop(self):
        self.awake.set()
        if self.started:
            self.server.shutdown()
        self.restart()
        self.server.server_close()

    def add_chassis(self, name, kind="RackMount", system="1", inside=None, **resources):
        """Resources are Power, EnvironmentMetrics, and Sensors by Id. Returns the chassis."""
        path = f"{CHASSIS}/{name}"
        chassis = self.resources[path] = {"Id": name, "ChassisType": kind, "Links": {}}
        self.resources[CHASSIS]["Members"].append(link(path))
        if system:
            chassis["Links"]["ComputerSystems"] = [link(f"{ROOT}Systems/{system}")]
        if inside:
            chassis["Links"]["ContainedBy"] = link(f"{CHASSIS}/{inside}")
        for key, resource in resources.items():
            chassis[key] = link(f"{path}/{key}")
            if key == "Sensors":
                sensors = {f"{path}/{key}/{id}": {"Id": id, **s} for id, s in resource.items()}
                self.resources.update(sensors)
                resource = {"Members": [link(sensor) for sensor in sensors]}
            self.resources[f"{path}/{key}"] = resource
        return chassis

    def _refuse(self):
        self.refusals += 1
        cut = {"Content-Length": 999, "Connection": "close"} if self.cuts_refusals else {}
        return (401, {"WWW-Authenticate": "Basic", **cut},
                {"error": {"code": "Base.1.8.NoValidSession"}})

    def _log_in(self, headers, body):
        if headers["Content-Type"] != "application/json":
            return 415, {}, b""
        if json.loads(body) != {"UserName": USER, "Password": self.password}:
            return self._refuse()
        token = secrets.token_hex(16)
        self.sessions.add(token)
        path = f"{SESSIONS}/{token[:6]}"
        return 201, {"X-Auth-Token": token, "Location": path}, link(path)

    def answer(self, method, path, headers, body):
        self.requests.append((method, path))
        self.awake.wait()
        time.sleep(self.delay_s)
        if override := self.overrides.get(path, self.overrides.get("*")):
            return override
        if (method, path) == ("POST", SESSIONS):
            return self._log_in(headers, body)
        token = headers["X-Auth-Token"]
        basic = "Basic " + base64.b64encode(f"{USER}:{self.password}".encode()).decode()
        if path != ROOT and token not in self.sessions and headers["Authorization"] != basic:
            return self._refuse()
        if method == "DELETE" and token and path == f"{SESSIONS}/{token[:6]}":
            self.sessions.remove(token)
            return 204, {}, b""
        if method != "GET" or path not in self.resources:
            return 404, {}, {"error": {"code": "Base.1.8.ResourceMissingAtURI"}}
        resource = self.resources[path]
        return 200, {"Content-Type": "application/json"}, {
            **link(path), **(resource() if callable(resource) else resource)}


def power(*watts):
    return {"PowerControl": [{"MemberId": str(i), "PowerConsumedWatts": w,
                              "PowerMetrics": {"IntervalInMin": 1, "AverageConsumedWatts": 348}}
                             for i, w in enumerate(watts)]}


def environment(**readings):
    return {name: {"Reading": value} for name, value in readings.items()}


def sensor(kind, reading, context="Chassis"):
    return {"ReadingType": kind, "Reading": reading, "Status": {"State": "Enabled"},
            **({"PhysicalContext": context} if context else {})}
