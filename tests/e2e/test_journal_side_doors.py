"""Changes that reach a file by an unusual way are kept like any other."""

import pytest
from support.box import wait_for
from test_journal import kept
from test_undo import run, text, tree, undo

MODES = [["--approve-for-me"], ["--yolo"]]


def change(box, script, flags):
    result = box.approvd("run", *flags, "--", "sh", "-ec", script)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("flags", MODES)
@pytest.mark.parametrize("script", [
    "(echo x > /dev/stderr) 2>> d/a", "exec 9< d/a; echo x > /dev/fd/9",
    "python3 -c 'import os; os.dup2(os.open(\"d/a\", 0), 99); open(\"/dev/fd/99\", \"w\")'",
    "cd d; rm /proc/self/cwd/a", "cd d; echo x > /proc/$$/cwd/a",
    "cd d; echo x > /proc/self/task/$$/cwd/a",
    "exec 9>> d/a; rm d/a; python3 -c 'import os; os.ftruncate(9, 0)'",
])
def test_a_file_that_is_changed_under_another_name_comes_back(box, script, flags):
    box.sh("mkdir d; echo precious > d/a")
    before = tree(box)
    change(box, script, flags)
    undo(box)
    assert tree(box) == before


@pytest.mark.parametrize("name", ["config", "hooks/pre-commit"])
def test_a_control_file_of_an_ignored_repository_comes_back(box, name):
    box.sh("git init -q; echo a > .gitignore; git init -q a/b")
    box.sh("echo true > a/b/.git/hooks/pre-commit")
    before = tree(box)
    box.approvd("run", "-a", "never", "--", "python3", "-c",
                f"import os; os.unlink('a/b/.git/{name}')")
    assert tree(box) != before
    undo(box)
    assert tree(box) == before


def test_the_users_file_is_kept_though_its_inode_was_kept_in_that_step(box):
    box.sh("echo one > a; mkfifo go")
    with box.spawn("approvd", "run", "--approve-for-me", "--", "sh", "-ec",
                   "echo two > a; echo > ready; read x < go; echo lost > b") as process:
        wait_for((box.workspace / "ready").exists)
        box.sh("mv a b; echo mine > b; echo > go")
        assert process.wait() == 0
    assert "mine\n" in kept(box)


def test_a_deleted_file_that_a_program_outside_still_writes_comes_back_as_it_was(box):
    with open(box.write(box.workspace / "db", "precious"), "r+") as file:
        run(box, "rm db")
        file.write("later, and longer")
    undo(box)
    assert text(box, "db") == "precious"


@pytest.mark.parametrize("way", ["self", "thread-self", "$$", "self/task/$$", "$$/task/$$"])
def test_a_control_file_is_not_made_by_way_of_proc(box, way):
    box.approvd("run", "-a", "never", "--", "sh", "-c",
                f"echo > /proc/{way}/cwd/a; echo > /proc/{way}/cwd/.envrc")
    assert list(tree(box)) == [b"a"]


@pytest.mark.parametrize("script", [
    "mv d e", "mv d e; mv e f", "mv d e; mkdir d; echo x > d/a.key"])
def test_a_closed_file_whose_folder_was_moved_goes_back_and_is_in_no_patch(box, script):
    box.sh("mkdir -p d/b.key; echo SECRET > d/a.key; echo SECRET 2 > d/b.key/c; echo o > d/open")
    box.configure(top='default_permissions = "p"\n[permissions.p]\nextends = ":workspace"\n'
                  '[permissions.p.filesystem.":workspace_roots"]\n"**/*.key" = "deny"\n')
    before = tree(box)
    first = run(box, script)
    patch = box.approvd("diff", first).stdout
    taken_back = undo(box).stdout.split()[-1]
    assert tree(box) == before
    assert "d/open" in patch and ".key" not in patch
    assert ".key" not in box.approvd("diff", taken_back).stdout


@pytest.mark.parametrize("make", ["echo >", "mkdir", "ln -s other"])
def test_the_name_of_undos_draft_does_not_stop_it(box, make):
    box.sh("echo one > a")
    before = tree(box)
    run(box, f"{make} .approvd-undo; echo two > a")
    undo(box)
    assert tree(box) == before


def test_a_path_that_is_too_long_to_keep_is_not_lost_in_silence(box):
    box.sh("mkdir -p " + "/".join(["d" * 200] * 25))
    assert "the journal is incomplete" in box.run("rm -r d*").stderr
    undo(box, status=1)
    box.sh("rm -r d*")
