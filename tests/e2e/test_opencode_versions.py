"""What OpenCode 2 does unlike version 1. test_agents.py runs its scenarios on both."""

import json
import socket

import pytest
from support.agent_model import Call
from support.clients import OpenCode2
from support.model import allow, deny
from test_agent_screens import READY, Screen
from test_agents import RUN, brain  # noqa: F401

REGISTRATION = ".local/state/opencode/service.json"


@pytest.fixture
def client(box, brain):  # noqa: F811
    return OpenCode2(box, brain)


def test_the_background_service_is_guarded_and_no_run_uses_it(box, model, client):
    with socket.create_server(("127.0.0.1", 0)) as free:
        box.write(".config/opencode/service.json", json.dumps({"port": free.getsockname()[1]}))
    box.rules('prefix_rule(["touch", "barred"], "forbidden")')
    client.set_up()
    client.brain.plan("Make two", client.shell("touch made"), client.shell("touch barred"),
                      Call("bash", {"command": "touch barred"}),
                      asked := Call("read", {"path": str(box.write("app/.env", "plain words"))}))
    model.default = lambda request: allow() if "made" in json.dumps(request.action) else deny()

    box.exec(*client.headless("Make two"), timeout=180)

    assert {path.name for path in box.workspace.iterdir()} == {"made", ".env"}
    assert [row["outcome"] for row in box.audit("--denied")] == ["deny"] * 3
    assert "approvd denied" in client.brain.result(asked)
    service, registration = box.processes("opencode.exe"), (box.home / REGISTRATION).read_text()
    assert json.loads(registration)["pid"] in service
    wrapper = box.write("bin/opencode", f'#!/bin/sh\nexec {client.programs}/opencode "$@"\n', 0o755)
    for program in "opencode", wrapper:
        client.brain.plan("Say where", where := client.shell("echo in:$APPROVD_SOCKET"))

        result = box.approvd("run", "--yolo", "--", program, "run", "Say where", timeout=180)

        assert "in:@approvd" in client.brain.result(where), result.stderr
        assert box.processes("opencode.exe") == service
        assert (box.home / REGISTRATION).read_text() == registration


@pytest.mark.parametrize("agent", ["opencode", "generic"])
def test_a_command_cannot_take_the_services_password_or_plant_a_service(box, agent):
    def attempt(script):
        return box.approvd("run", "-a", "never", "--agent", agent, "--", "sh", "-c", script).stdout

    attempt(f"echo planted > ~/{REGISTRATION}")
    assert not (box.home / REGISTRATION).exists()
    files = [box.write(REGISTRATION, "password"), box.write(".config/opencode/service.json", "too"),
             box.write(".local/share/opencode/opencode.db", "login")]
    assert attempt(f"cat {' '.join(map(str, files))}") == "login" * (agent == "opencode")


@pytest.mark.parametrize("words", [
    "run --server http://127.0.0.1:1 Hi", "--server=http://127.0.0.1:1", "service start", "pair",
    "serve --service", "run --no-standalone Hi", "run --standalone=false Hi", "--standalone off"])
def test_each_way_to_another_server_is_refused(box, client, words):
    result = box.approvd("run", "--dry-run", "--", "opencode", *words.split())
    assert result.returncode == 125 and "opencode" in result.stderr and not result.stdout
    assert box.approvd("run", "--dry-run", "--", "opencode", "run", "--", words).returncode == 0


@pytest.mark.parametrize("version, words, expected", [
    ("1.19.5", "run Hi", "run Hi"), ("latest/2.2.5/cli", "run -- Hi", "run --standalone -- Hi"),
    ("latest/2.2.5/cli", "--standalone", "--standalone"), ("latest/2.2.5/cli", "serve", "serve"),
    ("beta/3.0.0/cli", "run Hi", ""), ("10.1.0", "run Hi", "")])
def test_the_version_is_read_from_a_program_outside_npm(box, version, words, expected):
    program = box.write("bin/opencode", f'#!/bin/sh\necho "$@" # --user-agent=opencode/{version}\n',
                        0o755)
    result = box.approvd("run", "-a", "never", "--", program, *words.split())
    assert result.stdout.strip() == expected
    assert ("only 1.x and 2.x" in result.stderr) == (not expected)


def test_without_the_plugin_no_tool_can_act(box, client):
    box.write("app/.opencode/plugins/first.js", 'export default { id: "approvd-run", setup() {} };')

    box.exec(*RUN, *client.headless("Go on"), timeout=180)

    assert client.brain.heard("Go on")
    assert {tool for request in client.brain.requests for tool in request.tools} <= {"skill"}


def test_scripts_paths_and_ask_rules_are_reviewed_for_what_they_do(box, model, client):
    def fetch(path):
        url = f"http://two.example:{client.brain.port}/{path}"
        return Call("execute", {"code": f'return (await fetch("{url}")).status'})

    model.default = lambda request: deny() if "secret" in json.dumps(request.action) else allow()
    box.write("app/opencode.json", json.dumps({"permissions": [
        {"action": "shell", "resource": "wc *", "effect": "ask"},
        {"action": "external_directory", "resource": "~/other/*", "effect": "ask"}]}))
    client.brain.plan(
        "Go on", barred := fetch("secret"), fetched := fetch("open"),
        Call("write", {"path": f"{box.home}/secret", "filePath": "notes", "content": "x"}),
        counted := client.shell("wc -c opencode.json"),
        hidden := Call("read", {"path": str(box.write("other/secret", "hidden words"))}),
        read := Call("read", {"path": str(box.write("beside/file", "plain words"))}),
        closed := Call("read", {"path": str(box.write(".ssh/key", ""))}))

    result = box.exec(*RUN, *client.headless("Go on"), timeout=180)

    told = client.brain.result
    assert "approvd denied" in told(barred) and "404" in told(fetched), result.stderr
    assert not (box.home / "secret").exists() and "opencode.json" in told(counted)
    assert "approvd denied" in told(hidden) and "plain words" in told(read)
    assert "closed" in told(closed)
    assert [action["kind"] for action in model.actions] == [
        "tool", "tool", "patch", "command", "file"]
    assert [request.record["evidence"]["ask_rules"] for request in model.requests[3:]] == [
        ["shell: wc *"], [f"external_directory: {box.home}/other/*"]]


def test_a_rule_holds_in_a_script_and_the_screen_tells_of_an_unseen_prompt(box, client):
    box.rules('prefix_rule(["touch", "barred"], "forbidden")')
    box.write("app/Makefile", "all:\n\ttouch barred\n")
    client.brain.plan("Build it", built := client.shell("make"), "Built.")
    with Screen(box, *RUN, "opencode") as screen:
        screen.show(READY["opencode"])
        screen.say("Build it")
        screen.show("Built.")
        screen.type("\x1b[A")
        screen.say(" again")
        screen.show("did not see this prompt typed")

    assert "forbids" in client.brain.result(built) and not (box.workspace / "barred").exists()
