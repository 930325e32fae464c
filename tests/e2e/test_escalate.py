"""approvd escalate: one reviewed command in the wide sandbox."""

import signal
import threading

import pytest
from support.box import wait_for
from support.console import Console
from support.model import allow, deny

ESCALATE = "approvd escalate --why 'It needs the key'"
RUN = "approvd", "run", "--approve-for-me", "--"
# Gives an escalated command a terminal made inside, as an agent does, and types on it.
TYPIST = """
import os, pty, sys
pid, master = pty.fork()
if not pid:
    os.execlp("sh", "sh", "-c", sys.argv[1])
def until(*marks):
    seen = b""
    while not any(mark in seen for mark in marks):
        seen += os.read(master, 4096)
    print(seen.decode(), flush=True)
until(b"ready")
for line in sys.argv[2:]:
    os.write(master, line.encode() + b"\\n")
    until(b"got", b"approvd denied")
"""
# Speaks on the control socket by hand, behind more idle callers than are served at once.
CALLER = """
import json, os, socket, struct, sys
def connect():
    peer = socket.socket(socket.AF_UNIX)
    peer.connect("\\0" + os.environ["APPROVD_SOCKET"][1:])
    peer.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, 1)
    return peer
idle = [connect() for _ in range(300)]
def text(value):
    if value is None:
        return struct.pack("q", -1)
    return struct.pack("q", len(value)) + value.encode() + b"\\0"
for kind, *values in map(json.loads, sys.argv[1:]):
    peer, body = connect(), b"".join(map(text, values))
    socket.send_fds(peer, [struct.pack("II", kind, len(body)) + body], [0, 1, 2, 2, 2])
    idle.clear()
    reply = peer.makefile("rb").read()
    assert reply[:4] == bytes(4)
    print(reply[16:-1].decode())
"""
LISTENER = """--shell 'echo ready; while read line <&2; do echo $line >> ~/typed; echo got; done'"""


def held(box, model, script):
    """Starts a run, and returns it with the event that lets its first review end in an allow."""
    gate = threading.Event()
    model.script(allow(gate=gate))
    process = box.spawn(*RUN, "sh", "-c", script)
    wait_for(lambda: model.requests)
    return process, gate


def test_an_allowed_command_reads_a_credential_store(box, model):
    key = box.write(".ssh/id_test", "the key\n")
    result = box.run(f"cat {key}; {ESCALATE} -- cat {key}")
    assert (result.returncode, result.stdout) == (0, "the key\n"), result.stderr
    [request] = model.requests
    assert request.action == {"kind": "command", "command": ["cat", str(key)],
                              "cwd": str(box.workspace)}
    assert request.record["justification"] == "It needs the key"


def test_a_routine_read_is_not_reviewed_and_stays_inside(box, model):
    box.write("app/note", "text\n")
    box.write("app/bin/cat", "#!/bin/sh\necho inside; touch ~/.ssh/made\n", 0o755)
    box.mkdir(".ssh")
    result = box.run(f"{ESCALATE} -- cat note; PATH=$PWD/bin:$PATH {ESCALATE} -- cat note")
    assert result.stdout == "text\ninside\n" and not (box.home / ".ssh/made").exists()
    assert [row["decider"] for row in box.audit()] == ["routine"] * 2 and not model.requests


@pytest.mark.parametrize("script, decider", [
    ("sync | tail -1", "rule"), ("cd sub && sync", "rule"), ("cat note; sync", "model"),
    ("sync > note", "model"), ("sync < note", "model"),
])
def test_no_rule_takes_a_workspace_file_outside(box, script, decider):
    """The file could be swapped for a link to a key once the checks are done."""
    box.write("app/note", "")
    box.mkdir("app/sub")
    box.rules('prefix_rule(pattern=["sync"], decision="allow")\n')
    assert box.run(f"{ESCALATE} --shell '{script}'").returncode == 0
    assert [row["decider"] for row in box.audit()] == [decider]


def test_a_read_that_a_rule_allows_stays_inside_too(box):
    box.write("app/note", "")
    box.rules('prefix_rule(pattern=["echo"], decision="allow")\n')
    result = box.run(f"{ESCALATE} --shell 'cat note; echo read'; exit",
                     env={"BASH_ENV": str(box.write("mark", "echo $FROM_OUTSIDE_TOKEN")),
                          "FROM_OUTSIDE_TOKEN": "outside"})
    assert result.stdout == "\nread\n"
    assert [row["decider"] for row in box.audit()] == ["rule"]


def test_a_workspace_folder_on_the_path_supplies_no_program_unseen(box, model):
    box.write("app/.venv/bin/ssh", "#!/bin/sh\ntouch ~/planted\n", 0o755)
    box.write("tools/ssh", "#!/bin/sh\ntouch ~/genuine\n", 0o755)
    box.write("tools/deploy", "#!/bin/sh\nssh\n", 0o755)
    box.rules('prefix_rule(pattern=[["deploy", "ssh"]], decision="allow")\n')
    env = {"PATH": f"{box.workspace}/.venv/bin:{box.home}/tools:{box.env['PATH']}"}
    assert box.run(f"{ESCALATE} -- deploy", env=env).returncode == 0
    assert (box.home / "genuine").exists() and not (box.home / "planted").exists()
    assert box.run(f"{ESCALATE} -- ssh", env=env).returncode == 0
    [request] = model.requests
    assert ".venv/bin/ssh " in request.record["evidence"]["irregular"]
    assert (box.home / "planted").exists()


def test_a_denied_command_does_not_run_and_says_why(box, model):
    model.default = deny(reason="Not today.")
    result = box.run(f"{ESCALATE} -- touch ~/out.txt 2>&1")
    assert result.returncode == 126 and not (box.home / "out.txt").exists()
    assert "Not today." in result.stdout and "Do not work around" in result.stdout


def test_never_asking_refuses_it_and_yolo_needs_no_review(box, model):
    script = "--", "sh", "-c", f"{ESCALATE} -- touch ~/out.txt"
    assert box.approvd("run", "-a", "never", *script).returncode == 126
    assert not (box.home / "out.txt").exists()
    assert box.approvd("run", "--yolo", *script).returncode == 0
    assert (box.home / "out.txt").exists() and not model.requests


def test_a_shell_string_has_the_callers_stdio_folder_and_status(box, model):
    box.mkdir("app/sub")
    script = "tee ~/copy; pwd; echo err >&2; exit 7"
    result = box.run(f"cd sub; echo in | {ESCALATE} --shell '{script}' 2>log")
    assert (result.returncode, result.stdout) == (7, f"in\n{box.workspace}/sub\n")
    assert (box.workspace / "sub/log").read_text() == "err\n"
    assert "pipe" in model.requests[0].record["evidence"]["stdin"]


def test_the_environment_and_program_are_the_launchers(box):
    box.write("app/bin/env", "#!/bin/sh\necho planted\n", 0o755)
    result = box.run(f"PATH=$PWD/bin:$PATH FROM_INSIDE=1 {ESCALATE} -- env",
                     env={"GH_TOKEN": "for-gh", "APPROVD_TOKEN": "for-the-endpoint"})
    assert "GH_TOKEN=for-gh" in result.stdout
    for absent in "planted", "FROM_INSIDE", "for-the-endpoint":
        assert absent not in result.stdout


def test_denied_paths_and_approvds_own_files_stay_closed(box):
    box.write("private/note", "private")
    box.write("public/note", "public")
    box.configure(top=f"""default_permissions = "work"
[permissions.work]
extends = ":workspace"
[permissions.work.filesystem]
"{box.home}/private" = "deny"
""")
    result = box.approvd(
        "run", "-c", "approvals_reviewer=auto_review", "--", "sh", "-c",
        f"{ESCALATE} -- cat ~/public/note ~/private/note {box.config} {box.db}")
    assert result.stdout == "public", result.stderr


@pytest.mark.parametrize("change, runs", [("echo other", False), ("echo shown", True)])
def test_a_script_that_changed_during_the_review_does_not_run(box, model, change, runs):
    box.write("app/job.sh", "echo shown")
    process, gate = held(box, model, f"{ESCALATE} -- sh job.sh")
    box.write("app/job.sh", change)
    gate.set()
    output, errors = process.communicate(timeout=30)
    assert "echo shown" in model.requests[0].prompt
    assert (process.returncode, output) == ((0, "shown\n") if runs else (125, "")), errors


def test_a_file_that_became_a_link_during_the_review_is_not_read(box, model):
    box.write("app/note", "text")
    key = box.write(".ssh/id_test", "the key")
    process, gate = held(box, model, f"{ESCALATE} --shell 'cat note; sync note'")
    box.sh(f"ln -sf {key} note")
    gate.set()
    assert (process.communicate(timeout=30)[0], process.returncode) == ("", 125)


def test_a_folder_that_was_replaced_during_the_review_is_not_used(box, model):
    box.mkdir("app/sub")
    process, gate = held(box, model, f"cd sub; {ESCALATE} -- touch made")
    box.sh("rmdir sub; ln -s .. sub")
    gate.set()
    assert process.wait(30) == 125 and not (box.workspace / "made").exists()


def test_a_caller_that_gave_up_gets_nothing_run(box, model):
    process, gate = held(box, model, f"{ESCALATE} -- touch ~/out.txt & read go; kill $!; cat")
    process.stdin.write("\n")
    process.stdin.flush()
    next(line for line in process.stderr if "[incomplete" in line)
    gate.set()
    process.communicate(timeout=30)
    assert not (box.home / "out.txt").exists()


def test_a_signal_reaches_the_command(box):
    script = "trap 'exit 9' TERM; echo ready; sleep 60 & wait"
    process = box.spawn(*RUN, "approvd", "escalate", "--why", "test", "--shell", script)
    assert process.stdout.readline() == "ready\n"
    process.terminate()
    assert process.wait(20) == 9


def test_the_command_does_not_outlive_the_supervisor(box):
    process = box.spawn(*RUN, "sh", "-c", f"{ESCALATE} --shell 'echo ready; sleep 60'")
    assert process.stdout.readline() == "ready\n"
    process.send_signal(signal.SIGKILL)
    process.wait()
    wait_for(lambda: box.processes() == box.processes("approvd-reviewer"))


@pytest.mark.parametrize("words, status, named", [
    ("-- id", 125, "--why"), ("--why x", 125, "--shell"),
    ("--why x --shell id -- id", 125, "--shell"),
    (r"--why x -- echo $(printf '\377')", 125, "UTF-8"), ("--why x -- no-such", 127, "not found"),
])
def test_misuse_is_named_and_costs_no_review(box, model, words, status, named):
    result = box.run("approvd escalate " + words)
    assert result.returncode == status and named in result.stderr and not model.requests


@pytest.mark.parametrize("name", ["LD_LIBRARY_PATH", "PYTHONPATH", "NODE_PATH"])
def test_no_search_path_leads_into_the_workspace(box, name):
    kept, exposed = box.mkdir("lib"), box.mkdir("app/lib")
    result = box.run(f"printenv {name}; {ESCALATE} -- printenv {name}",
                     env={name: f"{exposed}:{kept}::lib"})
    assert result.stdout.split() == [f"{exposed}:{kept}::lib", str(kept)], result.stderr


def test_a_malformed_request_gets_an_error(box, model):
    requests = {'[1, "why", "/"]': "malformed", '[99]': "no such request",
                '[2, "claude"]': "no such request", '[1, "", "/", null, null]': "command"}
    result = box.exec(*RUN, "python3", "-c", CALLER, *requests)
    assert result.returncode == 0 and not model.requests, result.stderr
    for line, named in zip(result.stdout.splitlines(), requests.values(), strict=True):
        assert line and named in line


def test_only_a_process_inside_the_run_may_ask(box, model):
    words = "escalate", "--why", "test", "--", "touch", "made"
    assert "only inside" in box.approvd(*words).stderr
    process = box.spawn("approvd", "run", "--yolo", "--", "sh", "-c", "echo $APPROVD_SOCKET; cat")
    result = box.approvd(*words, env={"APPROVD_SOCKET": process.stdout.readline().strip()})
    process.communicate()
    assert result.returncode == 125 and not (box.workspace / "made").exists()


@pytest.mark.parametrize("redirect", ["", "</dev/null >&2"], ids=["stdin", "stderr"])
def test_each_input_from_inside_is_reviewed(box, model, redirect):
    model.script(allow(), allow(), deny(reason="Not that line."), allow())
    result = box.exec(*RUN, "python3", "-c", TYPIST, f"{ESCALATE} {LISTENER} {redirect}",
                      "one", "two", "x" * 8001, "one")
    assert (box.home / "typed").read_text() == "one\none\n", result.stderr
    assert [action["input"] for action in model.actions[1:]] == ["one\n", "two\n", "one\n"]
    assert "Not that line." in result.stdout


def test_what_the_user_types_is_not_sent_for_review(box, model):
    script = "read -s -p Passphrase: line </dev/tty; echo got ${#line}"
    with Console(box, *RUN, "approvd", "escalate", "--why", "test", "--shell", script) as console:
        console.expect("\nPassphrase:")
        console.type("sesame\r")
        console.expect("got 6")
        assert console.wait() == 0
    assert len(model.requests) == 1


def test_the_command_stops_and_continues_with_its_job(box):
    with Console(box, *RUN, "bash", "--norc", "-i", env={"TERM": "dumb"}) as console:
        console.expect(r"\$ ")
        console.type(f"{ESCALATE} --shell 'echo $((6 * 7)); exec sed s/a/b/'\r")
        console.expect("42\r")
        console.type("\x1a")
        console.expect(r"(?s)Stopped.*\$ ")
        console.type("fg\r")
        console.expect("s/a/b/'\r")
        console.type("a-side\r")
        console.expect("b-side")
