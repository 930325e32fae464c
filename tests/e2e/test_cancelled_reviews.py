"""After Ctrl-C, what was printed, what happened and the audit agree."""

import threading

import pytest
from support import web
from support.box import wait_for
from support.console import Console
from support.model import allow

RUN = "approvd", "run", "--approve-for-me", "--"
STEPS = {
    "write": "touch ~/out",
    "exec": "env mkdir out",
    "escalation": "approvd escalate --why test -- touch ~/out",
    "connection": "curl -sf -o out http://one.example:$PORT/",
}


@pytest.fixture
def gate(box, model):
    box.rules('prefix_rule(["mkdir"], "prompt")')
    event = threading.Event()
    model.default = allow(gate=event)
    with web.tcp(web.Count) as server:
        box.env["PORT"] = str(server.port)
        yield event
        event.set()


def happened(box):
    return (box.home / "out").exists() or (box.workspace / "out").exists()


def settled(box):
    """The cancelled review's row and the one that overrules it, once the first has its verdict."""
    rows = box.audit()
    return len(rows) > 1 and all(row["status"] != "pending" for row in rows) and rows


@pytest.mark.parametrize("form", ["exec {}", "(trap '' INT; exec {}) & wait"],
                         ids=["ends", "outlives_the_signal"])
@pytest.mark.parametrize("step", STEPS)
def test_a_cancelled_review_is_overruled_in_the_audit(box, model, gate, step, form):
    with Console(box, *RUN, "sh", "-c", form.format(STEPS[step])) as console:
        wait_for(lambda: model.requests)
        console.type("\x03")
        shown = console.expect(r"refused .*\[incomplete (\w+)\]")[1]
        assert console.wait() == 130
    gate.set()
    first, last = wait_for(lambda: settled(box))
    assert (first["outcome"], last["outcome"], last["id"]) == ("allow", "deny", shown)
    assert f"{first['id']} was cancelled" in last["reason"] and last["action"] == first["action"]
    assert not happened(box)


def test_a_late_allow_does_nothing_for_a_caller_that_handles_the_signal(box, model, gate):
    script = f"trap 'echo handled' INT; {STEPS['escalation']}; read line"
    with Console(box, *RUN, "bash", "-c", script) as console:
        wait_for(lambda: model.requests)
        console.type("\x03")
        console.expect("refused")
        gate.set()
        rows = wait_for(lambda: settled(box))
        console.type("\r")
        console.wait()
    assert [row["outcome"] for row in rows] == ["allow", "deny"]
    assert "handled" in console.screen and not happened(box)


def test_a_review_that_the_signal_does_not_end_is_not_called_refused(box, model, gate):
    script = "trap '' INT; touch ~/out"
    with Console(box, *RUN, "sh", "-c", script) as console:
        wait_for(lambda: model.requests)
        console.type("\x03")
        console.expect(r"\^C")
        gate.set()
        assert console.wait() == 0
    assert [row["outcome"] for row in box.audit()] == ["allow"]
    assert "refused" not in console.screen and happened(box)
