"""Headless Chromium, driven through its DevTools protocol on a pair of pipes."""

import base64
import fcntl
import json
import os
import select
import shutil
import subprocess
from pathlib import Path
from typing import Any

PROGRAM = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update", "--hide-scrollbars",
         "--disable-dev-shm-usage", "--remote-debugging-pipe"]
PATIENCE_S = 120


class Browser:
    """One tab. `requests` and `complaints` are those of the page that was opened last."""

    def __init__(self, profile: Path) -> None:
        commands, self.to_browser = os.pipe()
        self.from_browser, answers = os.pipe()

        def place_pipes() -> None:
            copies = [fcntl.fcntl(fd, fcntl.F_DUPFD_CLOEXEC, 5) for fd in (commands, answers)]
            os.dup2(copies[0], 3)
            os.dup2(copies[1], 4)

        as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
        self.process = subprocess.Popen(
            [str(PROGRAM), *FLAGS, *as_root, f"--user-data-dir={profile}", "about:blank"],
            preexec_fn=place_pipes, close_fds=False, stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        os.close(commands)
        os.close(answers)
        self.unread, self.last_id, self.loaded = b"", 0, False
        self.session: dict[str, str] = {}
        self.requests: list[str] = []
        self.complaints: list[str] = []
        tab = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", **tab, flatten=True)
        for domain in ("Page", "Network", "Log"):
            self.call(f"{domain}.enable")

    def close(self) -> None:
        os.close(self.to_browser)  # on which Chromium quits
        try:
            self.process.wait(PATIENCE_S)
        finally:
            self.process.kill()
            os.close(self.from_browser)

    def receive(self) -> Any:
        while b"\0" not in self.unread:
            assert select.select([self.from_browser], [], [], PATIENCE_S)[0], "Chromium is silent"
            more = os.read(self.from_browser, 1 << 20)
            assert more, "Chromium has quit"
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        event = message.get("method")
        self.loaded |= event == "Page.loadEventFired"
        if event == "Network.requestWillBeSent":
            self.requests.append(message["params"]["request"]["url"])
        elif event == "Log.entryAdded":  # malformed SVG, or something that the page's policy blocks
            self.complaints.append(message["params"]["entry"]["text"])
        return message

    def call(self, method: str, **params: Any) -> Any:
        self.last_id += 1
        message = {"id": self.last_id, "method": method, "params": params, **self.session}
        os.write(self.to_browser, json.dumps(message).encode() + b"\0")
        while (answer := self.receive()).get("id") != self.last_id:
            pass
        assert "error" not in answer, answer
        return answer["result"]

    def emulate(self, width: int = 1000, dark: bool = False, media: str = "screen") -> None:
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=800,
                  deviceScaleFactor=1, mobile=False)
        self.call("Emulation.setEmulatedMedia", media=media, features=[
            {"name": "prefers-color-scheme", "value": "dark" if dark else "light"}])

    def open(self, path: Path) -> None:
        self.emulate()
        self.requests, self.complaints, self.loaded = [], [], False
        self.call("Page.navigate", url=path.as_uri())
        while not self.loaded or self("document.readyState") != "complete":
            self.receive()

    def __call__(self, expression: str) -> Any:
        """The value of a JavaScript expression in the page."""
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def pdf(self) -> bytes:
        self.emulate(media="print")
        return base64.b64decode(
            self.call("Page.printToPDF", paperWidth=8.27, paperHeight=11.69)["data"])
