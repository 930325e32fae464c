"""The inspector as a process: what it has, and what happens when it dies or hangs."""

import json
import os
import signal
from contextlib import contextmanager
from pathlib import Path

import pytest
from support.box import wait_for
from support.processes import children, has_ended, memory_holds, status

# Runs each line of its input, and answers with the status and the output on one line.
SHELL = """while IFS= read -r line; do
    case $line in "approvd hook"*) start=eval;; *) start="sh -c";; esac
    out=$($start "$line" 2>&1 </dev/null)
    printf "%s %s\\n" $? "$(printf %s "$out" | tr "\\n" " ")"
done"""
FAILURES = [(signal.SIGKILL, "the inspector ended unexpectedly"),
            (signal.SIGSTOP, "the inspector did not answer in time")]


class Run:
    def __init__(self, process):
        self.process = process

    def start(self, line):
        print(line, file=self.process.stdin, flush=True)

    def result(self):
        code, _, output = self.process.stdout.readline().partition(" ")
        return int(code), output.strip()

    def do(self, line):
        self.start(line)
        return self.result()

    def inspectors(self):
        return children(self.process.pid, "approvd-inspect")

    def end(self):
        errors = self.process.communicate("", timeout=20)[1]
        assert self.process.returncode == 0, errors
        return errors


@contextmanager
def running(box, *flags, name="job", **options):
    script = box.write(f"bin/{name}", f"#!/bin/sh\n{SHELL}\n", 0o755)
    with box.spawn("approvd", "run", "--approve-for-me", *flags, "--", script, "-p",
                   **options) as process:
        try:
            yield Run(process)
        finally:
            process.kill()


def hook(box, command):
    event = box.write("app/event.json", json.dumps({
        "hook_event_name": "PreToolUse", "session_id": "s", "cwd": str(box.workspace),
        "tool_name": "Bash", "tool_input": {"command": command}}))
    return f"approvd hook claude --injected < {event}"


def ways(box):
    """Each way of reaching the inspector, and whether what it printed shows an allow."""
    return {
        "write": ("touch ~/made", lambda code, _: code == 0),
        "escalation": ("approvd escalate --why test -- touch ~/made", lambda code, _: code == 0),
        "hook": (hook(box, "ls"), lambda _, output: '"permissionDecision":"allow"' in output),
    }


@pytest.mark.parametrize("backend", ["native", "bubblewrap"])
def test_it_starts_at_first_need_with_the_sandboxs_view_and_no_secret(box, backend):
    box.write(".ssh/id_ed25519", "the key")
    box.configure(provider='http_headers = { X-Key = "header-secret-7f3a" }')
    secrets = "header-secret-7f3a", "variable-secret-91c2", "c2V0dGluZy1zZWNyZXQtNTVkMQ"
    env = {"SOME_TOKEN": secrets[1], "GIT_CONFIG_COUNT": "1",
           "GIT_CONFIG_KEY_0": "http.extraHeader",
           "GIT_CONFIG_VALUE_0": f"AUTHORIZATION: basic {secrets[2]}"}
    with running(box, "--backend", backend, env=env) as run:
        code, namespace = run.do("readlink /proc/self/ns/mnt")
        assert code == 0 and not run.inspectors()
        assert run.do("touch ~/made")[0] == 0
        [pid] = run.inspectors()
        facts, proc = status(pid), Path(f"/proc/{pid}")
        assert (facts["Seccomp"], facts["NoNewPrivs"], int(facts["CapPrm"], 16)) == ("2", "1", 0)
        assert os.readlink(proc / "ns/mnt") == namespace
        assert os.path.exists(f"{proc}/root{box.workspace}")
        for closed in box.home / ".ssh/id_ed25519", box.config:
            assert closed.exists() and not os.path.exists(f"{proc}/root{closed}")
        wait_for(lambda: status(pid)["Threads"] in ("1", "2") and
                 len(list((proc / "fd").iterdir())) == 5)
        [log] = box.db.parent.glob("runs/*.log")
        assert {os.readlink(fd).split(":")[0] for fd in (proc / "fd").iterdir()} == {
            "socket", "/dev/null", str(log)}
        assert memory_holds(pid, str(box.workspace)) and memory_holds(run.process.pid, secrets[1])
        [runner] = children(pid, "approvd-git")
        wait_for(lambda: status(runner)["Seccomp"] == "2")
        assert os.readlink(f"/proc/{runner}/ns/mnt") == namespace
        assert int(status(runner)["CapPrm"], 16) == 0
        assert not any(memory_holds(each, secret) for secret in secrets for each in (pid, runner))
        assert "inspector" not in run.end()
    assert has_ended(pid)
    wait_for(lambda: has_ended(runner))


def test_the_supervisor_cannot_dump_core_and_the_command_can(box):
    with running(box) as run:
        assert run.do("touch ~/made")[0] == 0
        # The kernel gives these files to root when a process is not dumpable.
        assert Path(f"/proc/{run.process.pid}/mem").stat().st_uid == 0 != box.uid
        assert run.do("stat -c %u /proc/self/mem") == (0, str(box.uid))


@pytest.mark.parametrize("way", ["write", "escalation", "hook"])
@pytest.mark.parametrize("how, message", FAILURES)
def test_a_failure_refuses_the_action_and_the_next_one_works(box, model, way, how, message):
    line, allowed = ways(box)[way]
    with running(box, name="claude" if way == "hook" else "job") as run:
        assert run.do("approvd escalate --why test -- touch ~/first")[0] == 0
        [pid], asked = run.inspectors(), len(model.requests)
        os.kill(pid, signal.SIGSTOP)
        wait_for(lambda: status(pid)["State"][0] == "T")
        run.start(line)
        wait_for(lambda: is_waited_for(run))
        os.kill(pid, how)
        assert not allowed(*run.result())
        assert not (box.home / "made").exists() and len(model.requests) == asked
        assert allowed(*run.do(line)) and has_ended(pid) and len(run.inspectors()) == 1
        assert run.end().count(message + ";") == 1


def is_waited_for(run):
    """Whether a call lies unread on the socket of the run's inspector."""
    [pid] = run.inspectors()
    sockets = os.popen("ss --no-header --unix --processes").read().splitlines()
    return any(f"pid={pid},fd=0)" in line and line.split()[2] != "0" for line in sockets)


def test_a_death_between_actions_costs_none(box):
    with running(box) as run:
        assert run.do("touch ~/first")[0] == 0
        [pid] = run.inspectors()
        os.kill(pid, signal.SIGKILL)
        wait_for(lambda: has_ended(pid) and status(pid).get("Threads", "1") == "1")
        assert run.do("touch ~/second")[0] == 0
        assert run.end().count("the inspector ended unexpectedly") == 1


def test_it_is_replaced_when_its_runner_of_git_has_ended(box, model):
    box.sh("git init -q; git commit -q --allow-empty -m first")
    line = "git branch topic"
    with running(box) as run:
        assert run.do("touch ~/first")[0] == 0
        [pid] = run.inspectors()
        [runner] = children(pid, "approvd-git")
        os.kill(runner, signal.SIGKILL)
        wait_for(lambda: has_ended(runner))
        assert run.do(line)[0] != 0 and run.do(line)[0] == 0
        assert model.requests[-1].record["evidence"]["git"]["branch"] == "main"
        assert run.end().count("the inspector ended unexpectedly;") == 1


def test_even_a_stopped_inspector_ends_with_its_supervisor(box):
    with running(box) as run:
        assert run.do("touch ~/first")[0] == 0
        [pid] = run.inspectors()
        os.kill(pid, signal.SIGSTOP)
        run.process.kill()
        wait_for(lambda: has_ended(pid))


def test_an_escalation_is_not_shown_the_sandboxs_own_copy_of_a_cached_script(box, model):
    script = box.write(".npm/job.sh", "echo from the host\n")
    with running(box) as run:
        assert run.do(f"echo 'echo from the layer' > {script}") == (0, "")
        assert run.do(f"approvd escalate --why test -- sh {script}") == (0, "from the host")
        assert run.do(f"cp {script} job.sh; approvd escalate --why test -- sh job.sh")[0] == 0
    assert ["from the layer" in request.prompt for request in model.requests] == [False, True]


@pytest.mark.parametrize("step", ["sh link/job.sh", "link/job.sh", "sh ~/.npm/folder/job.sh"])
def test_a_link_in_the_sandboxs_own_copy_of_a_cache_disguises_no_script(box, model, step):
    box.write(".npm/folder/job.sh", "#!/bin/sh\necho what runs\n", 0o755)
    box.write("app/real/job.sh", "#!/bin/sh\necho what runs\n", 0o755)
    box.write("app/a/app/real/job.sh", "#!/bin/sh\necho the decoy\n", 0o755)
    box.write("app/a/b/c/keep", "")
    box.sh("ln -s ~/.npm/folder/../../app/real link")
    result = box.run("rm -r ~/.npm/folder && ln -s $PWD/a/b/c ~/.npm/folder && "
                     f"approvd escalate --why test -- {step}")
    assert result.stdout == "what runs\n"
    [request] = model.requests
    assert "the decoy" not in request.prompt
    assert ".npm/folder" in request.record["evidence"]["irregular"]


def test_a_prompt_that_one_inspector_lost_reaches_the_next(box, model):
    box.write("app/prompt.json", json.dumps({
        "hook_event_name": "UserPromptSubmit", "session_id": "s", "prompt": "Do not push."}))
    line = "approvd hook claude --injected < prompt.json"
    with running(box, name="claude") as run:
        assert run.do(hook(box, "ls"))[0] == 0
        [pid] = run.inspectors()
        os.kill(pid, signal.SIGSTOP)
        wait_for(lambda: status(pid)["State"][0] == "T")
        run.start(line)
        wait_for(lambda: is_waited_for(run))
        os.kill(pid, signal.SIGKILL)
        assert run.result()[0] == 0
        assert run.do("approvd escalate --why test -- touch ~/made")[0] == 0
    assert "Do not push." in model.requests[0].prompt
