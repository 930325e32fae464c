"""The helper that reads a dotfile's text once the sandbox lives."""

import os
import signal
from pathlib import Path

import pytest
from support.box import wait_for
from support.processes import children, has_ended, status
from test_dotfiles import NPMRC, SECRET, Shell

REFUSAL = b"was left as it was: the scanner ended unexpectedly"


def scanners(shell):
    return [pid for pid in children(shell.process.pid, "approvd-scanner") if not has_ended(pid)]


def kill_during_call(pid, cause):
    """A call begins with a descriptor, which the kernel counts while it waits to be received."""
    os.kill(pid, signal.SIGSTOP)
    wait_for(lambda: status(pid)["State"][0] == "T")
    cause()
    wait_for(lambda: "scm_fds: 1" in Path(f"/proc/{pid}/fdinfo/0").read_text()
             or len(os.listdir(f"/proc/{pid}/fd")) > 3)
    os.kill(pid, signal.SIGKILL)


def test_it_starts_at_the_first_text_with_a_socket_and_nothing_else(box, model):
    with Shell(box) as shell:
        assert not scanners(shell)
        box.write(".npmrc", NPMRC)
        wait_for(lambda: "Token" in (text := shell("cat ~/.npmrc")) and SECRET not in text)
        [pid] = scanners(shell)
        facts, proc = status(pid), Path(f"/proc/{pid}")
        assert (facts["Seccomp"], facts["NoNewPrivs"], int(facts["CapPrm"], 16)) == ("2", "1", 0)
        assert (proc / "environ").read_bytes() == b""
        assert (proc / "mem").stat().st_uid == 0 != box.uid
        wait_for(lambda: len(os.listdir(proc / "fd")) == 3)
    assert has_ended(pid) and "scanner" not in shell.errors


@pytest.mark.parametrize("edit", ["echo {} >> ~/.npmrc",
                                  "(cat ~/.npmrc; echo {}) > new; mv new ~/.npmrc"])
def test_its_death_refuses_the_edit_and_the_next_one_is_saved(box, model, edit):
    path, said = box.write(".npmrc", NPMRC), bytearray()

    def save(line):
        wait_for(lambda: "Token" in shell("cat ~/.npmrc"))
        shell(edit.format(line))
        wait_for(lambda: path.read_text().endswith(line + "\n"))

    def has_outcome():
        said.extend(shell.process.stderr.buffer.read() or b"")
        return REFUSAL in said or path.read_text() != before

    with Shell(box) as shell:
        os.set_blocking(shell.process.stderr.fileno(), False)
        save("first=1")
        # The call that is cut short may instead be a new look at the file that was just saved.
        for _ in range(20):
            before = path.read_text()
            kill_during_call(*scanners(shell), lambda: print(
                edit.format("lost=1"), file=shell.process.stdin, flush=True))
            shell.process.stdout.readline()
            wait_for(has_outcome)
            if REFUSAL in said:
                break
        assert REFUSAL in said and path.read_text() == before and before.startswith(NPMRC)
        assert SECRET not in shell("cat ~/.npmrc")
        save("next=1")
        os.set_blocking(shell.process.stderr.fileno(), True)
    assert path.read_text() == before + "next=1\n" and shell.process.returncode == 0
