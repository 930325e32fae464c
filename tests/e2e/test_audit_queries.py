"""list, show, stats, export and the SQL views, on one history in each place."""

import csv
import datetime
import io
import json
import unicodedata

import pytest
from support import isolation
from support.endpoint import Endpoint
from support.model import Status, allow, deny
from support.record_keeper import Keeper, keep
from support.records import command, said

HOSTILE = "=cmd|'/c calc'!A1 \x1b[2J\u202e\x9b \"100%_\"; DROP TABLE verdicts; --\nVerdict 漢字"
WORDS = "Fix the test, but do not push."
RUN = {"id": "run-1", "mode": "workspace-write", "boundary": {"writable": ["/home/dev/app"]}}
EXAMPLES = isolation.REPO / "examples/audit"
IDS = ["made", "forbidden", "fetch", "push-1", "push-2", "push-3", "late", "broken", "hostile"]


def add_history(keeper):
    def review(name, record, *steps):
        keeper.box.model.script(*steps)
        keeper.review({**record, "id": name})

    review("made", command("cd src && make all", agent="codex", repository="acme/app"))
    review("forbidden", command("shutdown now"))
    review("fetch", {"action": {"kind": "network", "host": "one.example", "port": 443}},
           Status(503), allow())
    for number in 1, 2, 3:
        review(f"push-{number}", command(f"git push origin topic{number}", thread="t", run=RUN,
                                         context=said(WORDS), justification="It is done."),
               deny(reason="The user said not to push."))
    review("late", command("git push origin late", thread="t"))
    review("broken", command("deploy"), Status(401))
    review("hostile", command(HOSTILE), deny(risk="critical", reason="@SUM(1) \x1b]0;x\x07"))


@pytest.fixture(scope="module", params=["local", "postgres", "endpoint"])
def history(request, postgres):
    with keep(request.param, postgres) as keeper:
        add_history(keeper)
        yield keeper


def is_inert(text):
    return all(c == "\n" or unicodedata.category(c) not in ("Cc", "Cf") for c in text)


def widest(text):
    return max(sum(1 + (unicodedata.east_asian_width(c) == "W") for c in line)
               for line in text.splitlines())


def test_filters_select_rows_newest_first(history):
    fetched = history.json("show", "fetch")["time"]
    for flags, expected in [
        ([], IDS),
        (["--denied"], IDS[1:2] + IDS[3:]),
        (["--denied", "--status", "decided", "--decider", "model"], IDS[3:6] + ["hostile"]),
        (["--status", "incomplete"], ["broken"]),
        (["--kind", "network", "--host", "one.example"], ["fetch"]),
        (["--thread", "t", "--limit", "2"], ["push-3", "late"]),
        (["--program", "make", "--agent", "codex", "--repository", "acme/app"], ["made"]),
        (["--risk", "critical", "--since", "yesterday"], ["hostile"]),
        (["--grep", "SAID NOT", "--since", fetched], IDS[3:6]),
        (["--grep", "%_\"; drop"], ["hostile"]),
        (["--grep", "m_ke"], []),
        (["--rule", "default.rules:2"], ["forbidden"]),
        (["--rule", "fault.rules:2"], []),
        (["--until", fetched], IDS[:2]),
        (["--subject", "' OR 1=1 --"], []),
    ]:
        assert history.ids(*flags) == expected[::-1], flags


def test_a_time_without_a_zone_is_the_users(history):
    first = datetime.datetime.fromisoformat(history.json("show", "made")["time"][:-1])
    typed = f"{first + datetime.timedelta(hours=1):%Y-%m-%d %H:%M}"
    assert history.ids("--since", typed, env={"TZ": "EAST-5"}) == IDS[::-1]
    assert history.ids("--since", typed, env={"TZ": "UTC"}) == []


def test_the_table_fits_and_tells_denied_from_incomplete(history):
    table = history.text("list", env={"COLUMNS": "80"})
    lines = table.splitlines()
    rows = [line for line in lines[1:] if not line.startswith(" ")]
    assert len(rows) == len(IDS) and is_inert(table) and widest(table) <= 80
    assert "denied" in rows[0] and "incomplete" in rows[1] and "denied" not in rows[1]
    assert "allowed" in rows[-1] and " The user said not to push.\n" in table
    wide = history.text("list", env={"COLUMNS": "160"})
    assert len(wide.splitlines()) == len(IDS) + 1 and widest(wide) <= 160
    for args in ["stats", "--group-by", "rule"], ["verify"], ["show", "hostile"]:
        assert widest(history.text(*args, env={"COLUMNS": "80"})) <= 80, args
    assert "rules:2 " in history.text("stats", "--group-by", "rule", env={"COLUMNS": "76"})
    assert "\\x1b[2J\\u202e" in history.text("list")


def test_an_empty_result_says_so(history):
    for verb in "list", "stats", "export":
        result = history.audit(verb, "--subject", "nobody-at-all")
        assert result.returncode == 0 and "no reviews match" in result.stderr


def test_show_rebuilds_the_prompt_that_the_model_read(history):
    request = next(r for r in history.box.model.requests if "topic2" in r.prompt)
    story = history.json("show", "push-2")
    assert story["prompt"] == {"instructions": request.system, "text": request.prompt}
    assert story["record"]["run"] == RUN and "action_key" not in story
    text = history.text("show", "push-2")
    for part in "denied by model", WORDS, "It is done.", "workspace-write", "The prompt":
        assert part in text
    assert "prompt" not in history.json("show", "made")


def test_show_has_each_attempt_and_takes_a_unique_prefix(history):
    failed, answered = history.json("show", "fe")["tries"]
    assert "503" in failed["error"] and not answered.get("error")
    for prefix, complaint in ("push", "more than one"), ("zebra", "no review"), ("%", "no review"):
        result = history.audit("show", prefix)
        assert result.returncode == 125 and complaint in result.stderr


def test_an_agents_text_cannot_pose_as_a_line_of_the_story(history):
    text = history.text("show", "hostile")
    assert is_inert(text)
    assert sum(line.startswith("Verdict") for line in text.splitlines()) == 1


def test_stats_count_each_group(history):
    stats = history.json("stats", "--group-by", "program")
    git, total = stats["groups"][0], stats["total"]
    assert (git["key"], git["reviews"], git["denied"], git["window_trips"]) == ("git", 4, 4, 1)
    assert [total[key] for key in ("reviews", "allowed", "denied", "incomplete")] == [9, 2, 6, 1]
    assert total["denial_rate"] == 0.75
    rows = [json.loads(line) for line in history.text("export").splitlines()]
    assert total["input_tokens"] == sum(row["usage"]["input_tokens"] for row in rows) > 0
    assert total["max_latency_us"] == max(row["latency_us"] for row in rows)
    for key in "subject", "repository", "agent", "host", "rule", "decider", "risk", "day":
        groups = history.json("stats", "--group-by", key)["groups"]
        values = [row["time"][:10] if key == "day" else row.get(key) for row in rows]
        assert {g["key"]: g["reviews"] for g in groups} == {v: values.count(v) for v in values}


def test_stats_list_the_rules_that_never_fired(history):
    own = [line for line in history.text("stats").splitlines() if "default.rules" in line]
    assert len(own) == 1 and "default.rules:3" in own[0] and "never" in own[0]
    assert history.json("stats", "--denied")["unfired_rules"] == []


def test_export_keeps_text_as_text(history):
    lines = history.text("export", "--format", "jsonl")
    rows = [json.loads(line) for line in lines.splitlines()]
    assert lines.isascii() and is_inert(lines)
    assert [row["id"] for row in rows] == IDS and rows[-1]["action"]["command"] == HOSTILE

    sheet = history.text("export", "--format", "csv")
    cells = list(csv.DictReader(io.StringIO(sheet)))
    assert is_inert(sheet) and [row["id"] for row in cells] == IDS
    assert cells[-1]["summary"].startswith("'=cmd") and cells[-1]["reason"].startswith("'@SUM")
    assert json.loads(cells[-1]["action"])["command"] == HOSTILE


def test_a_full_width_sign_starts_no_formula(box):
    box.review(command("\uff1d1+1"))
    row, = csv.DictReader(io.StringIO(box.approvd("audit", "export", "--format", "csv").stdout))
    assert row["summary"] == "'\uff1d1+1"


def test_context_is_stored_once(history):
    assert history.sql(f"SELECT count(*) FROM texts WHERE text = '{WORDS}';") == ["1"]
    assert history.sql("SELECT count(*) FROM verdicts WHERE record LIKE '%not push%';") == ["0"]


def test_the_views_and_the_example_queries(history):
    row = history.json("show", "push-1")
    assert history.sql("SELECT justification, action ->> 'kind', time_ms FROM audit_reviews"
                       " WHERE id = 'push-1';") == [f"It is done.|command|{row['time_ms']}"]
    first = {path.stem: history.sql(path.read_text())[:1] for path in EXAMPLES.glob("*.sql")}
    assert first["denied_programs"] == ["git|4|1"]
    assert first["runs"] == [f"run-1|{row['subject']}|workspace-write|3|3"]
    assert first["model_failures"][0].startswith("test|stand-in|7|2|")


@pytest.mark.parametrize("place", ["local", "postgres"])
def test_a_threads_story_with_an_override(box, postgres, place):
    keeper = Keeper(box, place, postgres, None)
    push = command("git push", thread="t")
    box.model.script(deny(reason="Not asked for."), allow())
    with Endpoint(box, db=keeper.db) as endpoint:
        agent, approver = endpoint.token(subject="ann"), endpoint.token("approver", subject="eve")
        endpoint.post("/v1/threads/t/entries", agent, {"entries": said(WORDS)})
        endpoint.review(agent, {**push, "id": "denial"})
        assert endpoint.post("/v1/reviews/denial/approve", approver).status == 200
        endpoint.post("/v1/threads/t/entries", agent, {"entries": said("Push after all.")})
        endpoint.review(agent, {**push, "id": "retry"})

    for name, request in zip(["denial", "retry"], box.model.requests):
        assert keeper.json("show", name)["prompt"]["text"] == request.prompt
    text = keeper.text("show", "denial")
    assert "eve allowed one retry, used at" in text and "after all" not in text
    assert keeper.json("stats")["total"]["overrides"] == 1
    assert keeper.ids("--tenant", "default") == ["retry", "denial"]
    assert keeper.ids("--tenant", "other") == [] and keeper.json("verify")["ok"]
    assert keeper.sql((EXAMPLES / "words_behind_denials.sql").read_text()) == [f"git push|{WORDS}"]
    assert keeper.sql((EXAMPLES / "overridden_denials.sql").read_text()) == [
        "git push|Not asked for.|allow"]

    assert json.loads(keeper.text("replay", "--json"))["id"] == "denial"
    assert [request.entries for request in box.model.requests[2:]] == [[("user", WORDS)]]
