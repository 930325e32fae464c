"""`approvd serve` as a box's user runs it, and a plain HTTP client for it."""

import http.client
import itertools
import json
import signal
import socket
from dataclasses import dataclass
from urllib.parse import urlsplit

import pytest
from support.box import wait_for

ASYNC = {"Prefer": "respond-async"}
RULES = """prefix_rule(pattern=["make", "test"], decision="allow")
prefix_rule(pattern=["terraform", "destroy"], decision="forbidden")
"""

# The test's `database` is a function from the postgres fixture to an Endpoint's db.
on_both_databases = pytest.mark.parametrize(
    "database", [lambda _: None, lambda postgres: postgres.new_database()],
    ids=["sqlite", "postgresql"])


def make_certificate(box, name="server"):
    """A self-signed certificate for this machine's test names: (certificate, key)."""
    certificate, key = box.home / f"{name}.pem", box.home / f"{name}.key"
    box.sh("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 "
           "-subj /CN=one.example -addext subjectAltName=DNS:one.example,IP:127.0.0.1 "
           f"-out {certificate} -keyout {key}")
    return certificate, key


@dataclass
class Reply:
    status: int
    headers: object
    text: str

    @classmethod
    def read(cls, response):
        return cls(response.status, response.headers, response.read().decode())

    @property
    def json(self):
        return json.loads(self.text)


class Endpoint:
    """One server process. Leaving the `with` drains it, and checks that it ends well."""

    numbers = itertools.count()

    def __init__(self, box, *flags, db=None, listen="127.0.0.1:0", env=None):
        self.box = box
        self.store = ["--db", db] if db else []
        self.flags = [*self.store, *flags]
        self.listen = listen
        self.env = env
        self.process = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, kind, *_):
        if kind:
            self.kill()
        elif self.process:
            self.stop()

    def start(self):
        """After stop() or kill(), it comes back on the same port."""
        self.log_path = self.box.root / f"serve-{next(self.numbers)}.log"
        with open(self.log_path, "w") as log:
            self.process = self.box.spawn("approvd", "serve", "--listen", self.listen, *self.flags,
                                          env=self.env, stdin=None, stdout=log, stderr=log)
        wait_for(lambda: self.process.poll() is not None or self.log("listening"))
        self.url = self.log("listening")[0]["url"]
        self.listen = urlsplit(self.url).netloc
        self.port = urlsplit(self.url).port

    def stop(self):
        self.process.terminate()
        assert self.process.wait(60) == 0
        assert self.log("stopped"), self.log_path.read_text()
        self.process = None

    def kill(self):
        if self.process:
            self.process.send_signal(signal.SIGKILL)
            self.process.wait()
            self.process = None

    def log(self, event):
        lines = self.log_path.read_text().split("\n")[:-1]
        assert all(line.startswith("{") for line in lines), lines
        return [entry for entry in map(json.loads, lines) if entry["event"] == event]

    def token(self, role="agent", **options):
        flags = [f"--{name}={value}" for name, value in options.items()]
        result = self.box.approvd("token", "create", "--role", role, *flags, *self.store)
        assert result.returncode == 0, result.stderr
        return result.stdout.strip()

    def send(self, method, path, token=None, body=None, headers=None):
        """Sends a request. Pass the connection to receive(), or close it to hang up."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        headers = {**({"Authorization": f"Bearer {token}"} if token else {}), **(headers or {})}
        connection.request(method, path, json.dumps(body) if isinstance(body, dict) else body,
                           headers)
        return connection

    @staticmethod
    def receive(connection):
        try:
            return Reply.read(connection.getresponse())
        finally:
            connection.close()

    def call(self, *args, **options):
        return self.receive(self.send(*args, **options))

    def get(self, path, token=None):
        return self.call("GET", path, token)

    def post(self, path, token, body=None, headers=None):
        return self.call("POST", path, token, body, headers)

    def review(self, token, body, headers=None):
        reply = self.post("/v1/reviews", token, body, headers)
        assert reply.status == (202 if reply.json.get("status") == "pending" else 200), reply.text
        return reply.json

    def raw(self, data):
        """A socket that has sent these bytes."""
        connection = socket.create_connection(("127.0.0.1", self.port), timeout=60)
        connection.sendall(data.encode())
        return connection

    def metric(self, series):
        for line in self.get("/metrics").text.splitlines():
            if line.startswith(f"approvd_{series} "):
                return float(line.split()[-1])
        return 0
