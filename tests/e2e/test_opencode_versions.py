"""An OpenCode whose plugins approvd does not know is refused, and never runs unguarded."""

import json

import pytest
from support import isolation
from support.agent_model import AgentModel, Call
from support.clients import OpenCode

VERSION_2 = isolation.TOOLS / "opencode2/node_modules/.bin"


def findings(box):
    """The errors of setup, run and doctor."""
    checks = json.loads(box.approvd("doctor", "--json").stdout)["checks"]
    results = [box.approvd("integrations", "setup", "opencode"),
               box.approvd("run", "--approve-for-me", "--", "opencode", "--version")]
    return ([result.stderr for result in results if result.returncode]
            + [check["detail"] for check in checks if check["status"] == "failed"])


def upgrade(box):
    if not VERSION_2.exists():
        pytest.skip("OpenCode 2 is not installed; tests/run installs it")
    box.env["PATH"] = f"{VERSION_2}:{box.env['PATH']}"


def test_the_real_version_1_is_taken_and_2_is_refused(box):
    with AgentModel() as brain:
        OpenCode(box, brain)
        assert findings(box) == []
        upgrade(box)
        assert ["is OpenCode 2" in text for text in findings(box)] == [True] * 3
        assert box.approvd("integrations", "remove", "opencode").returncode == 0
        assert not (box.home / OpenCode.hook_file).exists()


@pytest.mark.parametrize("version, major", [("beta/3.0.0/cli", 3), ("10.1.0", 10)])
def test_a_later_version_is_refused_without_being_run(box, version, major):
    box.write("app/bin/opencode", f"#!/bin/sh\ntouch ran # --user-agent=opencode/{version}\n",
              0o755)
    box.env["PATH"] += f":{box.workspace}/bin"
    assert [f"is OpenCode {major}," in text for text in findings(box)] == [True] * 3
    assert not (box.workspace / "ran").exists() and not (box.home / OpenCode.hook_file).exists()


@pytest.mark.parametrize("flags, runs", [([], False), (["--shadow"], True)])
def test_after_an_upgrade_the_installed_plugin_refuses_tools(box, flags, runs):
    with AgentModel() as brain:
        OpenCode(box, brain)
        assert box.approvd("integrations", "setup", "opencode", *flags).returncode == 0
        upgrade(box)
        call = Call("shell", {"command": "touch made"})
        brain.plan("Make the file", call)
        box.exec("opencode", "run", "--standalone", "Make the file", timeout=120)
        assert (box.workspace / "made").exists() == runs
        assert ("approvd cannot guard" in brain.result(call)) != runs
