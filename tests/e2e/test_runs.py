"""approvd runs: the list, and the report on one run."""

import shlex
import unicodedata

from support import isolation
from support.agent_model import AgentModel
from support.box import wait_for
from support.clients import Claude
from support.model import Status, allow, deny
from support.runs import listed, plant, record, report


def test_each_run_here_is_listed_with_its_figures(box, model):
    other = box.mkdir("other")
    assert "no run is on record here" in box.approvd("runs").stderr
    box.run("true")
    model.script(deny(), allow())
    box.run("echo a > a; mkdir d; echo b > d/b; echo t > $TMPDIR/t; touch ~/no; mkdir ~/yes;"
            "exit 3", "--goal", "Write two files")
    box.run("true", cwd=other)
    second, first = listed(box)
    assert (first["status"], first["files_changed"], first["model_calls"]) == ("done", 0, 0)
    rows = box.audit("--run", second["id"])
    assert second.items() >= {
        "status": "failed", "exit_status": 3, "folder": str(box.workspace), "files_changed": 2,
        "other_files_changed": 1, "refusals": 1, "model_calls": 2, "prompt": "Write two files",
        "input_tokens": sum(row["usage"]["input_tokens"] for row in rows)}.items()
    assert [run["folder"] for run in listed(box, "--all", "--limit", "1")] == [str(other)]
    assert listed(box, cwd=box.workspace / "d") == [second, first]
    table = box.approvd("runs", env={"COLUMNS": "80"}).stdout
    assert second["id"][:8] in table and "exit 3" in table and "Write two files" in table
    assert max(map(len, table.splitlines())) <= 80


def test_a_run_is_live_and_then_killed(box):
    run = box.spawn("approvd", "run", "--", "sh", "-c", "echo a > a; echo ready; exec cat")
    assert run.stdout.readline() == "ready\n"
    live = report(box, listed(box)[0]["id"])
    assert (live["status"], live["files_changed"]) == ("live", 1)
    assert not any("undo" in item["command"] for item in live["next"])
    run.kill()
    run.communicate()
    wait_for(lambda: listed(box)[0]["status"] == "killed")
    assert f"approvd undo {live['id'][:8]}" in box.approvd("runs", live["id"]).stdout


def test_the_report_tells_each_step_and_its_commands_work(box, model):
    box.write("app/old", "old")
    box.write("app/large", "x" * 5000)
    box.rules('prefix_rule(pattern = ["uname"], decision = "forbidden")')
    model.script(deny(reason="Nobody asked."), Status(401), allow())
    box.run("rm old; touch new; touch ~/denied; mkdir ~/failed; uname; rm large; true",
            "-c", "undo.max_bytes=4000")
    run = listed(box)[0]["id"]
    whole = report(box, run[:6])
    steps = {step["label"].split()[0]: step for step in reversed(whole["steps"]) if step["step"]}
    assert steps["rm"]["changes"] == [{"path": "old", "change": "deleted"}]
    assert steps["touch"]["changes"] == [{"path": "new", "change": "made"}]
    assert [verdict["decided"] for verdict in steps["mkdir"]["refused"]] == [False]
    assert [lost["path"] for lost in whole["lost"]] == ["large"] and whole["refusals"] == 3

    text = box.approvd("runs", run).stdout
    for words in "rm old", "deleted  old", "Nobody asked.", "not reviewed", "could not be kept":
        assert words in text
    commands = [shlex.split(line, comments=True) for line in text.split("\nNext\n")[1].splitlines()]
    assert [words[1] for words in commands] == [
        "diff", "undo", "undo", "approve", "approve", "audit"]
    for words in commands[3:]:
        assert box.exec(*words).returncode == 0
    assert "-old" in box.exec(*commands[0]).stdout
    box.exec(*commands[1])
    assert (box.workspace / "old").exists() and not (box.workspace / "new").exists()
    assert report(box, run)["status"] == "partly undone"


def test_the_status_follows_undos_and_their_undos(box):
    box.run("touch a; touch b; true")
    run = listed(box)[0]["id"]

    def follow(purpose):
        [command] = [item["command"] for item in report(box, run)["next"]
                     if purpose in item["purpose"]]
        box.sh(command)
        assert report(box, run)["status"] == listed(box)[-1]["status"]
        return listed(box)[-1]["status"], sorted(path.name for path in box.workspace.iterdir())

    assert follow("take it all back") == ("undone", [])
    assert listed(box)[0]["undoes"] == run
    assert follow("take back the undo") == ("done", ["a", "b"])
    assert follow("that step") == ("partly undone", ["a"])


def test_what_a_rule_refused_with_nobody_to_ask_is_reported(box):
    box.rules('prefix_rule(pattern = ["uname"], decision = "forbidden")')
    box.approvd("run", "--ask-for-approval", "never", "--", "sh", "-c", "uname; true")
    whole = report(box, listed(box)[0]["id"])
    assert whole["refusals"] == 1 and "uname" in str(whole["steps"][-1]["refused"])
    assert "approve" not in str(whole["next"])


def test_text_from_inside_is_inert_and_masked(box, model):
    hostile = "a\x1b[2J\n\u202eb\x9b"
    folder = box.mkdir(f"app/{hostile}")
    model.default = deny(reason=hostile)
    ended = box.run(f"touch '{hostile}' \"$(printf '\\377')\" ~/'{hostile}' 2> /dev/null;"
                    "env A_TOKEN=s3cr3tv4lue9 true", "--goal", hostile, cwd=folder)
    run = listed(box, "--all")[0]["id"]
    texts = [box.approvd("runs", *words).stdout
             for words in (["--all"], [run], [run, "--json"], ["--all", "--json"])]
    for text in *texts, ended.stderr:
        assert all(c == "\n" or unicodedata.category(c) not in ("Cc", "Cf") for c in text)
        assert "[2J" in text and "s3cr3t" not in text


def test_a_huge_run_stays_readable_and_keeps_what_matters(box):
    def change(step, path, existed):
        states = ["0 0 0 0 0 0 0 0", f"100644 0 1 1 {step} 0 1 1"]
        return (record(f"before {step} {states[existed]}", box.workspace / path) +
                record(f"after 0 {states[not existed]}", box.workspace / path))

    records = []
    for step in range(1, 5001):
        records.append(record(f"step {step} 0", f"command {step}"))
        records += [change(step, f"{folder}/{step}/f", False)
                    for folder in ("node_modules", ".git/objects", "/tmp")]
        if step == 7:
            records.append(change(step, "src/precious.c", True))
        if step % 10 == 0:
            records.append(record(f"verdict {step}", '{"action":"push","decided":true}'))
    run = plant(box, 1, records)
    text = box.approvd("runs", run).stdout
    assert len(text.splitlines()) < 250 and "command 7\n" in text and "refused  push" in text
    assert "5001 files changed\n  made     node_modules/ (5000 files)\n  deleted  src/prec" in text
    assert "10000 in .git and temporary folders\n  made     .git/objects/ (5000 files)" in text
    whole = report(box, run)
    assert len(whole["steps"]) == 5000 and len(whole["changes"]) == 5001


def test_a_long_list_is_cut_and_a_damaged_journal_is_named(box):
    runs = [plant(box, number, days_ago=number / 100) for number in range(25)]
    box.write(box.db.parent / "runs/9999999999999-ff.log", "rubbish")
    table = box.approvd("runs")
    assert len(table.stdout.splitlines()) == 21 and "--limit" in table.stderr
    assert "1 journal cannot be read" in table.stderr
    assert [run["id"] for run in listed(box)] == runs


def test_misuse_is_named(box):
    plant(box, 1), plant(box, 2)
    for words, cause in [(["abc"], "no run"), (["0000"], "more than one"), ([""], "no run"),
                         (["a", "b"], "one run"), (["--limit", "0"], "--limit"),
                         (["a", "--limit", "1"], "for the list")]:
        result = box.approvd("runs", *words)
        assert result.returncode == 125 and cause in result.stderr, words


def test_an_agents_run_has_its_prompt_and_its_tool_calls(box):
    box.write("app/old", "old")
    with AgentModel(isolation.TEST_ADDRESS) as brain:
        brain.url = f"http://one.example:{brain.port}"
        claude = Claude(box, brain)
        brain.plan("Tidy up", claude.write(box.workspace / "new", "new"), claude.shell("rm old"))
        box.approvd("run", "--approve-for-me", "--", *claude.headless("Tidy up"), timeout=180)
    whole = report(box, listed(box)[0]["id"])
    assert (whole["agent"], whole["prompt"], whole["files_changed"]) == ("claude", "Tidy up", 2)
    write, remove = [step for step in whole["steps"] if step["changes"]]
    assert write["changes"] == [{"path": "new", "change": "made"}]
    assert write["label"] == "edit new"
    assert remove["changes"] == [{"path": "old", "change": "deleted"}]
    assert "rm old" in remove["label"]
