"""replay and suggest, on one history in each place."""

import json
import os
import pty

import pytest
from support.model import Status, allow, deny
from support.record_keeper import keep
from support.records import command, said

RUNNERS = ["python3.12 tool", "npm run lint", "cargo test", "./deploy.sh now", "just lint",
           "rm notes", "guile main", "rails runner", "npm t", "cargo r", "unheard-of status",
           "./git add .", "git fetch", "git clone here", "kubectl get pods", "gh auth token"]


def connect(host):
    return {"action": {"kind": "network", "host": host, "port": 443}}


def add_history(keeper):
    def review(record, step=None, times=1):
        for _ in range(times):
            keeper.box.model.script(*filter(None, [step]))
            keeper.review(record)

    review(command("git tag old", agent="earlier"), deny())
    review(command("git push origin docs # \x1b[2J\nls", id="pushed", agent="a"), allow("medium"))
    review(command("git commit -m x", id="failed", agent="a"), Status(401))
    review(command("make", id="made", agent="a"))
    review(command("deploy", id="asked", agent="a", context=said("Ship it.")), allow())
    for record, step in [
        (command("git add . && git commit -m 'Fix it'"), allow()),
        (command("git tag v1; git add ."), allow()),
        (command("git merge topic"), allow("medium")),
        (command("git push origin main"), deny()),
        (connect("one.example"), allow()),
        (connect("two.example"), deny()),
    ]:
        review({**record, "agent": "a"}, step, times=3)


@pytest.fixture(scope="module", params=["local", "postgres", "endpoint"])
def history(request, postgres):
    with keep(request.param, postgres) as keeper:
        add_history(keeper)
        yield keeper


def lines(history, *args):
    return [json.loads(line) for line in history.text(*args, "--json").splitlines()]


def test_suggest_proposes_rules_with_what_they_save_and_change(history):
    found = {item["rule"]: (item["saved"], [change["id"] for change in item["changes"]])
             for item in lines(history, "suggest", "--agent", "a")}
    assert found == {
        'prefix_rule(pattern=["git", "add"], decision="allow")': (3, []),
        'prefix_rule(pattern=["git", "commit"], decision="allow")': (3, ["failed"]),
        'prefix_rule(pattern=["git", "push"], decision="forbidden")': (3, ["pushed"]),
        'network_rule(host="one.example", protocol="https", decision="allow")': (3, []),
        'network_rule(host="two.example", protocol="https", decision="forbidden")': (3, []),
    }
    assert "suggest no rule" in history.audit("suggest", "--agent", "earlier").stderr


def test_suggest_never_allows_a_runner(box, api):
    for text in [*RUNNERS, "gh pr view 1"] * 3:
        api.review(command(text))
    found = box.approvd("audit", "suggest").stdout
    assert found.count("_rule(") == 1 and '["gh", "pr", "view"]' in found


def test_suggest_forbids_no_more_than_was_denied(box, api, model):
    for record, step in [
        (command("git push origin topic"), allow()),
        (command("git push --force origin main"), deny()),
        (command("npm run deploy"), deny()),
        (command("python3 <<EOF\nprint(1)\nEOF"), deny()),
        (connect("one.example"), allow()),
    ] * 3 + [({"action": {"kind": "permissions", "hosts": ["one.example"]}}, deny())]:
        model.script(step)
        api.review(record)
    assert [line for line in box.approvd("audit", "suggest").stdout.splitlines()
            if "_rule(" in line] == [
        'prefix_rule(pattern=["git", "push", "--force"], decision="forbidden")',
        'prefix_rule(pattern=["npm", "run", "deploy"], decision="forbidden")']


def test_the_suggestions_are_a_rules_file_that_replay_agrees_with(history):
    text = history.text("suggest")
    assert "\x1b" not in text
    path = history.box.write("new.rules", text)
    calls = len(history.box.model.requests)
    changes = lines(history, "replay", "--rules", path, "--rules-only")
    assert [(item["id"], item["was"], item["now"]) for item in changes] == [
        ("failed", "incomplete", "allowed"), ("pushed", "allowed", "denied")]
    assert "2 of 23 verdicts" in history.text("replay", "--rules", path, "--rules-only")
    assert len(history.box.model.requests) == calls


def test_replay_shows_what_a_removed_rule_would_send_to_review(history):
    empty = history.box.write("trial/config.toml", "")
    change, = lines(history, "replay", "--config", empty, "--rules-only")
    assert (change["id"], change["now"]) == ("made", "reviewed")


def test_replay_asks_another_model_under_another_policy_and_records_nothing(history):
    model = history.box.model
    before = history.text("verify"), history.sql("SELECT * FROM notes;")
    model.script(deny(reason="Not on a Friday."))
    change, = lines(history, "replay", "--program", "deploy",
                    "-c", "auto_review.model=other", "-c", "auto_review.extra_policy=No Fridays.")
    assert [change[key] for key in ("id", "was", "now", "reason")] == [
        "asked", "allowed", "denied", "Not on a Friday."]
    request = model.requests[-1]
    assert request.body["model"] == "other" and "No Fridays." in request.system
    assert request.entries == [("user", "Ship it.")]
    assert "8 of 23 verdicts would change" in history.text("replay")
    assert (history.text("verify"), history.sql("SELECT * FROM notes;")) == before


def test_a_model_that_fails_in_replay_is_an_error_and_no_change(history):
    history.box.model.script(Status(401))
    result = history.audit("replay", "--program", "deploy")
    assert result.returncode == 125 and "0 of 1 verdicts" in result.stdout
    assert "1 of the reviews could not be replayed" in result.stderr and "401" in result.stderr


def test_replay_draws_progress_on_a_terminal(history):
    ours, theirs = pty.openpty()
    with history.box.spawn("approvd", "audit", "replay", "--limit", "5", *history.flags,
                           env=history.env, stderr=theirs) as process:
        assert "of 5 verdicts" in process.stdout.read()
    assert b" 2/5" in os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
