"""The connector as a process: what it has, and what happens when it dies or hangs."""

import os
import signal
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from support import web
from support.box import wait_for
from support.model import allow
from support.processes import children, has_ended, status
from test_proxy import name_server
from test_proxy_process import OPEN, running

PATIENT = {"RES_OPTIONS": "timeout:30"}
FAILURES = [(signal.SIGKILL, "the connector ended unexpectedly"),
            (signal.SIGSTOP, "the connector did not answer in time")]


def connectors(run):
    return children(run.process.pid, "approvd-connect")


def descriptors(pid):
    found = set()
    for fd in Path(f"/proc/{pid}/fd").iterdir():
        with suppress(FileNotFoundError):
            found.add(os.readlink(fd))
    return found


def datagram_sockets():
    return {f"socket:[{line.split()[9]}]"
            for line in Path("/proc/net/udp").read_text().splitlines()[1:]}


def kill(pid):
    os.kill(pid, signal.SIGKILL)
    wait_for(lambda: has_ended(pid) and status(pid).get("Threads", "1") == "1")


@contextmanager
def held_look_up(run):
    go_on = threading.Event()
    with name_server(lambda question: go_on.wait() and b"\x81\x83" + question[4:]) as asked:
        try:
            run.order("ask slow.example:80")
            wait_for(lambda: asked)
            yield
        finally:
            go_on.set()


def test_it_starts_at_the_first_connection_confined_and_with_no_key(box, server):
    with running(box, env={"SOME_API_KEY": "secret", "no_proxy": "two.example"}) as run:
        assert run.order("ready") == "ready" and not connectors(run)
        run.tunnel(server)
        [pid] = connectors(run)
        facts, proc = status(pid), Path(f"/proc/{pid}")
        assert (facts["Seccomp"], facts["NoNewPrivs"], int(facts["CapPrm"], 16)) == ("2", "1", 0)
        assert (proc / "environ").read_bytes() == b"no_proxy=two.example\0"
        assert {name.split(":")[0] for name in descriptors(pid)} == {"socket", "/dev/null"}
        # The kernel gives these files to root when a process is not dumpable.
        assert (proc / "mem").stat().st_uid == 0 != box.uid
        assert run.order("count") == "5" and "connector" not in run.end()
    assert has_ended(pid)


def test_it_and_not_the_supervisor_speaks_to_the_name_server(box):
    with running(box, env=PATIENT) as run, held_look_up(run):
        assert datagram_sockets() & descriptors(*connectors(run))
        assert not datagram_sockets() & descriptors(run.process.pid)
        assert "connector" not in run.end()


@pytest.mark.parametrize("how, message", FAILURES)
def test_a_failure_refuses_a_look_up_and_the_next_connection_works(box, server, how, message):
    with running(box, env=PATIENT) as run:
        with held_look_up(run):
            [pid] = connectors(run)
            os.kill(pid, how)
            assert run.order("read") in ("closed", "reset", "HTTP/1.1 502 Bad Gateway")
        assert run.works(server) and has_ended(pid) and len(connectors(run)) == 1
        assert run.end().count(message) == 1
    assert sum("was cut" in row["reason"] for row in box.audit("--denied")) == 1


def test_an_allow_that_comes_after_its_death_connects_nothing(box, model, server):
    gate = threading.Event()
    model.script(allow(gate=gate), allow())
    with running(box) as run, web.site() as site:
        run.order(f"ask two.example:{site.port}")
        wait_for(lambda: model.requests)
        kill(*connectors(run))
        gate.set()
        assert run.order("read") != OPEN and site.connections == 0
        assert run.works(server) and run.end().count("the connector ended unexpectedly") == 1


def test_an_open_tunnel_outlives_it(box, server):
    with running(box) as run:
        run.tunnel(server)
        [pid] = connectors(run)
        wait_for(lambda: sum("socket" in name for name in descriptors(pid)) == 1)
        kill(pid)
        assert run.order("count") == "5" and run.works(server)
        assert run.end().count("the connector ended unexpectedly") == 1


@pytest.mark.parametrize("name", ["approvd-connect", "approvd-finder"])
def test_even_a_stopped_helper_ends_with_its_supervisor(box, server, name):
    with running(box) as run:
        run.tunnel(server)
        [pid] = children(run.process.pid, name)
        os.kill(pid, signal.SIGSTOP)
        run.process.kill()
        wait_for(lambda: has_ended(pid))


def test_the_reviewer_finder_starts_at_the_first_review_and_keeps_its_memory_closed(box, server):
    with running(box) as run:
        assert run.order("ready") == "ready" and not children(run.process.pid, "approvd-finder")
        assert run.works(server)
        [pid] = children(run.process.pid, "approvd-finder")
        assert Path(f"/proc/{pid}/mem").stat().st_uid == 0 != box.uid
        kill(pid)
        assert run.works(server.replace("one.", "two."))
        assert run.end().count("the reviewer finder ended unexpectedly") == 1
