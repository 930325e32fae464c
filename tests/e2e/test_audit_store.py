"""Copying a store, sharing one, and what can happen to one."""

import json
import os
import signal
import stat
import subprocess

import pytest
from support import isolation
from support.model import deny
from support.records import command, said


def test_copy_moves_everything_into_an_empty_postgres(box, postgres):
    url = postgres.new_database()
    box.model.script(deny())
    denial = box.review(command("deploy", context=said("Ship it."), thread="t"))
    assert box.approvd("token", "create", "--role", "agent", "--db", box.db).returncode == 0
    assert box.approvd("audit", "copy", url).stdout == "1 review copied.\n"
    for args in ["audit", "verify"], ["audit", "show", denial["id"]], ["token", "list"]:
        here, there = (box.approvd(*args, "--db", store).stdout for store in (box.db, url))
        assert here == there != ""
    assert box.review(command("ls"), "--db", url)["outcome"] == "allow"
    again = box.approvd("audit", "copy", url)
    assert again.returncode == 125 and "not empty" in again.stderr
    assert box.approvd("audit", "verify", "--db", url).returncode == 0


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_writers_that_start_together_make_one_schema_and_one_chain(box, postgres, database):
    store = postgres.new_database() if database == "postgres" else box.db
    creators = [box.spawn("approvd", "token", "create", "--role", "agent", "--db", store)
                for _ in range(4)]
    assert all(process.communicate()[0].startswith("approvd_") for process in creators)
    reviews = [box.spawn("approvd", "review", "--db", store,
                         "-c", f"auto_review.timeout_ms={50000 + number}") for number in range(3)]
    for process in reviews:
        process.stdin.write(json.dumps(command("ls")))
        process.stdin.close()
    assert [process.wait() for process in reviews] == [0] * 3
    result = json.loads(box.approvd("audit", "verify", "--json", "--db", store).stdout)
    assert result["ok"] and result["chains"][0]["rows"] == 3


@pytest.mark.parametrize("program", ["unit-store", "unit-audit"])
def test_the_stores_unit_tests_pass_on_postgres(postgres, program):
    subprocess.run([isolation.build() / "tests" / program], check=True,
                   env={"APPROVD_TEST_POSTGRES": postgres.new_database()})


def test_a_postgres_that_stops_answering_fails_the_review_and_is_found_again(box, postgres):
    url = postgres.new_database() + "&connect_timeout=2"
    assert box.review(command("ls"), "--db", url)["outcome"] == "allow"
    name = url.split("/")[3].split("?")[0]
    backends = [postgres.process.pid] + [int(pid) for pid in postgres.sql(url, (
        f"SELECT pid FROM pg_stat_activity WHERE datname = '{name}'"
        " AND application_name = 'approvd'"))]
    try:
        for pid in backends:
            os.kill(pid, signal.SIGSTOP)
        assert box.review(command("ls"), "--db", url)["status"] == "incomplete"
    finally:
        for pid in backends:
            os.kill(pid, signal.SIGCONT)
    assert box.review(command("ls"), "--db", url)["outcome"] == "allow"


def test_the_store_is_private_and_no_allow_goes_to_a_deleted_one(box):
    box.review(command("ls"))
    files = list(box.db.parent.glob("audit.db*"))
    assert {stat.S_IMODE(path.stat().st_mode) for path in files} == {0o600}
    for path in files:
        path.unlink()
    allowed = [verdict["id"] for verdict in (box.review(command("ls")) for _ in range(2))
               if verdict["outcome"] == "allow"]
    assert allowed and allowed == [row["id"] for row in box.audit() if row["outcome"] == "allow"]
    assert box.approvd("audit", "verify").returncode == 0


def test_reading_creates_nothing(box):
    for verb in ["list"], ["stats"], ["verify"], ["prune", "--before", "1d"]:
        result = box.approvd("audit", *verb)
        assert result.returncode == 0 and result.stdout + result.stderr
        missing = box.approvd("audit", *verb, "--db", "typo.db")
        assert missing.returncode == 125 and "typo.db" in missing.stderr
    assert not box.db.exists() and not list(box.workspace.iterdir())


def test_another_programs_database_is_refused_and_left_as_it_was(box):
    box.sh("sqlite3 notes.db 'CREATE TABLE notes (text)'")
    before = (box.workspace / "notes.db").read_bytes()
    result = box.approvd("token", "create", "--role", "agent", "--db", "notes.db")
    assert result.returncode == 125 and "notes.db: it holds tables that are not" in result.stderr
    assert [path.read_bytes() for path in box.workspace.iterdir()] == [before]


def test_a_backup_is_read_from_a_read_only_folder_until_it_changes(box):
    box.review(command("ls", id="kept"))
    archive = box.mkdir("archive?#%41")
    box.sh(f"sqlite3 {box.db} '.backup {archive}/audit.db'")
    archive.chmod(0o555)
    assert box.approvd("audit", "verify", "--db", archive / "audit.db").returncode == 0
    with box.spawn("approvd", "audit", "list", "-f", "--json", "--db", "audit.db",
                   cwd=archive) as tail:
        assert json.loads(tail.stdout.readline())["id"] == "kept"
        (archive / "audit.db-wal").touch()
        assert tail.wait(20) == 125 and "a writer has opened it" in tail.stderr.read()
