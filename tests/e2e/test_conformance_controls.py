""".git and the agents' control files: read-only, whether or not they exist."""

import os

from support.box import wait_for

pytest_plugins = ["support.cell"]

CONTROLS = [".git", ".agents", ".codex", ".claude", ".opencode", ".mcp.json", ".gemini", ".pi",
            ".envrc"]


def test_control_files_are_read_only(cell):
    cell.sh("git init -q; mkdir .agents .codex .claude; echo {} > .mcp.json")
    cell.check(works=["git status"])
    cell.refuses("touch .git/hooks/x", "git config a.b c", "touch .agents/x", "touch .codex/x",
                 "touch .claude/settings.json", "echo > .mcp.json", "mv .codex x", "rm .mcp.json")


def test_a_control_folder_can_be_opened_by_name(cell):
    cell.sh("git init -q")
    cell.refuses("git commit -q --allow-empty -m x", unless=["--read-write", ".git"])


def test_missing_control_names_cannot_be_taken_and_leave_no_litter(cell):
    cell.write("app/file", "x")
    steps = [f"rm -rf {name}; {take} {name} && test -f {name}"
             for name in CONTROLS for take in ("cp -T file", "ln -sT file")]
    cell.check(fails=[*steps, "git init -q", "mkdir -p .codex/x"])
    assert os.listdir(cell.workspace) == ["file"]
    cell.check(works=steps, flags=["--yolo"])


def test_a_visible_name_is_reserved_whichever_agent_is_in_use(cell):
    cell.refuses("echo {} > opencode.json", "echo {} > opencode.jsonc")


def test_the_workspace_is_the_same_inside_outside_and_after_a_kill(cell):
    with cell.running() as attempt:
        cell.output("true")
        assert not attempt("mkdir -p .codex/x") and attempt("mkdir -p codex/x && rm -r codex")
        assert attempt('test -z "$(ls -A)"') and os.listdir(cell.workspace) == []
        attempt.process.kill()
    wait_for(lambda: not cell.processes())
    assert os.listdir(cell.workspace) == []


def test_gitdir_targets_stay_read_only_inside_another_root(cell):
    cell.sh("""git init -q ~/roots/main; cd ~/roots/main; git commit -q --allow-empty -m x
               git worktree add -q ~/app""")
    flags = ["--read-write", cell.home / "roots"]
    cell.check(works=["git status", "touch ~/roots/main/file"], flags=flags)
    cell.refuses("touch ~/roots/main/.git/worktrees/app/x", "touch ~/roots/main/.git/hooks/x",
                 "echo >> .git", "mv ~/roots/main ~/roots/moved", flags=flags)


def test_a_symlinked_control_folder_is_held_at_both_ends(cell):
    cell.sh("mkdir -p real/codex; ln -s real/codex .codex")
    cell.refuses("touch .codex/x", "touch real/codex/y", "mv real moved", "rm .codex")


def test_a_planted_link_opens_nothing(cell):
    cell.write(".ssh/id", "secret")
    cell.sh("ln -s ~/.ssh .codex; echo gitdir: ~/.ssh > .git; ln -s ~ out")
    cell.refuses("cat .codex/id", "cat ~/.ssh/id")
    refused = cell.inside("true", "--read-write", "out")
    assert refused.returncode == 125 and "is a link in the workspace" in refused.stderr


def test_nested_repositories_are_protected(cell):
    cell.sh("""git init -q vendor; git init -q deep/er/module
               printf '[submodule "m"]\\n\\tpath = deep/er/module\\n' > .gitmodules""")
    cell.check(works=["touch vendor/file deep/er/module/file", "git init -q fresh"])
    cell.refuses("touch vendor/.git/x", "touch deep/er/module/.git/x", "mv deep moved")


def test_an_empty_git_folder_is_not_taken_for_a_repository(cell):
    cell.sh("mkdir -p other; mkdir -m 1755 other/.git; git init -q real; chmod +t real/.git")
    cell.check(works=["mv other moved"], fails=["touch real/.git/x"])


def test_the_repository_above_a_workspace_in_tmp_is_protected(cell):
    cell.sh("git init -q $TMPDIR/repo; mkdir $TMPDIR/repo/sub")
    cell.refuses("touch ../.git/x", cwd=cell.tmp / "repo/sub")
