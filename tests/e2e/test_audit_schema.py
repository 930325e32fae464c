"""Every released schema still opens, and migrations are all or nothing.

stores/ has a dump of each released schema in both dialects. Add one with each new schema, and never
change those that are there.
"""

import json

import pytest
from support import isolation
from support.record_keeper import Keeper
from support.records import command

STORES = isolation.REPO / "tests/e2e/stores"
HEAD = "8b082d93ebfb1fbaabfa6f313dba87ab15be179f8c12f068881bf840da93cbaf"
IDS = ["asked", "retry", "denial", "broken", "fetch", "made"]
# Schema 2 added the views to schema 1.
UNDO_LAST_MIGRATION = "".join(f"DROP VIEW audit_{name};" for name in (
    "denials", "reviews", "attempts", "runs", "entries")) + "UPDATE approvd_schema SET version = 1;"


@pytest.fixture(params=["sqlite", "postgres"])
def released(request, box, postgres):
    keeper = Keeper(box, "local" if request.param == "sqlite" else "postgres", postgres, None)
    box.mkdir(box.db.parent)
    keeper.sql((STORES / f"2_{request.param}.sql").read_text())
    return keeper


def version(keeper):
    return int(*keeper.sql("SELECT version FROM approvd_schema;"))


def test_a_released_store_opens_lists_and_verifies(released):
    released.text("migrate")
    assert released.ids("--tenant", "default") == IDS
    assert released.ids("--tenant", "other") == ["made"]
    chain = released.json("verify", "--head", HEAD)["chains"][0]
    assert (chain["rows"], chain["pruned"], chain["head"]) == (len(IDS), 1, HEAD)
    story = released.json("show", "denial")
    assert story["record"]["run"]["mode"] == "workspace-write" and story["override"]["spent_ms"]
    assert "Do not push." in story["prompt"]["text"] and "Tests pass." in story["prompt"]["text"]
    assert released.sql("SELECT id FROM audit_denials;") == ["denial"]
    assert " of 7 verdicts" in released.text("replay", "--rules-only")
    assert "agent" in released.box.approvd("token", "list", "--db", released.db).stdout

    assert released.review(command("make", id="new"))["outcome"] == "allow"
    assert "new" in released.ids() and released.json("verify", "--head", HEAD)["ok"]


def test_an_older_schema_is_migrated_once_by_writers_that_race(released):
    released.sql(UNDO_LAST_MIGRATION)
    refused = released.box.approvd("audit", "list", "--db", released.db)
    assert refused.returncode == 125 and "audit migrate" in refused.stderr
    assert version(released) == 1
    racers = [released.box.spawn("approvd", "audit", "migrate", "--db", released.db)
              for _ in range(4)]
    assert ["up to date" in racer.communicate()[0] for racer in racers] == [True] * 4
    assert version(released) > 1 and released.json("verify", "--head", HEAD)["ok"]
    assert released.sql("SELECT id FROM audit_denials;") == ["denial"]


def test_a_migration_that_fails_leaves_the_store_as_it_was(released):
    released.sql(UNDO_LAST_MIGRATION + "CREATE TABLE audit_entries (in_the_way TEXT);")
    result = released.audit("migrate")
    assert result.returncode == 125 and "audit_entries" in result.stderr
    assert version(released) == 1
    released.sql("DROP TABLE audit_entries;")
    # The user's own store is migrated by reading it, and another by writing to it.
    if released.place == "postgres":
        released.review(command("make"))
    assert released.json("verify", "--head", HEAD)["ok"]


def test_a_newer_schema_is_neither_read_nor_written(released):
    released.sql("UPDATE approvd_schema SET version = 99;")
    for args in ["audit", "list"], ["token", "create", "--role", "agent"]:
        result = released.box.approvd(*args, "--db", released.db)
        assert result.returncode == 125 and "99, is newer" in result.stderr


def test_copy_takes_every_column_of_every_table(box, postgres):
    box.exec("sqlite3", "old.db", input=(STORES / "2_sqlite.sql").read_text())
    url = postgres.new_database()
    for args in ["migrate"], ["copy", url]:
        assert box.approvd("audit", *args, "--db", "old.db").returncode == 0
    tables = box.sh("sqlite3 old.db \"SELECT name FROM sqlite_schema WHERE type = 'table'\"")
    for table in tables.split():
        here = json.loads(box.sh(f"sqlite3 -json old.db 'SELECT * FROM {table}'"))
        there = [json.loads(row) for row in postgres.sql(url, f"SELECT to_json(t) FROM {table} t")]
        assert sorted(here, key=str) == sorted(there, key=str), table
