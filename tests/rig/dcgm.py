"""A stand-in for dcgm-exporter, on loopback, with the labels of its own template."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from gpus import nvidia_uuid

BLANK_REAL, BLANK_INTEGER = "140737488355328.0", "9223372036854775792"


def lines(card, instance=None, **fields):
    """A MIG slice has its card's UUID, and its GPU instance's number."""
    mig = "" if instance is None else f',GPU_I_PROFILE="1g.10gb",GPU_I_ID="{instance}"'
    labels = (f'gpu="{card}",UUID="{nvidia_uuid(card)}",device="nvidia{card}",'
              f'modelName="NVIDIA \\"A100\\", {{SXM4}}"{mig},Hostname="n1"')
    return "".join(f"# HELP DCGM_FI_PROF_{name} Text.\n# TYPE DCGM_FI_PROF_{name} gauge\n"
                   f"DCGM_FI_PROF_{name}{{{labels}}} {value}\n" for name, value in fields.items())


class Exporter(ThreadingHTTPServer):
    """Serves `text` with `status`, once `awake` is set; to the first request `earlier`, if set."""

    def __init__(self, text=""):
        exporter = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                exporter.requests += 1
                exporter.awake.wait(60)
                body = (exporter.requests == 1 and exporter.earlier or exporter.text).encode()
                self.send_response(exporter.status)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_):
                pass

        super().__init__(("127.0.0.1", 0), Handler)
        self.text, self.status, self.requests, self.awake = text, 200, 0, threading.Event()
        self.earlier = ""
        self.awake.set()
        self.url = f"http://127.0.0.1:{self.server_port}/metrics"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def handle_error(self, *_):
        """A client may leave before the answer."""

    def __exit__(self, *_):
        self.awake.set()
        self.shutdown()
        self.server_close()
