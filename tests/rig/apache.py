"""Apache on loopback with TLS, which includes the configuration that we ship as it is."""

import contextlib
import os
import socket
import subprocess
import tempfile
from pathlib import Path

from commands import program
from redfish import make_certificate
from waiting import until

SHIPPED = Path(__file__).resolve().parents[2] / "packaging/jobwatt-apache.conf"
MODULES = Path("/usr/lib/apache2/modules")
IS_THERE = program("apache2") and (MODULES / "mod_auth_openidc.so").exists()
SECRET = "the client's secret"


def free_ports(count):
    with contextlib.ExitStack() as stack:
        held = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in held]


class Apache:
    """In front of a server. The provider is expected at `provider_port`."""

    def __init__(self, folder, server, path):
        self.port, self.provider_port = free_ports(2)
        self.url = f"https://127.0.0.1:{self.port}{path}"
        self.certificate, self.key = make_certificate(folder / "tls")
        self.log, self.file = folder / "error.log", folder / "httpd.conf"
        (folder / "www").mkdir()
        needed = SHIPPED.read_text().partition("the modules")[2].partition(".")[0]
        modules = ["mpm_event", "ssl", *set(needed.replace(",", " ").split()) - {"#", "and"}]
        variables = {
            "PATH": f"{path}/",
            "SERVER": server.url,
            "TOKEN": server.token("apache", "--role", "proxy"),
            "PROVIDER": f"https://127.0.0.1:{self.provider_port}/.well-known/openid-configuration",
            "CLIENT_ID": "jobwatt",
            "SECRET": SECRET,
            "PASSPHRASE": os.urandom(32).hex(),
            "USER_CLAIM": "preferred_username",
        }
        self.file.write_text("\n".join([
            *(f"LoadModule {name}_module {MODULES}/mod_{name}.so" for name in sorted(modules)),
            *(["User #65534", "Group #65534"] if os.geteuid() == 0 else []),
            f"ServerRoot {folder}", f"DefaultRuntimeDir {folder}", f"DocumentRoot {folder}/www",
            f"PidFile {folder}/pid", f"ErrorLog {self.log}", "ServerName 127.0.0.1",
            f"Listen 127.0.0.1:{self.port}", "StartServers 1",
            *(f'Define JOBWATT_{name} "{value}"' for name, value in variables.items()),
            "<VirtualHost *>",
            "SSLEngine on",
            f"SSLCertificateFile {self.certificate}", f"SSLCertificateKeyFile {self.key}",
            f"OIDCCABundlePath {self.certificate}",
            f"Include {SHIPPED}",
            "</VirtualHost>",
        ]))


@contextlib.contextmanager
def apache(server, path):
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o755)
        front = Apache(Path(name), server, path)
        command = [program("apache2"), "-f", front.file, "-DFOREGROUND"]
        # It ends by signalling its whole process group.
        with subprocess.Popen(command, env=server.env, start_new_session=True) as daemon:
            try:
                until(lambda: Path(name, "pid").exists() or daemon.poll() is not None, "Apache")
                assert daemon.poll() is None
                yield front
            finally:
                daemon.terminate()
                print(front.log.read_text() if front.log.exists() else "Apache wrote no log")
