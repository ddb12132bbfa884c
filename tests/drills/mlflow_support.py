"""A real `mlflow server` with a login, and a proxy that makes it fail."""

import os
import signal
import subprocess
import sys
import threading
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote

import requests

from tests.support import free_port, wait_until

PASSWORD = "Zq7 @:/?#&é'Xw9k"
_LOGIN_SETTINGS = """[mlflow]
default_permission = READ
database_uri = sqlite:///users.db
admin_username = admin
auth_cache_ttl_seconds = 600
"""


@dataclass
class Server:
    port: int

    def add_user(self, name, password):
        self._post("2.0/mlflow/users/create", username=name, password=password)

    def grant(self, name, experiment_id, permission):
        resource = {"resource_type": "experiment", "resource_id": experiment_id}
        self._post(
            "3.0/mlflow/users/permissions/grant", username=name, permission=permission, **resource
        )

    def _post(self, path, **body):
        url, login = f"http://127.0.0.1:{self.port}/api/{path}", (b"admin", PASSWORD.encode())
        requests.post(url, json=body, auth=login, timeout=60).raise_for_status()


def uri_of(port, user="admin", password=PASSWORD):
    return f"http://{user}:{quote(password, safe='')}@127.0.0.1:{port}"


@contextmanager
def serving(folder):
    (folder / "login.ini").write_text(_LOGIN_SETTINGS)
    port, log = free_port(), folder / "server.log"
    command = [sys.executable, "-m", "mlflow", "server", "--app-name=basic-auth", "--workers=1"]
    command += [f"--port={port}", "--backend-store-uri=sqlite:///runs.db"]
    variables = {
        "MLFLOW_AUTH_CONFIG_PATH": "login.ini",
        "MLFLOW_AUTH_ADMIN_PASSWORD": PASSWORD,
        "MLFLOW_FLASK_SERVER_SECRET_KEY": os.urandom(16).hex(),
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        "MLFLOW_MODEL_CATALOG_URI": "",
    }
    with log.open("w") as output:
        process = subprocess.Popen(
            command,
            cwd=folder,
            env={**os.environ, **variables},
            stdout=output,
            stderr=output,
            start_new_session=True,
        )

    def is_up():
        assert process.poll() is None, log.read_text()
        with suppress(requests.ConnectionError):
            return requests.get(f"http://127.0.0.1:{port}/health", timeout=120).ok

    try:
        wait_until(is_up)
        yield Server(port)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@dataclass
class Call:
    method: str
    path: str
    headers: dict
    body: bytes
    port: int

    def send(self):
        """Let the server have it. Returns the status and the body of its reply."""
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            connection.request(self.method, self.path, self.body, self.headers)
            reply = connection.getresponse()
            return reply.status, reply.read()

    @property
    def writes(self):
        return self.method != "GET" and not self.path.endswith("/search")


class Proxy(ThreadingHTTPServer):
    """Answers each call with `rule(call)`. If that is None, it hangs up."""

    def __init__(self, server):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.target_port, self.rule, self.calls = server.port, Call.send, []
        self.released = threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def hang(self, call):
        self.released.wait()

    def __exit__(self, *error):
        self.released.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def _relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        call = Call(self.command, self.path, dict(self.headers), body, self.server.target_port)
        self.server.calls.append(call)
        if reply := self.server.rule(call):
            with suppress(ConnectionError):
                self.send_response(reply[0])
                self.send_header("Content-Length", len(reply[1]))
                self.end_headers()
                self.wfile.write(reply[1])

    do_GET = do_PATCH = do_POST = do_PUT = _relay  # noqa: N815

    def log_message(self, *_):
        pass
