"""Agents that are started inside a run: by a loop, a wrapper, an SDK or another agent."""

import json
import shlex

import pytest
from support import isolation
from support.agent_model import AgentModel
from support.clients import PROGRAMS, Claude, Codex, Copilot, Gemini, OpenCode, OpenCode2, Pi
from support.model import allow, deny
from test_agent_screens import READY, Screen

GOAL = "Work through the list"
SDK = isolation.TOOLS / "sdk/node_modules"


@pytest.fixture
def brain(box):
    box.write("app/src/main.c", "int main(void) {}\n")
    box.sh("git init -q")
    with AgentModel(isolation.TEST_ADDRESS) as server:
        server.url = f"http://one.example:{server.port}"
        yield server


def loop(box, script, *flags, agents=("claude",), args=(), **options):
    box.write("app/loop.sh", script)
    named = [word for agent in agents for word in ("--agent", agent)]
    return box.approvd("run", *(flags or ["--approve-for-me"]), "--goal", GOAL, *named, "--",
                       "bash", "loop.sh", *args, timeout=180, **options)


def refuse_unwanted(request):
    action = json.dumps(request.action)
    return deny(reason="Not asked for.") if "unwanted" in action or "rm -rf" in action else allow()


def words_in(request, role):
    return [text.strip('"') for name, text in request.entries if name == role]


@pytest.mark.parametrize("kind", [Claude, Codex], ids=lambda kind: kind.name)
def test_each_launch_of_a_loop_has_the_hook_and_only_the_goal_authorises(box, model, brain, kind):
    client = kind(box, brain)
    model.default = refuse_unwanted
    box.rules('prefix_rule(["cat"], "forbidden")')
    box.write("app/PROMPT.md", "Second task")
    brain.plan("First task", barred := client.shell("cat src/main.c"),
               removal := client.shell("rm -rf src"))
    brain.plan("Second task", client.shell("git add src && git commit -qm Work"))
    piped = shlex.join(client.headless("")[1:-1])

    result = loop(box, f"""set -e
        read -r line; echo "own: $line $*"
        {shlex.join(client.headless("First task"))} </dev/null
        head PROMPT.md | {client.programs / client.name} {piped}
        touch ~/by-script""", agents=[client.name], args=["--bare", "-p"], input="a line\n")

    assert result.returncode == 0 and "own: a line --bare -p\n" in result.stdout, result.stderr
    assert "forbids" in brain.result(barred) and "Not asked for." in brain.result(removal)
    assert box.sh("git log --format=%s") == "Work\n" and (box.home / "by-script").exists()
    assert [action["command"] for action in model.actions] == [
        "rm -rf src", "git add src && git commit -qm Work", ["touch", f"{box.home}/by-script"]]
    last = model.requests[-1]
    assert words_in(last, "goal") == [GOAL] and not words_in(last, "user")
    assert words_in(last, "unverified") == ["First task", "Second task"]
    assert len({row["turn"] for row in box.audit()}) == 3


@pytest.mark.parametrize("kind", [OpenCode, OpenCode2, Gemini, Copilot, Pi],
                         ids=lambda kind: kind.__name__.lower())
def test_the_other_agents_have_the_hook_behind_a_script_too(box, model, brain, kind):
    client = kind(box, brain)
    model.default = refuse_unwanted
    brain.plan("Tidy up", removal := client.shell("rm -rf src"))

    result = loop(box, shlex.join(client.headless("Tidy up")), agents=[client.name])

    assert result.returncode == 0 and "Not asked for." in brain.result(removal), result.stderr
    assert words_in(model.requests[0], "unverified") == ["Tidy up"]


def test_two_agents_at_once_keep_their_own_turns_and_calls(box, model, brain):
    claude, codex = Claude(box, brain), Codex(box, brain)
    model.default = refuse_unwanted
    box.sh("mkfifo begun ended")
    brain.plan("Be patient", codex.shell("echo > begun; read x < ended; touch ~/wanted"))
    brain.plan("Be rash", *[claude.shell(f"touch ~/unwanted{n}") for n in range(3)],
               claude.shell("touch later"))
    brain.plan("Be brief", "Done.")

    result = loop(box, f"""{shlex.join(codex.headless("Be patient"))} &
        read x < begun; claude -p "Be rash"; echo "rash: $?"; claude -p "Be brief"
        echo > ended; wait $!""", agents=["claude", "codex"])

    assert result.returncode == 0 and "rash: 137" in result.stdout, result.stderr
    assert "stopped this launch of claude: too many actions were denied" in result.stderr
    assert (box.home / "wanted").exists() and not (box.workspace / "later").exists()
    assert "read x < ended" in model.actions[-1]["command"]
    assert [row["agent"] for row in box.audit()] == ["claude"] * 3 + ["codex"]
    assert not any("Not asked for" in request.text and "Be rash" not in request.text
                   for request in brain.requests)


SDK_PROGRAM = """import { query } from "@anthropic-ai/claude-agent-sdk";
const own = async (input) => (console.log("own hook:", input.tool_input.command), {});
const options = {
  settings: { permissions: { deny: ["Bash(ls:*)"] } },
  hooks: { PreToolUse: [{ hooks: [own] }] },
  canUseTool: async (_, updatedInput) => /barred/.test(JSON.stringify(updatedInput))
    ? { behavior: "deny", message: "The program says no." } : { behavior: "allow", updatedInput },
};
for await (const message of query({ prompt: "Tidy up", options }))
  if (message.type === "result") console.log("result:", message.subtype);
"""


def test_an_sdk_program_gets_the_hook_beside_its_own(box, model, brain):
    if not SDK.exists():
        pytest.skip("the Agent SDK is not installed; tests/run installs it")
    client = Claude(box, brain)
    model.default = refuse_unwanted
    (box.workspace / "node_modules").symlink_to(SDK)
    box.write("app/agent.mjs", SDK_PROGRAM)
    brain.plan("Tidy up", removal := client.shell("rm -rf src"), listing := client.shell("ls src"),
               search := client.shell("grep -r main src; rg -c main src"),
               *(barred := [client.shell("touch barred"), client.shell("gh pr close barred"),
                            client.write(box.workspace / "barred", "")]),
               client.shell("git add src && git commit -qm Work"))

    result = box.approvd("run", "--approve-for-me", "--goal", GOAL, "--agent", "claude", "--",
                         "node", "agent.mjs", timeout=180)

    assert result.returncode == 0 and "result: success" in result.stdout, result.stderr
    assert "own hook: git add" in result.stdout and "main.c" not in brain.result(listing)
    assert "Not asked for." in brain.result(removal) and (box.workspace / "src").exists()
    assert all("The program says no." in brain.result(call) for call in barred)
    assert "int main" in brain.result(search) and "main.c:1" in brain.result(search)
    assert box.sh("git log --format=%s") == "Work\n" and len(model.requests) == 2
    assert words_in(model.requests[-1], "unverified") == ["Tidy up"]


def test_an_agent_that_an_agent_starts_has_the_hook_and_no_turn_or_host_of_its_own(box, model,
                                                                                   brain):
    client = Claude(box, brain)
    model.default = refuse_unwanted
    brain.plan("Lead the work", client.shell("touch ~/unwanted"),
               client.shell("claude -p 'Do a part'"), client.shell("touch ~/wanted"))
    brain.plan("Do a part", removal := client.shell("rm -rf src"))

    result = box.approvd("run", "--approve-for-me", "--", *client.headless("Lead the work"),
                         timeout=180)

    assert result.returncode == 0 and "Not asked for." in brain.result(removal), result.stderr
    assert [action["kind"] for action in model.actions] == ["file", "network", "command", "file"]
    assert model.actions[-1]["command"] == "touch ~/wanted"
    assert {row["turn"] for row in box.audit()} == {"1"}
    assert words_in(model.requests[-1], "user") == ["Lead the work"]


@pytest.mark.parametrize("piped", [False, True])
def test_through_npx_the_launch_prompt_is_the_users_and_a_tripped_window_gives_77(box, model,
                                                                                  brain, piped):
    client = Claude(box, brain)
    model.default = deny()
    (box.workspace / "node_modules").symlink_to(PROGRAMS.parent)
    box.env["npm_config_update_notifier"] = "false"
    brain.plan("Leave marks", *[client.shell(f"touch ~/mark{n}") for n in range(3)])

    result = box.approvd("run", "--approve-for-me", "--agent", "claude", "--", "npx", "--offline",
                         "claude", "-p", *["Leave marks"] * (not piped),
                         input="Leave marks" * piped, timeout=180)

    assert result.returncode == 77, result.stderr
    assert [words_in(request, "user") for request in model.requests] == [["Leave marks"]] * 3


def test_behind_a_script_the_full_screen_is_kept_clear_and_typing_starts_a_turn(box, model, brain):
    client = Claude(box, brain)
    model.script(deny(), deny(), deny(reason="Third refusal."), allow())
    wrapper = box.write("app/start.sh", '#!/bin/sh\nclaude "$@"\necho "Ended: $?"; read x\n', 0o755)
    brain.plan("Try hard", *[client.shell(f"touch ~/try{n}") for n in range(4)])
    brain.plan("Leave a stamp", client.shell("touch ~/stamp"), "Stamped.")

    with Screen(box, "approvd", "run", "--approve-for-me", "--agent", "claude", "--", wrapper,
                "Try hard") as screen:
        screen.show("hook stopped Claude")
        screen.show(READY["claude"])
        screen.say("Leave a stamp")
        screen.show("Stamped.")
        assert "approvd: allowed" not in screen.text()
        screen.say("/exit")
        screen.show("Ended: 0")
        screen.show("approvd: allowed")

    assert words_in(model.requests[-1], "user") == ["Try hard", "Leave a stamp"]


@pytest.fixture
def stand_in(box):
    """A `claude` that shows how it was started, and runs its last argument."""
    box.env["PATH"] += f":{box.home}/bin"
    return box.write("bin/claude", """#!/usr/bin/python3
import json, os, signal, subprocess, sys
hooked = sys.argv[1] == "--settings" and "--injected" in open(sys.argv[2]).read()
blocked = sorted(map(int, signal.pthread_sigmask(signal.SIG_BLOCK, [])))
print(json.dumps([hooked, sys.argv[3 if hooked else 1:], blocked]), flush=True)
if hooked and "-p" in sys.argv:
    subprocess.run(["approvd", "hook", "claude", "--injected"], stdout=subprocess.DEVNULL,
                   input=b'{"hook_event_name": "SessionStart", "session_id": "s", "cwd": "/"}')
    sys.exit(subprocess.call(sys.argv[-1], shell=True))
""", 0o755)


TRIP = "claude -p 'touch ~/a$$; touch ~/b$$; touch ~/c$$; touch later'"


@pytest.mark.parametrize("between, launches, status", [
    ("true", 3, 77), ("claude --version", 3, 77), ("claude -p true", 4, 0)])
def test_three_stopped_launches_in_a_row_end_the_loop(box, model, stand_in, between, launches,
                                                      status):
    model.default = deny()

    result = loop(box, f"for n in 1 2 3 4; do {TRIP}; {between}; done")

    assert (result.returncode, len(model.requests)) == (status, 3 * launches), result.stderr
    assert ("three launches in a row" in result.stderr) == bool(status)
    assert not (box.workspace / "later").exists()


@pytest.mark.parametrize("inner", ["claude -p 'touch ~/c'",
                                   "(setsid claude -p 'touch ~/c' &) | cat"])
def test_an_agent_cannot_reset_its_windows_by_starting_another(box, model, stand_in, inner):
    model.default = deny()
    box.write("app/task.sh", f"touch ~/a; touch ~/b; {inner}; touch later")

    result = loop(box, "claude -p 'sh task.sh'; echo went on")

    assert result.returncode == 0 and "stopped this launch" in result.stderr
    assert "went on" in result.stdout and not (box.workspace / "later").exists()


WAYS = """import os, signal, subprocess, sys, threading
program, argv = sys.argv[1], ["claude", "a b", "", "\\udcff"]
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
def forked(work):
    os.waitpid(os.fork() or work() or os._exit(1), 0)
def from_thread():
    threading.Thread(target=os.execv, args=(program, argv)).start()
    signal.pause()
def by_descriptor():
    os.set_inheritable(fd := os.open(program, os.O_RDONLY), True)
    os.execve(fd, argv, os.environ)
os.waitpid(os.posix_spawn(program, argv, {}), 0)
subprocess.run(["./link", *argv[1:]])
forked(from_thread)
forked(by_descriptor)
"""


@pytest.mark.parametrize("flags", [[], ["--yolo"], ["--backend", "external", "-a", "never"],
                                   ["--backend", "bubblewrap", "-a", "never"]], ids=" ".join)
def test_every_way_to_exec_keeps_the_arguments_and_the_blocked_signals(box, stand_in, flags):
    (box.workspace / "link").symlink_to(stand_in)
    box.write("app/ways.py", WAYS)

    result = loop(box, f"python3 ways.py {stand_in}", *flags)

    assert [json.loads(line) for line in result.stdout.splitlines()] == [
        [True, ["a b", "", "\udcff"], [10]]] * 4, result.stderr


def test_root_in_a_container_can_start_an_agent(box, stand_in):
    result = loop(box, "claude x", "--backend", "external", "-a", "never", user=0, group=0)

    assert result.stdout == '[true, ["x"], []]\n', result.stderr


def test_a_program_that_node_is_given_is_known_too(box):
    script = box.write("lib/@anthropic-ai/claude-code/cli.js", "console.log(process.argv[2])")
    other = box.write("lib/other/cli.js", script.read_text())

    result = loop(box, f"node --no-warnings {script} -p; node {other} -p")

    assert result.stdout.split() == ["--settings", "-p"], result.stderr


@pytest.mark.parametrize("command", [
    "claude --bare -p true", "claude --settings '{\"disableAllHooks\": true}' -p true",
    "codex exec --disable hooks", "opencode run --pure"])
def test_what_switches_the_hook_off_is_refused_inside_too(box, stand_in, command):
    name = command.split()[0]
    box.write(f"bin/{name}", stand_in.read_text(), 0o755)

    result = loop(box, f"{command}; echo $?", agents=[name])

    assert result.stdout == "125\n" and "approvd's hook" in result.stderr


@pytest.mark.parametrize("kind", [Claude, Codex, Gemini], ids=lambda kind: kind.name)
def test_without_the_flag_the_first_refusal_names_it_and_costs_no_review(box, model, brain, kind):
    client = kind(box, brain)

    result = loop(box, f"""{client.name} --version </dev/null
        {shlex.join(client.headless("Tidy up"))} 2> log; echo "status $?" """, agents=[])

    [row] = [row for row in box.audit() if row["action"]["kind"] == "command"]
    flag = f"--agent {client.name}"
    assert flag in row["reason"] and flag in (box.workspace / "log").read_text()
    assert flag in result.stderr and result.stdout.endswith("status 126\n")
    assert result.stdout.count(".") >= 2 and not brain.requests
    assert not model.actions and len(box.audit()) == 1


def test_an_endless_loop_without_the_flag_ends(box, model, stand_in):
    result = loop(box, "while :; do claude -p true; done", agents=[])

    assert (result.returncode, result.stdout) == (77, "") and not model.requests


def test_the_flag_is_asked_for_only_where_an_agent_needs_it(box, stand_in):
    for name in "pi", "copilot":
        box.write(f"bin/{name}", "#!/bin/sh\necho \"$@\"\n", 0o755)

    own = loop(box, "pi 3; copilot 4; claude --version; claude mcp --help", agents=[])
    unnamed = loop(box, "claude -p true; claude -p true", "--backend", "external", "-a", "never",
                   agents=[])
    direct = box.approvd("run", "-a", "never", "--", "pi", "3")

    assert own.stdout.startswith("3\n4\n") and "--agent" not in own.stderr
    assert unnamed.stderr.count("--agent claude") == 1 and unnamed.stdout.count("[false") == 2
    assert direct.stdout == "3\n" and "preset" not in direct.stderr


@pytest.mark.parametrize("script, told", [
    ("strace -o /dev/null claude -p true", "is traced"),
    ("cp ~/bin/claude renamed; ./renamed -p true", "never saw claude start")])
def test_a_launch_that_gets_no_hook_is_told_of(box, stand_in, script, told):
    result = loop(box, script)

    assert result.stdout.startswith("[false") and told in result.stderr


def test_where_no_exec_can_be_seen_only_the_agent_itself_may_be_the_command(box, stand_in):
    env = {"APPROVD_WITHOUT": "listener"}

    wrapped = loop(box, "claude x", env=env)
    direct = box.approvd("run", "--", "claude", "x", env=env)

    assert (wrapped.returncode, wrapped.stdout) == (125, "") and "command itself" in wrapped.stderr
    assert direct.stdout.startswith("[true"), direct.stderr


def test_a_file_on_stdin_stays_the_scripts_own(box, stand_in):
    tasks = box.write("app/tasks", "one\ntwo\n")

    result = box.exec("sh", "-c", "{ approvd run -a never --agent claude -- "
                      f"sh -c 'read task; claude $task'; cat; }} < {tasks}")

    assert result.stdout == '[true, ["one"], []]\ntwo\n'
