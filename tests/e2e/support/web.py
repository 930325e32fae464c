"""Servers for the proxy to reach: a web site, and proxies of the host's own."""

import contextlib
import select
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import StreamRequestHandler, ThreadingTCPServer

from support.isolation import TEST_ADDRESS


@contextlib.contextmanager
def serving(server):
    """server.seen lists what it was asked."""
    server.seen, server.port = [], server.server_address[1]
    server.daemon_threads, server.block_on_close = True, False
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    with server:
        yield server
        server.shutdown()


class Page(BaseHTTPRequestHandler):
    """GET gives the Host header and the path; PUT gives the body back."""
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def setup(self):
        self.server.connections += 1
        super().setup()

    def answer(self, body):
        self.server.seen.append((self.path, self.headers))
        self.send_response(200)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        self.answer(f"page {self.headers['Host'].split(':')[0]}{self.path}\n".encode())

    def do_PUT(self):
        if "Content-Length" in self.headers:
            return self.answer(self.rfile.read(int(self.headers["Content-Length"])))
        chunks = []
        while not chunks or chunks[-1]:
            chunks.append(self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2])
        self.answer(b"".join(chunks))


def site(address=TEST_ADDRESS, handler=Page):
    server = ThreadingHTTPServer((address, 0), handler)
    server.connections = 0
    server.socket.listen(128)
    return serving(server)


def tcp(handler, address=TEST_ADDRESS):
    return serving(ThreadingTCPServer((address, 0), handler))


class Count(StreamRequestHandler):
    """Answers only once the client has closed its half: with the number of bytes."""

    def handle(self):
        self.wfile.write(b"%d" % len(self.rfile.read()))


def _join(client, port):
    with socket.create_connection((TEST_ADDRESS, port)) as server:
        while True:
            for end in select.select([client, server], [], [])[0]:
                if not (data := end.recv(65536)):
                    return
                (server if end is client else client).sendall(data)


class HttpProxy(StreamRequestHandler):
    """Tunnels every name to the test address, and answers plain requests itself."""

    def handle(self):
        head = b"".join(iter(self.rfile.readline, b"\r\n")).decode()
        self.server.seen.append(head)
        method, target = head.split()[:2]
        self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        if method == "CONNECT":
            _join(self.request, int(target.split(":")[1]))
        else:
            self.wfile.write(b"from the proxy\n")


class SocksProxy(StreamRequestHandler):
    """Demands a login, and tunnels every name to the test address."""

    def field(self, skip):
        return self.rfile.read(self.rfile.read(skip + 1)[-1]).decode()

    def handle(self):
        self.field(1)
        self.wfile.write(b"\5\2")
        login = self.field(1), self.field(0)
        self.wfile.write(b"\1\0")
        self.server.seen.append((*login, self.field(4)))
        port = int.from_bytes(self.rfile.read(2), "big")
        self.wfile.write(b"\5\0\0\1" + bytes(6))
        _join(self.request, port)
