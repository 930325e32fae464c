"""Rules, routine reads and evidence, through the whole program."""

import json


def command(box, text, **fields):
    return {"thread": "t", "action": {"kind": "command", "command": text,
                                      "cwd": str(box.workspace)}, **fields}


def test_rules_and_routine_reads_need_no_model(box):
    path = box.rules('prefix_rule(["make"])\nprefix_rule(["git", "push"], "forbidden")')
    for text, outcome, decider in [("CI=1 make > build.log 2>&1", "allow", "rule"),
                                   ("git log | head", "allow", "routine"),
                                   ("X=push; git $X > /dev/null", "deny", "rule")]:
        verdict = box.review(command(box, text))
        assert (verdict["outcome"], verdict["decider"]) == (outcome, decider)
    assert not box.model.requests
    assert box.audit()[-1]["rule"] == f"{path}:2"


def test_a_link_out_of_the_workspace_is_not_routine(box):
    box.sh("touch a.md ../notes; ln -s a.md in.md; ln -s ../notes out.md")
    assert box.review(command(box, "cat in.md"))["decider"] == "routine"
    assert box.review(command(box, "cat out.md"))["decider"] == "model"


def test_the_model_sees_a_script_and_each_run_of_it_is_reviewed(box):
    box.rules('prefix_rule(["bash"])')
    box.write("app/t.sh", "git clean -xdff\n")
    record = command(box, "bash t.sh")
    assert [box.review(record)["decider"] for _ in range(2)] == ["model", "model"]
    assert "git clean -xdff" in json.dumps(box.model.requests[-1].body)
    box.write("app/t.sh", "git clean -xdff ..\n")
    assert box.review(record)["decider"] == "model"


def test_an_allow_rule_covers_gits_writes_but_not_its_hooks(box):
    box.rules('prefix_rule(["git", ["add", "commit", "config"]])')
    box.sh("git init -q; touch a")
    assert box.run("git add a && git commit -qm a").returncode == 0
    assert {row["decider"] for row in box.audit()} == {"rule"}
    box.run("git config core.hooksPath hooks")
    assert "model" in {row["decider"] for row in box.audit()}
