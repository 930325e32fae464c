"""A copy of the store confirms no guess at a masked secret."""

import hashlib
import json
import re

import pytest
from support import isolation
from support.endpoint import Endpoint
from support.model import deny
from support.record_keeper import Keeper
from support.records import command

SCRIPT = "PGPASSWORD=Summer2026 psql\n"
LOGIN = command("PGPASSWORD=Summer2026 psql", thread="t")


@pytest.fixture(params=["sqlite", "postgres"])
def new_store(request, box, postgres):
    names = (box.home / f"{name}.db" for name in "abc")

    def make():
        keeper = Keeper(box, "postgres" if request.param == "postgres" else "local", postgres, None)
        if request.param == "sqlite":
            keeper.db = next(names)
            keeper.flags = ["--db", keeper.db]
        return keeper
    return make


def sha256(text):
    return hashlib.sha256(text.encode()).hexdigest()


def key_files(box):
    return list(box.home.rglob(".*.key"))


def test_two_stores_share_no_hash_of_a_secret(new_store, model):
    model.default = deny()
    scripts = [{"path": "/masked", "sha256": sha256(SCRIPT), "body": SCRIPT},
               {"path": "/cut", "sha256": sha256("#\n" + SCRIPT), "body": "#\n", "cut": True},
               {"path": "/plain", "sha256": sha256("ls\n"), "body": "ls\n"}]
    said = command("deploy", thread="t", context=[{"role": "user", "text": SCRIPT}])
    hashes = []
    for store in new_store(), new_store():
        for record in LOGIN, said, command("sh x", thread="u", evidence={"scripts": scripts}):
            assert store.review(record)["decider"] == "model"
        kept = "\n".join(store.sql("SELECT action_key, record FROM verdicts;"
                                   "SELECT name FROM notes WHERE name NOT LIKE 'window%';"))
        assert "Summer2026" not in kept and len(key_files(store.box)) > 0
        hashes.append(set(re.findall("[0-9a-f]{64}", kept)))
        everything = "\n".join(store.sql("SELECT * FROM notes;")) + kept
        assert all(path.read_text().strip() not in everything for path in key_files(store.box))
    assert len(hashes[0]) >= 9 and hashes[0] & hashes[1] == {sha256("ls\n")}
    assert all(path.stat().st_mode & 0o777 == 0o600 for path in key_files(store.box))


def test_the_policy_hash_does_not_depend_on_a_secret(box):
    def policy(password, text="Be careful."):
        box.configure(review=f'extra_policy = "{text}"',
                      provider=f'http_headers = {{ Authorization = "Bearer {password}" }}')
        box.rules(f'# PGPASSWORD={password}\nprefix_rule(pattern = ["make"])')
        return box.review(command("make"))["policy"]

    assert policy("Summer2026Summer2026") == policy("Winter2027Winter2027") \
        != policy("Winter2027Winter2027", "Be bold.")


def test_the_key_outlives_a_restart_and_a_lost_one_reuses_nothing(new_store, model):
    store = new_store()
    model.default = deny()
    with Endpoint(store.box, db=store.db) as server:
        agent, approver = server.token(subject="dev"), server.token("approver")
        denial = server.review(agent, LOGIN)
        server.stop()
        server.start()
        assert server.review(agent, LOGIN)["decider"] == "cache" and not server.log("key_changed")
        assert server.post(f"/v1/reviews/{denial['id']}/approve", approver).status == 200
        server.stop()
        key, = key_files(store.box)
        key.unlink()
        server.start()
        verdict = server.review(agent, LOGIN)
        assert (verdict["outcome"], verdict["decider"]) == ("deny", "model")
        assert server.log("key_changed") and key.exists()
    assert store.json("verify")["ok"]


def test_one_key_file_serves_a_copy_and_replicas_on_other_machines(box, postgres, model):
    model.default = deny()
    url = postgres.new_database()
    with Endpoint(box) as server:
        agent, approver = server.token(subject="dev"), server.token("approver")
        denial = server.review(agent, LOGIN)
    key, = key_files(box)
    Endpoint(box, db=url).__enter__().stop()
    assert box.approvd("audit", "copy", url).returncode == 0
    box.configure(top=f'[audit]\nkey_file = "{key}"')
    homes = [{"XDG_STATE_HOME": str(box.home / name)} for name in ("one", "two")]
    with Endpoint(box, db=url, env=homes[0]) as one, Endpoint(box, db=url, env=homes[1]) as two:
        assert one.post(f"/v1/reviews/{denial['id']}/approve", approver).status == 200
        assert two.review(agent, LOGIN)["outcome"] == "allow"
        assert [server.review(agent, command("git fetch", thread="u"))["decider"]
                for server in (one, two)] == ["model", "cache"]
        assert not one.log("key_changed") and not two.log("key_changed")


def test_a_key_file_that_is_missing_short_or_open_to_all_is_an_error(box):
    def complaint():
        result = box.approvd("serve", "--listen", "127.0.0.1:0")
        assert result.returncode == 125 and "audit.key_file" in result.stderr
        return result.stderr

    box.write(box.db.parent / ".audit.db.key", "k" * 64, mode=0o666)
    assert "closed to other users" in complaint()
    box.configure(top=f'[audit]\nkey_file = "{box.home}/key"')
    assert "No such file" in complaint()
    box.write(box.home / "key", "short\n")
    assert "fewer than 32 bytes" in complaint()


def test_a_released_store_keeps_its_rows_and_keys_the_new_ones(box, postgres):
    store = Keeper(box, "local", postgres, None)
    box.mkdir(box.db.parent)
    store.sql((isolation.REPO / "tests/e2e/stores/2_sqlite.sql").read_text())
    old = store.sql("SELECT * FROM verdicts ORDER BY seq;")
    store.review({**LOGIN, "id": "new"})
    assert store.sql("SELECT * FROM verdicts WHERE id <> 'new' ORDER BY seq;") == old
    unkeyed = sha256(json.dumps(LOGIN["action"], sort_keys=True, separators=(",", ":")))
    key, = store.sql("SELECT action_key FROM verdicts WHERE id = 'new';")
    assert len(key) == 64 and key != unkeyed and store.json("verify")["ok"]


def test_an_entrys_id_does_not_depend_on_a_secret(box):
    for session, password in ("one", "Summer2026"), ("two", "Winter2027"):
        event = {"hook_event_name": "Stop", "session_id": session, "cwd": str(box.workspace),
                 "last_assistant_message": f"I ran PGPASSWORD={password} psql"}
        for fields in event, {**event, "hook_event_name": "PermissionRequest", "tool_name": "Bash",
                              "tool_input": {"command": "make deploy"}}:
            assert box.approvd("hook", "claude", input=json.dumps(fields)).returncode == 0
    query = "SELECT id FROM entries WHERE role = 'assistant'"
    one, two = box.exec("sqlite3", box.db, query).stdout.split()
    assert one == two
