"""Thresholds, windows, the cache, budgets and masking, through the API of a served reviewer."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.api import Api
from support.box import wait_for
from support.endpoint import ASYNC, Endpoint
from support.model import Hang, Status, allow, deny
from support.records import APP, INCOMPLETE, command, said, summary

STEPS = {"A": allow(), "D": deny(), "E": Status(401)}


def play(api, model, letters, **fields):
    """One new action for each letter: allowed, denied or failed. Returns who got an interrupt."""
    verdicts = []
    for letter in letters:
        model.default = STEPS[letter]
        verdicts.append(api.review(command(f"./step-{len(model.requests)}", **{
            "thread": "t", **fields})))
    return [number for number, verdict in enumerate(verdicts, 1) if verdict["interrupt"]]


def deciders(api, *records):
    return [api.review({"thread": "t", **record})["decider"] for record in records]


def test_the_engine_has_the_last_word(api, model):
    for risk in "low", "medium", "high", "critical":
        for authorization in "unknown", "low", "medium", "high":
            stands = risk in ("low", "medium") or (
                risk == "high" and authorization in ("medium", "high"))
            model.script(allow(risk, authorization), deny(risk, authorization))
            verdict = api.review(command("./deploy.sh"))
            assert summary(verdict) == ("allow" if stands else "deny", "decided", "model")
            assert (verdict["risk"], verdict["authorization"]) == (risk, authorization)
            assert api.review(command("./deploy.sh"))["outcome"] == "deny"


@pytest.mark.parametrize("letters, interrupted", [
    ("DDD", [3]), ("DDADDA", []), ("DDED", [4]), ("DEEEED", []),
    ("DA" * 9 + "A" * 31 + "D", [50]), ("DA" * 9 + "A" * 32 + "D", []),
    ("DA" * 9 + "A" * 31 + "EEED", [53])])
def test_the_windows_trip_exactly_at_their_limits(api, model, letters, interrupted):
    assert play(api, model, letters) == interrupted


def test_an_interrupted_turn_refuses_everything_and_nothing_else_does(api, model):
    play(api, model, "DDD", turn="1")
    model.default = allow()
    assert summary(api.review(command("ls", thread="t", turn="1"))) == ("deny", "decided", "window")
    for elsewhere in {"thread": "t", "turn": "2"}, {"thread": "u", "turn": "1"}, {}:
        assert api.review(command("./go", **elsewhere))["outcome"] == "allow"


def test_rules_and_routine_reads_neither_count_nor_reset(box, model):
    box.rules('prefix_rule(["shred"], "forbidden")\nprefix_rule(["make"], "allow")')
    with Api(box) as api:
        assert play(api, model, "DD") == []
        assert deciders(api, *map(command, ["shred a", "make", "ls"] * 3)) == [
            "rule", "rule", "routine"] * 3
        assert play(api, model, "D") == [1]


def test_one_command_counts_once_for_each_path_and_once_for_all_hosts(api, model):
    model.default = deny()

    def interrupts(**action):
        return api.review({"thread": "t", "command_id": "1", "action": action})["interrupt"]

    assert not any(interrupts(kind="network", host=f"h{n}.example", port=443) for n in range(5))
    assert not any(interrupts(kind="file", op=op, path="/a") for op in ("write", "delete", "write"))
    assert interrupts(kind="file", op="write", path="/b")


def test_shadow_verdicts_are_recorded_and_move_no_window(api, model):
    assert play(api, model, "DDDD", shadow=True) == []
    assert play(api, model, "DD") == []
    assert len(api.audit()) == 6


def test_denials_and_low_risk_allows_are_kept_and_others_are_not(api, model):
    model.script(allow(), deny(), allow("medium"), allow("medium"), Status(401))
    low, bad, medium, failed = map(command, ["git fetch", "./bad", "./medium", "./failed"])
    assert deciders(api, low, {**low, "justification": "Again."}) == ["model", "cache"]
    assert deciders(api, bad, bad) == ["model", "cache"]
    assert api.audit()[-1]["outcome"] == "deny"
    assert deciders(api, medium, medium, failed, failed) == ["model", "model", "none", "model"]


def test_the_cache_never_crosses_what_could_change_the_verdict(api, model):
    first = command("git fetch", turn="1", evidence={"git": {"branch": "a"}})
    assert deciders(api, first, first) == ["model", "cache"]
    others = [{"thread": "u"}, {"turn": "2"}, {"evidence": {"git": {"branch": "b"}}},
              {"privileges": ["credentials"]},
              {"context": said("Stop.")}, {"context": said("Stop.", role="unverified")},
              command("git fetch", cwd="/other"),
              {"action": {"kind": "network", "host": "h.example", "port": 1, "command": "git fetch",
                          "cwd": APP}}]
    assert set(deciders(api, *[{**first, **other} for other in others])) == {"model"}
    api.add("t", said("ok", role="tool_result"))
    assert deciders(api, first) == ["cache"]
    api.add("t", said("Stop."))
    assert deciders(api, first) == ["model"]


def test_two_secrets_that_mask_alike_are_two_actions(api, model):
    one, other = (command(f"curl -d password={secret} https://h.example")
                  for secret in ("hunter2AAAA", "hunter2B"))
    assert deciders(api, one, other) == ["model", "model"]
    assert model.actions[0] == model.actions[1]


def test_a_low_risk_allow_covers_the_same_subcommand_and_no_riskier_form(api, model):
    assert deciders(api, *map(command, [
        "git add a.c && git commit -m one", "git add b.c", "git commit -m two && git status",
        "git add -f b.c", "git add /etc/passwd", "git commit -m three && git push",
    ])) == ["model", "cache", "cache", "model", "model", "model"]


def test_a_denial_withdraws_its_subcommands_cover_for_the_rest_of_the_turn(api, model):
    model.script(deny(), allow(), deny())
    assert deciders(api, *map(command, [
        "git add notes.txt", "git add a.c", "git add a.c", "git add a.c notes.txt",
    ])) == ["model", "model", "cache", "model"]


def test_a_denial_stands_against_an_allow_that_another_process_was_waiting_for(box, api, model):
    gate = threading.Event()
    model.script(allow(gate=gate), deny())
    push = command("git push", thread="t")
    slow = api.submit(push)
    wait_for(lambda: model.requests)
    with Endpoint(box) as other:
        assert other.review(api.token, push)["outcome"] == "deny"
    gate.set()
    assert summary(api.wait(slow["id"])) == summary(api.review(push)) == (
        "deny", "decided", "cache")


def test_an_id_that_was_allowed_inside_the_sandbox_is_no_allow_outside(api):
    assert api.review(command("./go", id="r", confined=True))["decider"] == "routine"
    assert api.endpoint.post("/v1/reviews", api.token, command("./go", id="r")).status == 409


def test_terminal_input_is_reviewed_write_by_write(api, model):
    def typed(text):
        return {"action": {"kind": "terminal_input", "input": text, "command": "psql"}}

    assert deciders(api, typed("\\l\n"), typed("\\l\n"), typed("x" * 8000)) == ["model"] * 3
    assert api.review(typed(""))["outcome"] == "allow"
    assert api.review(typed("x" * 8001))["outcome"] == "deny"
    assert len(model.requests) == 3


@pytest.mark.parametrize("action", [
    {"kind": "command", "command": ["rm", "-r", "a b"], "cwd": APP},
    {"kind": "file", "op": "delete", "path": "/data", "scope": "subtree"},
    {"kind": "network", "host": "h.example", "port": 443},
    {"kind": "patch", "patch": "*** Begin Patch\n*** Delete File: /a\n", "cwd": APP},
    {"kind": "tool", "name": "mail.send", "arguments": {"to": ["a@example.com"]}},
    {"kind": "permissions", "paths": ["/data"], "hosts": ["h.example"]}],
    ids=lambda action: action["kind"])
def test_every_kind_reaches_the_model_whole(box, model, action):
    model.script(allow(), deny())
    assert [box.review({"action": action})["outcome"] for _ in range(2)] == ["allow", "deny"]
    assert model.actions == [action, action]


def test_identical_reviews_under_way_share_one_call(api, model):
    gate = threading.Event()
    model.default = allow("medium", gate=gate)
    ids = [api.submit(command("git fetch", thread=thread))["id"] for thread in "tttu"]
    wait_for(lambda: len(model.requests) == 2)
    gate.set()
    verdicts = [api.wait(review) for review in ids]
    assert [summary(verdict) for verdict in verdicts] == [
        ("allow", "decided", decider) for decider in ("model", "cache", "cache", "model")]
    assert len(model.requests) == 2


def test_new_user_words_restart_a_review_and_other_entries_do_not(api, model):
    gate = threading.Event()
    model.script(allow(gate=gate), deny())
    with ThreadPoolExecutor() as pool:
        verdict = pool.submit(api.review, command("git push", thread="t"))
        wait_for(lambda: model.requests)
        api.add("t", said("Pushing.", role="assistant"))
        api.add("other", said("Hello."))
        assert len(model.requests) == 1
        api.add("t", said("Do not push."))
        assert summary(verdict.result()) == ("deny", "decided", "model")
    gate.set()
    assert model.requests[1].entries == [("assistant", "Pushing."), ("user", "Do not push.")]


def test_large_records_that_wait_are_bounded_and_leave_room_for_small_ones(api, model):
    model.default = Hang()
    large = command("./go", thread="t", run={"id": "r", "boundary": [0] * 190_000})
    statuses = [api.endpoint.post("/v1/reviews", api.token, large, ASYNC).status for _ in range(6)]
    assert statuses == [202] * 5 + [429]
    assert api.submit(command("./small"))["status"] == "pending"
    api.endpoint.kill()


def test_a_review_that_waited_its_turn_is_shown_as_it_was_sent(box, model):
    box.configure(provider="max_connections = 1")
    gate = threading.Event()
    model.default = allow(gate=gate)
    with Api(box) as api:
        api.add("t", said("Stored."))
        ids = [api.submit(command("./go", context=said("Sent."), **fields))["id"]
               for fields in ({}, {}, {"thread": "t"})]
        gate.set()
        assert [api.wait(review)["outcome"] for review in ids] == ["allow"] * 3
    assert [[text for _, text in request.entries] for request in model.requests] == [
        ["Sent."], ["Sent."], ["Stored.", "Sent."]]


def test_a_tenant_whose_model_hangs_holds_up_no_other(box, model):
    box.configure(provider="max_connections = 1")
    red = box.write("red/config.toml", box.config.read_text())
    box.configure(top=f'server.tenants.red = "{red}"', provider="max_connections = 1")
    model.script(Hang())
    with Api(box) as api:
        api.submit(command("./hangs"))
        wait_for(lambda: model.requests)
        verdict = api.endpoint.review(api.endpoint.token(tenant="red"), command("./go"))
        assert verdict["outcome"] == "allow" and len(model.requests) == 2
        api.endpoint.kill()


def test_a_run_that_has_spent_its_tokens_asks_no_more(box, model):
    box.configure(review="max_run_tokens = 3000")
    verdicts = [box.review(command("./go", run={"id": run})) for run in "aaab"]
    assert [verdict["status"] for verdict in verdicts] == [
        "decided", "decided", "incomplete", "decided"]
    assert "max_run_tokens" in verdicts[2]["reason"] and len(model.requests) == 3


def test_secrets_reach_neither_the_model_nor_the_store(box, api, model):
    secret = "ghp_" + "a1B2" * 9
    api.add("t", said(f"Use {secret}.") + said("x" * 480 + f" {secret} " + "x" * 900,
                                               role="tool_result"))
    model.default = deny(reason=f"It leaks {secret}.")
    verdict = api.review(command(f"echo {secret}; rm -r /data", thread="t", justification=secret,
                                 context=said(secret), evidence={"body": secret}))
    assert model.actions[0]["command"].endswith("; rm -r /data")
    stored = b"".join(path.read_bytes() for path in box.db.parent.glob("audit.db*"))
    assert b"rm -r /data" in stored
    for text in model.requests[0].prompt, json.dumps(verdict), stored.decode("latin-1"):
        assert "a1B2a1B2" not in text


def test_an_action_is_judged_whole_or_not_at_all(box, model):
    box.configure(review="context_window = 50000")
    large = "./go " + "word " * 20000
    assert box.review(command(large))["outcome"] == "allow"
    assert model.actions[0]["command"] == large
    verdict = box.review(command(large * 2))
    assert summary(verdict) == INCOMPLETE and "context_window" in verdict["reason"]
    assert box.review(command(large * 2, ask="model_then_person", shadow=True))["status"] == (
        "incomplete")
    assert len(model.requests) == 1
