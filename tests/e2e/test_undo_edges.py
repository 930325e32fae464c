"""Undo after a touch or a git status, on a full disk, and at paths that are too long to keep."""

import shlex

import pytest
from support.model import allow, deny
from test_journal import small_disk
from test_undo import repo, run, tree, undo  # noqa: F401 (repo is a fixture)

TOUCH = "touch -d tomorrow"


@pytest.mark.parametrize("script, later", [
    ("echo run > a", f"{TOUCH} a"), ("echo run >> a", f"{TOUCH} a"), ("mv a b", f"{TOUCH} b"),
    ("echo run > b", f"{TOUCH} b"), ("chmod +x a", f"{TOUCH} a"),
    ("echo run > a", "sed -i s/none// a"), ("echo run >> a", "cp a t; mv t a"),
    ("mv a b", "sed -i s/none// b"), ("echo run > a", f"approvd run -- {TOUCH} a"),
])
def test_the_same_bytes_and_mode_are_not_later_work(box, script, later):
    box.sh("echo old > a")
    before = tree(box)
    first = run(box, script)
    patch = box.sh(f"approvd diff {first}")
    box.sh(later)
    touched = tree(box)
    assert box.sh(f"approvd diff {first}") == patch
    own = undo(box, first).stdout.split()[-1]
    assert tree(box) == before
    assert "undone already" in undo(box, first).stdout
    undo(box, own)
    assert tree(box) == touched


@pytest.mark.parametrize("later", ["echo nur > a", "sed -i s/r/f/ a", "chmod +x a"])
def test_other_bytes_of_the_same_size_or_another_mode_are(box, later):
    box.sh("echo old > a")
    run(box, "echo run > a")
    box.sh(f"{later}; {TOUCH} a")
    theirs = tree(box)
    assert "left alone a" in undo(box, status=1).stderr and tree(box) == theirs


@pytest.mark.parametrize("script, where", [
    ("git add -A", "."), ("git stash -qu", "."), ("rm src/a; git status", "."),
    ("git clone -q . sub", "sub"), ("git worktree add -q sub feature", "sub")])
def test_a_touch_and_git_status_are_not_later_work(repo, script, where):  # noqa: F811
    before, status = tree(repo, "src"), repo.sh("git status -s; git for-each-ref")
    run(repo, script)
    repo.sh(f"cd {where}; {TOUCH} .gitignore src/*; git status; git diff")
    undo(repo)
    assert tree(repo, "src") == before and repo.sh("git status -s; git for-each-ref") == status


@pytest.mark.parametrize("room", [0, 40])
@pytest.mark.parametrize("full", ["app", ".local/state/approvd/runs"])
def test_on_a_full_disk_undo_loses_nothing_and_finishes_when_run_again(box, full, room):
    with small_disk(box, full, "1m"):
        box.sh("for f in a b c d e f g; do head -c 20000 /dev/urandom > $f; done; ln g h")
        before = tree(box)
        run(box, "rm a b; mv c moved; echo more >> f; echo x > g\n"
            "for f in d e new; do head -c 30000 /dev/urandom > $f; done")
        left = tree(box)
        box.sh(f"cat /dev/zero > ~/{full}/.filler || truncate -s -{room}k ~/{full}/.filler")
        result = box.approvd("undo")
        assert result.returncode != 0 and "No space left" in result.stderr, result.stderr
        box.sh(f"rm ~/{full}/.filler")
        half = tree(box)
        assert all(half.get(name) in (before.get(name), left.get(name))
                   for name in {*before, *left, *half} - {b"g", b"h"})
        undo(box)
        assert tree(box) == before


DEEP = "import os\nfor _ in range(25): os.makedirs('d' * 200, exist_ok=True); os.chdir('d' * 200)\n"


def deep(code):
    return "python3 -c " + shlex.quote(DEEP + code)


@pytest.mark.parametrize("change", [
    "os.unlink('f')", "open('f', 'w')", "os.truncate('f', 1)", "os.rename('g', 'f')",
    "os.rename(os.environ['TOP'] + '/short', 'f')", "os.rename('f', os.environ['TOP'] + '/out')",
    "open('/proc/self/cwd/f', 'w')", "os.symlink('f', 'l'); open('l', 'w')",
    "os.chdir('/'.join('..' for _ in range(9))); os.unlink(('d' * 200 + '/') * 9 + 'f')",
], ids=range(9))
def test_a_loss_at_a_path_that_is_too_long_is_reviewed(box, model, change):
    box.env["TOP"] = str(box.workspace)
    box.sh("echo x > short; " + deep("for name in 'fg': open(name, 'w').write('precious')"))
    model.default = deny()
    assert box.run(deep(change)).returncode != 0
    assert "4,095" in model.requests[0].record["evidence"]["undo"]
    assert box.sh(deep("print(open('f').read())") + "; cat short") == "precious\nx\n"
    model.default = allow()
    result = box.run(deep("os.path.islink('l') and os.unlink('l')\n" + change))
    assert result.returncode == 0 and "could not be kept: /.../" in result.stderr, result.stderr
    assert len(model.requests) == 2


def test_with_nobody_to_ask_it_is_listed_and_what_destroys_nothing_is_not_reviewed(box, model):
    result = box.run(deep("open('f', 'w').write('x'); open('f', 'a').write('y'); os.chmod('f', 0)"))
    assert result.returncode == 0 and not model.requests
    result = box.approvd("run", "-a", "never", "--", "sh", "-c", "rm -rf d*")
    assert result.returncode == 0 and "could not be kept: /.../f" in result.stderr
    assert "cannot restore /.../f" in undo(box, status=1).stderr


def test_a_long_name_in_a_folder_that_is_just_short_enough_is_kept(box):
    folder = "/".join(["d" * 100] * ((4000 - len(str(box.workspace))) // 101))
    enter, name = f"mkdir -p {folder}; cd {folder}", "n" * 250
    box.sh(f"{enter}; echo one > {name}1; echo two > {name}2")
    run(box, f"cd {folder}; rm {name}1; echo x > {name}2; echo x > {name}3")
    undo(box)
    assert box.sh(f"{enter}; cat *") == "one\ntwo\n"
