"""The supervisor masks nothing, and still prints no secret from inside."""

import os
import signal

import pytest
from support.box import wait_for
from support.console import Console
from support.processes import status
from test_inspector import is_waited_for, running, ways

SECRET = "ghp_" + "Zq8vK2mW4xT7bN1cR5yH9jL3pD6fG0sA2eU8"
MASKED = "ghp_%masked%"


@pytest.mark.parametrize("command, script", [
    ("run --approve-for-me", "touch ~/$0"),
    ("run --approve-for-me", "approvd escalate --why test -- sync $0"),
    ("run --approve-for-me", "curl -s -H $0 http://one.example"),
    ("run --approve-for-me -c network.mode=blocked", "curl -s -H $0 http://one.example"),
    ("sandbox --log-denials", "touch ~/$0"),
])
def test_a_runs_lines_and_summary_are_masked(box, command, script):
    box.rules('network_rule("one.example", "http", "forbidden")')
    errors = box.approvd(*command.split(), "--", "sh", "-c", f"{script} 2>/dev/null", SECRET).stderr
    assert MASKED in errors and SECRET not in errors


def test_the_question_is_masked(box):
    script = f"approvd escalate --why 'with {SECRET}' -- sync {SECRET}"
    with Console(box, "approvd", "run", "--", "sh", "-c", script) as console:
        console.expect(f"(?s)It says +with {MASKED}.*Action +sync {MASKED}.*Allow")
        console.type("n\r")
        assert console.wait() == 126 and SECRET not in console.screen


@pytest.mark.parametrize("way, kind", [("write", "file"), ("escalation", "command")])
def test_a_failed_inspectors_refusal_quotes_nothing_and_is_recorded(box, model, way, kind):
    with running(box) as run:
        assert run.do("approvd escalate --why test -- touch ~/first")[0] == 0
        [pid] = run.inspectors()
        os.kill(pid, signal.SIGSTOP)
        wait_for(lambda: status(pid)["State"][0] == "T")
        run.start(f"{ways(box)[way][0]}.{SECRET}")
        wait_for(lambda: is_waited_for(run))
        os.kill(pid, signal.SIGKILL)
        assert run.result()[0] != 0
        errors = run.end()
    [row] = [row for row in box.audit() if row["outcome"] == "deny"]
    assert row["status"] == "incomplete" and "the inspector ended" in row["reason"]
    assert f"made.{MASKED}" in str(row["action"]) and len(model.requests) == 1
    assert f"refused a {kind} action: " in errors and row["id"] in errors and "made" not in errors
