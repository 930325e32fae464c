"""A laptop that uses an endpoint: the local reviewer relays, and can only tighten."""

import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from support.box import Box, wait_for
from support.endpoint import RULES, Endpoint
from support.model import deny
from support.records import APP, command

ALLOW = {"outcome": "allow", "status": "decided", "decider": "model", "reason": "Fine."}


@pytest.fixture
def laptop():
    with Box() as scratch:
        scratch.env["APPROVD_TOKEN"] = "approvd_dummy"
        yield scratch


@pytest.fixture
def server(box, laptop):
    box.rules(RULES)
    with Endpoint(box) as endpoint:
        laptop.env["APPROVD_TOKEN"] = endpoint.token(subject="dev") + "\n"
        laptop.write(laptop.config, f'endpoint = "{endpoint.url}/"')
        yield endpoint


@pytest.fixture
def faulty(laptop):
    """An endpoint that gives the next of its `replies`: (status, fields), or None to drop."""
    class Handler(BaseHTTPRequestHandler):
        def log_message(self, *_):
            pass

        def do_POST(self):
            stub.ids.append(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["id"])
            if reply := stub.replies.pop(0):
                self.send_response(reply[0])
                self.end_headers()
                self.wfile.write(json.dumps({"id": stub.ids[-1], **reply[1]}).encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as stub:
        stub.ids = []
        laptop.write(laptop.config, f'endpoint = "http://127.0.0.1:{stub.server_port}"')
        threading.Thread(target=stub.serve_forever, args=(0.01,), daemon=True).start()
        yield stub
        stub.shutdown()


def test_a_run_is_reviewed_and_recorded_there_and_the_token_stays_outside(box, laptop, server,
                                                                          model):
    script = "echo hi > ~/out; env; cat /proc/*/environ; approvd escalate --why test -- env"
    result = laptop.run(script, "--goal", "Write the greeting.")
    assert result.returncode == 0, result.stderr
    assert (laptop.home / "out").read_text() == "hi\n"
    assert laptop.env["APPROVD_TOKEN"].strip() not in result.stdout + result.stderr
    assert ("goal", "Write the greeting.") in model.requests[0].entries
    assert {row["subject"] for row in box.audit()} == {"dev"}
    assert not laptop.db.exists()


def test_local_rules_tighten_and_never_loosen(box, laptop, server, model):
    assert laptop.review(command("make test"))["decider"] == "rule"
    model.default = deny()
    laptop.rules('prefix_rule(pattern=["make"], decision="prompt")\n'
                 'prefix_rule(pattern=["ssh"], decision="forbidden", justification="Not here.")\n'
                 'prefix_rule(pattern=[["terraform", "deploy"]], decision="allow")')
    verdicts = [laptop.review(command(text))
                for text in ("make test", "ssh prod", "terraform destroy", "deploy")]
    assert [(verdict["outcome"], verdict["decider"]) for verdict in verdicts] == [
        ("deny", "model"), ("deny", "rule"), ("deny", "rule"), ("deny", "model")]
    assert "Not here." in verdicts[1]["reason"]
    assert [row["id"] for row in box.audit()[1:]] == [verdict["id"] for verdict in verdicts]


@pytest.mark.parametrize("setting", [
    f'[projects."{APP}"]\ntrust_level = "untrusted"',
    f'default_permissions = "p"\n[permissions.p.filesystem]\n":root" = "read"\n'
    f'"{APP}/notes" = "deny"'], ids=["untrusted", "denied"])
def test_what_is_not_routine_on_the_laptop_is_not_routine_there(laptop, server, setting):
    assert laptop.review(command("cat notes"))["decider"] == "routine"
    laptop.write(laptop.config, f"{laptop.config.read_text()}\n{setting}")
    assert laptop.review(command("cat notes"))["decider"] != "routine"


def test_a_wait_for_an_approver_outlives_a_restart_of_the_endpoint(laptop, server):
    approver = server.token("approver")
    with laptop.spawn("approvd", "review") as review:
        review.stdin.write(json.dumps(command("deploy", id="d", ask="person")))
        review.stdin.close()
        wait_for(lambda: server.get("/v1/reviews/d", approver).status == 200)
        server.stop()
        server.start()
        server.post("/v1/reviews/d/approve", approver)
        assert json.load(review.stdout)["outcome"] == "allow"


def test_a_bad_or_missing_token_says_so(laptop, server):
    verdict = laptop.review(command("make test"), env={"APPROVD_TOKEN": "approvd_wrong"})
    assert verdict["status"] == "incomplete" and "401" in verdict["reason"]
    result = laptop.approvd("review", input=json.dumps(command("ls")), env={"APPROVD_TOKEN": ""})
    assert result.returncode == 125 and "APPROVD_TOKEN" in result.stderr


def test_faults_are_retried_under_one_id(laptop, faulty):
    faulty.replies = [None, (503, {}), (429, {}), (200, ALLOW)]
    assert laptop.review(command("git push"))["outcome"] == "allow"
    assert len(faulty.ids) == 4 and len(set(faulty.ids)) == 1


def test_an_endpoint_that_cannot_check_the_token_has_its_reason_passed_on(laptop, faulty):
    faulty.replies = [(200, {"id": "", "outcome": "deny", "status": "incomplete",
                             "decider": "none", "reason": "No store."})]
    assert laptop.review(command("git push"))["reason"] == "No store."


def test_no_reply_but_a_verdict_on_this_record_allows(laptop, faulty):
    for reply in [(200, {}), (200, {**ALLOW, "id": "other"}), (200, {**ALLOW, "id": ""}),
                  (302, ALLOW), (403, ALLOW)]:
        faulty.replies = [reply]
        assert laptop.review(command("git push"))["status"] == "incomplete"
    laptop.rules(RULES)
    faulty.replies = [(200, ALLOW)]
    verdict = laptop.review(command("terraform destroy"))
    assert (verdict["outcome"], verdict["decider"]) == ("deny", "rule")


@pytest.mark.parametrize("listening", [False, True])
def test_a_closed_or_silent_endpoint_is_incomplete_even_for_a_local_allow(laptop, listening):
    laptop.rules(RULES)
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        if listening:
            port.listen()
        verdict = laptop.review(command("make test"), "-c", "auto_review.timeout_ms=300",
                                "--endpoint", f"http://127.0.0.1:{port.getsockname()[1]}")
    assert (verdict["outcome"], verdict["status"]) == ("deny", "incomplete")
    assert "cannot be reached" in verdict["reason"]
