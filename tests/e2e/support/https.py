"""A certificate authority for tests, and a server that keeps the requests that reach it."""

import functools
import ipaddress
import ssl
import subprocess
import tempfile
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from support import web
from support.isolation import TEST_ADDRESS, TEST_HOSTS, scratch

NAMES = (*TEST_HOSTS, TEST_ADDRESS, "localhost", "127.0.0.1")


def _entry(name):
    try:
        return f"IP:{ipaddress.ip_address(name)}"
    except ValueError:
        return f"DNS:{name}"


class Authority:
    """file is its certificate. Give env to approvd to trust it, as a user would a company's."""

    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="ca-", dir=scratch()))
        self.folder.chmod(0o755)
        self.file, self.key = self._make(self.folder.name, "-addext", "keyUsage=keyCertSign")
        self.env = {"SSL_CERT_FILE": str(self.file)}

    def _make(self, name, *options):
        files = self.folder / f"{name}.crt", self.folder / f"{name}.key"
        subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                        "ec_paramgen_curve:P-256", "-nodes", "-subj", f"/CN={name}", "-out",
                        files[0], "-keyout", files[1], *options], check=True, capture_output=True)
        files[1].chmod(0o644)
        return files

    @functools.cache
    def issue(self, *names):
        """The files of a server's certificate and key."""
        return self._make(f"leaf-{len(list(self.folder.iterdir()))}", "-CA", self.file, "-CAkey",
                          self.key, "-addext", "basicConstraints=CA:FALSE", "-addext",
                          "subjectAltName=" + ",".join(map(_entry, names)))


@functools.cache
def authority():
    """The one that signs for every server, unless a test says otherwise."""
    return Authority()


@dataclass
class Request:
    method: str
    path: str
    headers: Message
    body: bytes


class Recorder(BaseHTTPRequestHandler):
    """Adds each request to server.seen, and then calls respond(), which a subclass replaces."""
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        self.server.connections += 1
        try:
            if isinstance(self.request, ssl.SSLSocket):
                self.request.do_handshake()
            super().handle()
        except (ssl.SSLError, ConnectionError):
            pass

    def read_body(self):
        if "Transfer-Encoding" not in self.headers:
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        chunks = []
        while not chunks or chunks[-1]:
            chunks.append(self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2])
        return b"".join(chunks)

    def send(self, body=b"", status=200, headers=()):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **dict(headers)}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def respond(self, request):
        self.send(f"{request.method} {request.path}\n".encode())

    def do_GET(self):
        request = Request(self.command, self.path, self.headers, self.read_body())
        self.server.seen.append(request)
        self.respond(request)

    do_HEAD = do_OPTIONS = do_POST = do_PUT = do_PATCH = do_DELETE = do_GET


def site(handler=Recorder, *, address=TEST_ADDRESS, port=0, names=NAMES, signer=None, tls=True):
    """A context manager. The server has port, seen and connections."""
    server = ThreadingHTTPServer((address, port), handler)
    server.connections = 0
    server.socket.listen(128)
    if tls:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(*(signer or authority()).issue(*names))
        server.socket = context.wrap_socket(server.socket, server_side=True,
                                            do_handshake_on_connect=False)
    return web.serving(server)
