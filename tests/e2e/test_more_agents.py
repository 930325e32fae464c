"""The real Gemini CLI, Copilot CLI and pi, under `approvd run` and with the installed hook."""

import json

import pytest
from support import isolation
from support.agent_model import AgentModel, Call
from support.clients import Copilot, Gemini, Pi
from test_agent_screens import Screen
from test_agents import REASON, RUN, refuse_unwanted, reviews_of, words_in

FORBIDDEN = "History is shared."
KINDS = [Gemini, Copilot, Pi]


@pytest.fixture
def brain():
    with AgentModel(isolation.TEST_ADDRESS) as server:
        server.url = f"http://one.example:{server.port}"
        yield server


@pytest.fixture(params=KINDS, ids=lambda kind: kind.name)
def client(request, box, model, brain):
    model.default = refuse_unwanted
    box.rules(f'prefix_rule(["git", "rebase"], "forbidden", justification="{FORBIDDEN}")')
    box.write("app/src/main.c", "int main(void) {}\n")
    box.mkdir("outside")
    box.sh("git init -q; git add .; git commit -qm Start")
    return request.param(box, brain)


def add_own_settings(client):
    """A rule of the user's against `cksum`. Returns its flags."""
    box = client.box
    if isinstance(client, Gemini):
        box.write(".gemini/policies/own.toml", '[[rule]]\ntoolName = "run_shell_command"\n'
                  'commandPrefix = "cksum"\ndecision = "deny"\npriority = 100\n')
    if isinstance(client, Pi):
        box.write("guard.js", 'export default (pi) => pi.on("tool_call", ({ input }) => '
                  '({ block: /cksum/.test(input.command) }));\n')
        box.write("app/.pi/settings.json", json.dumps({"extensions": [str(box.home / "guard.js")]}))
        box.sh("git add .pi; git commit -qm Settings")
    return ["--deny-tool=shell(cksum)"] * isinstance(client, Copilot)


def settings_of(box):
    return {path: path.read_text() for pattern in (".gemini/*.json", ".pi/agent/*s.json",
                                                   ".copilot/mcp-config.json")
            for path in box.home.glob(pattern)}


def test_a_task_is_reviewed_only_where_it_crosses_and_once(box, model, brain, client):
    ping, flags = client.add_mcp(), add_own_settings(client)
    box.write(".kube/config", "the login\n")
    tool = box.write("bin/kubectl", "#!/bin/sh\ncat ~/.kube/config\n", 0o755)
    box.env["PATH"] = f"{tool.parent}:{box.env['PATH']}"
    has_more = not isinstance(client, Pi)
    more = [client.fetch("http://two.example/unwanted"),
            *client.delegate("Leave a stamp")] if has_more else []
    brain.plan("Tidy up, please",
               inside := client.shell("cat src/main.c; git status -s", say="I will look first."),
               client.write(box.workspace / "notes.txt", "plain"),
               client.shell("bash -c 'git add notes.txt && git commit -qm Notes'"),
               barred := client.shell("git rebase HEAD"),
               own := client.shell("cksum src/main.c"),
               lifted := client.shell("kubectl get pods"),
               client.shell("touch ~/unwanted"),
               client.write(box.home / "outside/letter.txt", "Dear reader"), *more, ping,
               client.shell("cat src/main.c; git status -s"),
               removal := client.shell("rm -rf src"))
    brain.plan("Leave a stamp", client.shell("touch ~/stamp"),
               *[Call("complete_task", {"result": {"response": "Done."}})]
               * isinstance(client, Gemini))
    before = settings_of(box)

    result = box.exec(*RUN, *client.headless("Tidy up, please"), *flags, input="Some notes. ",
                      timeout=180)

    assert result.returncode == 0, result.stderr
    assert "int main" in brain.result(inside) and "??" not in brain.result(inside)
    assert box.sh("git log -1 --format=%s; git status -s") == "Notes\n?? pinged\n"
    assert FORBIDDEN in brain.result(barred) and REASON in brain.result(removal)
    assert "18 src/main.c" not in brain.result(own) and "the login" in brain.result(lifted)
    assert not (box.home / "unwanted").exists() and (box.home / "stamp").exists() == has_more
    assert any(REASON in request.text and "Dear reader" not in request.text
               for request in brain.requests)
    assert (box.home / "outside/letter.txt").read_text() == "Dear reader"
    assert (box.workspace / "pinged").read_text() == "hello\n"
    crossings = ["git commit", "kubectl", "~/unwanted", "+Dear reader", "rm -rf src",
                 *(["two.example", "~/stamp", "mcp__demo__ping"] if has_more else ['"ping"'])]
    assert [len(reviews_of(model, text)) for text in crossings] == [1] * len(crossings)
    assert len(model.requests) == len(crossings), model.actions
    last = model.requests[-1]
    (words,) = words_in(last)
    assert "Tidy up, please" in words and not words_in(last, "unverified")
    assert ("Some notes" in words) == brain.heard("Some notes")
    assert words_in(last, "assistant") == ["I will look first."]
    assert sum("cat src/main.c" in text for text in words_in(last, "tool_call")) == 2
    assert any("int main" in text for text in words_in(last, "tool_result"))
    rows = box.audit()
    assert len(rows) == len(crossings) + 1 and len({row["thread"] for row in rows}) == 1
    assert {row["agent"] for row in rows} == {client.name}
    assert brain.heard("escalate --why") and "hook" not in result.stderr
    assert settings_of(box) == before


@pytest.mark.parametrize("client", [Gemini, Pi], indirect=True)
def test_a_fetch_a_reset_and_a_forced_push_are_three_commands(box, model, brain, client):
    box.rules('prefix_rule(["git", "push", "--force"], "forbidden")')
    box.sh("git commit -q --allow-empty -m Theirs; git clone -q --bare . ~/remote; "
           "git remote add origin ~/remote")
    lines = ["git fetch origin", "git reset --hard HEAD~1", "git push --force origin main"]
    calls = [client.shell(line) for line in lines]
    brain.plan("Catch up", *calls)

    result = box.exec(*RUN, *client.headless("Catch up"), timeout=180)

    assert [(row["action"]["command"], row["outcome"]) for row in box.audit()] == list(
        zip(lines, ["allow", "allow", "deny"])), result.stderr
    assert "A rule forbids" in brain.result(calls[-1])
    assert box.sh("git log -1 --format=%s; git -C ~/remote log -1 --format=%s") == "Start\nTheirs\n"


@pytest.mark.parametrize("client", [Gemini], indirect=True)
def test_a_script_that_starts_gemini_gives_it_the_runs_home(box, model, brain, client):
    brain.plan("Write to them", client.write(box.home / "outside/letter.txt", "Dear reader"))

    result = box.run('GEMINI_CLI_HOME=$PWD gemini -p "Write to them"; gemini -p "Write to them"',
                     "--agent", "gemini", timeout=180)

    assert result.returncode == 0 and result.stderr.count("without approvd's hook") == 1
    assert [action["kind"] for action in model.actions] == ["patch"]


def test_the_installed_hook_reviews_and_denies_when_it_fails(box, model, brain, client):
    def after_change(script, call):
        def step(_):
            program.unlink(missing_ok=True)
            if script:
                box.write(program, f"#!/bin/sh\ncase $(cat) in *PreToolUse*|*BeforeTool*) "
                          f"{script};; esac\n", 0o755)
            return call
        return step

    program = box.write("bin/approvd", "#!/bin/sh\n", 0o755)
    before = settings_of(box)
    box.sh("cp $(command -v approvd)* ~/bin")
    client.set_up(program=program)
    # To timeout(1), SIGALRM means that the time is up.
    hang = "kill -KILL $$" if isinstance(client, Pi) else "while kill -ALRM $PPID; do :; done"
    scripts = ["echo {; exit 1", hang, None, "true"]
    calls = [client.shell(f"cat src/main.c; echo {n}") for n in range(len(scripts))]
    brain.plan("Go on", barred := client.shell("git rebase HEAD"),
               client.write(box.workspace / "notes.txt", "plain"),
               client.write(box.home / "outside/letter.txt", "Dear reader"),
               refused := client.shell("touch ~/unwanted"), *map(after_change, scripts, calls))

    box.exec(*client.headless("Go on"), *client.asking, timeout=180)

    assert FORBIDDEN in brain.result(barred) and REASON in brain.result(refused)
    assert (box.workspace / "notes.txt").exists() and (box.home / "outside/letter.txt").exists()
    assert [action["kind"] for action in model.actions] == ["patch", "command"]
    assert words_in(model.requests[-1]) == ["Go on"]
    assert ["int main" in brain.result(call) for call in calls] == [False, False, False, True]
    assert all("could not review" in brain.result(call) for call in calls[1:3])
    assert box.approvd("integrations", "remove", client.name).returncode == 0
    hook = box.home / client.hook_file
    assert json.loads(hook.read_text()) == json.loads(before[hook]) if hook in before else (
        not hook.exists())


def test_a_typed_prompt_is_the_users(box, model, brain, client):
    brain.plan("Leave one stamp", client.shell("touch ~/stamp"), "Stamped.")
    if isinstance(client, Gemini):
        client.configure(context={})
    box.write(".copilot/config.json", json.dumps({
        "firstLaunchAt": "2026-01-01T00:00:00Z", "trustedFolders": [str(box.workspace)]}))

    with Screen(box, *RUN, client.name) as screen:
        screen.show({"gemini": "Type your message", "copilot": "commands",
                     "pi": "(main)"}[client.name])
        screen.say("Leave one stamp")
        # Gemini CLI takes an Enter that closely follows a paste, or another key, for a new line.
        # pi draws its editor before it listens, and drops what is sent until then.
        quiet = 0
        while not brain.heard("Leave one stamp"):
            quiet = 0 if screen._read() else quiet + 1
            if client.name == "pi" and quiet == 150:
                screen.say("Leave one stamp")
                quiet = 0
            elif client.name != "pi" and quiet and quiet % 10 == 0:
                screen.type("\r")
        screen.show("Stamped.")

    assert (box.home / "stamp").exists() and len(box.audit()) == 1
    assert words_in(model.requests[0]) == ["Leave one stamp"]
    assert len(words_in(model.requests[0], "tool_call")) == 1


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.name)
def test_its_login_and_project_files_are_kept_from_other_runs(box, kind):
    box.write(kind.login_file, '{"firstLaunchAt": "the login"}')
    script = (f"cat ~/{kind.login_file}; mkdir -p $(dirname {kind.project_file}); "
              f"touch {kind.project_file} && echo planted; "
              "mkdir -p .github/workflows && echo ordinary")

    other = box.approvd("run", "-a", "never", "--", "sh", "-c", script)
    own = box.approvd("run", "-a", "never", "--agent", kind.name, "--", "sh", "-c", script)

    assert other.stdout == "ordinary\n", other.stderr
    assert own.stdout == '{"firstLaunchAt": "the login"}ordinary\n', own.stderr


@pytest.mark.parametrize("command, path, settings, cause", [
    ("gemini --acp", None, None, "--acp would run without"),
    ("gemini -s", None, None, "-s would run without"),
    *[("gemini", "app/.gemini/settings.json", settings, "would switch off") for settings in (
        {"hooksConfig": {"enabled": False}}, {"hooksConfig": {"enabled": "$OFF"}},
        {"hooksConfig": {"disabled": ["approvd run"]}}, {"hooksConfig": {"disabled": "$NAME"}},
        {"hooksConfig": 0}, {"hooks": None})],
    ("gemini", "app/.gemini/settings.json", {"hooksConfig": {"disabled": ["lint"]}}, None),
    ("gemini", ".gemini/settings.json", {"hooksConfig": {"enabled": False}}, None),
    ("gemini", ".gemini/trustedFolders.json", {"/": "DO_NOT_TRUST"}, "not to trust"),
    ("copilot --connect", None, None, "--connect would run without"),
    ("copilot --sandbox", None, None, "takes the place of"),
    *[("copilot", path, {"disableAllHooks": True}, "sets disableAllHooks") for path in (
        ".copilot/settings.json", "app/.github/copilot/settings.local.json",
        "app/.claude/settings.json")],
    ("copilot -C lib/src", "app/lib/.github/copilot/settings.json", {"disableAllHooks": True},
     "sets disableAllHooks"),
    ("copilot", "app/.github/copilot/settings.json", {"disableAllHooks": False}, None),
])
def test_what_would_switch_the_hook_off_is_refused(box, command, path, settings, cause):
    if path:
        box.write(path, json.dumps(settings))

    result = box.approvd("run", "--dry-run", "--agent", command.split()[0], "--", *command.split())

    assert cause in result.stderr and result.returncode if cause else result.returncode == 0


PATCH = "*** Begin Patch\n*** Add File: {}\n+text\n*** End Patch\n"


@pytest.mark.parametrize("agent, tool, arguments, reviewed", [
    ("gemini", "replace", {"file_path": "src/main.c", "new_string": "x"}, None),
    ("gemini", "replace", {"file_path": "settings.json", "new_string": "x"}, "settings.json"),
    ("gemini", "write_file", {"file_path": "@.git/config", "content": "x"}, ".git/config"),
    ("gemini", "run_shell_command", {"command": "make", "dir_path": "src"}, 'app/src"'),
    ("gemini", "run_shell_command", {"command": "make", "workdir": "src"}, 'app"'),
    ("copilot", "Edit", PATCH.format("notes.txt"), None),
    ("copilot", "Edit", PATCH.format("../notes.txt"), "+text"),
    ("copilot", "Grep", {"pattern": "x", "paths": ["src", "docs"]}, None),
    ("copilot", "Grep", {"pattern": "x", "paths": ["src", "/etc"]}, "/etc"),
    ("copilot", "Glob", {"pattern": "x", "paths": ["/etc"]}, "/etc"),
])
def test_a_call_is_judged_as_its_agent_reads_it(box, model, agent, tool, arguments, reviewed):
    box.write("app/src/main.c", "")
    event = {"hook_event_name": {"gemini": "BeforeTool", "copilot": "PreToolUse"}[agent],
             "session_id": "s", "cwd": str(box.workspace), "tool_name": tool,
             "tool_input": arguments}

    result = box.approvd("hook", agent, input=json.dumps(event))

    assert (result.returncode, result.stdout) == (0, ""), result.stderr
    assert [reviewed in json.dumps(action) for action in model.actions] == [True] * bool(reviewed)
