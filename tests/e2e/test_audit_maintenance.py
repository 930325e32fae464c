"""verify, prune, retention, following, and mistakes."""

import json
import os
import subprocess

import pytest
from support import isolation
from support.box import wait_for
from support.record_keeper import keep
from support.records import command


@pytest.fixture(params=["local", "postgres", "endpoint"])
def keeper(request, postgres):
    with keep(request.param, postgres) as made:
        yield made


def fill(box, store, count, days):
    """Writes a history that is older and longer than reviews could make in a test."""
    box.mkdir(box.db.parent)
    subprocess.run([isolation.build() / "tests/bench-history", store, str(count), str(days)],
                   check=True, stdout=subprocess.DEVNULL)
    for path in box.db.parent.iterdir():
        os.chown(path, box.uid, box.uid)


def head(keeper):
    return keeper.json("verify")["chains"][0]["head"]


def test_verify_names_the_first_bad_row(keeper):
    fill(keeper.box, keeper.db, 9, 1)
    ids = keeper.ids()[::-1]
    keeper.sql("CREATE TABLE saved AS SELECT * FROM verdicts;")
    for damage, complaint in [
        ("UPDATE verdicts SET reason = 'Fine.' WHERE seq IN (4, 7)",
         f"row 4 (review {ids[3]}) was changed"),
        ("DELETE FROM verdicts WHERE seq = 4", f"row 5 (review {ids[4]}) follows a row that was"),
        ("DELETE FROM verdicts WHERE seq = 1", f"row 2 (review {ids[1]})"),
        ("UPDATE verdicts SET seq = -seq WHERE seq IN (4, 5);"
         "UPDATE verdicts SET seq = 9 + seq WHERE seq < 0", f"row 4 (review {ids[4]})"),
        ("DELETE FROM verdicts WHERE seq = 9", "should end at row 9"),
    ]:
        keeper.sql(damage + ";")
        result = keeper.audit("verify")
        assert result.returncode == 1 and complaint in result.stdout, damage
        keeper.sql("DELETE FROM verdicts; INSERT INTO verdicts SELECT * FROM saved;")
    assert head(keeper) in keeper.text("verify")
    keeper.sql("DELETE FROM texts WHERE id = 3;")
    assert f"row 3 (review {ids[2]}) names a text that was" in keeper.audit("verify").stdout


def test_verify_covers_the_policy_that_show_prints(keeper):
    keeper.review(command("deploy"))
    assert keeper.json("verify")["ok"]
    for damage in ("UPDATE policies SET document = replace(document, 'high', 'low');",
                   "DELETE FROM policies;"):
        keeper.sql(damage)
        result = keeper.audit("verify")
        assert result.returncode == 1 and "names a policy that was" in result.stdout


def test_a_head_kept_elsewhere_shows_a_cut_tail(keeper):
    keeper.review(command("make one"))
    early = head(keeper)
    keeper.review(command("make two"))
    late = head(keeper)
    assert keeper.audit("verify", "--head", early).returncode == 0
    keeper.sql("DELETE FROM verdicts WHERE seq = 2;"
               f"UPDATE chains SET head_seq = 1, head_link = 1, head_hash = '{early}';")
    assert keeper.audit("verify").returncode == 0
    assert keeper.audit("verify", "--head", late).returncode == 1


def test_long_results_are_paged_and_pruning_keeps_the_rest_verifiable(keeper):
    fill(keeper.box, keeper.db, 1200, 12)
    ids, before = keeper.ids(), head(keeper)
    assert len(set(ids)) == 1200 and keeper.ids("--limit", "1001") == ids[:1001]
    assert [json.loads(line)["id"] for line in keeper.text("export").splitlines()] == ids[::-1]
    assert len(keeper.text("export", "--format", "csv", "--limit", "1100").splitlines()) == 1101
    table = keeper.audit("list")
    assert len(table.stdout.splitlines()) == 51 and "--limit" in table.stderr
    assert f" {ids[0][:8]} " in table.stdout and keeper.json("show", ids[0][:8])["id"] == ids[0]

    assert "--before" in keeper.audit("prune").stderr
    assert keeper.json("prune", "--before", "5d") == {"removed": 701}
    assert keeper.ids() == ids[:499]
    assert keeper.json("show", ids[498])["record"]["context"][0]["text"].startswith("Task")
    chain, = keeper.json("verify", "--head", before)["chains"]
    assert (chain["rows"], chain["pruned"]) == (499, 701)
    assert keeper.text("prune", "--before", "now") == "499 reviews removed.\n"
    assert keeper.sql("SELECT count(*) FROM texts;") == ["0"]
    keeper.review(command("make"))
    assert keeper.json("verify")["chains"][0]["rows"] == 1


def test_follow_prints_each_new_match_once(keeper):
    if keeper.place == "postgres":
        assert "no approvd store" in keeper.audit("list").stderr
        keeper.review(command("make"))
    with keeper.box.spawn("approvd", "audit", "list", "--follow", "--json", "--denied",
                          *keeper.flags, env=keeper.env) as follower:
        try:
            assert "waiting" in follower.stderr.readline()
            for name in "first", "second":
                keeper.review(command("make"))
                keeper.review(command("shutdown", id=name))
                assert json.loads(follower.stdout.readline())["id"] == name
        finally:
            follower.terminate()


def test_retention_prunes_only_when_it_is_set(box):
    fill(box, box.db, 10, 10)
    box.review(command("ls"))
    assert len(box.audit()) == 11
    box.configure(top="[audit]\nretention_days = 3")
    box.review(command("ls"))
    wait_for(lambda: len(box.audit()) == 4)
    assert box.approvd("audit", "verify").returncode == 0


@pytest.mark.parametrize("args, complaint", [
    (["list", "--since", "last tuesday"], '--since: "last tuesday" is not a time'),
    (["list", "--status", "denied"], '--status: "denied" is not one of incomplete'),
    (["list", "--limit", "0"], "--limit"),
    (["list", "--kind", "file", "--kind", "tool"], "--kind: given twice"),
    (["list", "--grep", "x" * 1025], "--grep: longer than the limit"),
    (["stats", "--group-by", "1; DROP TABLE verdicts"], "--group-by"),
    (["prune", "--before", "1d", "--subject", "ann"], "unknown option --subject"),
    (["verify", "--head", "abc"], "--head"),
    (["show"], "needs a review's id"),
    (["lst"], "needs one of list"),
    (["list", "--db", "/etc/passwd"], "not a database"),
    (["list", "--db", "postgresql://u:hunter2@/db?host=/nowhere"], "/nowhere"),
    (["list", "--db", "postgresql://u:hunter2@[/db"], "malformed"),
])
def test_a_mistake_names_itself(box, args, complaint):
    result = box.approvd("audit", *args)
    assert result.returncode == 125 and complaint in result.stderr
    assert "hunter2" not in result.stderr


def test_output_that_cannot_be_written_is_an_error(box):
    fill(box, box.db, 1, 1)
    for verb in "list", "export":
        result = box.exec("sh", "-c", f"approvd audit {verb} > /dev/full")
        assert result.returncode == 125 and "No space" in result.stderr


def test_an_action_at_the_limits_does_not_block_the_audit(keeper):
    deep = json.loads("[" * 60 + "]" * 60)
    wide = "é" * (3_000_000 if keeper.place == "endpoint" else 300_000)
    for name, arguments in ("deep", {"a": deep}), ("wide", {"a": wide}):
        record = {"id": name, "action": {"kind": "tool", "name": "t", "arguments": arguments}}
        keeper.box.approvd("review", *keeper.flags, env=keeper.env,
                           input=json.dumps(record, ensure_ascii=False))
    keeper.review(command("make", id="after"))
    assert keeper.ids() == ["after", "wide", "deep"]
    assert len(keeper.text("export").splitlines()) == 3
    assert keeper.json("show", "deep")["action"]["arguments"] == {"a": deep}
