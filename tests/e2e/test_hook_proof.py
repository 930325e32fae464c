"""`integrations setup` and `doctor` prove the hook with the agent that is installed."""

import json
import socket

import pytest
from support.agent_model import AgentModel
from support.clients import CLIENTS, PROGRAMS, Claude, Codex, Copilot, Gemini, OpenCode, Pi


@pytest.fixture
def brain():
    with AgentModel() as server:
        yield server


def install(box, brain, kind):
    """Configures a real agent, and puts no other on the PATH."""
    search = box.env["PATH"]
    client = kind(box, brain)
    program = box.exec("sh", "-c", f"command -v {client.name}").stdout.strip()
    (box.mkdir("bin") / client.name).symlink_to(program)
    box.env["PATH"] = f"{box.home}/bin:{search}"
    return client


def fake(box, name, script):
    (box.home / "bin" / name).unlink(missing_ok=True)
    box.write(f"bin/{name}", f"#!/bin/sh\n{script}\n", 0o755)
    box.env["PATH"] = f"{box.home}/bin:{box.env['PATH']}"


def files(box):
    return {path: path.is_file() and path.stat().st_mtime_ns for path in box.root.rglob("*")}


def check(box, name, **options):
    report = json.loads(box.approvd("doctor", "--json", **options).stdout)
    return next(check for check in report["checks"] if check["name"] == name)


def refusal(box, name, **options):
    before = files(box)
    result = box.approvd("integrations", "setup", name, **options)
    assert result.returncode == 125 and "NOT guarded" in result.stderr, result.stderr
    assert not result.stdout and files(box) == before
    return result.stderr


@pytest.mark.parametrize("kind", [*CLIENTS, Gemini, Copilot, Pi])
def test_the_real_agent_is_heard_at_no_cost_and_leaves_no_trace(box, model, brain, kind):
    client = install(box, brain, kind)
    before = files(box)
    brought = check(box, client.name)
    assert brought["status"] == "ok" and "run brings" in brought["detail"], brought
    assert files(box) == before

    result = box.approvd("integrations", "setup", client.name)

    assert result.returncode == 0 and f"proved: {client.name} " in result.stderr, result.stderr
    changed = [path for path, time in files(box).items() if time and time != before.get(path)]
    assert changed and all(str(path) in result.stdout for path in changed)
    assert not brain.requests and len(model.requests) == 1 and not box.db.exists()


@pytest.mark.parametrize("backend", ["native", "bubblewrap"])
def test_the_agent_has_no_network_or_key_and_its_writes_are_thrown_away(box, backend):
    box.write(".claude/.credentials.json", "the login")
    box.write(".claude/CLAUDE.md", "mine")
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        port = server.getsockname()[1]
        box.configure(top=f'sandbox_mode = "danger-full-access"\nbackend = "{backend}"')
        fake(box, "claude", f"""[ "$1" != --version ] || exec echo 2.0.0
            echo state > ~/.claude/new; echo x > ~/.claude/CLAUDE.md; touch ~/new ~/app/new
            curl -sm 5 http://127.0.0.1:{port}/; curl -sm 5 --noproxy '' http://127.0.0.1:{port}/
            echo $ANTHROPIC_API_KEY $(cat ~/.claude/.credentials.json ~/.claude/new \\
                ~/.claude/CLAUDE.md) >&2; exit 3""")
        said = refusal(box, "claude", env={"ANTHROPIC_API_KEY": "the-key"})
        with pytest.raises(BlockingIOError):
            server.accept()
    assert 'status 3, and last said "dummy state mine"' in said


@pytest.mark.parametrize("name, version", [("claude", "2.1.0"), ("codex", "codex-cli 0.9.1"),
                                           ("opencode", "1.0.0")])
def test_an_agent_that_ignores_hooks_is_refused(box, name, version):
    unproved = box.approvd("integrations", "setup", name)
    assert unproved.returncode == 0 and "unproved" in unproved.stderr
    assert check(box, name)["status"] == "skipped"
    fake(box, name, f"echo {version}")
    assert "did not call approvd's hook" in refusal(box, name)
    assert check(box, name)["status"] == "failed"


@pytest.mark.parametrize("name, version, cause", [
    ("claude", "3.0.0 '(Claude Code)'", "version 3.0.0"), ("codex", "codex-cli 1.0.0", "only 0.x"),
    ("opencode", "opencode v10.1.0", "version 10.1.0"), ("claude", "nightly", "gave no version")])
def test_an_unknown_major_is_refused_though_it_calls_the_hook(box, name, version, cause):
    fake(box, name, f"""echo {version}
        echo '{{"hook_event_name": "SessionStart", "session_id": "s"}}' | approvd hook {name}""")
    assert cause in refusal(box, name) and cause in check(box, name)["detail"]


@pytest.mark.parametrize("name, package, known", [
    ("claude", "@anthropic-ai/claude-code", 2), ("codex", "@openai/codex", 0),
    ("opencode", "opencode-ai", 1)])
def test_run_refuses_an_unknown_major_in_an_npm_package(box, name, package, known):
    program = box.write(f"package/bin/{name}", "#!/bin/sh\ntouch ran\n", 0o755)
    for major in 9, known:
        box.write("package/package.json", json.dumps({"name": package, "version": f"{major}.0.0"}))
        result = box.approvd("run", "-a", "never", "--agent", name, "--", program)
        assert ("version 9.0.0" in result.stderr) == (major == 9) == (result.returncode == 125)
        assert (box.workspace / "ran").exists() == (major == known)


def test_a_wrapper_script_passes_only_if_it_keeps_the_hook(box, brain):
    install(box, brain, Claude)
    fake(box, "claude", f'exec {PROGRAMS}/claude --bare "$@"')
    assert "wrapper script" in refusal(box, "claude")
    fake(box, "claude", f'exec {PROGRAMS}/claude "$@"')
    assert "proved: claude 2." in box.approvd("integrations", "setup", "claude").stderr


def test_a_variable_that_switches_hooks_off_is_named(box, brain):
    install(box, brain, OpenCode)
    assert "OPENCODE_PURE is set" in refusal(box, "opencode", env={"OPENCODE_PURE": "1"})


def test_doctor_finds_a_hook_that_settings_have_since_switched_off(box, brain):
    client = install(box, brain, Claude)
    client.set_up()
    assert check(box, "claude")["status"] == "ok"
    path = box.home / client.hook_file
    path.write_text(json.dumps({**json.loads(path.read_text()), "disableAllHooks": True}))
    found = check(box, "claude")
    assert found["status"] == "failed" and "sets disableAllHooks" in found["detail"]


def test_doctor_finds_a_hook_that_hears_the_start_and_no_tool_call(box, brain):
    install(box, brain, Codex).set_up()
    path = box.home / ".codex/config.toml"
    path.write_text(path.read_text().replace(':pre_tool_use:0:0"]',
                                             ':pre_tool_use:0:0"]\nenabled = false'))
    found = check(box, "codex")
    assert found["status"] == "failed" and "was changed" in found["detail"]
