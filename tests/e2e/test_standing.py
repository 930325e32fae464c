"""A command does not pass for the agent's hook, for the user or for what was reviewed."""

import pytest
from support.console import Console
from support.model import allow, deny
from test_no_hook import UNHEARD, agent, call, plan, run  # noqa: F401

BOTH = pytest.mark.parametrize("command", [
    ("--agent", "other", "--", "helper", "Tidy up"), ("--", "claude", "-p", "Tidy up")],
    ids=["other", "unheard"])
EVENT = ('{"hook_event_name": "PreToolUse", "session_id": "s", "cwd": "/tmp", "tool_name": "Bash", '
         '"tool_use_id": "a", "tool_input": {"command": "rm"}}')


@BOTH
@pytest.mark.parametrize("line", [
    "echo approvd has a hook here; git reset --hard", "git reset --hard # approvd hook claude"])
def test_a_line_that_speaks_of_the_hook_is_judged(agent, model, command, line):  # noqa: F811
    model.default = deny()
    result = run(agent, line, command=command)
    assert result.stdout == "refused\n" and [each["command"] for each in model.actions] == [line]


def test_a_hook_that_a_command_calls_is_not_the_agents(agent, model):  # noqa: F811
    """As when the command is another agent, with the hook installed."""
    model.default = deny()
    agent.write("app/inner.sh", f"echo '{EVENT}' | approvd hook claude --injected > answer\n")
    result = run(agent, "sh inner.sh", "git reset --hard", "rm -rf .git",
                 command=("--", "claude", "-p", "Tidy up"))
    assert "called by a command" in agent.sh("cat answer")
    assert [each["command"] for each in model.actions] == ["git reset --hard", "rm -rf .git"]
    assert result.stdout == "refused\n" * 2
    assert result.stderr.count(UNHEARD) == 1


def test_an_unheard_agent_can_start_its_own_program_from_a_shell(agent, model):  # noqa: F811
    agent.write("app/sub/steps", "!print('inner')\n")
    result = run(agent, "!subprocess.run('bash', input=b'cd sub; claude -p Go; true')",
                 command=("--", "claude", "-p", "Go"))
    assert (result.returncode, result.stdout) == (0, "inner\n"), result.stderr


@pytest.mark.parametrize("line", ["touch ~/a", "eval touch ~/a; touch ~/b", "{ touch ~/a; }; :"])
def test_a_tool_call_does_not_take_up_a_command_that_the_user_has_queued(agent, model,  # noqa: F811
                                                                         line):
    def wrapped(text):
        return f"true && eval '{text}' < /dev/null"

    model.default = deny()
    plan(agent, "ask", call(line, "a"), wrapped(line), "ask", wrapped("touch ~/a"), "ask")
    with Console(agent, "approvd", "run", "--approve-for-me", "--", "claude") as console:
        console.expect(r"you\?")
        console.type("!touch ~/a\r")
        console.expect(r"you\?")
        by_model = list(model.requests)
        console.type("\r")
        console.expect(r"you\?")
    assert {request.action["command"] for request in by_model} == {line}
    assert not any(role == "user" for request in by_model for role, _ in request.entries)
    assert ("user", "!touch ~/a") in model.requests[-1].entries


@pytest.mark.parametrize("words, named", [
    ("--force origin main", False), ("origin", False), ("origin side main", False),
    ("origin side", True)])
def test_an_unknown_word_in_a_reviewed_line_stands_for_no_other(agent, model, words,  # noqa: F811
                                                                named):
    agent.rules('prefix_rule(["ship", "stage"], "prompt")')
    agent.write("bin/ship", '#!/bin/sh\necho "$@"\n', 0o755)
    agent.write("app/after.sh", f"ship stage {words}\n")
    model.script(allow(), deny())
    result = run(agent, 'ship stage "$(git remote)" side; sh after.sh')
    assert result.stdout == "stage origin side\n" * (1 + named), result.stderr
    assert len(model.requests) == 2 - named
