"""`approvd review`, and the life of the local reviewer behind it."""

import json
import os
import signal
import socket
import threading
from pathlib import Path

import pytest
from support.box import wait_for
from support.endpoint import RULES
from support.model import Hang, allow, deny
from support.records import command


def reviewers(box):
    return box.processes("approvd-reviewer")


def start_review(box, body):
    process = box.spawn("approvd", "review")
    process.stdin.write(json.dumps(body))
    process.stdin.close()
    return process


def outcome_of(process):
    with process:
        return json.load(process.stdout)["outcome"]


def test_the_exit_status_is_the_outcome_and_bad_input_never_allows(box, model):
    model.script(allow(), deny())
    text = json.dumps(command("git push"))
    for body, status in (("\ufeff" + text + "\r\n", 0), (text, 1)):
        assert box.approvd("review", input=body).returncode == status
    for body, cause in [("", "bad JSON"), (text + text, "bad JSON"), ("{}", "action is missing"),
                        (text.ljust((8 << 20) + 1), "8388608")]:
        result = box.approvd("review", input=body)
        assert (result.returncode, result.stdout) == (125, "") and cause in result.stderr
    assert len(model.requests) == 2


def test_review_gathers_evidence_but_not_from_a_closed_path(box, model):
    box.write("app/deploy.sh", "echo from-the-script")
    box.write(".ssh/helper.sh", "echo from-a-closed-path")
    for cwd in box.workspace, box.home:
        text = f"sh {box.workspace}/deploy.sh; sh {box.home}/.ssh/helper.sh"
        box.review({"action": {"kind": "command", "command": text, "cwd": str(cwd)},
                    "evidence": {"ticket": "OPS-1"}})
        seen = json.dumps(model.requests[-1].record["evidence"])
        assert "from-the-script" in seen and "OPS-1" in seen and "closed-path" not in seen


def test_racing_launchers_start_one_detached_reviewer(box):
    racers = [start_review(box, command(f"deploy {number}")) for number in range(8)]
    assert [outcome_of(racer) for racer in racers] == ["allow"] * 8
    (pid,) = reviewers(box)
    assert Path(f"/proc/{pid}/cwd").readlink() == Path("/")
    assert {os.readlink(f"/proc/{pid}/fd/{fd}") for fd in range(3)} == {"/dev/null"}


def test_a_changed_rule_setting_or_key_counts_at_once(box, model):
    box.configure(provider='env_key = "MODEL_KEY"')
    box.env["MODEL_KEY"] = "first"
    assert box.review(command("make test"))["decider"] == "model"
    box.review(command("make test"), env={"MODEL_KEY": "second"})
    box.review(command("make test"), "-c", "auto_review.model=other")
    assert [(request.headers["Authorization"], request.body["model"])
            for request in model.requests] == [
        ("Bearer first", "stand-in"), ("Bearer second", "stand-in"), ("Bearer first", "other")]
    box.rules(RULES)
    assert box.review(command("make test"))["decider"] == "rule"


def test_it_stays_while_it_works_and_is_gone_when_idle(box, model):
    box.env["APPROVD_IDLE_SECONDS"] = "1"
    model.script(allow(delay=2.5))
    assert box.review(command("git push"))["attempts"] == 1
    wait_for(lambda: not reviewers(box))
    assert not list((box.db.parent / "run").iterdir())
    assert box.review(command("git push"))["outcome"] == "allow"


def test_a_review_goes_on_in_a_new_reviewer_when_one_is_killed(box, model):
    model.script(Hang(), deny())
    review = start_review(box, command("git push"))
    wait_for(lambda: model.requests)
    os.kill(*reviewers(box), signal.SIGKILL)
    assert outcome_of(review) == "deny"
    assert [row["decider"] for row in box.audit()] == ["model"]


def test_a_caller_that_is_killed_takes_no_other_with_it(box, model):
    gate = threading.Event()
    model.default = allow(gate=gate)
    with start_review(box, command("deploy a")) as starter:
        wait_for(lambda: model.requests)
        other = start_review(box, command("deploy b"))
        wait_for(lambda: len(model.requests) == 2)
        os.killpg(starter.pid, signal.SIGKILL)
    gate.set()
    assert outcome_of(other) == "allow" and len(model.requests) == 2


def test_a_fault_at_the_start_reaches_the_user(box):
    text = json.dumps(command("git push"))
    junk = box.write("junk.db", "not a database, " * 100)
    result = box.approvd("review", "--db", junk, input=text)
    assert result.returncode == 125 and "junk.db" in result.stderr
    box.rules("prefix_rule(")
    result = box.approvd("review", input=text)
    assert result.returncode == 125 and "default.rules:1" in result.stderr
    wait_for(lambda: not reviewers(box))


def test_a_state_folder_may_be_longer_than_a_socket_address(box):
    env = {"XDG_STATE_HOME": str(box.home / ("long " * 40) / ("é" * 100))}
    assert box.review(command("git push"), env=env)["outcome"] == "allow"


def test_the_socket_serves_its_owner_alone(box):
    box.review(command("git push"))
    folder = box.db.parent / "run"
    (path,) = folder.iterdir()
    descriptor = os.open(folder, os.O_PATH)
    with socket.socket(socket.AF_UNIX) as as_root:
        as_root.connect(f"/proc/self/fd/{descriptor}/{path.name}")
        as_root.sendall(b"GET /healthz HTTP/1.1\r\nHost: x\r\n\r\n")
        assert as_root.recv(100).startswith(b"HTTP/1.1 403")
    os.close(descriptor)
    folder.chmod(0o777)
    result = box.approvd("review", input=json.dumps(command("git push")))
    assert result.returncode == 125 and "mode 700" in result.stderr


@pytest.mark.parametrize("launcher", ["review", "run"])
def test_the_reviewer_looks_for_no_code_where_the_sandbox_can_write(box, launcher):
    kept, project = box.mkdir("bin"), box.mkdir("project")
    (box.home / "link").symlink_to(project)
    exposed = f"{box.mkdir(project / 'bin')}:{box.home}/link/later:{box.home}/link:.::{box.tmp}"
    env = {"PATH": f"{exposed}:{kept}:{box.env['PATH']}", "PYTHONPATH": f"{exposed}:{kept}",
           "LD_LIBRARY_PATH": exposed}
    if launcher == "run":
        assert box.run("touch ~/out", "-C", project, env=env).returncode == 0
    else:
        box.review(command("git push", cwd=str(project)), env=env)
    (pid,) = reviewers(box)
    seen = dict(setting.split("=", 1)
                for setting in Path(f"/proc/{pid}/environ").read_text().split("\0")[:-1])
    usual = map(os.path.realpath, box.env["PATH"].split(":"))
    assert seen["PATH"].split(":") == [str(kept), *usual]
    assert seen["PYTHONPATH"] == str(kept) and "LD_LIBRARY_PATH" not in seen
    assert Path(f"/proc/{pid}/cwd").readlink() == Path("/")
