"""approvd-asker as a process: what it has, and what happens when it dies or is stopped.

And the rule writer, which carries out a person's "always".
"""

import fcntl
import os
import signal
import threading
from pathlib import Path

import pytest
from support.box import wait_for
from support.console import Console
from support.model import allow
from support.processes import children, has_ended, status

PROMPT = r"Allow\? [^:]*: "
LOST = "the asker ended unexpectedly"
READER = "echo ready; while read line; do $line; echo did $?; done"


def askers(process):
    return children(process.pid, "approvd-asker")


def unattended(box):
    process = box.spawn("approvd", "run", "--approve-for-me", "--", "sh", "-c", READER)
    assert process.stdout.readline() == "ready\n"
    return process


def order(process, line):
    print(line, file=process.stdin, flush=True)


def test_it_starts_at_the_first_review_with_sockets_and_nothing_else(box):
    with unattended(box) as run:
        order(run, "touch inside")
        assert run.stdout.readline() == "did 0\n" and not askers(run)
        order(run, f"touch {box.home}/out")
        assert run.stdout.readline() == "did 0\n"
        [pid] = askers(run)
        facts, proc = status(pid), Path(f"/proc/{pid}")
        assert (facts["Seccomp"], facts["NoNewPrivs"], int(facts["CapPrm"], 16)) == ("2", "1", 0)
        assert (proc / "environ").read_bytes() == b""
        # The kernel gives these files to root when a process is not dumpable.
        assert (proc / "mem").stat().st_uid == 0 != box.uid
        wait_for(lambda: len(os.listdir(proc / "fd")) == 3)
        assert {os.readlink(fd).split(":")[0] for fd in (proc / "fd").iterdir()} == {
            "socket", "/dev/null"}
        assert "asker" not in run.communicate("", timeout=20)[1] and run.returncode == 0
    assert has_ended(pid)


def test_its_death_refuses_the_review_under_way_and_ends_the_run(box, model):
    model.script(allow(gate=threading.Event()))
    with unattended(box) as run:
        order(run, f"touch {box.home}/out")
        wait_for(lambda: model.requests)
        os.kill(*askers(run), signal.SIGKILL)
        assert run.wait(20) == 125 and LOST in run.stderr.read()
    assert not (box.home / "out").exists()


def test_one_that_is_stopped_goes_on(box):
    with unattended(box) as run:
        for name in "one", "two":
            order(run, f"touch {box.home}/{name}")
            assert run.stdout.readline() == "did 0\n"
            os.kill(*askers(run), signal.SIGSTOP)
        run.communicate("", timeout=20)
        assert run.returncode == 0


@pytest.mark.parametrize("flags, script, shown", [
    ([], READER, "ready"),
    ([], "touch ~/out; " + READER, PROMPT),
    (["--approve-for-me"], "approvd escalate --why test -- sh -c 'echo ready; exec cat'", "ready"),
])
def test_its_death_gives_the_terminal_back_and_allows_nothing(box, flags, script, shown):
    with Console(box, "sh", "-c", 'read line; "$@"; echo status $?; read line', "sh",
                 "approvd", "run", *flags, "--", "sh", "-c", script) as console:
        before = console.modes()
        console.type("\r")
        console.expect(shown)
        assert console.modes() != before
        [supervisor] = children(console.process.pid, "approvd")
        os.kill(*children(supervisor, "approvd-asker"), signal.SIGKILL)
        console.expect(f"(?s){LOST}.*status 125")
        assert console.modes() == before
    assert not (box.home / "out").exists()


@pytest.mark.parametrize("script, shown", [(READER, "ready"), ("touch ~/out", PROMPT)])
def test_it_gives_the_terminal_back_when_the_supervisor_is_killed(box, script, shown):
    with Console(box, "sh", "-c", 'read line; "$@"; exec sleep 60', "sh",
                 "approvd", "run", "--", "sh", "-c", script) as console:
        before = console.modes()
        console.type("\r")
        console.expect(shown)
        [supervisor] = children(console.process.pid, "approvd")
        [pid] = children(supervisor, "approvd-asker")
        assert console.modes() != before
        os.kill(supervisor, signal.SIGSTOP)
        wait_for(lambda: all(status(task.name)["State"][0] == "T"
                             for task in Path(f"/proc/{supervisor}/task").iterdir()))
        os.kill(pid, signal.SIGSTOP)
        wait_for(lambda: status(pid)["State"][0] == "T")
        os.kill(supervisor, signal.SIGKILL)
        wait_for(lambda: has_ended(pid) and console.modes() == before)
    assert not (box.home / "out").exists()


def test_keys_still_arrive_after_it_is_stopped(box):
    with Console(box, "approvd", "run", "--", "sh", "-c", READER) as console:
        console.expect("ready")
        os.kill(*askers(console.process), signal.SIGSTOP)
        console.type("true\r")
        console.expect("did 0")


def touch(box):
    return Console(box, "approvd", "run", "--", "touch", box.home / "out")


def test_a_rule_goes_where_a_linked_rules_file_lies(box):
    box.rules("")
    [link] = box.home.rglob("*.rules")
    real = box.write("dotfiles/mine", "# mine\n")
    real.chmod(0o640)
    link.unlink()
    link.with_name("default.rules").symlink_to(real)
    with touch(box) as console:
        console.expect(PROMPT)
        console.type("a\r")
        assert console.wait() == 0
    assert "added a rule" in console.screen and real.stat().st_mode & 0o777 == 0o640
    assert real.read_text().startswith('# mine\nprefix_rule(pattern=["touch"')


def test_an_answer_holds_once_where_no_rule_can_be_written(box):
    box.rules("")
    [rules] = box.home.rglob("*.rules")
    rules.parent.chmod(0o500)
    with touch(box) as console:
        console.expect(PROMPT)
        console.type("a\r")
        assert console.wait() == 0
    assert "only this once: cannot write" in console.screen and rules.read_text() == ""


def test_an_answer_holds_once_when_the_rule_writer_is_killed(box):
    rules = box.rules("# mine\n")
    folder = os.open(rules.parent, os.O_RDONLY)
    fcntl.flock(folder, fcntl.LOCK_EX)
    with touch(box) as console:
        console.expect(PROMPT)
        console.type("a\r")
        [writer] = wait_for(lambda: children(console.process.pid, "approvd-rules"))
        wait_for(lambda: f"-> FLOCK ADVISORY WRITE {writer} " in
                 " ".join(Path("/proc/locks").read_text().split()))
        os.kill(writer, signal.SIGKILL)
        assert console.wait() == 0
    os.close(folder)
    assert "only this once: the rule writer" in console.screen and (box.home / "out").exists()
    assert list(rules.parent.iterdir()) == [rules] and rules.read_text() == "# mine\n"
