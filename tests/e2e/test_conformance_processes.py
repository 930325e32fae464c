"""Processes: who can be seen and signalled, job control, and what is left at the end."""

import os
import signal

import pytest
from support.box import wait_for

pytest_plugins = ["support.cell"]


def test_host_processes_and_shared_memory_are_out_of_reach(cell):
    segment = cell.sh("ipcmk -M 1").split()[-1]
    with cell.spawn("cat") as other:
        try:
            cell.refuses(f"ipcs -m | grep -w {segment}")
            cell.refuses(f"kill -0 {other.pid}", f"grep -q cat /proc/{other.pid}/comm",
                         unless=["--inherit-pid-namespace"])
            cell.check(fails=[f"cat /proc/{other.pid}/environ", f"ls /proc/{other.pid}/root/"],
                       flags=["--inherit-pid-namespace"])
        finally:
            cell.sh(f"ipcrm -m {segment}")


@pytest.mark.parametrize("host", [[], ["probe-kernel", "without-landlock"]], ids=["new", "old"])
def test_a_signal_to_the_group_spares_the_launchers_group(cell, host):
    """The group is shared only on a terminal."""
    beside = ["sh", "-c", 'trap "echo hit" USR1; "$@"; echo done', "sh", *host]
    script = "trap '' USR1; kill -USR1 0"
    with cell.terminal() as (_, on_it):
        assert cell.exec(*beside, *cell.command(script), **on_it).stdout == "done\n"
    assert "hit" in cell.exec(*beside, "sh", "-c", script).stdout


def test_the_terminals_keys_interrupt_stop_and_continue_the_command(cell):
    script = """trap 'echo interrupted' INT
                echo ready; until read -r line; do :; done; exit 3"""
    shell = ["sh", "-mc", '"$@"; echo stopped; fg > /dev/null', "sh"]
    with cell.terminal() as (keyboard, on_it), \
            cell.spawn(*shell, *cell.command(script), **on_it) as job:
        for keys, said in (b"", "ready\n"), (b"\3", "interrupted\n"), (b"\32", "stopped\n"):
            keyboard.write(keys)
            assert job.stdout.readline() == said
        assert job.communicate("\n", timeout=20)[0] == ""
    assert job.returncode == 3


def test_a_signal_to_the_launcher_reaches_the_command(cell):
    with cell.running() as attempt:
        attempt.process.terminate()
        assert attempt.process.wait(20) == 128 + signal.SIGTERM


def test_the_exit_status_is_the_commands(cell):
    assert cell.inside("exit 7").returncode == 7
    assert cell.exec("sh", "-c", '"$@"; echo $?', "sh",
                     *cell.command("kill -TERM $$")).stdout == "143\n"
    launch = cell.command("")[:-3]
    missing = cell.exec(*launch, "no-such-program")
    assert missing.returncode == 127 and "no-such-program" in missing.stderr
    assert cell.exec(*launch, cell.write("app/plain", "")).returncode == 126


@pytest.mark.parametrize("flags", [[], ["--inherit-pid-namespace"]], ids=["isolate", "inherit"])
def test_nothing_outlives_the_launcher(cell, flags):
    orphan = "setsid sh -c 'sleep 600 & sleep 600' < /dev/null > /dev/null 2>&1 &"
    cell.output(orphan, *flags)
    assert not cell.processes()
    with cell.running(*flags) as attempt:
        attempt(orphan)
        wait_for(lambda: len(cell.processes("sleep")) == 2)
        os.kill(attempt.process.pid, signal.SIGKILL)
    wait_for(lambda: not cell.processes())
