"""Requests to a host that a credential is bound to: the proxy ends TLS and swaps the decoy."""

import gzip
import json
import queue
import socket
import threading
import zlib
from urllib.parse import quote

import pytest
from support import https, web
from support.box import wait_for
from support.isolation import TEST_ADDRESS
from support.logins import SECRET, basic, leaked, sent
from support.model import allow, deny

BEARER = '-H "Authorization: Bearer $TRACKER_TOKEN"'
CLIENT = """
import base64, http.client, json, os, socket, ssl, sys
from urllib.parse import urlsplit
port, decoy = int(sys.argv[1]), os.environ["TRACKER_TOKEN"]
def connect(host="one.example"):
    client = socket.create_connection(("127.0.0.1", urlsplit(os.environ["https_proxy"]).port))
    client.sendall(f"CONNECT {host}:{port} HTTP/1.1\\r\\n\\r\\n".encode())
    assert b" 200 " in client.recv(100)
    context = ssl.create_default_context()
    context.verify_flags |= ssl.VERIFY_X509_STRICT
    return context.wrap_socket(client, server_hostname=host, suppress_ragged_eofs=False)
def head(start, *headers, host=f"one.example:{port}", login=f"Bearer {decoy}"):
    lines = f"{start} HTTP/1.1", f"Host: {host}", f"Authorization: {login}", *headers, "", ""
    return "\\r\\n".join(lines).encode()
def reply(client):
    response = http.client.HTTPResponse(client)
    response.begin()
    return response
def ask(request, client=None):
    client = client or connect()
    client.sendall(request)
    return reply(client)
"""


def bind(box, site, *hosts):
    hosts = hosts or [f"one.example:{site.port}"]
    box.configure(f'[credentials.tracker]\nenv = "TRACKER_TOKEN"\nhosts = {json.dumps(hosts)}')


def run(box, *argv, flags=(), secret=SECRET, env=None):
    result = box.approvd("run", "--approve-for-me", *flags, "--", *argv,
                         env={**https.authority().env, "TRACKER_TOKEN": secret, **(env or {})})
    assert secret not in result.stdout + result.stderr
    return result


def shell(box, script, **options):
    return run(box, "sh", "-c", script, **options)


def python(box, site, script, **options):
    result = run(box, "/usr/bin/python3", "-c", CLIENT + script, site.port, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def serve(respond, **options):
    return https.site(type("Handler", (https.Recorder,), {"respond": respond}), **options)


def requests(site):
    return [(request.method, request.path) for request in site.seen]


def reviewed(model):
    return [(action["method"], action["path"]) for action in model.actions]


@pytest.fixture
def site(box):
    with https.site() as server:
        bind(box, server)
        yield server


def test_a_decoy_is_swapped_in_headers_and_nowhere_else(box, site):
    url = f"https://one.example:{site.port}"
    result = shell(box, f'echo $TRACKER_TOKEN; curl -sS -u me:$TRACKER_TOKEN -d $TRACKER_TOKEN '
                        f'-H "Cookie: a=$TRACKER_TOKEN; b" {url}/$TRACKER_TOKEN; '
                        f'curl -sS {BEARER} {url}/ --proxy "socks5h://${{https_proxy#*//}}"')
    decoy = result.stdout.split()[0]
    first, second = site.seen
    assert (first.path, first.body) == (f"/{decoy}", decoy.encode()), result.stderr
    assert first.headers["Authorization"] == basic("me", SECRET)
    assert first.headers["Cookie"] == f"a={SECRET}; b"
    assert second.headers["Authorization"] == f"Bearer {SECRET}"


def test_reads_share_a_review_and_each_pipelined_write_has_its_own(box, model, site):
    model.script(allow(), allow(), deny(reason="Not that."))
    out = python(box, site, """
query = b'{"query": "query { viewer { login } }"}'
client = connect()
client.sendall(head("GET /a") + head("HEAD /b")
               + head("POST /graphql", "Content-Type: application/json",
                      f"Content-Length: {len(query)}") + query
               + head("PUT /c", "Transfer-Encoding: chunked")
               + b"2\\r\\nhi\\r\\n1\\r\\n!\\r\\n0\\r\\n\\r\\n"
               + head("DELETE /d") + head("GET /e"))
print(client.makefile().read())""")
    assert requests(site) == [("GET", "/a"), ("HEAD", "/b"), ("POST", "/graphql"), ("PUT", "/c")]
    assert reviewed(model) == [("GET", "/a"), ("PUT", "/c"), ("DELETE", "/d")]
    assert model.actions[1]["body"] == "hi!" and model.actions[1]["credential"] == "tracker"
    assert site.connections == 1 and site.seen[3].body == b"hi!"
    assert out.count(" 200 OK") == 4 and "403 Forbidden" in out and "Not that." in out


def test_a_refusal_is_in_the_form_that_the_client_shows(box, model, site):
    model.default = deny(reason='Not "that".')
    out = python(box, site, """
for header in "Accept: application/vnd.github+json", "User-Agent: npm/10", "User-Agent: git/2":
    response = ask(head("PUT /", header, "Content-Length: 9000000") + bytes(9000000))
    print(response.status, response.read().decode(), end="")""")
    *documents, text = [line.removeprefix("403 ") for line in out.splitlines()]
    assert all('Not "that".' in json.loads(document)["message"] for document in documents)
    assert text.startswith("approvd: ") and 'Not "that".' in text and site.connections == 0
    assert model.actions[0]["body"].endswith("[the rest of the body is not shown]")


def test_a_request_for_another_host_or_past_a_limit_goes_nowhere(box, model, site):
    out = python(box, site, """
for request in (head("GET /", host=f"two.example:{port}"), head("GET /", host="one.example"),
                head(f"GET https://two.example:{port}/"), head("GET /", "Host: two.example"),
                head("TRACE /"), head(f"CONNECT two.example:{port}"), head("GET /" + "a" * 16384),
                head(f"GET https://One.Example.:{port}/")):
    print(ask(request).status)""")
    assert out.split() == ["403"] * 4 + ["400"] * 3 + ["200"]
    assert requests(site) == reviewed(model) == [("GET", "/")]
    assert "names another host" in box.audit("--denied")[0]["reason"]


def test_a_value_follows_no_redirect_and_does_not_leave_tls(box):
    def redirect(self, request):
        self.send(status=302, headers={"Location": request.path[1:]})

    with serve(redirect) as site, https.site() as other, https.site(tls=False) as plain:
        bind(box, site, f"one.example:{site.port}", f"one.example:{plain.port}")
        shell(box, f"curl -sS --location-trusted {BEARER} " + " ".join(
            f"https://one.example:{site.port}/{url}"
            for url in (f"https://two.example:{other.port}/", f"http://one.example:{plain.port}/")))
    assert sent(site) == {f"Bearer {SECRET}"} and len(site.seen) == 2 and other.seen
    assert not leaked(other) and not leaked(plain)


@pytest.mark.parametrize("fault", ["issuer", "name", "address", "no TLS"])
def test_a_server_that_cannot_prove_its_name_is_sent_nothing(box, fault):
    class Plain(web.Count):
        def handle(self):
            self.request.recv(9999)
            self.wfile.write(b"HTTP/1.1 400 Bad Request\r\n\r\n")

    host = TEST_ADDRESS if fault == "address" else "one.example"
    with (web.tcp(Plain) if fault == "no TLS" else https.site(signer=https.Authority())
          if fault == "issuer" else https.site(names=("two.example", "198.51.100.8"))) as site:
        bind(box, site, f"{host}:{site.port}")
        result = shell(box, f"curl -sSik {BEARER} https://{host}:{site.port}/")
    reason = {"issuer": "issuer is unknown", "no TLS": "handshake"}.get(fault, "does not match")
    assert "502 Bad Gateway" in result.stdout and reason in result.stdout and not site.seen
    assert [row["outcome"] for row in box.audit()] == ["allow", "deny"]
    assert reason in result.stderr


def test_clients_of_each_tls_library_accept_the_certificate(box):
    box.write("app/get.js", """
require("http").request({port: new URL(process.env.https_proxy).port, host: "127.0.0.1",
  method: "CONNECT", path: process.argv[2]}).on("connect", (_, socket) =>
    require("https").get(`https://${process.argv[2]}/node`, {createConnection: options =>
      require("tls").connect({...options, socket})}, reply => reply.resume())).end()""")
    with https.site() as site:
        hosts = [f"{host}:{site.port}" for host in ("one.example", TEST_ADDRESS)]
        bind(box, site, *hosts)
        result = shell(box, "; ".join(
            f"curl -sS --tls-max 1.2 https://{host}/curl; git ls-remote https://{host}/git; "
            f"node get.js {host}" for host in hosts))
        python(box, site, f"connect('{TEST_ADDRESS}')")
    assert [request.path.split("/")[1] for request in site.seen
            if "HEAD" not in request.path] == ["curl", "git", "node"] * 2, result.stderr


def test_a_client_that_does_not_trust_the_runs_authority_is_told_of(box, site):
    result = shell(box, f"curl -s --cacert {https.authority().file} "
                        f"https://one.example:{site.port}/; "
                        f"curl -s https://one.example:{site.port}/")
    assert "may not trust the run's certificate authority" in result.stderr
    assert len(site.seen) == 1


def test_the_hosts_proxy_is_chained_and_sees_no_value(box):
    with https.site(names=("far.example",)) as site, web.tcp(web.HttpProxy, "127.0.0.1") as outer:
        bind(box, site, f"far.example:{site.port}")
        result = shell(box, f"curl -sS {BEARER} https://far.example:{site.port}/",
                       env={"HTTPS_PROXY": f"http://me:word@127.0.0.1:{outer.port}"})
    assert sent(site) == {f"Bearer {SECRET}"} and not sent(site, "Proxy-Authorization"), result
    (head,) = outer.seen
    assert head.startswith(f"CONNECT far.example:{site.port} ") and basic("me", "word") in head


@pytest.mark.parametrize("tls", [True, False])
def test_a_forwarded_port_is_opened_under_any_name_of_the_loopback(box, tls):
    scheme = "https" if tls else "http"
    with https.site(address="127.0.0.1", tls=tls) as site:
        bind(box, site, f"{scheme}://localhost:{site.port}")
        url = f"{scheme}://localhost:{site.port}"
        result = shell(box, f"curl -sS {BEARER} {url}/a {url}/b {scheme}://127.0.0.1:{site.port}/c;"
                            f"curl -sS {BEARER} {url}/d -H 'Host: one.example:{site.port}'",
                       flags=["--allow-port", site.port])
    assert [request.path for request in site.seen] == ["/a", "/b", "/c"], result
    assert sent(site) == {f"Bearer {SECRET}"} and site.connections == 2


class Echo(https.Recorder):
    """Repeats the last Authorization header that it got, in the manner that the path names."""

    def respond(self, request):
        self.server.login = login = request.headers["Authorization"] or self.server.login
        body = (quote(login, safe="") if request.path == "/url" else login).encode()
        headers = {"X-Login": login}
        if request.path in ("/gzip", "/deflate", "/br"):
            body = (gzip if request.path == "/gzip" else zlib).compress(b" " * 3000000 + body)
            headers["Content-Encoding"] = request.path[1:]
        if request.path == "/chunks":
            self.wfile.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n")
            for byte in body:
                self.wfile.write(b"1\r\n%c\r\n" % byte)
            self.wfile.write(b"0\r\n\r\n")
        elif request.path == "/close":
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + body)
            self.request.unwrap()
            self.close_connection = True
        else:
            self.send(body, headers=headers)


@pytest.mark.parametrize("secret", [SECRET, "p+ss/w0rd=Zq8vK2mW&7hTn"])
def test_an_echo_comes_back_as_the_decoy(box, secret):
    with https.site(Echo) as site:
        bind(box, site)
        python(box, site, """
from urllib.parse import unquote
for login in f"Bearer {decoy}", "Basic " + base64.b64encode(f"me:{decoy}".encode()).decode():
    client = connect()
    for path in "/plain", "/url", "/chunks", "/gzip", "/deflate", "/close":
        response = ask(head("GET " + path, "Accept-Encoding: gzip", login=login), client)
        body = response.read().decode().strip()
        assert (unquote(body) if path == "/url" else body) == login, path
        assert response.getheader("X-Login", login) == login
    later = ask(f"GET / HTTP/1.0\\r\\nHost: one.example:{port}\\r\\n\\r\\n".encode())
    assert later.read().decode() == login
    assert ask(head("GET /br", login=login)).status == 502""", secret=secret)
    assert sent(site) == {f"Bearer {secret}", basic("me", secret)}
    assert sent(site, "Accept-Encoding") == {"identity"}


def test_each_event_of_a_stream_arrives_before_the_next_is_sent(box):
    turns = queue.Queue()

    def respond(self, request):
        if request.path == "/next":
            turns.put(None)
            return self.send()
        self.wfile.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n")
        for number in range(3):
            turns.get(timeout=30)
            self.wfile.write(b"9\r\ndata: %d\n\n\r\n" % number)
        turns.get(timeout=30)
        self.request.shutdown(socket.SHUT_RDWR)

    with serve(respond) as site:
        bind(box, site)
        out = python(box, site, """
events, other = ask(head("GET /events")), connect()
try:
    for _ in range(4):
        ask(head("GET /next"), other).read()
        print(events.read1(100))
except (OSError, http.client.IncompleteRead):
    print("cut short")""")
    assert out.splitlines() == [str(b"data: %d\n\n" % n) for n in range(3)] + ["cut short"]


def test_a_websocket_is_a_write_whose_frames_hide_an_echo(box, model):
    def respond(self, request):
        self.wfile.write(b"HTTP/1.1 101 OK\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
        text = self.rfile.read(8)[6:] + request.headers["Authorization"].encode()
        self.wfile.write(b"\x01\x0f" + text[:15] + b"\x80%c" % len(text[15:]) + text[15:])
        self.wfile.write(b"\x82\x7f" + (3 << 20).to_bytes(8, "big") + bytes(3 << 20))
        self.close_connection = True

    with serve(respond) as site:
        bind(box, site)
        python(box, site, """
client = connect()
client.sendall(head("GET /socket", "Connection: Upgrade", "Upgrade: websocket",
                    "Sec-WebSocket-Extensions: permessage-deflate"))
frames = client.makefile("rb")
assert b"Upgrade: websocket\\r\\n" in list(iter(frames.readline, b"\\r\\n"))
client.sendall(b"\\x81\\x82\\0\\0\\0\\0hi")
def message():
    first, size = frames.read(2)
    size = size if size < 126 else int.from_bytes(frames.read(2 if size == 126 else 8), "big")
    return frames.read(size) + (b"" if first & 128 else message())
assert message() == f"hiBearer {decoy}".encode() and message() == bytes(3 << 20)""")
    assert not sent(site, "Sec-WebSocket-Extensions") and sent(site, "Upgrade") == {"websocket"}
    assert "read" not in model.actions[0]


@pytest.mark.parametrize("source", ["-T data", "-T - < data"])
def test_a_large_body_passes_both_ways_after_a_continue(box, source):
    box.write("app/data", bytes(range(256)) * 40000)
    with serve(lambda self, request: self.send(request.body)) as site:
        bind(box, site)
        result = shell(box, f"curl -sS {BEARER} -H 'Expect: 100-continue' --expect100-timeout 99 "
                            f"{source} https://one.example:{site.port}/x | cmp - data")
    assert result.returncode == 0, result.stdout + result.stderr


def test_a_reply_may_come_before_the_body_has_been_sent(box):
    class Early(https.Recorder):
        def do_PUT(self):
            self.send(b"too large", 413, {"Connection": "close"})
            self.rfile.read()

    with https.site(Early) as site:
        bind(box, site)
        out = python(box, site, """
for size in 5000, 20000000:
    print(ask(head("PUT /", "Content-Length: 20000000") + bytes(size)).read().decode())""")
    assert out == "too large\n" * 2


def test_a_write_goes_out_though_the_server_closed_during_its_review(box, model):
    def respond(self, request):
        self.send(b"done")
        if request.method == "GET":
            wait_for(lambda: len(model.requests) == 2)
            self.request.shutdown(socket.SHUT_RDWR)
            closed.set()

    closed = threading.Event()
    model.script(allow(), allow(gate=closed))
    with serve(respond) as site:
        bind(box, site)
        out = python(box, site, """
client = connect()
print(ask(head("GET /"), client).read(), ask(head("DELETE /"), client).read())""")
    assert out == "b'done' b'done'\n" and site.connections == 2 and len(model.requests) == 2


class IgnoresBodies(https.Recorder):
    def read_body(self):
        return b""


@pytest.mark.parametrize("path, kind, login", [
    ("/a.git/git-upload-pack", "application/x-git-upload-pack-request", BEARER),
    ("/-/npm/v1/security/audits/quick", "application/json", BEARER), ("/other", "text/plain", "")])
def test_an_unreviewed_body_cannot_pass_for_a_second_request(box, model, path, kind, login):
    box.write("app/body", "DELETE /all HTTP/1.1\r\nX-Rest: ")
    with https.site(IgnoresBodies) as server:
        bind(box, server)
        url = f"https://one.example:{server.port}"
        shell(box, f"curl -s {login} -H Content-Type:{kind} --data-binary @body {url}{path} "
                   f"--next {BEARER} {url}/next", flags=["--allow-host", "one.example"])
    assert [request.method for request in server.seen] == ["POST", "GET"] and not model.requests
