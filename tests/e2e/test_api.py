"""The HTTP API's contract: routes, the spec, malformed requests, limits and nono."""

import http.client
import json
import re
import threading
from pathlib import Path
from urllib.parse import quote

import jsonschema
import pytest
from support import isolation
from support.box import wait_for
from support.endpoint import ASYNC, RULES, Endpoint, Reply
from support.model import allow, deny
from support.records import command

BODY_MAX = 8 << 20


@pytest.fixture
def server(box):
    box.rules(RULES)
    with Endpoint(box) as endpoint:
        endpoint.agent = endpoint.token(subject="dev")
        yield endpoint


def head(server, *lines, token=None):
    return "\r\n".join(["POST /v1/reviews HTTP/1.1", "Host: x",
                        f"Authorization: Bearer {token or server.agent}", *lines, "", ""])


def answer_on(connection):
    with connection:
        response = http.client.HTTPResponse(connection)
        response.begin()
        return Reply.read(response)


def assert_problem(reply, status, words):
    assert reply.status == status, reply.text
    assert reply.headers["Content-Type"] == "application/problem+json"
    assert reply.json["status"] == status and words in reply.json["detail"]


def unread_bytes(port):
    """What the kernel still holds, either way, on the connections to this port."""
    rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
    return sum(int(count, 16) for row in rows for count in row[4].split(":")
               if f"{port:04X}" in (row[1][-4:], row[2][-4:]))


def operations(spec):
    return {(method.upper(), path): operation for path, methods in spec["paths"].items()
            for method, operation in methods.items()}


def test_the_spec_names_the_routes_of_the_table_and_no_others(server):
    table = (isolation.REPO / "reviewer/http/routes.c").read_text()
    routes = set(re.findall(r'\{ "([A-Z]+)", +"(/[^"]*)"', table))
    assert routes == set(operations(server.get("/openapi.json").json))


def test_each_route_admits_the_roles_of_the_spec_and_answers_in_its_schema(server):
    spec = server.get("/openapi.json").json
    tokens = {role: server.token(role, subject=role) for role in ("approver", "auditor", "admin")}
    tokens["agent"] = server.agent
    bodies = {"submitReview": command("make test"), "addEntries": {"entries": []},
              "reviewForNono": {"request": {"capability_type": "network", "host": "one.example",
                                            "port": 443}}}

    def check(value, content):
        jsonschema.validate(value, {**content["schema"], "components": spec["components"]})

    for (method, path), operation in operations(spec).items():
        roles, body = operation["x-roles"], bodies.get(operation["operationId"])
        if body:
            check(body, operation["requestBody"]["content"]["application/json"])
        for role, token in [(None, None), *tokens.items()]:
            waiting = server.review(server.agent, command("git push", ask="person"), ASYNC)["id"]
            target = path.format(id=waiting, thread="t")
            target += {"getStory": f"?id={waiting}", "pruneAudit": "?until=30d"}.get(
                operation["operationId"], "")
            reply = server.call(method, target, token, body)
            allowed = not roles or role in [*roles, "admin"]
            assert reply.status == (200 if allowed else 403 if role else 401), (target, role)
            response = (operation["responses"]["200"] if allowed
                        else spec["components"]["responses"]["Problem"])
            kind = reply.headers["Content-Type"].split(";")[0]
            check(reply.json if kind.endswith(("/json", "+json")) else reply.text,
                  response["content"][kind])


def test_rules_and_the_model_decide_and_a_repeated_id_gets_the_same_verdict(server, model):
    assert server.review(server.agent, command("make test"))["outcome"] == "allow"
    assert server.review(server.agent, command("terraform destroy"), ASYNC)["decider"] == "rule"
    model.script(deny())
    first = server.review(server.agent, command("git push", id="r"))
    assert (first["outcome"], first["decider"]) == ("deny", "model")
    assert server.review(server.agent, command("git push", id="r")) == first
    assert len(model.requests) == 1
    assert_problem(server.post("/v1/reviews", server.agent, command("ls", id="r")), 409, "another")


@pytest.mark.parametrize("name", ["a/b c", "..", "100%", "é?#"])
def test_any_name_survives_the_path_and_an_async_review_is_long_polled(server, model, name):
    gate = threading.Event()
    model.script(allow(gate=gate))
    entries = {"entries": [{"role": "user", "text": "Ship it."}]}
    assert server.post(f"/v1/threads/{quote(name, safe='')}/entries", server.agent,
                       entries).json == {"accepted": 1}
    reply = server.post("/v1/reviews", server.agent, command("git push", id=name, thread=name),
                        ASYNC)
    assert (reply.status, reply.json["outcome"], reply.json["status"]) == (202, "deny", "pending")
    assert server.get(reply.headers["Location"], server.agent).json["status"] == "pending"
    poll = server.send("GET", reply.headers["Location"] + "?wait=50", server.agent)
    gate.set()
    verdict = server.receive(poll).json
    assert (verdict["id"], verdict["outcome"]) == (name, "allow")
    assert model.requests[0].entries == [("user", "Ship it.")]


def test_a_malformed_request_is_refused_with_its_cause(server, model):
    for body, cause in [
        ("", "bad JSON"), ("[]", "must be a JSON object"), ("{}", "action is missing"),
        ('{"action": {"kind": "command", "command": "ls", "command": "rm -rf /"}}', "duplicate"),
        (command("ls", thraed="t"), "thraed is not a known field"),
        ({"action": {"kind": "network", "host": "a", "port": 0}}, "action.port"),
        ("[" * 100000, "nested deeper"),
    ]:
        assert_problem(server.post("/v1/reviews", server.agent, body), 400, cause)
    for path, status, cause in [
        ("/v1/reviews/a%00b", 400, "UTF-8"), ("/v1/reviews/%zz", 400, "UTF-8"),
        ("/v1/reviews/" + "x" * 257, 400, "256 bytes"), ("/v1/reviews/x?wait=301", 400, "wait"),
        ("/v1/reviews/x?wait=1&wait=2", 400, "twice"), ("/v1/reviews/x", 404, "no such review"),
        ("/v2/reviews", 404, "no such route"), ("/v1/reviews", 405, "POST"),
    ]:
        assert_problem(server.get(path, server.agent), status, cause)
    assert_problem(server.post("/v1/threads/t/entries", server.agent,
                               {"entries": [{"role": "system", "text": ""}]}), 400, "entries[0]")
    assert_problem(server.get("/v1/audit?tenant=other", server.token("auditor")), 400, "tenant")
    assert not model.requests


def test_two_framings_are_refused_and_chunks_are_read(server):
    body = json.dumps(command("make test"))
    for lines in (["Content-Length: 5", "Content-Length: 6"],
                  ["Content-Length: 5", "Transfer-Encoding: chunked"]):
        assert answer_on(server.raw(head(server, *lines))).status == 400
    assert server.review(server.agent, iter([body[:9].encode(), body[9:].encode()]))[
        "outcome"] == "allow"


def test_a_body_at_the_limit_is_judged_and_one_over_it_is_refused(server):
    body = json.dumps(command("make test")).ljust(BODY_MAX).encode()
    assert server.review(server.agent, body)["outcome"] == "allow"
    for large in (body + b" ", iter([body, b" "])):
        assert_problem(server.post("/v1/reviews", server.agent, large), 413, str(BODY_MAX))
    assert_problem(answer_on(server.raw(head(server, f"Content-Length: {BODY_MAX + 1}"))), 413, "")
    assert_problem(server.post("/v1/reviews", "approvd_wrong", body), 401, "unknown")
    assert server.call("GET", "/healthz", headers={"X-Filler": "x" * 4000}).status == 200
    assert server.call("GET", "/healthz", headers={"X-Filler": "x" * 9000}).status == 431


def test_bodies_under_way_are_bounded_for_each_token_and_together(server):
    held = []

    def is_refused(token):
        return server.post("/v1/reviews", token, command("make test")).status == 429

    other = server.token()
    for token in [server.token() for _ in range(4)]:
        assert not is_refused(other)
        held += [server.raw(head(server, f"Content-Length: {BODY_MAX}", token=token)
                            + " " * (BODY_MAX - 1)) for _ in range(8)]
        wait_for(lambda: not unread_bytes(server.port))
        assert is_refused(token)
    assert is_refused(other)
    for connection in held:
        connection.close()
    wait_for(lambda: not is_refused(token))


def test_only_an_agents_routes_take_a_large_body(server):
    for method, path, token in (("GET", "/healthz", None),
                                ("POST", "/v1/reviews/x/approve", server.token("approver"))):
        assert server.call(method, path, token, "{}").status in (200, 404)
        for body in b" " * 2000, iter([b" " * 2000]):
            assert_problem(server.call(method, path, token, body), 413, "1024")


def test_slow_clients_are_cut_off_and_one_that_waits_for_a_verdict_is_not(server, model):
    gate = threading.Event()
    model.script(allow(gate=gate))
    patient = server.send("POST", "/v1/reviews", server.agent, command("git push"))
    with server.raw("POST /v1/reviews HTTP/1.1\r\nHost") as slow_head:
        slow_body = server.raw(head(server, "Content-Length: 100") + "{")
        assert_problem(answer_on(slow_body), 408, "too slowly")
        assert slow_head.recv(1) == b""
    gate.set()
    assert server.receive(patient).json["outcome"] == "allow"


def test_a_connection_is_kept_after_a_verdict_and_after_a_refusal(server):
    connection = server.send("GET", "/v1/reviews/x")
    line = connection.sock
    assert Reply.read(connection.getresponse()).headers["WWW-Authenticate"] == "Bearer"
    for body, status in ("{", 400), (json.dumps(command("make test")), 200):
        connection.request("POST", "/v1/reviews", body, {"Authorization": f"bearer {server.agent}"})
        assert Reply.read(connection.getresponse()).status == status
        assert connection.sock is line
    connection.close()


def test_nono_is_answered_for_each_host_and_port_apart(server, model):
    def ask(**request):
        body = {"backend": "approvd", "request": {"request_id": "1", "reason": None,
                                                  "child_pid": 7, "session_id": "s", **request}}
        return server.post(f"/v1/nono?access_token={server.agent}", None, body)

    def connect(port):
        return ask(capability_type="network", host="one.example", port=port, protocol="tcp",
                   resolved_ips=[]).json

    model.script(allow(), deny(reason="Not that port."))
    assert connect(443)["decision"] == "granted"
    assert [connect(22)[key] for key in ("decision", "reason")] == ["denied", "Not that port."]
    ask(capability_type="capability", path="/etc/hosts", access="ReadWrite")
    ask(capability_type="endpoint", method="PUT", upstream="https://one.example", path="/x")
    assert model.actions[2:] == [
        {"kind": "file", "op": "write", "path": "/etc/hosts"},
        {"kind": "tool", "name": "http_request",
         "arguments": {"method": "PUT", "upstream": "https://one.example", "path": "/x"}}]
    assert ask(capability_type="command", command="terraform",
               args=["echo", "destroy"]).json["decision"] == "denied"
    assert_problem(ask(capability_type="device"), 400, "capability_type")
    assert_problem(ask(capability_type="command", command="ls"), 400, "action.command")
    assert server.get(f"/v1/reviews/x?access_token={server.agent}").status == 401
