"""A BMC that speaks IPMI DCMI, and the program that reads a BMC through the agent's sources."""

import contextlib
import os
import socket
import struct
import subprocess
import threading
import time
import uuid

from commands import assert_no_sanitizer_spoke

RESPONSE, EVENT = 1, 2
HEAD = struct.Struct("=qBBB")
GET_POWER_READING = (0x2C, 0x02)


class IpmiBmc:
    """The far end of bmc/ipmi_device.c. Its attributes may be changed while it runs."""

    def __init__(self, build, device):
        self.name = f"jobwatt-ipmi-{uuid.uuid4()}"
        self.env = {
            "LD_PRELOAD": str(build / "rig/libipmi-device.so"),
            "RIG_IPMI_DEVICE": str(device),
            "RIG_IPMI_SOCKET": self.name,
            "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
        }
        self.watts, self.measuring = 412, True
        self.raw = None  # the answer's bytes, in place of a reading
        self.delay_s = 0
        self.withhold = False  # answers are kept back until the next request
        self.requests, self.sockets = [], []

    def start(self):
        listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        listener.bind("\0" + self.name)
        listener.listen()
        self._spawn(self._accept, listener)
        return self

    def stop(self):
        while self.sockets:
            connection, thread = self.sockets.pop(0)
            connection.shutdown(socket.SHUT_RDWR)
            thread.join()
            connection.close()

    def _spawn(self, work, connection):
        def run():
            with contextlib.suppress(OSError):
                work(connection)
        thread = threading.Thread(target=run, daemon=True)
        self.sockets.append((connection, thread))
        thread.start()

    def _accept(self, listener):
        while True:
            self._spawn(self._serve, listener.accept()[0])

    def reading(self, watts):
        """Current, least, most and mean watts, the time, their period in ms, and the state."""
        return struct.pack("<BB4HIIB", 0, 0xDC, watts, 68, 904, 348, 1700000000, 1000,
                           0x40 if self.measuring else 0)

    def _answer(self, request, data):
        if request == GET_POWER_READING and data == b"\xdc\x01\0\0":
            return self.reading(self.watts) if self.raw is None else self.raw
        if request == (0x06, 0x01):  # Get Device ID
            return bytes([0, 0x20, 1, 1, 0, 2, 0xBF, 0, 0, 0, 0, 0])
        if request == (0x2C, 0x01):  # Get DCMI Capabilities: version 1.5, with power management
            return bytes([0, 0xDC, 1, 5, 2, 0, 1, 1, 0, 0])
        return b"\xc1"

    def _serve(self, connection):
        owed = []
        while packet := connection.recv(512):
            number, _, netfn, command = HEAD.unpack_from(packet)
            self.requests.append((netfn, command))
            owed.append(HEAD.pack(number, EVENT, netfn | 1, command) + self.reading(999)
                        if self.withhold else b"")
            owed.append(HEAD.pack(number, RESPONSE, netfn | 1, command) +
                        self._answer((netfn, command), packet[HEAD.size:]))
            time.sleep(self.delay_s)
            while owed and not self.withhold:
                if message := owed.pop(0):
                    connection.send(message)


class Probe:
    """Reads one source on a clock that moves only as told."""

    def __init__(self, build, source, env=None, pass_fds=(), **settings):
        self.process = subprocess.Popen(
            [build / "rig/bmc_probe", source, *(f"{k}={v}" for k, v in settings.items() if v)],
            env={**os.environ, **(env or {})}, encoding="utf-8", pass_fds=pass_fds,
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        self.log, self.joules = [], None

    def watts(self, after_s=1):
        """None for a gap. Also sets `joules`."""
        self.process.stdin.write(f"{after_s}\n")
        self.process.stdin.flush()
        values = {}
        while (line := self.process.stdout.readline()) != "done\n":
            assert line, self.process.stderr.read()
            word, rest = line.rstrip("\n").split(" ", 1)
            if word == "log":
                self.log.append(rest)
            else:
                values[word] = int(rest) / 1e6
        self.joules = values.get("energy")
        return values.get("power")

    def causes(self):
        return [line.split("no reading: ")[1] for line in self.log if "no reading: " in line]

    def descriptors(self):
        return sorted(os.listdir(f"/proc/{self.process.pid}/fd"))

    def close(self):
        """The exit status, and what was printed on standard error."""
        errors = self.process.communicate(timeout=60)[1]
        assert_no_sanitizer_spoke(errors)
        return self.process.returncode, errors

    def __enter__(self):
        return self

    def __exit__(self, *_):
        assert self.close() == (0, "")

    def assert_one_gap(self, cause, mend, watts=412, after_s=1):
        """Readings are missing, with one logged cause, until `mend` is called."""
        assert [self.watts(), self.watts(), self.watts()] == [None] * 3
        assert len(self.causes()) == 1 and cause in self.causes()[0], self.log
        mend()
        assert self.watts(after_s) == watts, self.log
        assert "readings resume after" in self.log[-1]
