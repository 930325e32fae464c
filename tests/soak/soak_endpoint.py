"""Two servers on one store. One is killed again and again; the other must not leak."""

import functools
import http.client
import itertools
import re
import time

from fickle import name_in
from support.box import wait_for
from support.endpoint import ASYNC, Endpoint
from support.postgres import Postgres
from support.records import INCOMPLETE, command, said, summary
from watch import Gauge, read_record, tally, working

CLIENTS = 16
RULES = 'prefix_rule(["ruled"], "allow")\nprefix_rule(["banned"], "forbidden")\n'
KINDS = ["good"] * 6 + ["ruled"] * 6 + ["bad", "bad", "mute", "banned"]
GIVE_UP_SECONDS = 90
STORE_DOWN = re.compile("cannot be recorded|cannot use its store")


class Client:
    """Sends each request until some server has answered it, as the API tells a client to."""

    def __init__(self, number, servers, token):
        self.number, self.servers, self.token = number, servers, token
        self.dice = servers[0].box.model.dice("client", number)
        self.received = []
        self.entries = 0

    def insist(self, method, path, body=None, headers=None):
        deadline = time.monotonic() + GIVE_UP_SECONDS
        while time.monotonic() < deadline:
            try:
                reply = self.dice.choice(self.servers).call(method, path, self.token, body, headers)
            except (ConnectionError, http.client.HTTPException):
                continue
            if reply.status not in (429, 503):
                assert reply.status < 300, f"{method} {path}: {reply.text}"
                return reply.json
            time.sleep(0.05)
        raise AssertionError(f"no server answers {method} {path}")

    def review(self, record):
        if self.dice.random() < 0.05:
            self.servers[0].send("POST", "/v1/reviews", self.token, record).close()
        verdict = self.insist("POST", "/v1/reviews", record, self.dice.choice([None, None, ASYNC]))
        deadline = time.monotonic() + GIVE_UP_SECONDS
        while verdict["status"] == "pending":
            assert verdict["outcome"] == "deny" and time.monotonic() < deadline, verdict
            verdict = self.insist("GET", f"/v1/reviews/{record['id']}?wait=5")
        self.received.append((name_in(record), verdict))

    def __call__(self, stop):
        record = None
        for step in itertools.takewhile(lambda _: not stop.is_set(), itertools.count()):
            own_id, thread, roll = f"{self.number}-{step}", f"t{step // 40}", self.dice.random()
            if roll < 0.1:
                [entry] = said("Go on.", role=self.dice.choice(["user", "tool_result"]))
                self.insist("POST", f"/v1/threads/{thread}/entries",
                            {"entries": [{**entry, "id": own_id}]})
                self.entries += 1
            elif roll < 0.2 and record:
                self.review(self.dice.choice([record, {**record, "id": own_id}]))
            else:
                kind = self.dice.choice(KINDS)
                record = command(f"{kind} job_{kind}_{self.number}_{step}", id=own_id,
                                 thread=thread, turn=f"{self.number}-{step // 20}")
                self.review(record)


def check_verdicts(model, received, rows, store_may_fail):
    for row in rows.values():
        name = name_in(row["action"])
        assert row["outcome"] == "deny" or "ruled" in name or name in model.allowed, (
            f"a wrong allow: {row}")
    for name, verdict in received:
        if STORE_DOWN.search(verdict["reason"]):
            assert store_may_fail and summary(verdict) == INCOMPLETE, verdict
            continue
        row = rows.get(verdict["id"])
        assert row, f"a lost verdict: {verdict}"
        assert (name_in(row["action"]), summary(row)) == (name, summary(verdict)), (row, verdict)
    assert {("allow", "decided", "rule"), ("allow", "decided", "model"),
            ("deny", "decided", "model")} <= {summary(row) for row in rows.values()}


def soak(box, seconds, db, sql, upsets):
    """`upsets` are those of the database. Without any, the store must never fail."""
    store_may_fail = bool(upsets)
    box.rules(RULES)
    dice, done = box.model.dice("upsets"), []
    with Endpoint(box, db=db) as steady, Endpoint(box, db=db) as victim:
        token = steady.token()
        clients = [Client(number, [steady, victim], token) for number in range(CLIENTS)]
        upsets = {"SIGKILL": lambda: (victim.kill(), victim.start()),
                  "SIGTERM": lambda: (victim.stop(), victim.start()), **upsets}

        def upset(stop):
            for name in itertools.chain(upsets, iter(lambda: dice.choice(list(upsets)), None)):
                if stop.wait(dice.uniform(0.1, min(1.5, seconds / 5))):
                    return
                upsets[name]()
                done.append(name)

        with working([*clients, upset]) as stop:
            stop.wait(seconds / 3)
            gauge = Gauge(steady.process.pid)
            stop.wait(seconds * 2 / 3)
            wait_for(lambda: stop.is_set() or len(done) >= len(upsets), GIVE_UP_SECONDS)
        held = gauge.check()
    rows = read_record(box, *steady.store)
    received = [pair for client in clients for pair in client.received]
    check_verdicts(box.model, received, rows, store_may_fail)
    assert sql("SELECT count(*) FROM audit_entries") == [str(sum(c.entries for c in clients))]
    assert not box.processes()
    return {"verdicts": tally(f"{row['outcome']} by {row['decider']}" for row in rows.values()),
            "upsets": tally(done), "the server that lived": held}


def on_sqlite(box, seconds):
    def sql(query):
        return box.sh(f"sqlite3 {box.db}", input=query).splitlines()

    return soak(box, seconds, box.db, sql, {})


def on_postgres(box, seconds):
    with Postgres() as server:
        url = server.new_database()
        sql = functools.partial(server.sql, url)
        return soak(box, seconds, url, sql, {
            "database restarted": lambda: (server.stop(), server.start()),
            "connections cut": lambda: sql(
                "SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
                "WHERE datname = current_database() AND pid <> pg_backend_pid()")})
