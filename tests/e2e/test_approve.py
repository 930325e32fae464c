"""A person's answer, through `approvd approve` and `deny` and through the API."""

import itertools
import json
import os
import pty

import pytest
from support.box import wait_for
from support.endpoint import ASYNC, RULES, Endpoint
from support.model import Status, deny
from support.records import command


def offered(box, *flags, verb="approve", **options):
    result = box.approvd(verb, "--json", *flags, **options)
    assert result.returncode == 0, result.stderr
    return [json.loads(line)["id"] for line in result.stdout.splitlines()]


def refusal(box, *args, **options):
    result = box.approvd(*args, **options)
    assert result.returncode == 125
    return result.stderr


@pytest.mark.parametrize("verb, status", [("approve", 0), ("deny", 1)])
def test_a_waiting_review_is_answered_from_another_terminal(box, verb, status):
    assert "nothing to" in box.approvd(verb).stderr
    with box.spawn("approvd", "review") as review:
        review.stdin.write(json.dumps(command("deploy", ask="person")))
        review.stdin.close()
        (id,) = wait_for(lambda: offered(box, verb=verb))
        assert box.approvd(verb, id[:6]).returncode == 0
        assert json.load(review.stdout)["decider"] == "human"
        assert review.wait() == status
    assert "already" in refusal(box, verb, id)


def test_approving_a_denial_allows_one_retry_of_that_action(box, model):
    box.rules(RULES)
    model.default = deny()
    for id, text in ("ab1", "git push"), ("ab2", "deploy"), ("c", "terraform destroy"):
        box.review(command(text, id=id))
    assert offered(box) == ["ab2", "ab1"] and offered(box, verb="deny") == []
    for id, cause in ("ab", "ab"), ("zz", "zz"), ("", "id"), ("c", "rule"):
        assert cause in refusal(box, "approve", id)
    assert "one retry" in box.approvd("approve", "ab1").stderr
    assert [box.review(command(text))["outcome"] for text in (
        "git push -f", "git push", "git push")] == ["deny", "allow", "deny"]


def test_an_id_that_was_chosen_to_be_the_start_of_another_is_not_approved_in_its_place(box, model):
    model.default = deny()
    harmless = box.review(command("deploy docs"))["id"]
    box.review(command("deploy production", id=harmless[:8]))
    assert harmless in refusal(box, "approve", harmless[:8])
    assert box.approvd("approve", harmless).returncode == 0
    assert [box.review(command(f"deploy {what}"))["outcome"]
            for what in ("production", "docs")] == ["deny", "allow"]


@pytest.mark.parametrize("keys, outcome", [("1\ny\n", "allow"), ("1\n\n", "deny"), ("2\n", "deny")])
def test_on_a_terminal_a_denial_is_shown_whole_and_inert_before_it_is_approved(box, model, keys,
                                                                               outcome):
    model.default = deny()
    action = command("deploy \x1b[2K\u202e " + "x" * 300 + " the-end")
    box.review(action)
    keyboard, terminal = pty.openpty()
    os.write(keyboard, keys.encode())
    with box.spawn("approvd", "approve", stdin=terminal, env={"COLUMNS": "80"}) as process:
        shown = "".join(process.communicate(timeout=30))
    os.close(keyboard)
    os.close(terminal)
    assert ("the-end" in shown) == keys.startswith("1")
    assert "\x1b" not in shown and "\u202e" not in shown
    assert box.review(action)["outcome"] == outcome


def test_on_an_endpoint_a_review_waits_through_a_restart_for_someone_else(box, model):
    box.configure(top="server.ask_person = true")
    model.default = Status(401)
    with Endpoint(box, db=box.home / "team.db") as server:
        agent, remote = server.token(subject="dev"), ["--endpoint", server.url]
        as_agent = {"APPROVD_TOKEN": agent}
        as_self, as_lead = ({"APPROVD_TOKEN": server.token("approver", subject=subject)}
                            for subject in ("dev", "lead"))
        for id in "first/one", "second":
            server.review(agent, command("deploy " + id, id=id), ASYNC)
        wait_for(lambda: len(offered(box, *remote, env=as_lead)) == 2)
        server.kill()
        server.start()
        poll = server.send("GET", "/v1/reviews/first%2Fone?wait=50", agent)
        assert "403" in refusal(box, "approve", "fir", *remote, env=as_agent)
        assert "someone else" in refusal(box, "approve", "fir", *remote, env=as_self)
        assert box.approvd("approve", "fir", *remote, env=as_lead).returncode == 0
        verdict = server.receive(poll).json
        assert (verdict["outcome"], verdict["approver"]) == ("allow", "lead")
        assert box.approvd("deny", "sec", *server.store).returncode == 0
        assert server.get("/v1/reviews/second", agent).json["status"] == "decided"


def test_self_approval_can_be_allowed_and_an_unanswered_review_expires(box):
    box.configure(top="server.allow_self_approval = true", review="person_timeout_ms = 1500")
    with Endpoint(box) as server:
        admin = server.token("admin")
        for id in "ab":
            server.review(admin, command("deploy " + id, id=id, ask="person"), ASYNC)
        assert server.post("/v1/reviews/b/approve", admin).status == 200
        verdict = server.get("/v1/reviews/a?wait=30", admin).json
        assert (verdict["outcome"], verdict["status"]) == ("deny", "incomplete")


def test_an_answer_to_a_review_that_has_moved_on_is_refused_and_changes_nothing(box, model):
    box.configure(review="person_timeout_ms = 2000")
    model.default = deny()
    with Endpoint(box) as server:
        agent = server.token(subject="dev")
        ann, bob = (server.token("approver", subject=name) for name in ("ann", "bob"))

        def answer(token, id, verb, expect=None):
            reply = server.post(f"/v1/reviews/{id}/{verb}", token, expect and {"expect": expect})
            return reply.status, reply.json.get("detail", "")

        def retry(id):
            return server.review(agent, command("./" + id))["outcome"]

        for id in "refused", "allowed", "expired":
            server.review(agent, command("./" + id, id=id, ask="person"), ASYNC)
        assert answer(bob, "refused", "approve", "denied") == (409, "that review still waits")
        assert answer(ann, "refused", "deny", "pending")[0] == 200
        assert answer(ann, "allowed", "approve")[0] == 200
        server.get("/v1/reviews/expired?wait=30", agent)
        for id, how in (("refused", "denied by ann"), ("allowed", "allowed by ann"),
                        ("expired", "nobody answered")):
            for verb, expect in itertools.product(("approve", "deny"), ("pending", None)):
                status, detail = answer(bob, id, verb, expect)
                assert status == 409 and how in detail
            assert how in refusal(box, "approve", id)
            assert retry(id) == "deny"

        server.review(agent, command("./judged", id="judged"))
        status, detail = answer(bob, "judged", "approve", "pending")
        assert status == 409 and "denied by the model" in detail and retry("judged") == "deny"

        assert answer(bob, "refused", "approve", "denied")[0] == 200
        assert answer(ann, "refused", "deny", "pending")[0] == 409
        assert retry("refused") == "allow"
        remote = {"env": {"APPROVD_TOKEN": bob}}
        for verb in "approve", "deny":
            assert "--retry" in refusal(box, verb, "expired", "--endpoint", server.url, **remote)
            assert box.approvd(verb, "--retry", "expired", "--endpoint", server.url,
                               **remote).returncode == 0
        assert retry("expired") == "deny"
        for body in {"expect": "allowed"}, {"expected": "denied"}, {"expect": 1}, "[]", "yes":
            assert server.post("/v1/reviews/judged/approve", bob, body).status == 400
        assert retry("judged") == "deny"


def test_a_choice_on_a_terminal_is_for_the_review_as_it_was_listed(box, api, model):
    model.default = deny()
    waiting = api.submit(command("./deploy", ask="person"))
    keyboard, terminal = pty.openpty()
    with box.spawn("approvd", "approve", stdin=terminal) as process:
        assert "STATE" in process.stdout.readline()
        assert box.approvd("deny", waiting["id"]).returncode == 0
        os.write(keyboard, b"1\ny\n")
        assert "already denied" in process.communicate(timeout=30)[1]
    os.close(keyboard)
    os.close(terminal)
    assert process.returncode == 125 and api.review(command("./deploy"))["outcome"] == "deny"
