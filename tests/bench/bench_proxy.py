"""The proxy's throughput, and its cost for each connection to a reviewed host."""

from socketserver import StreamRequestHandler
from statistics import median

from support import web
from support.box import Box
from support.model import Model

ROUNDS = 5
CLIENT = """
import os, socket, sys, time
from urllib.parse import urlsplit
port, proxy, room = int(sys.argv[1]), os.environ.get("https_proxy"), bytearray(1 << 20)

def fetch(mebibytes):
    address = ("127.0.0.1", urlsplit(proxy).port) if proxy else ("one.example", port)
    with socket.create_connection(address) as server:
        if proxy:
            server.sendall(b"CONNECT one.example:%d HTTP/1.1\\r\\n\\r\\n" % port)
            assert b" 200 " in server.recv(100)
        server.sendall(b"%d\\n" % mebibytes)
        assert sum(iter(lambda: server.recv_into(room), 0)) == mebibytes << 20

def seconds(mebibytes, times):
    start = time.perf_counter()
    for _ in range(times):
        fetch(mebibytes)
    return (time.perf_counter() - start) / times

fetch(0)
print((1 << 30) / seconds(1024, 1) / 1e9, seconds(0, 200) * 1e3)
"""


class Source(StreamRequestHandler):
    def handle(self):
        block = bytes(1 << 20)
        for _ in range(int(self.rfile.readline())):
            self.request.sendall(block)


def measure():
    ours, bare = [], []
    with Model() as model, Box(model) as box, web.tcp(Source) as server:
        client = "/usr/bin/python3", "-c", CLIENT, server.port
        sandbox = "approvd", "run", "--approve-for-me", "--"
        for _ in range(ROUNDS):
            for figures, argv in (ours, sandbox + client), (bare, client):
                result = box.exec(*argv)
                assert result.returncode == 0, result.stderr
                figures.append([float(figure) for figure in result.stdout.split()])
    for i, (what, unit) in enumerate([("Download through the proxy", "GB/s"),
                                      ("One connection through the proxy", "ms")]):
        yield (what, median(row[i] for row in ours),
               ("no sandbox", median(row[i] for row in bare)), unit)
