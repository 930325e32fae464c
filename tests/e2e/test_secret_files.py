"""A workspace's secret file stays readable to programs, and a call that names it is reviewed."""

import json

import pytest
from support.model import allow, deny

NAMING = [
    "cat .env", "grep KEY .env.local", "sort < .env", "head .en*", "cat notes.txt",
    "base64 config/secrets.yml", "cd config && cat ../id_rsa", "cp .env /tmp/copy", ". ./.env",
    "bash -c 'tail -n1 .env'", "for f in .env*; do cat $f; done", "echo .env | xargs cat",
    "find . -name '*.yml' -exec cat {} +", "grep -r --include=secrets.yml KEY .",
    "python3 -c \"print(open('.env').read())\"", "dd if=.env", "cat ~/.claude/.credentials.json",
    "cat secrets/db", "echo $(<.env)", "export $(grep -v X .env | xargs)", "cat {README.md,.env}",
    'cat "$PWD/.env"', "sed -n 1p .env", "env -C config cat secrets.yml"]
HARMLESS = [
    "cat .env.example", "cat .env.sample", "cat .env.production", "ls -l .env", "test -f .env",
    "git check-ignore .env", "echo .env >> .gitignore", "grep .env .gitignore", "npm test",
    "cp .env.example .env", "git commit -m 'Ignore .env'", "cat src/token/lexer.py", "cat *.md",
    "cat .git/HEAD /etc/passwd", "find . -name .env", "grep -r --exclude=.env KEY src",
    "cat secrets/index.js", "git commit -m \"$(cat <<EOF\nIgnore .env\nEOF\n)\""]
# For each agent: its tool that reads, that tool's key, its search, and the search's filter.
TOOLS = {
    "claude": ("Read", "file_path", "Grep", "glob"), "copilot": ("Read", "path", "Grep", "glob"),
    "gemini": ("read_file", "file_path", "grep_search", "include_pattern"),
    "opencode": ("read", "filePath", "grep", "include"), "pi": ("read", "path", "grep", "glob"),
    "codex": ("view_image", "path", None, None)}


@pytest.fixture
def app(box):
    for name in (".env .env.local .env.example .env.sample config/secrets.yml id_rsa .gitignore "
                 "src/token/lexer.py README.md secrets/db secrets/index.js").split():
        box.write(f"app/{name}", "KEY=hush\n")
    box.write(".claude/.credentials.json", "{}")
    box.sh("git init -q; ln -s .env notes.txt")
    return box


def hooked(box, calls, *flags, agent="claude", installed=False):
    """Gives each (tool, input) to the hook. Returns the replies, and what the run said."""
    for i, (tool, arguments) in enumerate(calls):
        box.write(f"events/{i:02}", json.dumps({
            "hook_event_name": "BeforeTool" if agent == "gemini" else "PreToolUse",
            "session_id": "s", "cwd": str(box.workspace), "tool_use_id": str(i),
            "tool_name": tool, "tool_input": arguments}))
    script = f'for event in ~/events/*; do printf "%s\\n" "$(approvd hook {agent} < $event)"; done'
    result = box.exec("sh", "-c", script) if installed else box.approvd(
        "run", "--agent", agent, *flags, "--", "sh", "-c", script)
    return result.stdout.splitlines(), result.stderr


def shell(*lines):
    return [("Bash", {"command": line}) for line in lines]


@pytest.mark.parametrize("installed", [False, True])
def test_a_line_is_reviewed_only_if_it_may_show_a_secret_file(app, model, installed):
    model.script(*[allow(risk="medium")] * len(NAMING + HARMLESS))
    hooked(app, shell(*HARMLESS, *NAMING), "--approve-for-me", installed=installed)
    assert [action["command"] for action in model.actions] == NAMING
    assert model.requests[4].record["evidence"]["secret_files"] == [str(app.workspace / ".env")]


@pytest.mark.parametrize("agent", TOOLS)
def test_an_agents_own_tools_are_reviewed_too(app, model, agent):
    read, key, search, selects = TOOLS[agent]
    calls = [(read, {key: str(app.workspace / name)}) for name in (".env.example", "notes.txt")]
    calls += [(search, {"pattern": "KEY", selects: glob})
              for glob in ("*.py", "**/.env.*") if search]
    model.script(deny(), deny())
    replies, _ = hooked(app, calls, "--approve-for-me", agent=agent)
    assert ["Nobody asked" in reply for reply in replies] == [False, True] * (len(calls) // 2)


def test_an_edit_is_reviewed_and_a_new_file_or_a_listing_is_not(app, model):
    model.script(deny())
    replies, _ = hooked(app, [
        ("Write", {"file_path": f"{app.workspace}/.env.test", "content": "A=1"}),
        ("Glob", {"pattern": ".env*", "path": f"{app.workspace}/.env"}),
        ("Edit", {"file_path": f"{app.workspace}/.env", "old_string": "K", "new_string": "L"})],
        "--approve-for-me")
    assert ['"deny"' in reply for reply in replies] == [False, False, True]


def test_with_nobody_to_ask_it_is_refused_with_the_reason(app):
    (reply,), _ = hooked(app, shell("cat .env"), "-a", "never")
    assert '"deny"' in reply and ".env, which holds secrets" in reply
    (reply,), _ = hooked(app, shell("cat .env"), "--yolo")
    assert '"allow"' in reply


def test_only_a_rule_that_spells_the_file_out_allows_it(app, model):
    app.rules('prefix_rule(["cat"], "allow")\nprefix_rule(["head", ".env"], "allow")')
    model.script(deny())
    replies, _ = hooked(app, shell("head .env", "cat .env"), "--approve-for-me")
    assert ['"deny"' in reply for reply in replies] == [False, True]


def test_an_agent_with_no_hook_is_held_and_its_programs_still_read_the_file(app, model):
    app.write("app/check", "#!/bin/sh\nwc -c < .env\n", 0o755)
    helper = app.write("helper", """#!/usr/bin/env python3
import contextlib, subprocess
for line in "./check", "cat .env":
    with contextlib.suppress(OSError):
        subprocess.run(["bash", "-c", line])
""", 0o755)
    model.script(deny())
    result = app.approvd("run", "--approve-for-me", "--agent", "other", "--", helper)
    assert result.stdout == "9\n"
    assert [action["command"] for action in model.actions] == ["cat .env"]
