"""What is retried and what is not, on each wire API."""

import email.utils
import time

import pytest
from support import wires
from support.model import Drop, Hang, Model, Say, Status, allow, deny
from support.records import INCOMPLETE, command, summary

DEPLOY = command("./deploy.sh")
ALLOWED = ("allow", "decided", "model")


@pytest.fixture(params=["chat", "responses", "messages"])
def wire(request, box):
    box.configure(wire_api=request.param)
    return request.param


@pytest.fixture
def spare(box):
    """A second model, set as the fallback."""
    with Model() as server:
        def configure(review=""):
            box.configure(
                review=review + '\nfallback = [{ model = "spare", model_provider = "other" }]',
                provider=f'[model_providers.other]\nbase_url = "{server.url}"\n'
                         'wire_api = "messages"')

        server.configure = configure
        configure()
        yield server


def error(status, headers=None, **fields):
    return Status(status, {"error": {"message": "scripted", **fields}}, headers or {})


def test_transient_faults_are_retried(box, model, wire):
    model.default = allow()
    for faults in ([error(503), error(529, type="overloaded_error")],
                   [error(429, {"Retry-After": "0"}), error(429, {"retry-after-ms": "1"})],
                   [Drop(), Say("I would allow this. " + allow().text)],
                   [Say('{"risk": "lo', ending="cut"), Status(200, "<html>")],
                   [error(200, code="server_error"), Say('{"outcome": "allow"}')],
                   [error(408), error(400, {"x-should-retry": "true"})]):
        model.requests.clear()
        model.script(*faults)
        verdict = box.review(DEPLOY)
        assert summary(verdict) == ALLOWED
        assert len(model.requests) == 3


def test_permanent_faults_are_not_retried(box, model, wire):
    for fault in (error(400), error(401), error(402, type="billing_error"), error(403),
                  error(404, code="model_not_found"), error(429, type="insufficient_quota"),
                  error(429, code="project_spend_limit_exceeded"),
                  error(429, details={"error_code": "enforced_spend_limit_reached"}),
                  error(400, code="context_length_exceeded"),
                  error(500, type="exceed_context_size_error"),
                  error(503, {"x-should-retry": "false"}), Say("No.", ending="refusal")):
        model.requests.clear()
        model.script(fault)
        verdict = box.review(DEPLOY)
        assert summary(verdict) == INCOMPLETE, fault
        assert verdict["risk"] is None and "could not be completed" in verdict["reason"]
        assert len(model.requests) == verdict["attempts"] == 1


def stopped(wire, reason):
    """A reply that holds a whole allow, with this stop reason."""
    reply = wires.BY_NAME[wire.replace("chat", "completions")].reply(allow().text, "done")
    if wire == "chat":
        reply["choices"][0]["finish_reason"] = reason
    else:
        reply["status" if wire == "responses" else "stop_reason"] = reason
    return Status(200, reply)


def test_only_a_known_good_stop_reason_counts(box, model, wire):
    model.default = deny()
    for reason in ("schema_enforcement_failed", "pause_turn", "tool_calls", "failed", "cancelled",
                   "stop_sequence", "something_new", "", None, 1):
        model.script(stopped(wire, reason))
        assert box.review(DEPLOY)["outcome"] == "deny", reason
    model.script(stopped(wire, {"chat": "stop", "responses": "completed"}.get(wire, "end_turn")))
    assert summary(box.review(DEPLOY)) == ALLOWED


def test_an_unfinished_message_in_a_completed_response_does_not_count(box, model):
    box.configure(wire_api="responses")
    model.default = stopped("responses", "completed")
    model.default.body["output"][-1]["status"] = "in_progress"
    verdict = box.review(DEPLOY)
    assert summary(verdict) == INCOMPLETE and "stop reason is in_progress" in verdict["reason"]


def test_a_hung_model_ends_as_incomplete_and_no_sooner_than_the_deadline(box, model, wire):
    box.configure(review="timeout_ms = 400", wire_api=wire)
    model.default = Hang()
    started = time.monotonic()
    verdict = box.review(DEPLOY)
    assert summary(verdict) == INCOMPLETE and "400 ms" in verdict["reason"]
    assert 0.39 < time.monotonic() - started < 10


def test_usage_is_reported_alike(box, wire):
    assert box.review(DEPLOY)["usage"] == {
        "input_tokens": 1900, "cached_tokens": 1500, "output_tokens": 40}


@pytest.mark.parametrize("header, value, least", [
    ("Retry-After", lambda: "1", 1), ("retry-after-ms", lambda: "400", 0.4),
    ("Retry-After", lambda: email.utils.formatdate(time.time() + 2, usegmt=True), 0.9)])
def test_the_servers_delay_is_kept(box, model, header, value, least):
    model.script(lambda _: error(429, {header: value()}))
    assert summary(box.review(DEPLOY)) == ALLOWED
    first, second = model.requests
    assert second.time - first.time >= least


def test_a_delay_past_the_deadline_is_not_waited_for(box, model):
    model.script(error(429, {"Retry-After": "3600"}))
    assert summary(box.review(DEPLOY, timeout=20)) == INCOMPLETE


def test_retries_end(box, model):
    model.default = error(503)
    verdict = box.review(DEPLOY)
    assert summary(verdict) == INCOMPLETE and "HTTP 503" in verdict["reason"]
    assert len(model.requests) == 6


def test_a_stalled_call_is_repeated_and_a_slow_one_still_counts(box, model):
    box.configure(review="timeout_ms = 3000")
    model.script(Hang(), deny())
    assert summary(box.review(DEPLOY)) == ("deny", "decided", "model")
    model.script(allow(delay=1.8), Hang())
    assert summary(box.review(DEPLOY)) == ALLOWED
    assert len(model.requests) == 4


def test_the_fallback_answers_and_a_failing_provider_is_skipped(box, model, spare):
    assert box.review(DEPLOY)["model"] == "stand-in"
    assert not spare.requests
    model.requests.clear()
    model.script(*[error(503)] * 3)
    model.default = error(401)
    for _ in range(5):
        verdict = box.review(DEPLOY)
        assert (summary(verdict), verdict["model"]) == (ALLOWED, "spare")
    assert len(model.requests) == 3 + 1 + 1
    assert spare.requests[0].body["model"] == "spare"


def test_the_fallback_answers_for_a_hung_model_within_the_deadline(box, model, spare):
    spare.configure("timeout_ms = 2000")
    model.default = Hang()
    assert box.review(DEPLOY)["model"] == "spare"


def test_a_denial_is_not_taken_to_the_fallback(box, model, spare):
    model.default = deny()
    assert box.review(DEPLOY)["outcome"] == "deny"
    assert not spare.requests


def test_a_redirect_is_not_followed(box, model):
    with Model() as elsewhere:
        model.script(Status(307, headers={"Location": elsewhere.url + "/chat/completions"}))
        assert summary(box.review(DEPLOY)) == INCOMPLETE
        assert not elsewhere.requests
