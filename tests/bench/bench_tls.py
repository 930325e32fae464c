"""The proxy with TLS opened and a decoy swapped: its rate, its delay and its memory."""

import os
import re
import socket
from pathlib import Path
from statistics import median

from support import https
from support.box import Box, wait_for
from support.logins import SECRET
from support.model import Model

ROUNDS, DOWNLOAD_MIB, UPLOAD_MIB = 3, 1024, 2048
BLOCK = os.urandom(1 << 20)
CURL = 'curl -fsS -o /dev/null -H "Authorization: Bearer $TRACKER_TOKEN" '


class Source(https.Recorder):
    def do_GET(self):
        mebibytes = int(self.path[1:].split("?")[0])
        self.server.seen.append(self.headers["Authorization"])
        self.send(headers={"Content-Length": mebibytes << 20})
        for _ in range(mebibytes):
            self.request.sendall(BLOCK)

    def do_PUT(self):
        while size := int(self.rfile.readline(), 16):
            self.rfile.read(size + 2)
        self.rfile.readline()
        self.send()


def listens(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def start_mitmproxy(box):
    """Returns curl's options for it. It streams, and puts in a value as approvd does."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    box.spawn("mitmdump", "-q", "--listen-host", "127.0.0.1", "-p", port,
              "--set", "stream_large_bodies=1m",
              "--set", f"ssl_verify_upstream_trusted_ca={https.authority().file}",
              "--modify-headers", f"/~q/Authorization/Bearer {SECRET}")
    wait_for(lambda: listens(port), 60)
    return f"--proxy 127.0.0.1:{port} --cacert {box.home}/.mitmproxy/mitmproxy-ca-cert.pem "


def proxy_peak(run):
    statuses = [Path(f"/proc/{pid}/status").read_text()
                for children in Path(f"/proc/{run.pid}/task").glob("*/children")
                for pid in children.read_text().split()]
    (status,) = [status for status in statuses if "approvd-proxy" in status]
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1024


def peak_memory(box, env, url, mebibytes):
    script = f"head -c {mebibytes}M /dev/zero | {CURL} -T - {url}/up && echo sent && read _"
    with box.spawn("approvd", "run", "--approve-for-me", "--", "sh", "-c", script, env=env) as run:
        assert run.stdout.readline() == "sent\n", run.stderr.read()
        return proxy_peak(run)


def measure():
    with Model() as model, Box(model) as box, https.site(Source) as server:
        box.configure('[credentials.tracker]\nenv = "TRACKER_TOKEN"\n'
                      f'hosts = ["one.example:{server.port}"]')
        url, mitmproxy = f"https://one.example:{server.port}", start_mitmproxy(box)
        env = {**https.authority().env, "TRACKER_TOKEN": SECRET}

        def figures(inside, options):
            # The first request opens the connection, and has the review.
            script = (f"{CURL}{options} {url}/0 -o /dev/null {url}/{DOWNLOAD_MIB} "
                      "-w '%{speed_download}\n' | tail -1; "
                      f"{CURL}{options} '{url}/0?[1-500]' -w '%{{time_total}}\n'")
            result = box.run(script, env=env) if inside else box.exec("sh", "-c", script, env=env)
            assert result.returncode == 0, result.stderr
            rate, *seconds = map(float, result.stdout.split())
            return rate / 1e6, median(seconds) * 1e3

        rounds = [(figures(True, ""), figures(False, mitmproxy), figures(False, ""))
                  for _ in range(ROUNDS)]
        assert set(server.seen) == {f"Bearer {SECRET}"}
        ours, theirs, bare = [[median(column) for column in zip(*way)] for way in zip(*rounds)]
        yield "Download with TLS opened", ours[0], ("mitmproxy", theirs[0]), "MB/s"
        yield "Download with TLS opened", ours[0], ("no proxy", bare[0]), "MB/s"
        yield ("Added to a request on a warm connection", ours[1] - bare[1],
               ("mitmproxy", theirs[1] - bare[1]), "ms")
        yield ("The proxy's peak memory in a 2 GiB upload", peak_memory(box, env, url, UPLOAD_MIB),
               ("in one of 16 MiB", peak_memory(box, env, url, 16)), "MiB")
