"""An allow opens what its record showed, however the calls that follow are combined."""

import threading

import pytest
from support import web
from support.box import wait_for
from support.files import asked, python
from support.model import allow, deny


@pytest.fixture
def once(model):
    """The first review is an allow, and the rest are denials."""
    model.script(allow())
    model.default = deny()


def test_rename_opens_that_move_alone(box, once):
    box.write("out/old/kept", "text")
    box.mkdir("out/locked").chmod(0o500)
    result = box.run(python("""os.chdir(home + '/out')
print(fails(os.rename, 'old', 'locked/new'), fails(os.unlink, 'old/kept'))"""))
    assert result.stdout.split() == ["EACCES", "EROFS"], result.stderr
    assert asked(box) == ["rename ~/out/old/** to ~/out/locked/new", "delete ~/out/old/kept"]


def test_a_renamed_folder_is_not_a_new_one_to_fill(box, once):
    box.write("out/old/kept", "text")
    result = box.run(python("""os.chdir(home + '/out')
print(fails(os.rename, 'old', 'new'), fails(open, 'new/more', 'w'))"""))
    assert result.stdout.split() == ["None", "EROFS"], result.stderr


def test_a_move_to_another_file_system_is_asked_as_what_mv_then_does(box):
    box.write("out/file", "text")
    disk = box.mkdir("disk")
    box.sh(f"mount -t tmpfs -o mode=777 none {disk}", user=0)
    try:
        assert box.run("mv ~/out/file ~/disk/new").returncode == 0
        assert asked(box) == ["create ~/disk/new", "delete ~/out/file"]
    finally:
        box.sh(f"umount -l {disk}", user=0)


def test_what_may_be_deleted_may_be_deleted_after_it_is_put_aside(box):
    box.write("out/old/a", "text")
    box.write("out/old/b", "text")
    result = box.run(python("""import shutil; os.chdir(home + '/out')
os.mkdir('aside'); os.rename('old', 'aside/old'); shutil.rmtree('aside')"""))
    assert result.returncode == 0, result.stderr
    assert asked(box) == ["create ~/out/aside/**", "delete ~/out/old/**"]


@pytest.mark.parametrize("steps, record", [
    ("open('modules', 'w'); os.symlink('..', 'link'); os.rename('link', 'modules')",
     "write ~/app/.git/modules"),
    ("os.makedirs('modules/m'); os.makedirs('refs/m/hooks'); os.rename('refs/m', 'modules/m')",
     "write ~/app/.git/modules/m/**"),
    ("os.rename('worktrees/side', 'refs/side')", "write ~/app/.git/worktrees/side/**"),
    ("open('CONFIG', 'w')", "create ~/app/.git/CONFIG"),
], ids=["link over a new file", "folder over a new folder", "folder moved away", "other case"])
def test_a_grant_for_git_reaches_no_control_file_by_a_detour(box, once, steps, record):
    box.sh("git init -q; git commit -q --allow-empty -m first; git worktree add -q ~/side")
    # Any program can pass for git, and so be given what git is.
    box.sh("cp /usr/bin/python3 git")
    line = python(f"os.chdir('.git'); open('index.lock', 'w'); {steps}")
    result = box.run(line.replace("python3", "./git", 1))
    assert result.returncode != 0
    assert asked(box) == ["write ~/app/.git/**", record], result.stderr


@pytest.mark.parametrize("path", [".codex/notes", ".claude/x.git/notes"])
def test_no_rule_for_git_opens_a_control_folder_that_looks_like_a_repository(box, model, path):
    box.write("app/.codex/HEAD", "")
    notes = box.write(f"app/{path}", "theirs\n")
    box.sh("git init -q; git add .; git commit -qm first")
    notes.write_text("the user's\n")
    box.rules('prefix_rule(pattern=["git"], decision="allow")\n')
    model.default = deny()
    box.run("git checkout-index -fa")
    assert notes.read_text() == "the user's\n"
    assert model.requests[0].record["evidence"]["protected"]


def test_write_opens_a_draft_beside_the_file_and_no_other_name(box, once):
    box.write("out/file", "text")
    result = box.run(python("""os.chdir(home + '/out')
print(fails(open, 'file.tmp.12.3f', 'x'), fails(os.rename, 'file.tmp.12.3f', 'file'),
      fails(open, 'file.tmp.pth', 'x'), fails(open, 'other.tmp', 'x'))"""))
    assert result.stdout.split() == ["None", "None", "EROFS", "EROFS"], result.stderr
    assert asked(box) == ["write ~/out/file", "create ~/out/file.tmp.pth",
                          "create ~/out/other.tmp"]
    assert box.model.requests[0].record["evidence"]["draft"].endswith("/out/file.tmp.12.3f")


def test_a_refusal_answers_thousands_of_calls_with_one_review(box, model):
    """Were the arguments read for each call, this would outlast the time limit."""
    model.default = deny()
    out = box.mkdir("out")
    assert box.run("ln -s $(seq 2500) ~/out 2>/dev/null").returncode == 1
    assert asked(box) == ["create ~/out/**"] and not list(out.iterdir())


# Does its first step, then for each line of its input one more, each on a thread of its own.
STEPS = """import sys, threading, urllib.request
def step(what):
    try:
        urllib.request.urlopen(what) if '://' in what else open(home + '/' + what, 'a')
        result = 'done'
    except OSError:
        result = 'refused'
    os.write(1, f'{what} {result}\\n'.encode())
for line in sys.stdin:
    threading.Thread(target=step, args=[line.strip()]).start()"""


@pytest.mark.parametrize("granted, held", [("file", "file"), ("file", "host"), ("host", "file"),
                                           ("host", "host")])
def test_what_is_granted_goes_on_while_another_call_is_in_review(box, model, granted, held):
    gate = threading.Event()
    model.script(allow(), deny(gate=gate))
    with web.site() as site:
        first = {"file": "first", "host": f"http://one.example:{site.port}/"}[granted]
        second = {"file": "second", "host": f"http://two.example:{site.port}/"}[held]
        with box.spawn("approvd", "run", "--approve-for-me", "--", "sh", "-c",
                       python(STEPS)) as run:
            def start(*steps):
                print(*steps, sep="\n", file=run.stdin, flush=True)
            start(first)
            assert run.stdout.readline().split() == [first, "done"]
            start(second, second)
            wait_for(lambda: len(model.requests) == 2)
            start(first)
            assert run.stdout.readline().split() == [first, "done"]
            gate.set()
            refused = run.communicate("")[0].splitlines()
    assert refused == [f"{second} refused"] * 2 and len(model.requests) == 2
