"""What the journal keeps, and what happens to a change that it cannot keep."""

import os
import threading
from contextlib import contextmanager

import pytest
from support.box import wait_for
from support.model import allow, deny

GB = 1 << 30


def records(box):
    """Of the latest run: (kind, first text) pairs."""
    log = max(box.db.parent.glob("runs/*.log"))
    fields = log.read_bytes().decode(errors="replace").split("\0")
    return [(head.split()[0], text) for head, text in zip(fields[::3], fields[1::3])]


def paths(box, kind):
    return [os.path.relpath(text, box.workspace) for found, text in records(box) if found == kind]


def kept(box):
    return sorted(path.read_text() for path in box.db.parent.glob("runs/*/*"))


@contextmanager
def small_disk(box, folder, size):
    box.sh(f"mount -t tmpfs -o size={size},uid={box.uid} none {box.mkdir(folder)}", user=0)
    try:
        yield
    finally:
        box.sh(f"umount -l {box.home / folder}", user=0)


@pytest.mark.parametrize("flags", [
    ["--approve-for-me"], ["-a", "never"], ["--yolo"], ["--backend", "bubblewrap"],
    ["--backend", "external"]])
def test_content_is_kept_once_in_each_step_in_every_mode(box, flags):
    box.sh("echo one > a; echo two > b; echo three > c")
    result = box.approvd("run", *flags, "--", "sh", "-ec",
                         "echo x > a; echo y > a; rm b; mv c a; echo z > new; echo w > new")
    assert result.returncode == 0, result.stderr
    assert kept(box) == ["one\n", "two\n", "y\n"]


def test_nothing_is_kept_if_it_is_switched_off_or_nothing_is_destroyed(box):
    box.sh("echo one > a; echo two > b; mkdir d; echo three > d/c")
    box.run("cat a; echo more >> a; mv d e; ln b c; chmod 600 b; mkdir -p e; rm -f none")
    assert not kept(box) and sorted(set(paths(box, "before"))) == [
        "a", "b", "c", "d", "d/c", "e", "e/c"]
    assert box.run("rm a", "-c", "undo.enabled=false").returncode == 0
    assert not kept(box) and not paths(box, "before")


def test_a_file_that_could_not_be_deleted_shares_nothing_with_the_journal(box):
    box.sh("mkdir d; echo one > d/a; echo two > d/b; chmod 555 d")
    box.run("rm -f d/a d/b; echo changed > d/a")
    box.sh("echo later > d/b")
    assert set(kept(box)) == {"one\n", "two\n"}
    assert box.sh("stat -c %h d/a d/b") == "1\n1\n"


def test_the_journal_is_private_closed_and_takes_nothing_closed(box):
    box.write(".ssh/id", "key")
    box.sh("echo one > a; ln -s ~/.ssh keys; ln -s ~/.ssh/id key")
    result = box.run("rm a; echo > key; rm keys/id; mv keys/id x; "
                     "cat ~/.local/state/approvd/runs/*/*")
    assert result.stdout == "" and kept(box) == ["one\n"]
    assert {path.stat().st_mode & 0o077 for path in box.db.parent.glob("runs/*")} == {0}


def test_commands_and_prompts_in_it_are_masked(box):
    box.run("env DB_PASSWORD=Summer2026x true", "--goal", "Log in with password=Winter2026x")
    text = str(records(box))
    assert "env DB_PASSWORD=" in text and "Summer2026x" not in text
    assert b"2026x" not in max(box.db.parent.glob("runs/*.log")).read_bytes()


@pytest.mark.parametrize("change", ["rm huge", "echo > huge", "echo x > new; mv new huge"])
def test_a_file_of_10_gb_is_reviewed_as_irreversible(box, model, change):
    box.sh("truncate -s 10G huge")
    model.script(deny(), allow())
    assert box.run(change).returncode != 0
    assert (box.workspace / "huge").stat().st_size == 10 * GB and not paths(box, "lost")
    assert "undo.max_bytes" in str(model.requests[0].record["evidence"])
    assert box.run(change).returncode == 0
    assert len(model.requests) == 2 and paths(box, "lost") == ["huge"]


def test_with_nobody_to_ask_it_goes_on_and_is_listed(box):
    box.sh("truncate -s 10G huge; echo one > a")
    assert box.approvd("run", "-a", "never", "--", "rm", "huge", "a").returncode == 0
    assert paths(box, "lost") == ["huge"] and kept(box) == ["one\n"]


@pytest.mark.parametrize("verdict, left", [(allow(), 0), (deny(), 50)])
def test_a_journal_at_its_limit_asks_once_for_the_rest(box, model, verdict, left):
    box.sh("mkdir d; for i in $(seq 100); do head -c 1000 /dev/zero > d/$i; done")
    model.default = verdict
    box.run("rm d/*", "-c", "undo.max_bytes=50000")
    assert (len(model.requests), len(kept(box)), len(list(box.workspace.glob("d/*")))) == (
        1, 50, left)
    assert len(paths(box, "lost")) == 50 - left


def test_a_log_at_its_limit_loses_nothing_unasked_and_still_undoes(box, model):
    box.sh("echo one > a; echo two > b")
    model.default = deny()
    result = box.run(f"rm a; seq -f {'n' * 200}%g 4000 | xargs touch; rm b",
                     "-c", "undo.max_bytes=1000")
    assert "incomplete" in result.stderr and len(model.requests) == 1
    box.approvd("undo")
    assert box.sh("cat a b") == "one\ntwo\n"


@pytest.mark.parametrize("full_at_start", [False, True])
def test_on_a_full_disk_nothing_is_lost_unasked(box, model, full_at_start):
    box.sh("for i in $(seq 40); do head -c 20000 /dev/urandom > $i; done")
    model.default = deny()
    with small_disk(box, ".local/state/approvd/runs", "200k"):
        if full_at_start:
            box.sh("cat /dev/zero > ~/.local/state/approvd/runs/.filler || true")
        result = box.run("rm *")
        copies = [path for path in box.db.parent.glob("runs/*/*") if path.stat().st_size == 20000]
        assert len(copies) + len(list(box.workspace.glob("[0-9]*"))) == 40
    assert bool(copies) != full_at_start and len(model.requests) == 1
    assert "No space left" in str(model.requests[0].record["evidence"])
    assert ("nothing in this run can be undone" in result.stderr) == full_at_start


def test_other_writes_go_on_while_a_loss_is_reviewed(box, model):
    gate = threading.Event()
    model.default = deny(gate=gate)
    box.sh("truncate -s 10G huge; echo one > a; mkfifo go")
    run = box.spawn("approvd", "run", "--approve-for-me", "--", "sh", "-c",
                    "rm huge & read x < go; rm a; wait")
    wait_for(lambda: model.requests)
    (box.workspace / "go").write_text("\n")
    wait_for(lambda: not (box.workspace / "a").exists())
    gate.set()
    run.communicate(timeout=20)
    assert (box.workspace / "huge").exists()


@pytest.mark.parametrize("backend", ["native", "bubblewrap"])
def test_a_killed_run_says_when_its_last_process_died(box, backend):
    run = box.spawn("approvd", "run", "--backend", backend, "--", "sh", "-c",
                    "echo > a; echo ready; read x")
    assert run.stdout.readline() == "ready\n"
    run.kill()
    wait_for(lambda: records(box)[-1][0] == "stopped")
    run.communicate()


def test_a_path_is_settled_only_once_nothing_writes_it(box):
    run = box.spawn("approvd", "run", "--", "sh", "-c",
                    "exec 3> open; echo > closed; echo ready; read x; exec 3>&-; read x")
    assert run.stdout.readline() == "ready\n"
    assert wait_for(lambda: paths(box, "after")) == ["closed"]
    run.stdin.write("\n")
    run.stdin.flush()
    wait_for(lambda: paths(box, "after") == ["closed", "open"])
    run.communicate("\n")
