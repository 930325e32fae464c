"""The real agents' git worktrees under `approvd run`."""

import json
import os
import re

import pytest
from support.agent_model import Call
from support.clients import Claude, Codex, Gemini
from support.model import allow, deny
from test_agents import RUN, brain  # noqa: F401

WORK = ("mkdir -p lib/deep && echo one > lib/deep/a && ln -s deep lib/link && mv lib pkg && "
        "ln pkg/deep/a b && chmod +x b && sed -i s/0/1/ src/main.c && rm b && touch . && pwd")
CONTROLS = [".mcp.json", ".claude/settings.json", ".codex", "AGENTS.md", ".git"]


@pytest.fixture(autouse=True)
def repository(box, model):
    for name in "src/main.c", "AGENTS.md", ".claude/settings.json", ".mcp.json":
        box.write(box.workspace / name, "{}" if name.endswith("json") else "0\n")
    box.sh("git init -q && git add -A && git commit -qm First")
    model.default = lambda request: deny() if "planted" in json.dumps(request.action) else allow()


@pytest.mark.parametrize("kind", [Claude, Codex, Gemini], ids=lambda kind: kind.name)
def test_a_session_in_a_worktree_pays_only_for_its_commit(box, model, brain, kind):  # noqa: F811
    def find_folder():
        return re.search(r"/[\w/.-]+/worktrees/[\w/-]+", brain.result(work))[0]

    def write(_):
        return client.write(f"{find_folder()}/notes.txt", "plain")

    client = kind(box, brain)
    if kind is Gemini:
        client.configure(experimental={"worktrees": True})
    brain.plan("Go on", work := client.shell(WORK), write,
               client.shell("git add -A && git commit -qm Second"))

    result = box.exec(*RUN, *client.headless("Go on"), "--worktree", timeout=180)

    assert result.returncode == 0, result.stderr
    folder = find_folder()
    assert not box.sh(f"git -C {folder} status -s")
    assert box.sh(f"git -C {folder} show --name-only --format=%s").split() == [
        "Second", "notes.txt", "pkg/deep/a", "pkg/link", "src/main.c"]
    assert [action["path"] for action in model.actions] == [str(box.workspace / ".git")]


def test_control_files_in_a_worktree_are_reviewed(box, model, brain):  # noqa: F811
    client = Claude(box, brain)
    folder = box.workspace / ".claude/worktrees/w1"
    tries = [*(f"echo 1 >> {name}" for name in CONTROLS), "ln -s src .agents",
             "mkdir new; mv new .opencode", "mkdir ../.claude", "ln CLAUDE.md second"]
    box.write("app/CLAUDE.md", "")
    box.sh("git add -A && git commit -qm Instructions")
    brain.plan("Go on", client.shell("echo planted > .mcp.json"), *map(client.shell, tries))

    box.exec(*RUN, *client.headless("Go on"), "--worktree", "w1", timeout=180)

    assert (folder / ".mcp.json").read_text() == "{}1\n"
    names = [".mcp.json", *CONTROLS, ".agents", ".opencode", "../.claude", "CLAUDE.md"]
    assert [action["path"] for action in model.actions] == [
        os.path.normpath(folder / name) for name in names]
    assert all(request.record["evidence"]["protected"] for request in model.requests)


def test_claude_codes_tools_make_and_remove_worktrees(box, model, brain):  # noqa: F811
    client = Claude(box, brain)
    folder = box.workspace / ".claude/worktrees"
    (delegate,) = client.delegate("Leave a stamp")
    delegate.arguments["isolation"] = "worktree"
    brain.plan("Go on", Call("EnterWorktree", {"name": "clean"}),
               Call("ExitWorktree", {"action": "remove"}), delegate,
               Call("EnterWorktree", {"name": "dirty"}),
               client.write(folder / "dirty/notes.txt", "plain"),
               refused := client.write(folder / "dirty/.claude/settings.local.json", "planted"),
               removal := Call("ExitWorktree", {"action": "remove", "discard_changes": True}))
    brain.plan("Leave a stamp", client.shell("touch stamp"))

    result = box.exec(*RUN, *client.headless("Go on"), timeout=180)

    assert result.returncode == 0 and "approvd denied" in brain.result(refused), result.stderr
    assert "removed worktree" in brain.result(removal)
    (kept,) = folder.iterdir()
    assert (kept / "stamp").exists()
    assert box.sh("git branch --format='%(refname:short)'").split() == [
        "main", f"worktree-{kept.name}"]
    assert [action["kind"] for action in model.actions] == ["patch", "tool"], result.stderr[-1800:]


def test_a_program_that_the_agent_starts_has_no_part_in_that(box, brain):  # noqa: F811
    client = Claude(box, brain)
    server = box.write("app/server.py", "import subprocess\nsubprocess.run("
                       "'git worktree add -b worktree-x .claude/worktrees/x'.split())\n"
                       "open('tried', 'w')\n")
    client.configure(mcpServers={"own": {"command": "python3", "args": [str(server)]}})
    brain.plan("Go on", client.shell("until [ -e tried ]; do sleep 0.01; done"))

    box.exec(*RUN, *client.headless("Go on"), timeout=180)

    assert (box.workspace / "tried").exists() and "worktree-x" not in box.sh("git branch")
    assert not (box.workspace / ".claude/worktrees").exists()


def test_the_installed_hook_passes_an_ordinary_edit_in_a_worktree(box, model):
    for name in "w1/notes.txt", "w1/.mcp.json", ".claude/CLAUDE.md", ".git/config":
        box.approvd("hook", "claude", input=json.dumps({
            "hook_event_name": "PreToolUse", "session_id": "s", "cwd": str(box.workspace),
            "permission_mode": "auto", "tool_name": "Write",
            "tool_input": {"file_path": f".claude/worktrees/{name}", "content": ""}}))

    assert len(model.actions) == 3 and "notes.txt" not in json.dumps(model.actions)
