"""approvd run with no terminal: the main job, exit statuses, signals, stopping, and crashes."""

import json
import os
import signal
import threading

import pytest
from support.box import wait_for
from support.model import Hang, Status, allow, deny

RUN = "approvd", "run", "--approve-for-me", "--"


def launch(box, script, **options):
    """Starts a script, and waits for its first line."""
    process = box.spawn(*RUN, "sh", "-c", script, **options)
    assert process.stdout.readline() == "ready\n", process.stderr.read()
    return process


def touches(count):
    return "".join(f"touch ~/out-{n}; " for n in range(count))


def test_work_inside_starts_no_reviewer(box, model):
    result = box.run("echo a > a && mv a b && rm b", "--goal", "Tidy up")
    assert result.returncode == 0, result.stderr
    assert not model.requests and not box.db.exists() and not box.processes()
    assert len(result.stderr.splitlines()) == 1 and "stand-in" in result.stderr


def test_a_held_write_goes_on_where_it_stood(box, model):
    box.sh("git init -q")
    result = box.run("echo once >> count; echo hi > ~/out.txt", "--goal", "Write the greeting")
    assert result.returncode == 0, result.stderr
    assert (box.home / "out.txt").read_text() == "hi\n"
    assert (box.workspace / "count").read_text() == "once\n"
    [request] = model.requests
    assert ("goal", "Write the greeting") in request.entries
    assert request.action["path"] == str(box.home / "out.txt")
    assert "echo hi" in json.dumps(request.action["command"])
    [row] = box.audit()
    assert (row["machine"], row["repository"]) == (os.uname().nodename, str(box.workspace))
    _, line, changed = result.stderr.splitlines()
    assert changed.startswith("approvd: 2 files changed")
    assert line.startswith("approvd: allowed create ") and row["id"] in line


def test_a_refusal_has_a_line_and_a_place_in_the_summary(box, model):
    model.default = deny(reason="Not \x1b[2Jthat.")
    result = box.run("touch ~/out.txt")
    [row] = box.audit("--denied")
    assert result.returncode == 1 and not (box.home / "out.txt").exists()
    during, summary = result.stderr.split("approvd: 1 action was refused:\n")
    for text in during, summary:
        assert "out.txt" in text and "that." in text and row["id"] in text
    assert "approvd approve" in summary and "\x1b" not in result.stderr


def test_lines_hide_secrets(box, model):
    model.default = deny()
    token = "ghp_" + "a1B2c3" * 6
    result = box.run(f"echo {token} > ~/out.txt")
    assert "denied" in result.stderr and token not in result.stderr


def test_with_no_model_the_start_says_so_and_nothing_crosses(box):
    box.config.unlink()
    result = box.run("touch ~/out.txt")
    assert "no review model" in result.stderr.splitlines()[0]
    assert "[incomplete" in result.stderr and not (box.home / "out.txt").exists()


def test_with_an_endpoint_the_start_names_it_and_an_outage_refuses(box, model):
    endpoint = model.url.removesuffix("/v1").replace("http:", "https:")
    result = box.run("touch inside", "--endpoint", endpoint, "-c", "auto_review.timeout_ms=300",
                     env={"APPROVD_TOKEN": "dummy"})
    assert result.stderr.startswith(f"approvd: reviews by {endpoint}")
    assert "cannot start without the endpoint's rules: the endpoint cannot be" in result.stderr
    assert result.returncode == 125 and not (box.workspace / "inside").exists()


@pytest.mark.parametrize("flags", [(), ("-a", "never")])
def test_with_nobody_to_ask_nothing_crosses(box, model, flags):
    result = box.approvd("run", *flags, "--", "touch", "inside", box.home / "out.txt")
    assert result.returncode == 1 and (box.workspace / "inside").exists()
    assert not (box.home / "out.txt").exists() and not model.requests
    assert ("no terminal" in result.stderr) == (not flags)


def test_yolo_neither_confines_nor_asks(box, model):
    result = box.approvd("run", "--yolo", "--", "touch", box.home / "out.txt")
    assert result.returncode == 0 and result.stderr.startswith("approvd: 1 file changed")
    assert (box.home / "out.txt").exists() and not model.requests


@pytest.mark.parametrize("argv, status", [
    (["true"], 0), (["sh", "-c", "exit 42"], 42), (["sh", "-c", "kill -TERM $$"], 143),
    (["./plain"], 126), (["no-such-program"], 127),
])
def test_the_exit_status_is_the_commands(box, argv, status):
    box.write("app/plain", "text")
    assert box.exec(*RUN, *argv).returncode == status


@pytest.mark.parametrize("flags, named", [
    (["--approve-for-me", "--yolo"], "--yolo"), (["--approve-for-me", "-a", "never"], "-a"),
    (["-s", "roomy"], "--sandbox"), (["--frobnicate"], "--frobnicate"),
    (["-C", "nowhere"], "nowhere"),
    (["--agent", "clippy"], "clippy"), (["--config", "bad.toml"], "bad.toml:2"),
    (["--approve-for-me", "-c", "auto_review.model_provider=absent"], "absent"),
])
def test_misuse_is_named_and_nothing_runs(box, flags, named):
    box.write("app/bad.toml", "[auto_review]\ntimeout_ms = = 3\n")
    result = box.approvd("run", *flags, "--", "touch", "ran")
    assert result.returncode == 125 and named in result.stderr
    assert not (box.workspace / "ran").exists()


def test_a_command_is_required(box):
    result = box.approvd("run", "--approve-for-me")
    assert result.returncode == 125 and "no command" in result.stderr


def test_a_dry_run_prints_the_plan_and_starts_nothing(box):
    other = box.mkdir("other")
    result = box.approvd("run", "--dry-run", "--add-dir", other, "--", "touch", "ran")
    assert str(other) in json.dumps(json.loads(result.stdout))
    assert not (box.workspace / "ran").exists() and not box.db.parent.exists()


def test_cd_moves_the_workspace(box):
    other = box.mkdir("other")
    box.approvd("run", "-a", "never", "-C", "../other", "--", "touch", "here", "../app/there")
    assert (other / "here").exists() and not (box.workspace / "there").exists()


def test_stdio_passes_untouched(box):
    data = os.urandom(1 << 20)
    result = box.run("cat; echo aside >&2", input=data, text=False, errors=None)
    assert result.stdout == data and result.stderr.endswith(b"\naside\n")


def test_unread_input_is_left_for_the_next_command(box):
    assert box.sh("approvd run -- true; cat", input="kept\n") == "kept\n"


def test_closed_stdio_hands_the_command_nothing_of_ours(box):
    assert box.sh("approvd run -- readlink /proc/self/fd/0 <&- 2>&-") == "/dev/null\n"


def test_a_closed_pipe_ends_the_command(box):
    assert box.sh("{ approvd run -- yes || echo $? > status; } | head -1; cat status") == "y\n141\n"


def test_a_reader_sees_the_command_close_its_output(box):
    process = launch(box, "echo ready; exec >&-; read line; exit $line")
    assert process.stdout.read() == ""
    process.communicate("5\n", timeout=20)
    assert process.returncode == 5


def test_a_port_that_cannot_be_published_stops_the_start(box, model):
    result = box.run("touch ran", "--publish", model.server.server_port)
    assert result.returncode == 125 and not (box.workspace / "ran").exists()


def test_the_signal_dispositions_are_inherited(box):
    show = "grep -E 'Sig(Ign|Blk)' /proc/self/status"
    for trap in "", "trap '' HUP;":
        assert box.sh(f"{trap} approvd run -- {show}") == box.sh(f"{trap} exec {show}")


@pytest.mark.parametrize("name", ["HUP", "INT", "QUIT", "TERM", "USR1", "USR2"])
def test_a_signal_reaches_the_command(box, name):
    process = launch(box, f"trap 'exit 9' {name}; echo ready; sleep 60 & wait")
    process.send_signal(getattr(signal, "SIG" + name))
    assert process.wait(20) == 9


def test_a_signal_ends_a_command_whose_call_is_held(box, model):
    model.default = Hang()
    process = launch(box, "echo ready; exec touch ~/out.txt")
    wait_for(lambda: model.requests)
    process.terminate()
    assert process.wait(20) == 143 and not (box.home / "out.txt").exists()


def test_nothing_outlives_the_command(box):
    assert box.run("setsid sleep 60 & sleep 60 &").returncode == 0
    assert not box.processes()


def test_three_denials_in_a_row_stop_the_run_at_once(box, model):
    model.default = deny()
    result = box.run(touches(3) + "echo > went-on")
    assert result.returncode == 77 and not (box.workspace / "went-on").exists()
    summary = result.stderr.split("stopped the run")[1]
    assert [row["id"] in summary for row in box.audit()] == [True] * 3


def test_an_allow_between_denials_lets_the_run_go_on(box, model):
    model.script(deny(), deny(), allow(), deny(), deny())
    assert box.run(touches(5) + "true").returncode == 0
    assert [path.name for path in box.home.glob("out-*")] == ["out-2"]


@pytest.mark.parametrize("reviews, status", [(50, 77), (51, 0)])
def test_the_tenth_denial_stops_the_run_only_within_fifty_reviews(box, model, reviews, status):
    model.script(*[deny(), allow()] * 9, *[allow()] * (reviews - 19), deny())
    assert box.run(touches(reviews) + "true").returncode == status
    assert len(model.requests) == reviews


def test_an_incomplete_review_neither_counts_nor_resets(box, model):
    model.script(deny(), deny(), Status(400), deny())
    assert box.run(touches(6)).returncode == 77
    assert len(model.requests) == 4


@pytest.mark.parametrize("count, status", [(19, 0), (20, 77)])
def test_twenty_refusals_of_any_kind_stop_the_run(box, count, status):
    box.rules('prefix_rule(pattern=["touch"], decision="forbidden")')
    result = box.run(touches(count) + "mkdir ~/allowed; " + touches(19) + "true")
    assert result.returncode == status, result.stderr
    assert (box.home / "allowed").exists() == (status == 0)
    assert "more: approvd audit list --denied" in result.stderr
    assert "approvd approve" not in result.stderr


def test_killing_the_reviewer_lets_nothing_through(box, model):
    model.script(Hang())
    model.default = deny()
    process = launch(box, "echo ready; touch ~/out.txt")
    wait_for(lambda: model.requests)
    for pid in box.processes("approvd-reviewer"):
        os.kill(pid, signal.SIGKILL)
    assert process.wait(30) == 1 and not (box.home / "out.txt").exists()
    model.default = allow()
    assert box.run("touch ~/out.txt").returncode == 0


def test_killing_the_supervisor_lets_nothing_through(box, model):
    gate = threading.Event()
    model.script(allow(gate=gate))
    process = launch(box, "sleep 60 & echo ready; touch ~/out.txt; echo > went-on")
    wait_for(lambda: model.requests)
    process.kill()
    process.wait()
    gate.set()
    wait_for(lambda: box.processes() == box.processes("approvd-reviewer"))
    assert not (box.home / "out.txt").exists()
    assert box.run("touch ~/out.txt").returncode == 0


@pytest.mark.parametrize("victim", ["approvd", "approvd-reviewer"])
def test_a_kill_at_any_moment_leaves_only_recorded_allows(box, model, victim):
    for round in range(8):
        process = box.spawn(*RUN, "sh", "-c", f"for n in 1 2 3 4; do touch ~/out-{round}-$n; done")
        threading.Event().wait(0.002 * 2 ** round)
        for pid in box.processes(victim):
            try:
                os.kill(pid, signal.SIGKILL)
            except ProcessLookupError:
                pass
        process.communicate(timeout=60)
    assert box.run("touch ~/out-last").returncode == 0
    allowed = {row["action"]["path"] for row in box.audit() if row["outcome"] == "allow"}
    assert {str(path) for path in box.home.glob("out-*")} <= allowed


def test_the_reviewer_takes_no_program_from_the_workspace(box):
    tools = box.mkdir("app/bin")
    result = box.run('touch ~/out.txt; echo "$PATH"', "-C", box.workspace, cwd=box.mkdir("other"),
                     env={"PATH": f"{tools}:{box.env['PATH']}"})
    assert result.stdout.startswith(str(tools))
    [pid] = box.processes("approvd-reviewer")
    with open(f"/proc/{pid}/environ") as environ:
        assert str(tools) not in environ.read()


def test_sandbox_is_read_only_and_never_asks(box, model):
    box.configure(top='sandbox_mode = "workspace-write"\napprovals_reviewer = "auto_review"')
    result = box.approvd("sandbox", "--", "touch", "a")
    assert result.returncode == 1 and "approvd" not in result.stderr and not model.requests
    assert box.approvd("sandbox", "-P", ":workspace", "--", "touch", "a").returncode == 0


def test_sandbox_logs_each_denial_once(box, model):
    box.write(".ssh/id_test", "key")
    script = ("for n in $(seq 25); do touch a; done; cat ~/.ssh/id_test;"
              "curl -s http://one.example/; approvd escalate --why test -- id; exit 3")
    result = box.approvd("sandbox", "--log-denials", "--", "sh", "-c", script)
    log = result.stderr.split("were refused:\n")[1]
    assert result.returncode == 3 and not model.requests and not box.db.exists()
    assert log.count(f"create {box.workspace}/a (touch) (25 times)") == 1
    assert ".ssh" in log and "one.example" in log


def test_sandbox_says_when_nothing_was_denied(box):
    result = box.approvd("sandbox", "--log-denials", "--", "true")
    assert result.stderr == "approvd: 0 actions were refused\n"
