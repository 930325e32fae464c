"""Connections from inside a sandbox, through the proxy, to servers on the test's own address."""

import base64
import fcntl
import functools
import itertools
import json
import os
import socket
import threading
from contextlib import contextmanager
from http.server import SimpleHTTPRequestHandler

import pytest
from support import web
from support.box import wait_for
from support.isolation import TEST_ADDRESS, scratch
from support.model import allow, deny

WAYS = {"http": "", "connect": "--proxytunnel", "socks": '--proxy "socks5h://${https_proxy#*//}"'}
LOCAL = "features.network_proxy.allow_local_binding=true"
TUNNEL = """
import os, socket, sys
from urllib.parse import urlsplit
def proxy():
    return socket.create_connection(("127.0.0.1", urlsplit(os.environ["https_proxy"]).port))
def tunnel(target):
    client = proxy()
    client.sendall(f"CONNECT {target} HTTP/1.1\\r\\n\\r\\n".encode())
    assert b" 200 " in client.recv(100)
    return client
"""


@pytest.fixture
def site():
    with web.site() as server:
        yield server


def python(box, script, *flags):
    result = box.approvd("run", "--approve-for-me", *flags, "--", "/usr/bin/python3", "-c",
                         TUNNEL + script)
    assert result.returncode == 0, result.stderr
    return result.stdout


def hosts(model):
    return [action["host"] for action in model.actions]


@pytest.mark.parametrize("way", WAYS)
def test_an_allowed_host_is_one_review_for_the_command(box, model, site, way):
    url = f"http://One.Example:{site.port}"
    result = box.run(f"curl -sS {WAYS[way]} {url}/a {url}/b")
    assert result.stdout.lower() == "page one.example/a\npage one.example/b\n", result.stderr
    (action,) = model.actions
    assert (action["kind"], action["host"], action["port"]) == ("network", "one.example", site.port)
    assert "curl" in str(action["command"])


@pytest.mark.parametrize("way", WAYS)
def test_a_refused_host_gets_no_packet(box, model, site, way):
    model.default = deny(reason="Not that host.")
    result = box.run(f"curl -sS --fail-with-body {WAYS[way]} http://one.example:{site.port}/")
    assert result.returncode in (22, 56, 97) and "Not that host." in result.stderr
    assert way != "http" or "Not that host. Do not" in result.stdout
    assert site.connections == 0


@contextmanager
def name_server(reply):
    """The test network's DNS. reply(question) gives all of the answer but its id."""
    asked = []

    def answer(server):
        while (packet := server.recvfrom(512))[0]:
            asked.append(packet[0])
            server.sendto(packet[0][:2] + reply(packet[0]), packet[1])

    with open(scratch() / "dns.lock", "w") as turn, socket.socket(type=socket.SOCK_DGRAM) as server:
        fcntl.flock(turn, fcntl.LOCK_EX)
        server.bind(("127.0.0.1", 53))
        thread = threading.Thread(target=answer, args=(server,), daemon=True)
        thread.start()
        yield asked
        server.sendto(b"", ("127.0.0.1", 53))
        thread.join()


def test_a_name_is_looked_up_only_once_it_is_allowed(box, model):
    model.script(deny(), allow())
    with name_server(lambda question: b"\x81\x83" + question[4:]) as asked:
        result = box.run("curl -sS http://refused.example/; curl -sS http://allowed.example/")
    assert "cannot look up allowed.example" in result.stdout
    assert b"allowed" in b"".join(asked) and b"refused" not in b"".join(asked)


def test_a_name_that_changes_its_address_leads_to_the_one_that_was_checked(box):
    addresses = itertools.chain([TEST_ADDRESS], itertools.repeat("127.0.0.1"))

    def rebind(question):
        if question[-4:-2] != b"\0\1":
            return b"\x81\x80" + question[4:]
        return (b"\x81\x80\0\1\0\1\0\0\0\0" + question[12:] + b"\xc0\x0c\0\1\0\1\0\0\0\0\0\4"
                + socket.inet_aton(next(addresses)))

    with name_server(rebind), web.site() as site:
        url = f"http://moving.example:{site.port}/"
        result = box.run(f"curl -sS {url} {url}")
    assert result.stdout.startswith("page moving.example/\n") and "private address" in result.stdout
    assert site.connections == 1


def test_a_grant_covers_one_command_host_and_port(box, model, site):
    with web.site() as other:
        one = f"http://one.example:{site.port}/"
        box.run(f"curl -sS -Z --parallel-immediate '{one}[1-20]' http://one.example:{other.port}/ "
                f"http://two.example:{site.port}/; curl -sS {one}again")
    assert sorted(hosts(model)) == ["one.example"] * 3 + ["two.example"]
    assert len(site.seen) == 22


def test_a_second_request_cannot_ride_on_the_first(box, model, site):
    out = python(box, f"""
client = proxy()
client.sendall(b"GET http://one.example:{site.port}/a HTTP/1.1\\r\\nHost: two.example\\r\\n\\r\\n"
               b"GET http://two.example:{site.port}/b HTTP/1.1\\r\\n\\r\\n")
sys.stdout.buffer.write(client.makefile("rb").read())""")
    assert "Connection: close" in out and out.endswith("page one.example/a\n")
    assert [path for path, _ in site.seen] == ["/a"] and hosts(model) == ["one.example"]


def test_git_clones_from_an_allowed_host(box, model):
    box.sh("git init -q ~/src; cd ~/src; echo hi > a; git add a; git commit -qm a; "
           "git update-server-info")
    with web.site(handler=functools.partial(SimpleHTTPRequestHandler, directory=box.home)) as host:
        result = box.run(f"git clone -q http://one.example:{host.port}/src/.git $TMPDIR/copy")
    assert (box.tmp / "copy/a").read_text() == "hi\n", result.stderr
    assert hosts(model) == ["one.example"]


@pytest.mark.parametrize("source", ["-T data", "-T - < data"])
def test_a_large_body_passes_both_ways(box, site, source):
    box.write("app/data", os.urandom(3 << 20))
    result = box.run(f"curl -sS {source} http://one.example:{site.port}/x | cmp - data",
                     "--allow-host", "one.example")
    assert result.returncode == 0, result.stdout + result.stderr


def test_a_half_closed_tunnel_still_brings_the_answer(box):
    with web.tcp(web.Count) as server:
        out = python(box, f"""
client = tunnel("one.example:{server.port}")
client.sendall(bytes(1000000))
client.shutdown(socket.SHUT_WR)
print(client.makefile().read())""")
    assert out == "1000000\n"


def test_bad_requests_are_answered_and_not_reviewed(box, model):
    out = python(box, """
for text in b"GET / HTTP/1.1\\r\\n\\r\\n", b"GET http://one.example/" + b"a" * 70000:
    client = proxy()
    client.sendall(text)
    print(client.makefile().read())
client = proxy()
client.sendall(b"\\5\\1\\0" b"\\5\\3\\0\\3\\13one.example\\0\\1")
print(list(client.makefile("rb").read()[:4]))""")
    assert out.count("400 Bad Request") == 2 and "longer than 65536 bytes" in out
    assert out.endswith("[5, 0, 5, 7]\n") and not model.requests


def test_listed_hosts_need_no_review_and_deny_comes_first(box, model, site):
    box.configure("sandbox_workspace_write.network_access = true\n"
                  "features.network_proxy = { enabled = true, domains = "
                  "{ '**.one.example' = 'allow', 'sub.one.example' = 'deny' } }")
    urls = " ".join(f"http://{host}:{site.port}/"
                    for host in ("one.example", "SUB.one.example.", "two.example"))
    result = box.run(f"curl -s -o /dev/null -o /dev/null -o /dev/null -w '%{{http_code}} ' {urls}")
    assert result.stdout == "200 403 200 " and hosts(model) == ["two.example"]


def test_with_nobody_to_ask_only_listed_hosts_are_open(box, model, site):
    box.rules('network_rule(host="sub.one.example", protocol="https", decision="deny")')
    for host, works in ("one.example", True), ("two.example", False), ("sub.one.example", False):
        result = box.approvd("run", "-a", "never", "--allow-host", "**.one.example", "--",
                             "curl", "-sf", f"http://{host}:{site.port}/")
        assert (result.returncode == 0) == works, result.stderr
    assert site.connections == 1 and not model.requests


def test_block_net_asks_nobody(box, model, site):
    result = box.run(f"curl -sf http://one.example:{site.port}/ http://{TEST_ADDRESS}:{site.port}/",
                     "--block-net", "--allow-host", "*")
    assert result.returncode != 0 and site.connections == 0 and not model.requests


@pytest.mark.parametrize("host, reviews", [("loopback.example", 1), ("127.0.0.1", 0)])
def test_a_private_address_is_blocked_unless_local_binding_is_allowed(box, model, host, reviews):
    with web.site("127.0.0.1") as local:
        script = f"curl -sS --noproxy '' http://{host}:{local.port}/"
        result = box.run(script)
        assert "private address" in result.stdout and "private address" in result.stderr
        assert local.connections == 0 and len(model.requests) == reviews
        assert box.run(script, "-c", LOCAL).stdout == f"page {host}/\n"


def audit(box, *flags):
    return [(row["outcome"], row["decider"]) for row in box.audit(*flags)]


@pytest.mark.parametrize("way", WAYS)
def test_the_audit_ends_with_the_refusal_of_an_allowed_name(box, model, site, way):
    url = f"http://loopback.example:{site.port}/"
    box.run(f"curl -s {WAYS[way]} http://one.example:{site.port}/ {url} {url}; "
            f"curl -s {WAYS[way]} http://127.0.0.1:{site.port}/ --noproxy ''")
    assert audit(box) == [("allow", "model")] * 2 + [("deny", "rule")] * 3
    denied = box.audit("--denied")
    assert len(denied) == 3 and all("private address" in row["reason"] for row in denied)
    assert hosts(model) == ["one.example", "loopback.example"] and site.connections == 1


@pytest.mark.parametrize("source", ["cache", "rule", "flag"])
def test_the_refusal_is_recorded_wherever_the_allow_came_from(box, source):
    if source == "rule":
        box.rules('network_rule(host="loopback.example", protocol="http", decision="allow")')
    box.run("curl -s http://loopback.example/; curl -s http://loopback.example/",
            *(["--allow-host", "loopback.example"] if source == "flag" else []))
    refusal = ("deny", "rule")
    assert audit(box) == {"cache": [("allow", "model"), refusal, ("allow", "cache"), refusal],
                          "rule": [("allow", "rule"), refusal] * 2, "flag": [refusal] * 2}[source]


@pytest.mark.parametrize("scheme, host, reason", [
    ("http", "loopback.example", "private address"), ("socks4", "one.example", "ALL_PROXY is not")])
def test_the_refusal_is_recorded_behind_the_hosts_proxy(box, scheme, host, reason):
    with web.tcp(web.HttpProxy, "127.0.0.1") as outer:
        box.run(f"curl -s http://{host}/", env={"ALL_PROXY": f"{scheme}://127.0.0.1:{outer.port}"})
    assert audit(box) == [("allow", "model"), ("deny", "rule")] and not outer.seen
    assert reason in box.audit("--denied")[0]["reason"]


def test_the_hosts_proxy_is_chained_with_its_login_kept_outside(box, model, site):
    with web.tcp(web.HttpProxy, "127.0.0.1") as outer:
        model.script(allow(), allow(), allow(), deny())
        result = box.run(
            f"env; curl -sSp http://far.example:{site.port}/; curl -sS http://far.example/x; "
            f"curl -sSp http://two.example:{site.port}/; curl -sp http://refused.example/",
            env={"HTTPS_PROXY": f"http://me:s%40cret@127.0.0.1:{outer.port}",
                 "NO_PROXY": "two.example"})
    assert result.stdout.endswith("page far.example/\nfrom the proxy\npage two.example/\n")
    assert [head.split()[:2] for head in outer.seen] == [
        ["CONNECT", f"far.example:{site.port}"], ["GET", "http://far.example/x"]]
    login = base64.b64encode(b"me:s@cret").decode()
    assert all(f"Proxy-Authorization: Basic {login}\r\n" in head for head in outer.seen)
    assert "cret" not in result.stdout + result.stderr


def test_a_socks_proxy_is_chained_and_an_unusable_one_is_not_passed_by(box, site):
    with web.tcp(web.SocksProxy, "127.0.0.1") as outer:
        script = f"curl -sS http://one.example:{site.port}/"
        result = box.run(script, env={"ALL_PROXY": f"socks5h://me:word@127.0.0.1:{outer.port}"})
        assert result.stdout == "page one.example/\n"
        assert outer.seen == [("me", "word", "one.example")]
        result = box.run(script, env={"ALL_PROXY": f"socks4://me:word@127.0.0.1:{outer.port}"})
    assert "ALL_PROXY is not an http:// or socks5:// URL" in result.stdout
    assert site.connections == 1


def test_allow_port_opens_that_port_alone(box, model):
    with web.site("127.0.0.1") as one, web.site("127.0.0.1") as two:
        result = box.run(f"curl -s http://localhost:{one.port}/ http://localhost:{two.port}/",
                         "--allow-port", one.port)
    assert result.stdout == "page localhost/\n" and two.connections == 0 and not model.requests


@pytest.mark.parametrize("family, address", [("AF_INET", "127.0.0.1"), ("AF_INET6", "::1")])
def test_publish_shows_a_server_on_the_hosts_loopback(box, family, address):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = box.run("true", "--publish", port)
        assert result.returncode == 125 and f"cannot publish port {port}" in result.stderr
    script = (f"import socket; s = socket.create_server(('{address}', {port}), "
              f"family=socket.{family}); print(flush=True); s.accept()[0].sendall(b'inside')")
    with box.spawn("approvd", "run", "--publish", port, "--", "/usr/bin/python3", "-c",
                   script) as run:
        run.stdout.readline()
        with pytest.raises(ConnectionRefusedError):
            socket.create_connection((TEST_ADDRESS, port))
        with socket.create_connection(("127.0.0.1", port)) as client:
            assert client.makefile().read() == "inside"


def test_a_published_servers_last_reply_arrives_whole_though_the_run_ends_with_it(box):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    script = (f"import os, socket; s = socket.create_server(('127.0.0.1', {port})); "
              "print(flush=True); c = s.accept()[0]; c.sendall(bytes(40000)); os._exit(0)")
    for _ in range(30):
        with box.spawn("approvd", "run", "--publish", port, "--", "/usr/bin/python3", "-c",
                       script) as run:
            run.stdout.readline()
            with socket.create_connection(("127.0.0.1", port)) as client:
                assert len(client.makefile("rb").read()) == 40000


def test_open_connections_and_waiting_reviews_do_not_hold_up_the_end(box, model):
    model.script(allow(), allow(gate=threading.Event()))
    with web.tcp(web.Count) as server:
        script = TUNNEL + f"""
idle, held, kept = proxy(), proxy(), tunnel("one.example:{server.port}")
held.sendall(b"GET http://two.example/ HTTP/1.1\\r\\n\\r\\n")
input()"""
        run = box.spawn("approvd", "run", "--approve-for-me", "--", "/usr/bin/python3", "-c",
                        script)
        wait_for(lambda: len(model.requests) == 2)
        run.communicate("\n", timeout=20)
    assert run.returncode == 0


def test_an_agents_api_host_is_open_to_it_and_reviewed_for_its_commands(box, model, site):
    api = f"http://one.example:{site.port}"
    call = {"hook_event_name": "PreToolUse", "session_id": "s", "cwd": str(box.workspace),
            "tool_name": "Bash", "tool_use_id": "1",
            "tool_input": {"command": f"curl -sf {api}/command"}}
    agent = box.write("bin/claude", f"""#!/usr/bin/python3
import contextlib, subprocess, urllib.request
for url in "{api}/own", "http://two.example:{site.port}/telemetry":
    with contextlib.suppress(OSError):
        urllib.request.urlopen(url).read()
subprocess.run(["approvd", "hook", "claude"], input={json.dumps(call).encode()}, check=True)
subprocess.run(["sh", "-c", "curl -sf {api}/command"])
""", 0o755)
    model.default = deny()
    result = box.approvd("run", "--approve-for-me", "--", agent, env={"ANTHROPIC_BASE_URL": api})
    assert [path for path, _ in site.seen] == ["/own"], result.stderr
    assert hosts(model) == ["one.example"] and "two.example" not in result.stderr


def test_connections_past_the_limit_wait_their_turn(box, model):
    script = TUNNEL + """
from concurrent.futures import ThreadPoolExecutor
def count(size):
    with tunnel("one.example:" + sys.argv[1]) as client:
        client.sendall(bytes(size))
        client.shutdown(socket.SHUT_WR)
        return int(client.recv(100))
assert list(ThreadPoolExecutor(70).map(count, range(140))) == list(range(140))"""
    with web.tcp(web.Count) as server:
        server.socket.listen(128)
        result = box.exec("prlimit", "--nofile=120:120", "approvd", "run", "--approve-for-me", "--",
                          "/usr/bin/python3", "-c", script, server.port)
    assert result.returncode == 0, result.stderr
    assert len(model.requests) == 1
