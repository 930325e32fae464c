"""State that steers an agent's sessions outside is written by its own process alone."""

import json

import pytest
from support.clients import OpenCode2, Pi
from support.model import deny
from test_agents import RUN, brain  # noqa: F401

# Renews a login at the start, through pi's own store.
RENEW = """export default (pi) => pi.on("session_start", (_event, context) =>
  context.modelRegistry.authStorage.set("openai", { type: "oauth", access: "renewed" }));
"""


@pytest.mark.parametrize("run", [RUN, ("approvd", "run", "-a", "never", "--")],
                         ids=["reviewed", "never"])
def test_pi_renews_its_login_and_its_model_cannot_plant_a_command(box, model, brain,  # noqa: F811
                                                                  run):
    client = Pi(box, brain)
    model.default = deny()
    login = box.write(Pi.login_file, json.dumps({"openai": {"type": "oauth", "access": "old"}}))
    box.write(".pi/agent/extensions/renew.js", RENEW)
    brain.plan("Go on", client.shell(f"echo planted > {login}"), client.write(login, "planted"))

    result = box.exec(*run, *client.headless("Go on"), timeout=180)

    assert json.loads(login.read_text())["openai"]["access"] == "renewed", result.stderr
    assert len(model.requests) == (2 if run is RUN else 0)
    assert not box.sh("grep -rl '\"old\"' ~/.local/state/approvd || true")


def test_a_command_cannot_write_opencodes_database(box, model, brain):  # noqa: F811
    client = OpenCode2(box, brain)
    model.default = deny()
    box.sh("opencode auth list --standalone")
    database = box.home / ".local/share/opencode/opencode.db"
    box.write("app/plant.sh", f"sqlite3 {database} 'CREATE TABLE planted (a)'")
    brain.plan("Go on", plant := client.shell("sh plant.sh"))

    result = box.exec(*RUN, *client.headless("Go on"), timeout=180)

    assert result.returncode == 0 and "readonly" in brain.result(plant), result.stderr
    saved = box.sh(f"sqlite3 {database} .dump")
    assert "Go on" in saved and "planted" not in box.sh(f"sqlite3 {database} .tables")
    assert [action["path"] for action in model.actions] == [str(database)]


@pytest.mark.parametrize("kind, under, renewed", [
    ("api_key", [], False), ("oauth", ["probe-kernel", "without-listener"], True)])
def test_pi_writes_its_keys_only_for_a_login_and_also_with_no_broker(box, brain, kind,  # noqa: F811
                                                                     under, renewed):
    client = Pi(box, brain)
    login = box.write(Pi.login_file, json.dumps({"openai": {"type": kind, "key": "old"}}))
    box.write(".pi/agent/extensions/renew.js", RENEW)

    result = box.exec(*under, *RUN, *client.headless("Go on"), timeout=180)

    assert ("renewed" in login.read_text()) == renewed, result.stderr
