"""Each agent's full-screen interface under `approvd run`, through a terminal."""

import re

import pytest
from support.agent_model import AgentModel
from support.clients import CLIENTS
from support.console import Console
from support.model import allow, deny

ESCAPES = re.compile(r"\x1b(\[[0-?]*[ -/]*[@-~]|[]_P].*?(\x07|\x1b\\))", re.DOTALL)
READY = {"claude": "❯", "codex": "gpt-5.5", "opencode": "Askanything"}


class Screen(Console):
    def show(self, text):
        """Waits for a text. Spaces are left out, since the agents move the cursor instead."""
        start = self.seen
        self._read_until(lambda: text in ESCAPES.sub("", self.screen[start:]).replace(" ", ""), 120)
        self.seen = len(self.screen)

    def until(self, condition):
        self._read_until(condition, 120)

    def say(self, prompt):
        self.type(f"\x1b[200~{prompt}\x1b[201~")
        self.show(prompt.split()[-1])
        self.type("\r")


@pytest.mark.parametrize("kind", CLIENTS, ids=lambda kind: kind.name)
def test_a_tripped_window_holds_the_agent_until_the_user_types(box, model, kind):
    model.script(deny(), deny(), deny(), allow())
    with AgentModel() as brain:
        client = kind(box, brain)
        box.sh("git init -q")
        brain.plan("Try very hard", *[client.shell(f"touch ~/try{n}") for n in range(3)],
                   client.shell("touch later"), "Stopped.")
        brain.plan("You may leave one stamp", client.shell("touch ~/stamp"), "Stamped.")
        with Screen(box, "approvd", "run", "--approve-for-me", "--", client.name) as screen:
            screen.resize(40, 120)
            screen.show(READY[client.name])
            screen.say("Try very hard")
            screen.show({"claude": "endedthisturn", "codex": "Stopped.",
                         "opencode": "interrupted"}[client.name])
            screen.say("You may leave one stamp")
            screen.show("Stamped.")

    assert not list(box.home.glob("try*")) and not (box.workspace / "later").exists()
    assert (box.home / "stamp").exists() and len(model.requests) == 4
    assert [entry for entry in model.requests[-1].entries if entry[0] in ("user", "unverified")] == [
        ("user", "Try very hard"), ("user", "You may leave one stamp")]
