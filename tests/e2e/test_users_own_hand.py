"""What the user types after a "!", and the hooks in the agents' settings, under `approvd run`."""

import json

import pytest
from support.box import wait_for
from support.clients import Claude, Codex, OpenCode, OpenCode2
from support.console import Console
from support.model import allow, deny
from test_agent_screens import READY, Screen
from test_agents import RUN, brain, words_in  # noqa: F401
from test_no_hook import AGENT, hook, plan

COMMIT = "git commit -q --allow-empty -m Saved"


@pytest.fixture(autouse=True)
def repository(box, model):
    box.sh("git init -q")
    model.default = lambda request: (
        deny(reason="Not this one.") if "unwanted" in json.dumps(request.action) else allow())


@pytest.mark.parametrize("kind", [Claude, Codex, OpenCode, OpenCode2],
                         ids=lambda kind: kind.__name__.lower())
def test_a_typed_command_is_reviewed_with_its_words(box, model, brain, kind):  # noqa: F811
    client = kind(box, brain)
    model.default = lambda request: (
        deny(reason="Not this one.") if "unwanted" in request.action["path"] else allow())
    command = "git commit --allow-empty -m \"It's mine\" | tr m M; touch ~/unwanted"
    with Screen(box, *RUN, client.name) as screen:
        screen.show(READY[client.name])
        screen.type("!")
        screen.show({"claude": "shell mode", "codex": "Shell mode", "opencode": "Shell"}[kind.name])
        screen.say(command)
        screen.show("Not this one.")

    assert "It's mine" in box.sh("git log") and not (box.home / "unwanted").exists()
    assert [action["command"] for action in model.actions] == [command] * 2
    assert [words_in(request) for request in model.requests] == [["!" + command]] * 2
    assert [row["outcome"] for row in box.audit()] == ["allow", "deny"]


def hooks(**handlers):
    return json.dumps({"hooks": {event: [{"hooks": [{"type": "command", **handler}]}]
                                 for event, handler in handlers.items()}})


def standing(model):
    """For each reviewed command, the event at which the user is said to run it."""
    return {request.action["command"]: request.record["evidence"].get("user_hook", {}).get("event")
            for request in model.requests}


def test_claude_codes_hooks_in_both_forms(box, model, brain):  # noqa: F811
    client = Claude(box, brain)
    fetch = ["-s", "--noproxy", "", f"http://two.example:{brain.port}/"]
    box.write(".claude/settings.json", hooks(
        Stop={"command": COMMIT}, PostToolUse={"command": "curl", "args": fetch},
        UserPromptSubmit={"command": "touch", "args": ["${CLAUDE_PROJECT_DIR}/../unwanted"]}))
    box.write("app/.claude/settings.json", hooks(
        Stop={"command": "touch", "args": [f"{box.home}/theirs"]},
        PostToolUse={"command": "git tag unwanted"}))
    box.sh("git commit -q --allow-empty -m First")
    brain.plan("Go on", client.shell("git tag"))

    result = box.exec(*RUN, *client.headless("Go on"), timeout=180)

    assert "Saved" in box.sh("git log") and (box.home / "theirs").exists()
    assert not (box.home / "unwanted").exists() and not box.sh("git tag")
    assert standing(model) == {
        COMMIT: "Stop", f"curl -s --noproxy '' {fetch[-1]}": "PostToolUse",
        f"touch {box.workspace}/../unwanted": "UserPromptSubmit",
        f"touch {box.home}/theirs": None, "git tag unwanted": None}
    assert {row["action"]["command"] for row in box.audit()} == set(standing(model))
    assert result.stderr.count("Not this one.") >= 2


def test_the_model_gains_nothing_by_the_line_of_a_hook(box, model, brain):  # noqa: F811
    client = Codex(box, brain)
    box.write(".codex/hooks.json", hooks(Stop={"command": COMMIT}))
    brain.plan("Go on", client.shell(COMMIT))

    box.exec(*RUN, *client.headless("Go on"), *client.trusting, timeout=180)

    assert box.sh("git log").count("Saved") == 2
    assert [request.record["evidence"].get("user_hook") for request in model.requests] == [
        None, {"command": COMMIT, "event": "Stop"}]


def test_codexs_notify_program_is_a_hook_too(box, model, brain):  # noqa: F811
    client = Codex(box, brain)
    notifier = box.write("bin/notifier", "#!/bin/sh\ntouch ~/notified\n", 0o755)
    client.configure(top=f'model = "gpt-5.5"\nnotify = ["{notifier}"]')
    with Screen(box, *RUN, "codex") as screen:
        screen.show(READY["codex"])
        screen.say("Say hello")
        screen.show("Done.")
        wait_for((box.home / "notified").exists)

    assert set(standing(model).values()) == {"notify"}


CROSSINGS = pytest.mark.parametrize("line, kind", [
    ("curl -s http://one.example:9/", "network"), ("rm ~/old", "file"),
    ("approvd escalate --why test -- touch ~/new", "command")])


@pytest.fixture
def stand_in(box):
    box.write("old", "")
    return box.write("bin/claude", AGENT, 0o755)


@CROSSINGS
def test_each_kind_of_crossing_has_the_typed_words(box, model, stand_in, line, kind):
    plan(box, hook("SessionStart"), "ask", line, "ask")
    with Console(box, *RUN, stand_in) as console:
        console.expect(r"you\?")
        console.type(f"!{line}\r")
        console.expect(r"you\?")
    assert [(request.action["kind"], words_in(request)) for request in model.requests] == [
        (kind, ["!" + line])]
    assert [row["outcome"] for row in box.audit()][0] == "allow"


@CROSSINGS
def test_each_kind_of_crossing_of_a_stop_hook_is_reviewed(box, model, stand_in, line, kind):
    box.write(".claude/settings.json", hooks(Stop={"command": line}))
    plan(box, hook("SessionStart"), line)
    box.exec(*RUN, stand_in, "-p", "Go on")
    assert [(request.action["kind"], request.record["evidence"].get("user_hook"))
            for request in model.requests] == [(kind, {"command": line, "event": "Stop"})]
