"""What an allow covers on a host that has a credential, and hosts that are limited to reads."""

import pytest
from support import https
from support.logins import SECRET, leaked, run, sent
from support.model import allow, deny

CALL = """call() { curl -sS -o /dev/null -w '%{http_code} ' -H "X-Token: $TRACKER_TOKEN" "$@"; }
"""
TRACKER = {"TRACKER_TOKEN": SECRET}


@pytest.fixture
def tracker(box):
    with https.site() as server:
        server.url = f"https://one.example:{server.port}"
        box.configure(top=f'credentials.tracker = {{ env = "TRACKER_TOKEN", '
                          f'hosts = ["one.example:{server.port}"] }}')
        yield server


def one_command(tracker, *methods):
    """One curl, on one connection, that makes a request with each method."""
    return CALL + "call " + " --next -sS -o /dev/null -w '%{http_code} ' ".join(
        f'-H "X-Token: $TRACKER_TOKEN" -X {method} {tracker.url}/{number}'
        for number, method in enumerate(methods))


def only_reads(request):
    return allow() if request.action.get("read") else deny(reason="It changes the tracker.")


@pytest.mark.parametrize("write", ["DELETE", "POST", "PATCH"])
def test_an_allowed_read_covers_reads_and_no_write(box, model, tracker, write):
    model.default = only_reads
    result = run(box, one_command(tracker, "GET", "GET", write), env=TRACKER)
    assert result.stdout == "200 200 403 ", result.stderr
    assert [(each["method"], each["path"], each["credential"]) for each in model.actions] == [
        ("GET", "/0", "tracker"), (write, "/2", "tracker")]
    assert [request.record["privileges"] for request in model.requests] == [
        [f"{what} one.example:{tracker.port} with the credential tracker"]
        for what in ("read", "one request to")]
    assert [request.method for request in tracker.seen] == ["GET", "GET"] and leaked(tracker)


def test_each_write_is_reviewed_even_if_it_is_the_same(box, model, tracker):
    model.script(allow(), deny())
    post = f"call {tracker.url}/notes -d 'text=hello&password=Xy7Zq8vK2mW'\n"
    assert run(box, CALL + post * 2, env=TRACKER).stdout == "200 403 "
    assert len(tracker.seen) == 1 and b"Xy7Zq8vK2mW" in tracker.seen[0].body
    assert "text=hello" in model.actions[0]["body"] and "Xy7" not in str(model.actions)


def test_the_first_read_names_the_credential_that_later_ones_may_use(box, model, tracker):
    run(box, f"curl -sS {tracker.url}/open", env=TRACKER)
    assert "credential" not in model.actions[0] and not leaked(tracker)
    assert any("credential tracker" in each for each in model.requests[0].record["privileges"])


@pytest.mark.parametrize("how", ["flag", "rule"])
def test_an_allowed_host_lends_the_credential_for_reads_alone(box, model, tracker, how):
    if how == "rule":
        box.rules('network_rule(host="one.example", protocol="https", decision="allow")\n')
    model.default = deny()
    result = run(box, CALL + f"call {tracker.url}/a; curl -sS {tracker.url}/b -d x; "
                 f"call {tracker.url}/c -X DELETE",
                 *(["--allow-host", "one.example"] if how == "flag" else []), env=TRACKER)
    assert result.stdout == "200 POST /b\n403 ", result.stderr
    assert [action["method"] for action in model.actions] == ["DELETE"]


def test_a_forbidden_host_gets_no_request(box, model, tracker):
    box.rules('network_rule(host="one.example", protocol="https", decision="deny")\n')
    assert run(box, one_command(tracker, "GET"), env=TRACKER).stdout == "403 "
    assert tracker.connections == 0 and not model.requests


@pytest.mark.parametrize("network", [[], ["-c", "sandbox_workspace_write.network_access=true"]])
def test_a_host_can_be_limited_to_reads(box, model, network):
    with https.site() as site:
        script = "".join(f"curl -sS https://{host}.example:{site.port}/{host} {data}\n"
                         for host in ("one", "two") for data in ("", "-d x"))
        result = run(box, script, "-c", 'sandbox.read_only_hosts=["one.example"]', *network)
    assert [(each.method, each.path) for each in site.seen] == [
        ("GET", "/one"), ("GET", "/two"), ("POST", "/two")]
    assert "limits this host to reads" in result.stdout
    assert [row["decider"] for row in box.audit("--denied")] == ["rule"]


def test_on_an_open_port_only_a_write_with_a_credential_is_reviewed(box, model):
    model.default = only_reads
    with https.site(address="127.0.0.1") as site:
        box.configure(top=f'credentials.tracker = {{ env = "TRACKER_TOKEN", '
                          f'hosts = ["localhost:{site.port}"] }}')
        url = f"https://localhost:{site.port}"
        result = run(box, CALL + f"curl -sS {url}/a -d x; call {url}/b; call {url}/c -d x",
                     "--allow-port", str(site.port), env=TRACKER)
    assert result.stdout == "POST /a\n200 403 ", result.stderr
    assert len(model.requests) == 1 and sent(site, "X-Token") == {SECRET}


AGENT = """#!/usr/bin/python3
import os, subprocess, urllib.request
url, key, token = map(os.getenv, ["ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY", "TRACKER_TOKEN"])
urllib.request.urlopen(urllib.request.Request(url + "/own", b"x", {"X-Token": token}))
for path, value in ("/key", key), ("/other", token):
    subprocess.run(["curl", "-sSo", "/dev/null", "-dx", "-H", "X-Token: " + value, url + path])
"""


def test_a_program_of_the_agents_writes_to_its_host_unasked_only_with_its_key(box, model, tracker):
    """As an MCP server could, where one host serves both the model and a forge's API."""
    model.default = deny()
    box.approvd("run", "--approve-for-me", "--", box.write("bin/claude", AGENT, 0o755), "-p", "Hi",
                env={**TRACKER, **https.authority().env, "ANTHROPIC_BASE_URL": tracker.url,
                     "ANTHROPIC_API_KEY": "sk-ant-api03-" + SECRET[::-1]})
    assert [request.path for request in tracker.seen] == ["/own", "/key"]
    assert [action["path"] for action in model.actions] == ["/other"]
