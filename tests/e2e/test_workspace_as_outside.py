"""approvd puts nothing in the workspace, so real programs find it as they do outside."""

import os

import pytest
from support import isolation
from support.clients import Claude
from test_control_files import REPOSITORY

CREATE_VITE = isolation.TOOLS / "scaffold/node_modules/.bin/create-vite"


def test_create_vite_finds_an_empty_folder_empty(box, model):
    if not CREATE_VITE.exists():
        pytest.skip("create-vite is not installed; tests/run installs it when npm is there")
    command = f"{CREATE_VITE} . --template vanilla --no-interactive"
    box.sh(command, cwd=box.mkdir("outside"))
    result = box.run(command)
    assert result.returncode == 0 and not model.requests, result.stdout + result.stderr
    assert "package.json" in os.listdir(box.workspace)
    assert sorted(os.listdir(box.workspace)) == sorted(os.listdir(box.home / "outside"))
    box.approvd("undo")
    box.sh("touch other")
    assert "cancelled" in box.run(command).stdout and os.listdir(box.workspace) == ["other"]


@pytest.mark.parametrize("command, made", [
    ("git clone -q ~/source .", "a"), ("cargo init -q --vcs none", "Cargo.toml"),
    ('test -z "$(ls -A)" && touch empty', "empty")])
def test_so_do_other_programs(box, command, made):
    box.sh(REPOSITORY, cwd=box.mkdir("source"))
    result = box.run(command)
    assert result.returncode == 0 and made in os.listdir(box.workspace), result.stderr


@pytest.mark.parametrize("command", [
    "claude mcp list", "git status --short --ignored; git clean -ndx", "tar -cf - . | tar -tf -"])
def test_a_program_on_the_host_says_the_same_during_a_run(box, model, command):
    if "claude" in command:
        Claude(box, None, url=model.url)
    box.sh(REPOSITORY + "touch untracked")
    script = f"exec 2>&1; {command}"
    before = box.sh(script)
    with box.spawn("approvd", "run", "--approve-for-me", "--", "sh", "-c",
                   "touch a; echo; read _") as process:
        process.stdout.readline()
        assert box.sh(script) == before != ""
        process.communicate("\n")


@pytest.mark.parametrize("command", [
    "git clean -qfd", "git clean -qffdx", "git stash -qa", "git add -A; git reset -q --hard",
    "git stash -qu; git stash pop -q >&2; rm untracked"])
def test_git_removes_only_the_users_files(box, model, command):
    box.sh(REPOSITORY + "touch untracked")
    result = box.run(f"set -e; {command}; git status --short --ignored; ls -A")
    assert result.stdout == ".git\na\n", result.stderr
    assert not any(name in str(request.record) for request in model.requests
                   for name in (".mcp.json", ".envrc", ".claude"))


@pytest.mark.parametrize("name", [".mcp.json", ".envrc", ".claude/settings.json"])
def test_branches_are_switched_on_the_host_amid_busy_runs(box, name):
    box.sh(REPOSITORY + f"""git branch bare; mkdir -p $(dirname {name}); echo {{}} > {name}
        git add .; git commit -qm more; git switch -q bare""")
    with box.spawn("approvd", "run", "-a", "never", "--", "sh", "-c",
                   "echo; until test -e $TMPDIR/end; do echo > $TMPDIR/busy; done") as process:
        process.stdout.readline()
        assert box.sh(f"""for turn in 1 2 3; do
            git switch -q main; cat {name}; approvd run -- true; git switch -q bare; ls -A
            done; touch $TMPDIR/end""") == "{}\n.git\na\n" * 3
