"""Asks the server as a browser does, and signs in."""

import contextlib
import http.client
import json


def fetch(server, path, body=None, method=None, **headers):
    """The answer, with its bytes as `data`. Sends no header that it is not given."""
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    if body is not None:
        headers, body = {"Content-Type": "application/json", **headers}, json.dumps(body)
    address = server.url.removeprefix("http://")
    with contextlib.closing(http.client.HTTPConnection(address, timeout=60)) as link:
        link.request(method or ("POST" if body else "GET"), path, body, headers)
        answer = link.getresponse()
        answer.data = answer.read()
        return answer


def secret_of(link):
    return link.strip().partition("#sign-in=")[2]


def sign_in(server, link, **headers):
    return fetch(server, "/api/v1/sign-in", {"secret": secret_of(link)}, **headers)


def cookie_of(server, link):
    return sign_in(server, link).headers["Set-Cookie"].partition(";")[0]
