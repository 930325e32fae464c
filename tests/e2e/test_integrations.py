"""`approvd integrations`, and what `approvd run` makes of an agent's flags and settings."""

import json
import os
import socket
import tomllib

import pytest

OWN_HOOKS = {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "own"}]}]}
NUMBAT = ["--agent", "claude", "--installed-by=numbat", "--rules-dir", "~/app/rules",
          "--output=file", "--output-file", "$HOME/.numbat/findings.ndjson"]


def integrations(box, *args, **options):
    result = box.approvd("integrations", *args, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def files(box):
    return {path: path.read_bytes() for path in box.home.rglob("*") if path.is_file()}


def as_agent(box, name, script, *flags, **options):
    """Runs a script under an agent's preset."""
    return box.approvd("run", "-a", "never", "--agent", name, *flags, "--", "sh", "-c", script,
                       **options)


@pytest.mark.parametrize("name", ["claude", "codex", "opencode"])
@pytest.mark.parametrize("line_end", [None, "\n", "\r\n"], ids=["new", "lf", "crlf"])
def test_setup_shows_its_change_can_be_repeated_and_is_undone(box, name, line_end):
    if line_end:
        settings = json.dumps({"model": "é", "ratio": 0.1, "hooks": OWN_HOOKS}, indent=4,
                              ensure_ascii=False) + "\n"
        for path, text in [(".claude/settings.json", settings), (".codex/hooks.json", settings),
                           (".codex/config.toml", '# Mine\nmodel = "m"\n\n[tui]\na = 1\n')]:
            box.write(path, text.replace("\n", line_end))
    before = files(box)

    shown = integrations(box, "setup", name, "--dry-run")
    assert files(box) == before and "\n+ " in shown and "approvd" in shown
    assert integrations(box, "setup", name) == shown
    after = files(box)
    assert after != before
    assert "Nothing to change" in integrations(box, "setup", name, cwd=box.home)
    assert files(box) == after
    assert "--shadow" in integrations(box, "setup", name, "--shadow")
    assert "\n- " in integrations(box, "remove", name) and files(box) == before
    assert "Nothing to change" in integrations(box, "remove", name)


def test_the_hook_finds_a_relative_config_from_any_folder(box):
    box.write("app/mine/config.toml", "")
    box.write("app/mine/rules/a.rules", 'prefix_rule(["ls"], "forbidden")')
    integrations(box, "setup", "codex", "--config", "mine/config.toml")
    hooks = json.loads((box.home / ".codex/hooks.json").read_text())["hooks"]
    event = {"hook_event_name": "PreToolUse", "session_id": "s", "cwd": str(box.workspace),
             "tool_name": "Bash", "tool_input": {"command": "ls"}}
    assert "forbids" in box.sh(hooks["PreToolUse"][0]["hooks"][0]["command"], cwd=box.home,
                               input=json.dumps(event))


def test_removal_keeps_the_positions_by_which_codex_trusts_other_hooks(box):
    integrations(box, "setup", "codex")
    path, config = box.home / ".codex/hooks.json", box.home / ".codex/config.toml"
    settings = json.loads(path.read_text())
    settings["hooks"]["PreToolUse"] += OWN_HOOKS["PreToolUse"]
    path.write_text(json.dumps(settings))
    key = f"{path}:pre_tool_use:1:0"
    config.write_text(config.read_text() + f'[hooks.state."{key}"]\ntrusted_hash = "h"\n')

    integrations(box, "remove", "codex")

    assert json.loads(path.read_text())["hooks"]["PreToolUse"][1] == OWN_HOOKS["PreToolUse"][0]
    assert tomllib.loads(config.read_text()) == {"hooks": {"state": {key: {"trusted_hash": "h"}}}}


def test_setup_writes_through_a_link_and_keeps_the_mode(box):
    target = box.write("dotfiles/claude.json", "\ufeff{}", 0o640)
    (box.mkdir(".claude") / "settings.json").symlink_to(target)
    integrations(box, "setup", "claude")
    assert "hooks" in json.loads(target.read_text()) and target.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize("name, path, text, cause", [
    ("claude", ".claude/settings.json", "{oops", "settings.json"),
    ("claude", ".claude/settings.json", '{"hooks": []}', "not an object"),
    ("claude", ".claude/settings.json", '{"disableAllHooks": true}', "disableAllHooks"),
    ("codex", ".codex/config.toml", "[features]\nhooks = false\n", "features.hooks"),
    ("codex", ".codex/config.toml", "hooks = { state = {} }\n", "hooks.state"),
    ("opencode", ".config/opencode/plugins/approvd.js", "// Mine\n", "not approvd's")])
def test_settings_that_would_not_work_are_left_alone(box, name, path, text, cause):
    box.write(path, text)
    before = files(box)
    result = box.approvd("integrations", "setup", name)
    assert result.returncode == 125 and cause in result.stderr and files(box) == before


@pytest.mark.parametrize("name, variable, path", [
    ("claude", "CLAUDE_CONFIG_DIR", "settings.json"), ("codex", "CODEX_HOME", "hooks.json"),
    ("opencode", "OPENCODE_CONFIG_DIR", "plugins/approvd.js"),
    ("opencode", "XDG_CONFIG_HOME", "opencode/plugins/approvd.js")])
def test_a_variable_moves_the_settings_only_when_it_is_absolute(box, name, variable, path):
    integrations(box, "setup", name, env={variable: "relative"})
    assert not list(box.workspace.iterdir())
    env = {variable: str(box.mkdir("elsewhere"))}
    integrations(box, "setup", name, env=env)
    moved = box.home / "elsewhere" / path
    assert moved.exists()
    assert as_agent(box, name, f"cat {moved}", env=env).returncode == 0
    assert as_agent(box, name, f"echo >> {moved}", env=env).returncode != 0


@pytest.mark.parametrize("argv", [
    "claude --bare", "claude -p x --safe-mode", 'claude --settings {"disableAllHooks":true}',
    "codex exec --disable hooks", "codex -c features.hooks=false", "codex -chooks.PreToolUse=[]",
    "codex --remote=ws://one.example", "codex -s workspace-write", "codex exec --approve-for-me",
    "opencode run --pure", "opencode attach x"])
def test_flags_that_would_switch_the_hook_off_are_refused(box, argv):
    result = box.approvd("run", "--dry-run", "--", *argv.split())
    assert result.returncode == 125 and not result.stdout
    name, rest = argv.split(" ", 1)
    assert box.approvd("run", "--dry-run", "--", name, "--", "Explain " + rest).returncode == 0


def test_an_administrators_ban_on_hooks_stops_the_start(box):
    for banned in False, True:
        box.write(".claude/remote-settings.json", json.dumps({"allowManagedHooksOnly": banned}))
        setup = box.approvd("integrations", "setup", "claude")
        for result in setup, as_agent(box, "claude", "true"):
            assert result.returncode == 125 * banned
            assert ("allowManagedHooksOnly" in result.stderr) == banned


def test_the_users_own_settings_flag_is_merged(box):
    show = box.write("bin/claude", '#!/bin/sh\nprintf "%s\\n" "$@"; cat "$2"\n', 0o755)
    box.write("app/mine.json", json.dumps({"model": "m", "hooks": OWN_HOOKS}))
    result = box.approvd("run", "--", show, "-p", "Hi", "--settings", "mine.json")
    flag, _, *rest, settings = result.stdout.splitlines()
    assert (flag, rest) == ("--settings", ["-p", "Hi"]) and "claude" in result.stderr
    own, ours = json.loads(settings)["hooks"]["PreToolUse"]
    assert own == OWN_HOOKS["PreToolUse"][0] and ours["hooks"][0]["onFailure"] == "block"


def test_a_preset_opens_its_own_state_and_key_and_no_other(box):
    box.write(".codex/config.toml", '[model_providers.p]\nenv_key = "GATEWAY_TOKEN"\n')
    box.write(".codex/auth.json", "codex login")
    box.write(".claude/.credentials.json", "claude login")
    box.write(".claude/status.sh", "true\n")
    box.write(".claude/settings.json", '{"statusLine": {"command": "sh ~/.claude/status.sh"}}')
    env = {"GATEWAY_TOKEN": "gateway-key", "ANTHROPIC_API_KEY": "claude-key"}
    show = "cat ~/.codex/auth.json ~/.claude/.credentials.json; env"
    for name, seen, hidden in [
            ("codex", ["codex login", "gateway-key"], ["claude login", "ANTHROPIC_API_KEY"]),
            ("claude", ["claude login", "ANTHROPIC_API_KEY"],
             ["codex login", "GATEWAY_TOKEN", "claude-key"])]:
        output = as_agent(box, name, show, env=env).stdout
        assert all(text in output for text in seen) and not any(text in output for text in hidden)
    refresh = "cd ~/.claude && echo new > draft && mv draft .credentials.json"
    assert as_agent(box, "claude", refresh).returncode == 0
    assert as_agent(box, "claude", "echo >> ~/.claude/status.sh").returncode != 0


@pytest.mark.parametrize("name, path", [
    ("claude", ".claude/.config.json"), ("claude", ".claude/shell-snapshots/snapshot.sh"),
    ("claude", ".claude/session-env/hook.sh"), ("codex", ".codex/environments.toml"),
    ("codex", ".codex/tmp/git"), ("codex", ".codex/shell_snapshots/snapshot.sh"),
    ("opencode", ".local/share/opencode/snapshot/config"), ("opencode", "app/opencode.json")])
def test_no_code_can_be_left_for_the_agent_to_run_outside(box, name, path):
    result = as_agent(box, name, f"echo code > ~/{path}; echo kept > notes")
    assert (box.workspace / "notes").exists() and not (box.home / path).exists(), result.stderr


def decide(box, tool, arguments, *flags):
    """The reply of the hook under a run."""
    event = json.dumps({"hook_event_name": "PreToolUse", "session_id": "s", "cwd": "/",
                        "tool_name": tool, "tool_input": arguments})
    result = box.approvd("run", "--agent", "claude", *flags, "--", "sh", "-c",
                         "approvd hook claude --injected", input=event)
    reply = json.loads(result.stdout)["hookSpecificOutput"]
    return reply.get("permissionDecisionReason", reply["permissionDecision"])


def test_an_agent_hears_why_a_closed_file_cannot_be_read(box):
    assert "closed" in decide(box, "Read", {"file_path": str(box.write(".ssh/key", ""))})
    assert decide(box, "Read", {"file_path": str(box.write("notes", ""))}) == "allow"


def test_under_yolo_only_a_forbidden_rule_stops_a_command(box):
    box.rules('prefix_rule(["shutdown"], "forbidden")')
    assert decide(box, "Bash", {"command": "rm -rf build"}, "--yolo") == "allow"
    assert "never" in decide(box, "Bash", {"command": "rm -rf build"}, "-a", "never")
    assert "forbids" in decide(box, "Bash", {"command": "shutdown now"}, "--yolo")


def hook_settings(box, program, *args):
    box.write(".claude/settings.json", json.dumps({"hooks": {"PreToolUse": [{"hooks": [
        {"type": "command", "command": " ".join([str(program), "hook", *args])}]}]}}))


def test_numbat_can_write_its_records_and_not_its_program_or_rules(box):
    assert "integrations setup numbat" in as_agent(box, "claude", "true", "--numbat").stderr
    program = box.write("app/numbat", "#!/bin/sh\n", 0o755)
    rule = box.write("app/rules/a.yaml", "")
    hook_settings(box, program, "pre-tool", *NUMBAT)
    for path, works in [("~/.numbat/findings.ndjson", True), ("~/.numbat/state.db", True),
                        ("~/.numbat/other", False), (program, False), (rule, False)]:
        assert (as_agent(box, "claude", f"echo >> {path}").returncode == 0) == works, path

    hook_settings(box, program, "pre-tool", *NUMBAT, "--output", "http")
    assert as_agent(box, "claude", "true").returncode == 0
    required = as_agent(box, "claude", "true", "--numbat")
    assert required.returncode == 125 and "HTTP" in required.stderr


def test_numbats_opencode_plugin_is_found(box):
    program = box.write("bin/numbat", "#!/bin/sh\n", 0o755)
    box.write(".config/opencode/plugins/numbat.ts", f'const NUMBAT_BIN = "{program}";\n'
              f"const EXTRA_ARGS = {json.dumps(NUMBAT[2:])};\n")
    assert as_agent(box, "opencode", "echo >> ~/.numbat/state.db", "--numbat").returncode == 0


def test_kontext_reaches_its_daemon(box):
    """Its socket has a fixed path, so this runs with a /tmp of its own."""
    def run(*flags):
        folder = f"/tmp/kontext-managed-observe-{box.uid}"
        connect = f"import socket; socket.socket(socket.AF_UNIX).connect('{folder}/kontext.sock')"
        return box.exec("unshare", "--mount", "sh", "-c", f'mount --bind {tmp} /tmp && exec "$@"',
                        "sh", "setpriv", f"--reuid={box.uid}", f"--regid={box.uid}",
                        "--clear-groups", "approvd", "run", "--agent", "claude", *flags, "--",
                        "python3", "-c", connect, user=0, group=0)

    tmp = box.mkdir(box.root / "shared")
    path = box.mkdir(tmp / f"kontext-managed-observe-{box.uid}") / "kontext.sock"
    hook_settings(box, box.write("bin/kontext", "#!/bin/sh\n", 0o755), "pre-tool-use")
    assert "kontext doctor" in run("--kontext").stderr
    with socket.socket(socket.AF_UNIX) as daemon:
        daemon.bind(str(path))
        daemon.listen()
        os.chown(path, box.uid, box.uid)
        assert run("--kontext").returncode == run().returncode == 0
        box.write(".claude/settings.json", "{}")
        assert run().returncode == 1 and run("--kontext").returncode == 125


@pytest.mark.parametrize("args, expected", [
    ("setup kontext", "setup"), ("remove kontext", "setup --uninstall"),
    ("setup numbat", "hook install --agent codex --output=file --output-file {}"),
    ("remove numbat", "hook uninstall --agent codex")])
def test_kontext_and_numbat_set_themselves_up(box, args, expected):
    missing = box.approvd("integrations", *args.split(), "--agent", "codex")
    assert missing.returncode == 125 and "install it first" in missing.stderr
    tool = box.write("bin/" + args.split()[1], '#!/bin/sh\necho "$@"\n', 0o755)
    env = {"PATH": f"{tool.parent}:{box.env['PATH']}"}
    assert integrations(box, *args.split(), "--agent", "codex", env=env).strip() == (
        expected.format(box.home / ".numbat/findings.ndjson"))
