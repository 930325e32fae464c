"""Two servers on one PostgreSQL database."""

import contextlib
import subprocess
import threading

import pytest
from support.box import wait_for
from support.endpoint import ASYNC, RULES, Endpoint
from support.model import Hang, allow, deny
from support.postgres import Postgres
from support.records import command


@pytest.fixture
def pair(box, postgres):
    box.rules(RULES)
    url = postgres.new_database()
    with Endpoint(box, db=url) as one, Endpoint(box, db=url) as two:
        yield one, two, one.token(subject="dev")


def test_three_denials_spread_over_two_replicas_trip_the_window(pair, model):
    one, two, agent = pair
    model.default = deny()
    verdicts = [server.review(agent, command(f"deploy {number}", thread="t"))
                for number, server in enumerate([one, two, one, two])]
    assert [(verdict["decider"], verdict["interrupt"]) for verdict in verdicts] == [
        ("model", False), ("model", False), ("model", True), ("window", True)]


def test_an_override_raced_on_two_replicas_is_spent_once(pair, model):
    one, two, agent = pair
    gate = threading.Event()
    model.script(deny(), deny(gate=gate), deny(gate=gate))
    model.default = deny()
    denial = one.review(agent, command("git push"))
    assert two.post(f"/v1/reviews/{denial['id']}/approve", two.token("approver")).status == 200
    racers = [server.send("POST", "/v1/reviews", agent, command("git push"))
              for server in (one, two)]
    wait_for(lambda: len(model.requests) == 3)
    gate.set()
    assert sorted(one.receive(racer).json["outcome"] for racer in racers) == ["allow", "deny"]


def test_new_words_and_a_persons_answer_reach_the_replica_that_waits(pair, model):
    one, two, agent = pair
    gate = threading.Event()
    model.script(allow(gate=gate), deny())
    waiting = one.send("POST", "/v1/reviews", agent, command("git push", thread="t"))
    wait_for(lambda: model.requests)
    two.post("/v1/threads/t/entries", agent, {"entries": [{"role": "user", "text": "Stop."}]})
    gate.set()
    assert one.receive(waiting).json["outcome"] == "deny"
    assert model.requests[1].entries == [("user", "Stop.")]

    waiting = one.send("POST", "/v1/reviews", agent, command("deploy", id="d", ask="person"))
    wait_for(lambda: two.get("/v1/reviews/d", agent).status == 200)
    two.post("/v1/reviews/d/approve", two.token("approver", subject="lead"))
    verdict = one.receive(waiting).json
    assert (verdict["outcome"], verdict["approver"]) == ("allow", "lead")


def test_a_revoked_token_is_refused_by_every_replica(box, pair):
    one, two, agent = pair
    assert [server.get("/v1/reviews/x", agent).status for server in (one, two)] == [404, 404]
    assert box.approvd("token", "revoke", agent, *one.store).returncode == 0
    assert [server.get("/v1/reviews/x", agent).status for server in (one, two)] == [401, 401]


def test_a_dead_replicas_review_expires(box, model, postgres):
    box.configure(review="timeout_ms = 1500")
    model.default = Hang()
    url = postgres.new_database()
    with Endpoint(box, db=url) as one, Endpoint(box, db=url) as two:
        agent = one.token()
        assert one.review(agent, command("git push", id="r"), ASYNC)["status"] == "pending"
        one.kill()
        assert two.get("/v1/reviews/r?wait=30", agent).json["status"] == "incomplete"


def test_a_lost_database_is_incomplete_and_unready_and_mends_by_itself(box):
    box.rules(RULES)
    with Postgres() as postgres, Endpoint(box, db=postgres.new_database()) as server:
        admin = server.token("admin")
        assert server.review(admin, command("make test"))["outcome"] == "allow"
        postgres.stop()
        for _ in range(2):
            verdict = server.review(admin, command("make test"))
            assert (verdict["outcome"], verdict["status"]) == ("deny", "incomplete")
            wait_for(lambda: server.get("/readyz").status == 503)
        postgres.start()
        wait_for(lambda: server.get("/readyz").status == 200)
        assert server.review(admin, command("make test"))["outcome"] == "allow"
        assert len(server.get("/v1/audit", admin).json["reviews"]) == 2


@contextlib.contextmanager
def locked(postgres, url, table):
    """While it lasts, a query of the table gets no answer."""
    with subprocess.Popen([postgres.bin / "psql", "-XAtq", url], text=True, stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as holder:
        print(f"BEGIN; LOCK TABLE {table}; SELECT 'held';", file=holder.stdin, flush=True)
        assert holder.stdout.readline() == "held\n"
        yield


def test_a_database_that_does_not_answer_a_token_check_is_incomplete(box, postgres):
    box.rules(RULES)
    url = postgres.new_database()
    with Endpoint(box, db=url) as server:
        agent = server.token()
        with locked(postgres, url, "tokens"):
            assert server.review(agent, command("make test"))["status"] == "incomplete"
        assert server.review(agent, command("make test"))["outcome"] == "allow"


def test_a_slow_audit_holds_up_no_approver(box, postgres):
    url = postgres.new_database()
    with Endpoint(box, db=url) as server:
        admin = server.token("admin")
        with locked(postgres, url, "entries"):
            audit = server.send("GET", "/v1/audit/verify", admin)
            wait_for(lambda: postgres.sql(url, "SELECT 1 FROM pg_locks WHERE NOT granted"))
            assert server.get("/v1/inbox", admin).status == 200
        assert server.receive(audit).status == 200
