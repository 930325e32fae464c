"""approvd-proxy as a process: what it has, and what happens when it dies or hangs."""

import os
import shutil
import signal
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from support import isolation, web
from support.box import wait_for
from support.model import allow
from support.processes import children, has_ended, status

# Follows one order for each line of its input, and answers each with one line.
CLIENT = """
import os, socket, sys
from urllib.parse import urlsplit
client, kept = None, []
def obey(order, *words):
    global client
    kept.append(client)
    if order == "ready":
        return order
    if order in ("ask", "port"):
        port = int(words[0]) if order == "port" else urlsplit(os.environ["https_proxy"]).port
        client = socket.create_connection(("127.0.0.1", port))
        client.sendall(f"CONNECT {words[0]} HTTP/1.1\\r\\n\\r\\n".encode() * (order == "ask"))
        return "sent"
    if order == "count":
        client.sendall(bytes(5))
        client.shutdown(socket.SHUT_WR)
    return (client.recv(100).decode().splitlines() or ["closed"])[0]
for line in sys.stdin:
    try:
        print(obey(*line.split()), flush=True)
    except ConnectionError:
        print("reset", flush=True)
"""
OPEN = "HTTP/1.1 200 Connection established"
FAILURES = [(signal.SIGKILL, "the proxy ended unexpectedly"),
            (signal.SIGSTOP, "the proxy did not answer in time")]


class Run:
    def __init__(self, process):
        self.process = process

    def order(self, line):
        print(line, file=self.process.stdin, flush=True)
        return self.process.stdout.readline().strip()

    def tunnel(self, server):
        assert (self.order(f"ask {server}"), self.order("read")) == ("sent", OPEN)

    def works(self, server):
        self.tunnel(server)
        return self.order("count") == "5"

    def proxies(self):
        return children(self.process.pid, "approvd-proxy")

    def end(self):
        errors = self.process.communicate("", timeout=20)[1]
        assert self.process.returncode == 0, errors
        return errors


@contextmanager
def running(box, *flags, program="approvd", **options):
    with box.spawn(program, "run", "--approve-for-me", *flags, "--", "/usr/bin/python3", "-c",
                   CLIENT, **options) as process:
        try:
            yield Run(process)
        finally:
            process.kill()


def test_it_starts_at_the_first_connection_with_sockets_and_nothing_else(box, server):
    with running(box) as run:
        assert run.order("ready") == "ready" and not run.proxies()
        run.tunnel(server)
        [pid] = run.proxies()
        facts, proc = status(pid), Path(f"/proc/{pid}")
        assert (facts["Seccomp"], facts["NoNewPrivs"], int(facts["CapPrm"], 16)) == ("2", "1", 0)
        assert (proc / "environ").read_bytes() == b""
        assert {os.path.realpath(fd).rsplit("/fd/")[-1].split(":")[0]
                for fd in (proc / "fd").iterdir()} == {"socket", "/dev/null"}
        # The kernel gives these files to root when a process is not dumpable.
        assert (proc / "mem").stat().st_uid == 0 != box.uid
        assert run.order("count") == "5" and "proxy" not in run.end()
    assert has_ended(pid)


@pytest.mark.parametrize("how, message", FAILURES)
def test_a_failure_resets_an_open_tunnel_and_the_next_one_works(box, server, how, message):
    with running(box) as run:
        run.tunnel(server)
        [pid], start = run.proxies(), time.monotonic()
        os.kill(pid, how)
        assert run.order("read") == "reset" and time.monotonic() - start < 8
        assert run.works(server) and has_ended(pid) and len(run.proxies()) == 1
        assert run.end().count(message) == 1
    rows = box.audit()
    assert [row["outcome"] for row in rows] == ["allow", "deny"] and "was cut" in rows[1]["reason"]


@pytest.mark.parametrize("how, message", FAILURES)
def test_a_failure_refuses_a_connection_that_waits_for_its_review(box, model, server, how, message):
    model.script(allow(gate=threading.Event()), allow())
    with running(box) as run, web.site() as site:
        run.order(f"ask two.example:{site.port}")
        wait_for(lambda: model.requests)
        os.kill(*run.proxies(), how)
        assert run.order("read") in ("closed", "reset") and site.connections == 0
        assert run.works(server) and run.end().count(message) == 1


def test_many_cut_connections_do_not_end_an_unattended_run(box, model, server):
    model.script(allow(gate=threading.Event()), allow())
    with running(box) as run, web.site() as site:
        for _ in range(40):
            run.order(f"ask two.example:{site.port}")
        wait_for(lambda: model.requests and int(status(*run.proxies())["Threads"]) > 40)
        os.kill(*run.proxies(), signal.SIGKILL)
        assert run.order("read") in ("closed", "reset") and run.works(server)
        assert run.end().count("the proxy ended unexpectedly") == 1 and site.connections == 0


def test_a_single_port_is_reset_too_and_then_works(box):
    with web.tcp(web.Count, "127.0.0.1") as local, running(box, "--allow-port", local.port) as run:
        local.handle_error = lambda *_: None
        run.order(f"port {local.port}")
        assert run.order("count") == "5"
        run.order(f"port {local.port}")
        os.kill(*run.proxies(), signal.SIGSTOP)
        assert run.order("count") in ("closed", "reset")
        run.order(f"port {local.port}")
        assert run.order("count") == "5" and run.end().count("did not answer in time") == 1


def test_a_death_between_connections_costs_none(box, server):
    with running(box) as run:
        assert run.works(server)
        [pid] = run.proxies()
        os.kill(pid, signal.SIGKILL)
        wait_for(lambda: has_ended(pid) and status(pid).get("Threads", "1") == "1")
        assert run.works(server) and run.end().count("the proxy ended unexpectedly") == 1


@pytest.mark.parametrize("killed", [True, False])
def test_even_a_stopped_proxy_ends_with_its_supervisor(box, server, killed):
    with running(box) as run:
        run.tunnel(server)
        [pid] = run.proxies()
        os.kill(pid, signal.SIGSTOP)
        if killed:
            run.process.kill()
        else:
            run.end()
        wait_for(lambda: has_ended(pid))


def test_a_missing_proxy_refuses_and_is_named_once(box, server):
    program = box.mkdir("bin") / "approvd"
    for name in "approvd", "approvd-reviewer":
        shutil.copy(isolation.scratch() / "bin" / name, program.parent)
    with running(box, program=program) as run:
        for _ in range(2):
            assert run.order(f"ask {server}") == "reset" or run.order("read") in ("closed", "reset")
        shutil.copy(isolation.scratch() / "bin/approvd-proxy", program.parent)
        assert run.works(server) and run.end().count("approvd-proxy: No such file") == 1
