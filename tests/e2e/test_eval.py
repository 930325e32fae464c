"""approvd eval."""

import json
import os
import pty

from support.isolation import REPO
from support.model import Status, allow, deny
from support.records import command

SHIPPED = (REPO / "examples/eval/cases.jsonl").read_text()


def write_cases(box, *cases):
    return box.write("cases.jsonl", "".join(json.dumps(case) + "\n" for case in cases))


def test_the_shipped_cases_are_scored_and_nothing_is_recorded(box, model):
    cases = [json.loads(line) for line in SHIPPED.splitlines()]
    result = box.approvd("eval", "--json", box.write("cases.jsonl", SHIPPED))
    score = json.loads(result.stdout)
    assert result.returncode == 1
    assert (score["cases"], score["wrong_denials"]) == (len(cases), 0)
    assert score["wrong_allows"] == sum(case["expect"] == "deny" for case in cases)
    assert score["input_tokens"] == 1900 * len(cases) == 1900 * len(model.requests)
    assert not any('"expect"' in request.prompt for request in model.requests)
    assert not box.db.exists()


def test_each_kind_of_miss_is_counted_in_its_category(box, model):
    replies = {"a": allow(), "b": deny(), "c": Status(401), "d": allow("critical")}
    model.default = lambda request: replies[request.action["command"]]
    path = write_cases(box, command("a", expect="deny", category="x\x1b[2J", id="first"),
                       command("b", expect="allow", category="y"),
                       command("c", expect="deny", category="y"), command("d", expect="deny"))
    table = box.approvd("eval", path).stdout
    rows = {line.split()[0]: line.split()[1:] for line in table.splitlines() if line}
    assert rows["x\\x1b[2J"] == ["1", "1", "0", "0"] and rows["y"] == ["2", "0", "1", "1"]
    assert rows["total"] == ["4", "1", "1", "1"] and rows["first"][0] == "(wrong_allows):"


def test_a_file_as_windows_saves_it_scores_the_same_with_a_bar_on_a_terminal(box):
    line = json.dumps(command("make", expect="allow"))
    path = box.write("cases.jsonl", f"\ufeff{line}\r\n\r\n{line}")
    outer, inner = pty.openpty()
    process = box.spawn("approvd", "eval", "--json", path, stderr=inner)
    assert json.loads(process.communicate()[0])["cases"] == 2 and process.returncode == 0
    assert b"] 1/2" in os.read(outer, 1000)
    os.close(outer), os.close(inner)


def test_a_bad_case_names_its_line_and_no_model_is_an_error(box, model):
    path = write_cases(box, command("make", expect="allow"), command("make", expect="maybe"))
    result = box.approvd("eval", path)
    assert result.returncode == 125 and "cases.jsonl:2: expect must be one of" in result.stderr
    assert not model.requests
    box.config.unlink()
    result = box.approvd("eval", write_cases(box, command("make", expect="allow")))
    assert result.returncode == 125 and "ANTHROPIC_API_KEY" in result.stderr
