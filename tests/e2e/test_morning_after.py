"""Finding a run, reading what it did and taking it back, as its user would."""

import pytest
from support.runs import listed, report


def run(box, script, **options):
    result = box.run(script, **options)
    assert result.returncode == 0, result.stderr
    return listed(box, "--all")[0]["id"]


def text(box, name):
    return (box.workspace / name).read_text()


@pytest.mark.parametrize("first, second", [
    ("rm a", "echo theirs > a"),
    ("mv a b", "echo theirs > c; mv c a"),
    ("echo mine >> a", "sed -i s/.*/theirs/ a"),
    ("echo mine > a", "rm a; echo theirs > a"),
])
def test_two_runs_on_one_file_are_told_apart_and_undone_newest_first(box, first, second):
    box.sh("echo old > a")
    with box.spawn("approvd", "run", "--", "sh", "-c", f"{first}; echo; read _") as live:
        live.stdout.readline()
        one, two = listed(box)[0]["id"], run(box, second)
        live.communicate("\n")
    assert "left alone a" in box.approvd("undo", one).stderr
    assert text(box, "a").startswith("theirs")
    assert "theirs" not in box.approvd("diff", one).stdout
    box.sh(f"approvd undo {two}; approvd undo {one}")
    assert text(box, "a") == "old\n"


def test_a_run_in_a_subfolder_is_found_from_above_it_in_its_repository(box):
    box.sh("git init -q; git init -q lib; mkdir -p src/deep docs; echo old > src/deep/a")
    run(box, "echo older > top")
    deep = run(box, "rm a", cwd=box.workspace / "src/deep")
    run(box, "echo other > b", cwd=box.workspace / "lib")
    for folder, found in (".", True), ("src", True), ("docs", False), ("lib", False), ("..", False):
        assert (deep in [row["id"] for row in listed(box, cwd=box.workspace / folder)]) == found
    box.sh("approvd undo")
    assert (text(box, "src/deep/a"), text(box, "top")) == ("old\n", "older\n")


def test_a_home_under_git_does_not_gather_the_runs_below_it(box):
    box.sh("git init -q ~")
    run(box, "true")
    assert listed(box) and not listed(box, cwd=box.home)


def test_undo_lists_the_users_files_before_git_and_a_made_folder_once(box):
    box.sh("git init -q; mkdir src; echo old > src/a; git add .; git commit -qm First")
    run(box, "mkdir -p deps/x; for i in $(seq 50); do echo $i > deps/x/$i; done; rm src/a;"
        "git add -A; git commit -qm Second")
    assert "would remove  deps/x/50" in box.sh("approvd undo --dry-run")
    lines = box.sh("approvd undo").splitlines()
    assert lines[0] == "removed  deps/" and "restored src/a" in lines[1:3]
    assert lines[-2].endswith("paths in .git") and len(lines) < 6


def test_an_undo_of_some_paths_says_so(box):
    box.sh("echo old | tee 'a b' c")
    first = run(box, "rm 'a b' c")
    box.sh("approvd undo -- 'a b'")
    assert listed(box)[0]["command"] == f"approvd undo {first[:8]} -- 'a b'"
    assert "That part of run" in box.sh("approvd undo -- 'a b'")


def test_diff_says_that_the_latest_run_changed_nothing(box):
    run(box, "echo new > a")
    assert box.approvd("diff").stderr == ""
    idle = run(box, "cat a")
    result = box.approvd("diff")
    assert (result.returncode, result.stdout) == (0, "")
    assert f"run {idle[:8]} changed nothing" in result.stderr


@pytest.mark.parametrize("write", [
    "cat b > a", "echo new > a", "(exec > a; cat b)", "cat b | tr n N > a"])
def test_a_shells_own_write_is_a_step_and_not_the_command_before_it(box, write):
    box.sh("echo old > a; echo new > b")
    steps = report(box, run(box, f"touch first; sed -i s/old/kept/ a; {write}; true"))["steps"]
    edit, own = [step for step in steps if {"path": "a", "change": "modified"} in step["changes"]]
    assert edit["label"].startswith("sed") and "the shell's own" in own["label"]
    box.sh(f"approvd undo --since {own['step']}")
    assert text(box, "a") == "kept\n" and (box.workspace / "first").exists()


def test_a_shell_that_writes_no_file_adds_no_step(box):
    assert report(box, run(box, "echo a > a; ls > /dev/null; ls 2>&1; true"))["step_count"] == 3


def test_diff_names_a_folder_made_outside_once_and_each_file_deleted_there(box):
    box.sh("mkdir $TMPDIR/theirs; echo old > $TMPDIR/theirs/work")
    run(box, "mkdir -p $TMPDIR/own/a/b; touch $TMPDIR/own/a/b/c; rm -r $TMPDIR/theirs")
    told = box.approvd("diff").stderr
    assert told.count("/own") == 1 and "theirs/work, outside" in told


@pytest.fixture
def branches(box):
    box.sh("git init -q; echo old > a; git add a; git commit -qm First; git branch spare;"
           "git tag v1; echo stashed > a; git stash -q")
    return box


@pytest.mark.parametrize("command, line", [
    ("git branch -D spare", "deleted  .git/refs/heads/spare"),
    ("git stash clear", "deleted  .git/refs/stash"),
    ("git tag -d v1", "deleted  .git/refs/tags/v1"),
    ("git commit -q --amend -m Other", "modified .git/refs/heads/main"),
])
def test_a_long_runs_report_shows_what_became_of_a_branch(branches, command, line):
    night = run(branches, f"{command}; seq 9 > ~/app/n; split -l1 n; git add .;"
                "for i in $(seq 45); do /bin/true; done")
    shown = branches.sh(f"approvd runs {night}")
    assert line in shown and shown.count(command) == 2


def test_a_repository_that_has_moved_on_comes_with_the_command_for_a_branch(branches):
    run(branches, "git branch -D spare")
    branches.sh("git commit -q --allow-empty -m Mine")
    result = branches.approvd("undo")
    assert result.returncode == 1
    branches.sh(result.stderr.split("such as a branch: ")[1] + "git rev-parse spare --")
    assert "Mine" in branches.sh("git log")
