"""RTE, Electricity Maps, WattTime and the UK Carbon Intensity API on loopback."""

import base64
import contextlib
import json
import re
import threading
import time
from datetime import datetime, timezone
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

HOUR, DAY = 3600, 86400
TOKEN, LOGIN = "s3cret-emaps-token", "ann:s3cret pass:wörd"


def truth(at):
    """The value for the period that starts then, in the service's own unit."""
    return 100 + at // 300 % 397


def foretold(at, clean_from):
    """The forecast, in the service's own unit, with six clean hours."""
    return 200 if clean_from <= at < clean_from + 6 * HOUR else 800


def stamp(at, form="%Y-%m-%dT%H:%M:%S+00:00"):
    return datetime.fromtimestamp(at, timezone.utc).strftime(form)


def moment(text):
    return int(datetime.fromisoformat(text.replace("Z", "+00:00")).timestamp())


def starts(first, end, step):
    return range(-(-first // step) * step, end, step)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        status, body, *more = self.server.services.answer(self.path, self.headers)
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        with contextlib.suppress(OSError):
            self.send_response(status)
            for name, value in {"Content-Length": len(body), **dict(more)}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_):
        pass


class Services:
    def __init__(self):
        self.requests = []  # (monotonic time, path)
        self.refused = []  # paths that broke a service's rules
        self.faults = []  # replies to give first; None hangs
        self.known_until = int(time.time())  # later values are absent or estimated
        self.real_time_since = self.known_until // DAY * DAY - 10 * DAY  # RTE
        self.has_history = True  # Electricity Maps' plan
        self.units = "lbs_co2_per_mwh"
        self.clean_from = 0
        self.horizon_hours = 72  # of Electricity Maps' plan
        self.logins = 0
        self.closing = threading.Event()
        self.http = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.http.services = self
        self.url = f"http://127.0.0.1:{self.http.server_port}"
        threading.Thread(target=self.http.serve_forever, args=(0.05,), daemon=True).start()

    def close(self):
        self.closing.set()
        self.http.shutdown()
        self.http.server_close()

    def answer(self, target, headers):
        if "/forecast" in target or "/fw48h" in target:
            if reply := self.forecast(urlsplit(target), headers):
                return reply
        self.requests.append((time.monotonic(), target))
        if self.faults:
            fault = self.faults.pop(0)
            if fault is None:
                self.closing.wait()
            return fault or (500, {})
        url = urlsplit(target)
        for pattern, serve in [
                (r"/api/explore/v2\.1/catalog/datasets/eco2mix-national-(tr|cons-def)/records",
                 self.rte),
                (r"/v3/carbon-intensity/(history|past-range)", self.emaps),
                (r"/login", self.login), (r"/v3/historical", self.watttime),
                (r"(/regional)?/intensity/([^/]+)/([^/]+)(/regionid/\d+|/postcode/\w+)?", self.uk)]:
            if match := re.fullmatch(pattern, url.path):
                reply = serve(dict(parse_qsl(url.query)), headers, *match.groups())
                if reply:
                    return reply
        self.refused.append(target)
        return 400, {"error": "bad request"}

    def rte(self, query, _, name):
        match = re.fullmatch("date_heure>=date'(.*)' and date_heure<date'(.*)' "
                             "and taux_co2 is not null", query["where"])
        limit, offset = int(query.get("limit", 10)), int(query.get("offset", 0))
        if not match or limit > 100 or offset + limit > 10000 or query["order_by"] != "date_heure":
            return None
        first, end = map(moment, match.groups())
        times = (starts(max(first, self.real_time_since), min(end, self.known_until), 900)
                 if name == "tr" else starts(first, min(end, self.real_time_since), 1800))
        return 200, {"total_count": len(times), "results": [
            {"date_heure": stamp(at), "taux_co2": truth(at)} for at in times[offset:][:limit]]}

    def emaps(self, query, headers, route):
        if headers["auth-token"] != TOKEN or (route == "past-range" and not self.has_history):
            return 401, {"error": f"Token {headers['auth-token']} is not allowed"}
        now = int(time.time())
        first, end = (now - DAY + 1, now + 1) if route == "history" else (
            moment(query["start"]), moment(query["end"]))
        if end - first > 10 * DAY:
            return None
        extra = 1000 * (query["zone"] == "PL")
        return 200, {"zone": query["zone"], "history" if route == "history" else "data": [
            {"zone": query["zone"], "datetime": stamp(at, "%Y-%m-%dT%H:%M:%S.000Z"),
             "carbonIntensity": truth(at) + extra if at < self.known_until else 50,
             "isEstimated": at >= self.known_until} for at in starts(first, end, HOUR)]}

    def login(self, _, headers):
        if headers["Authorization"] != "Basic " + base64.b64encode(LOGIN.encode()).decode():
            return 403, b"Forbidden"
        self.logins += 1
        return 200, {"token": f"s3cret.session.{self.logins}"}

    def watttime(self, query, headers):
        if headers["Authorization"] != f"Bearer s3cret.session.{self.logins}":
            return 401, b"Jwt is expired"
        first, last = moment(query["start"]), moment(query["end"])
        if last - first > 32 * DAY or query["signal_type"] != "co2_moer":
            return None
        return 200, {"meta": {"region": query["region"], "units": self.units, "warnings": [],
                              "data_point_period_seconds": 300},
                     "data": [{"point_time": stamp(at), "value": float(truth(at))}
                              for at in starts(first, min(last + 1, self.known_until), 300)]}

    def uk(self, _, __, regional, since, until, region):
        first, last = moment(since), moment(until)
        if not 0 < last - first <= 14 * DAY or bool(regional) != bool(region):
            return None
        slots = []
        # Half hours are chosen by their ends, and a reply stops with the year that it begins in.
        for end in starts(first, last + 1, 1800):
            at = end - 1800
            intensity = {"forecast": truth(at)} if regional else {
                "forecast": 50, "actual": truth(at) if at < self.known_until else None}
            if stamp(end, "%Y") == stamp(first, "%Y"):
                slots.append({"from": stamp(at, "%Y-%m-%dT%H:%MZ"),
                              "to": stamp(end, "%Y-%m-%dT%H:%MZ"), "intensity": intensity})
        return 200, {"data": {"regionid": 13, "data": slots} if regional else slots}

    def forecast(self, url, headers):
        """Apart from the history's requests and faults."""
        query, now = dict(parse_qsl(url.query)), int(time.time())
        if url.path == "/v3/carbon-intensity/forecast":
            hours, first = int(query.get("horizonHours", 24)), now // HOUR * HOUR
            if headers["auth-token"] != TOKEN or hours > self.horizon_hours:
                return 401, {"error": "Request unauthorized"}
            return hours in (6, 24, 48, 72) and (200, {"zone": query["zone"], "forecast": [
                {"datetime": stamp(at, "%Y-%m-%dT%H:%M:%S.000Z"),
                 "carbonIntensity": foretold(at, self.clean_from)}
                for at in starts(first, first + hours * HOUR + 1, HOUR)]})
        if url.path == "/v3/forecast":
            hours = int(query.get("horizon_hours", 24))
            if headers["Authorization"] != f"Bearer s3cret.session.{self.logins}":
                return 401, b"Jwt is expired"
            return hours <= 72 and query["signal_type"] == "co2_moer" and (200, {
                "meta": {"region": query["region"], "units": self.units,
                         "data_point_period_seconds": 300},
                "data": [{"point_time": stamp(at), "value": foretold(at, self.clean_from)}
                         for at in starts(now - 299, now + hours * HOUR, 300)]})
        match = re.fullmatch(r"(/regional)?/intensity/([^/]+)/fw48h(/regionid/\d+|/postcode/\w+)?",
                             url.path)
        if not match or bool(match[1]) != bool(match[3]):
            return None
        first = moment(match[2])
        slots = [{"from": stamp(end - 1800, "%Y-%m-%dT%H:%MZ"), "to": stamp(end, "%Y-%m-%dT%H:%MZ"),
                  "intensity": {"forecast": foretold(end - 1800, self.clean_from)}}
                 for end in starts(first, first + 2 * DAY + 1, 1800)
                 if stamp(end, "%Y") == stamp(first, "%Y")]
        return 200, {"data": {"regionid": 13, "data": slots} if match[1] else slots}
