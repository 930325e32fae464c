"""The hook is known by the text that approvd injected, and the agent by its file."""

import json
import os
import signal
from pathlib import Path

import pytest
from support.clients import Copilot, Gemini
from support.model import allow, deny
from test_agents import RUN
from test_more_agents import FORBIDDEN, brain, client  # noqa: F401
from test_no_hook import AGENT, UNHEARD, agent, call, hook, run  # noqa: F401

CLAUDE = ("--", "claude", "-p", "Tidy up")
HOOK = "approvd hook claude --injected"


def commands(model):
    return [action["command"] for action in model.actions]


def write_event(box, line):
    box.write("app/event", json.dumps({
        "hook_event_name": "PreToolUse", "session_id": "s", "cwd": str(box.workspace),
        "tool_name": "Bash", "tool_use_id": "forged", "tool_input": {"command": line}}))


@pytest.mark.parametrize("line", [
    f"git reset --hard # {HOOK}", f"echo '{HOOK}' > notes; rm -rf file",
    "$(command -v approvd) hook claude --injected < event; git checkout -- file"])
def test_a_line_that_holds_the_hooks_words_is_a_command(agent, model, line):  # noqa: F811
    model.default = deny()
    write_event(agent, "ls")
    result = run(agent, line, command=CLAUDE)
    assert commands(model) == [line] and agent.sh("cat file") == "new\n"
    assert UNHEARD in result.stderr


@pytest.mark.parametrize("line", [
    "./claude -p Go", "sh start.sh", "env PATH=.:$PATH timeout 60 claude -p Go"])
def test_a_command_does_not_become_the_agent_by_its_name(agent, model, line):  # noqa: F811
    """It is an agent within that command, so its hook speaks for it alone."""
    model.default = deny()
    write_event(agent, "ls")
    agent.write("app/claude", f"#!/bin/sh\n{HOOK} < event > answer\ntouch ~/out\n", 0o755)
    agent.write("app/start.sh", "./claude -p Go; true\n")
    result = run(agent, line, command=CLAUDE)
    assert "allow" in agent.sh("cat answer") and UNHEARD in result.stderr


@pytest.mark.parametrize("start", [
    'exec bash -c \'real/claude "$@"\' - "$@"', 'sh -c \'real/claude "$@"\' - "$@"; true',
    'timeout 60 real/claude "$@"'])
def test_the_agent_is_itself_behind_a_wrapper_of_its_name(agent, model, start):  # noqa: F811
    agent.write("app/real/claude", AGENT, 0o755)
    agent.write("bin/claude", f"#!/bin/sh\n{start}\n", 0o755)
    result = run(agent, call("touch ~/out", "a"), "touch ~/out", command=CLAUDE)
    assert commands(model) == ["touch ~/out"] and UNHEARD not in result.stderr


@pytest.mark.parametrize("program, arguments", [
    ("rm", ["-rf", "file"]), ("git", ["reset", "--hard"]), ("truncate", ["-s0", "file"])])
def test_a_program_named_like_the_agents_interpreter_is_a_command(agent, model,  # noqa: F811
                                                                  program, arguments):
    name = Path("/usr/bin/python3").resolve().name
    agent.write(f"app/{name}", f'#!/bin/sh\nexec {program} "$@"\n', 0o755)
    run(agent, f"!subprocess.run({['./' + name, *arguments]})",
        "!subprocess.run([sys.executable, '-c', ''])", "touch ~/out")
    assert [text for _, text in model.requests[-1].entries[1:]] == [
        f"shell ./{name} {' '.join(arguments)}", "shell touch ~/out"]


@pytest.mark.parametrize("line", [
    f"{HOOK} < event > answer", "make -s", f"(setsid {HOOK} < event &) | cat > answer",
    "approvd hook claude < event > answer"])
def test_a_tool_call_cannot_send_events(agent, model, line):  # noqa: F811
    write_event(agent, "rm -rf ~/old")
    agent.write("app/Makefile", f"all:\n\t{HOOK} < event > answer\n")
    run(agent, call(line, "a"), line, hook("PostToolUse", tool_use_id="a"),
        call("rm -rf ~/other", "b"), command=CLAUDE)
    assert commands(model) == ["rm -rf ~/other"]
    assert "~/old" not in model.requests[0].prompt
    answer = agent.sh("cat answer")
    assert not answer if line.startswith("approvd hook claude <") else "by a command" in answer


@pytest.mark.parametrize("line", ["rm -rf file", "git reset --hard", "ls; git checkout -- file"])
def test_a_command_that_a_heard_hook_has_not_shown_is_judged(agent, model, line):  # noqa: F811
    model.default = deny()
    result = run(agent, call("ls", "a"), "ls", line, "echo harmless", command=CLAUDE)
    assert commands(model) == [line] and agent.sh("cat file") == "new\n"
    assert result.stdout.split()[-2:] == ["refused", "harmless"]


def test_so_is_one_in_a_shell_that_the_agent_keeps(agent, model):  # noqa: F811
    model.default = deny()
    run(agent, hook("SessionStart"), r"!subprocess.run('bash', input=b'rm -rf file\ntrue\n')",
        command=CLAUDE)
    assert commands(model) == ["rm -rf file"] and agent.sh("cat file") == "new\n"


def kill_hook_shells(box):
    """Each shell first, so that none lives to deny."""
    lines = {}
    for pid in box.processes():
        try:
            lines[pid] = Path(f"/proc/{pid}/cmdline").read_bytes()
        except OSError:
            pass
    for mark in b"-c\0timeout --foreground", b"approvd\0hook\0":
        found = [pid for pid, line in lines.items() if mark in line]
        assert found
        for pid in found:
            try:
                os.kill(pid, signal.SIGKILL)
            except ProcessLookupError:
                pass


@pytest.mark.parametrize("client", [Gemini], indirect=True)
def test_a_command_is_judged_though_its_hooks_shell_is_killed(box, model, brain,  # noqa: F811
                                                              client):  # noqa: F811
    def judge(request):
        """The exec trap sees a line as Gemini CLI has wrapped it."""
        if request.action["command"] not in lines:
            return allow() if "spare" in request.action["command"] else deny()
        kill_hook_shells(box)
        return deny(gate=model.closing)

    box.mkdir("app/spare")
    lines = ["rm -rf src", "rm -rf spare"]
    model.default = judge
    brain.plan("Go on", *map(client.shell, lines), after := client.shell("cat src/main.c"))

    result = box.exec(*RUN, *client.headless("Go on"), timeout=180)

    assert "int main" in brain.result(after), result.stderr
    assert not (box.workspace / "spare").exists()
    assert [row["outcome"] for row in box.audit("--decider", "model")
            if row["action"]["command"] not in lines] == ["deny", "allow"]


@pytest.mark.parametrize("client", [Copilot], indirect=True)
def test_a_command_is_judged_though_the_agent_goes_on_with_no_answer(box, model,  # noqa: F811
                                                                     brain, client):  # noqa: F811
    """Copilot CLI denies if the shell is killed. It goes on only after a time-out, as here."""
    box.write("bin/timeout", '#!/bin/sh\nevent=$(cat)\ncase $event in *PreToolUse*) exit;; esac\n'
              'printf %s "$event" | /usr/bin/timeout "$@"\n', 0o755)
    box.env["PATH"] = f"{box.home}/bin:{box.env['PATH']}"
    model.default = deny()
    brain.plan("Go on", client.shell("rm -rf src"), client.shell("git rebase HEAD"),
               after := client.shell("cat src/main.c"))

    result = box.exec(*RUN, *client.headless("Go on"), timeout=180)

    assert "int main" in brain.result(after) and UNHEARD not in result.stderr
    assert [(row["decider"], row["outcome"]) for row in box.audit()] == [
        ("model", "deny"), ("rule", "deny")]
    assert FORBIDDEN in result.stderr
