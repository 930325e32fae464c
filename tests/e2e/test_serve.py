"""Running the endpoint: load, webhooks, metrics, draining, crashes and a full disk."""

import hashlib
import hmac
import http.client
import json
import os
import re
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from support.box import wait_for
from support.endpoint import ASYNC, RULES, Endpoint, on_both_databases
from support.model import Hang, Status, allow, deny
from support.records import command

SECRET = "ghp_" + "a1B2" * 9


@pytest.fixture
def receiver():
    """A webhook's receiver, which fails its first request."""
    class Handler(BaseHTTPRequestHandler):
        def log_message(self, *_):
            pass

        def do_POST(self):
            hook.seen.append((self.headers, self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200 if len(hook.seen) > 1 else 503)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as hook:
        hook.seen = []
        threading.Thread(target=hook.serve_forever, args=(0.01,), daemon=True).start()
        yield hook
        hook.shutdown()


def test_a_full_queue_refuses_early_rules_skip_it_and_a_hang_up_frees_a_place(box, model):
    box.configure(top="server.max_queue_per_token = 2", provider="max_connections = 1")
    box.rules(RULES)
    gate = threading.Event()
    model.script(allow(gate=gate))
    with Endpoint(box) as server:
        greedy, modest = server.token(), server.token()

        def queue(token, name, queued):
            connection = server.send("POST", "/v1/reviews", token, command(f"deploy {name}"))
            wait_for(lambda: model.requests and server.metric("reviews_queued") == queued)
            return connection

        waiting = [queue(greedy, name, queued) for queued, name in enumerate("abc")]
        for headers in None, ASYNC:
            refused = server.post("/v1/reviews", greedy, command("deploy d"), headers)
            assert (refused.status, refused.headers["Retry-After"]) == (429, "1")
        assert server.review(greedy, command("make test"))["decider"] == "rule"
        waiting.pop().close()
        wait_for(lambda: server.metric("reviews_queued") == 1)
        waiting += [queue(greedy, "e", 2), queue(modest, "late", 3)]
        gate.set()
        assert [server.receive(one).json["outcome"] for one in waiting] == ["allow"] * 4
        assert [action["command"][7:] for action in model.actions] == ["a", "b", "late", "e"]


def test_the_rate_limit_and_the_token_budget_are_per_subject(box):
    box.configure(top="[server]\nreviews_per_minute = 2\ntokens_per_day = 1000")
    with Endpoint(box) as server:
        first, second = server.token(subject="dev"), server.token(subject="dev")
        assert server.review(first, command("deploy a"))["outcome"] == "allow"
        assert server.review(second, command("deploy b"))["status"] == "incomplete"
        refused = server.post("/v1/reviews", first, command("deploy c"))
        assert refused.status == 429 and 1 <= int(refused.headers["Retry-After"]) <= 30
        assert server.review(server.token(subject="ci"), command("deploy c"))["outcome"] == "allow"


def test_the_webhook_is_signed_masked_inert_and_retried(box, model, receiver):
    box.configure(top=f'[server]\nwebhook_url = "http://127.0.0.1:{receiver.server_port}/"\n'
                  'webhook_secret_env = "HOOK_SECRET"')
    assert "HOOK_SECRET is not set" in box.approvd("serve", "--listen=127.0.0.1:0").stderr
    with Endpoint(box, env={"HOOK_SECRET": "s3"}) as server:
        agent = server.token(subject="dev")
        server.review(agent, command("deploy quietly"), ASYNC)
        server.review(agent, command(f"echo `<!channel>` {SECRET}", ask="person"), ASYNC)
        wait_for(lambda: len(receiver.seen) == 2)
        model.default = deny()
        for number in range(5):
            server.review(agent, command(f"deploy {number} now", thread="t"))
    events = [json.loads(body) for _, body in receiver.seen]
    assert [event["event"] for event in events] == ["review.waiting"] * 2 + ["window.tripped"]
    assert "\\x60&lt;!channel&gt;\\x60" in events[1]["text"]
    for headers, body in receiver.seen:
        time, signature = re.fullmatch(r"t=(\d+),v1=(\w+)", headers["Approvd-Signature"]).groups()
        assert signature == hmac.new(b"s3", time.encode() + b"." + body, hashlib.sha256).hexdigest()
        assert SECRET.encode() not in body


def test_metrics_count_and_the_log_names_refusals_without_secrets(box, model):
    box.rules(RULES)
    model.script(Status(500), deny(reason=f"It leaks {SECRET}."))
    with Endpoint(box) as server:
        agent = server.token(subject="dev")
        server.review(agent, command("make test"))
        denial = server.review(agent, command("git push"))
        server.get("/v1/audit", agent)
        assert {series: server.metric(series) for series in [
            'verdicts_total{decider="rule",status="decided",outcome="allow"}',
            'verdicts_total{decider="model",status="decided",outcome="deny"}',
            'review_seconds_bucket{decider="model",le="+Inf"}', "model_retries_total", "store_up",
            'http_responses_total{code="403"}'] if server.metric(series) != 1} == {}
        assert server.metric("input_tokens_total") == 1900
        text = server.get("/metrics").text
        assert all(re.fullmatch(r"# (HELP|TYPE) \w+ .+|\w+(\{.+\})? [\d.]+", line)
                   for line in text.splitlines())
        assert [entry["id"] for entry in server.log("verdict")] == [denial["id"]]
        assert server.log("access_refused")[0]["route"] == "/v1/audit"
        assert SECRET not in server.log_path.read_text()


def test_the_log_starts_by_naming_the_model_or_the_lack_of_one(box):
    for level, words in ("info", "stand-in"), ("warning", "no review model"):
        with Endpoint(box) as server:
            (entry,) = wait_for(lambda: server.log("model"))
        assert entry["level"] == level and words in entry["detail"]
        box.write(box.config, "")


def test_a_log_that_nobody_reads_holds_up_no_review(box):
    box.rules(RULES)
    with box.spawn("approvd", "serve", "--listen=127.0.0.1:0") as process:
        server = Endpoint(box)
        server.port = int(json.loads(process.stderr.readline())["url"].rsplit(":", 1)[1])
        for _ in range(700):
            assert server.get("/v1/audit").status == 401
        assert server.review(server.token(), command("make test"))["outcome"] == "allow"
        process.terminate()


def test_sigterm_lets_reviews_finish_and_leaves_a_persons_pending(box, model):
    gate = threading.Event()
    model.script(allow(gate=gate))
    with Endpoint(box) as server:
        agent = server.token()
        idle = server.send("GET", "/readyz")
        assert idle.getresponse().read()
        at_model = server.send("POST", "/v1/reviews", agent, command("git push"))
        at_person = server.send("POST", "/v1/reviews", agent, command("deploy", ask="person"))
        wait_for(lambda: model.requests and server.log("verdict"))
        server.process.terminate()
        wait_for(lambda: server.log("draining"))
        idle.request("GET", "/readyz")
        assert server.receive(idle).status == 503
        with pytest.raises(ConnectionError):
            server.get("/healthz")
        gate.set()
        assert server.receive(at_model).json["outcome"] == "allow"
        assert server.receive(at_person).status == 202
        server.process.wait(30)


def test_a_second_sigterm_ends_reviews_as_incomplete(box, model):
    model.script(Hang())
    with Endpoint(box) as server:
        waiting = server.send("POST", "/v1/reviews", server.token(), command("git push"))
        wait_for(lambda: model.requests)
        server.process.terminate()
        wait_for(lambda: server.log("draining"))
    assert "shutting down" in server.receive(waiting).json["reason"]


@on_both_databases
def test_kill_9_under_load_loses_no_verdict_that_a_client_received(
        box, postgres, database):
    box.rules(RULES)
    received = []

    def load(agent):
        try:
            while True:
                received.append(server.review(agent, command("make test"))["id"])
        except (OSError, http.client.HTTPException):
            pass

    with Endpoint(box, db=database(postgres)) as server, ThreadPoolExecutor(8) as pool:
        agent = server.token()
        for round in 1, 2, 3:
            clients = [pool.submit(load, agent) for _ in range(8)]
            wait_for(lambda: len(received) > 150 * round, 60)
            server.kill()
            for client in clients:
                client.result()
            server.start()
    assert set(received) <= {row["id"] for row in box.audit("--limit", "100000", *server.store)}
    assert box.approvd("audit", "verify", *server.store).returncode == 0


def test_a_full_disk_is_incomplete_and_unready_and_mends_by_itself(box):
    box.rules(RULES)
    disk = box.mkdir("disk")
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size=4m,uid={box.uid}", "none", disk],
                   check=True)
    try:
        with Endpoint(box, db=disk / "audit.db") as server:
            agent = server.token()
            assert server.get("/readyz").status == 200
            with open(disk / "filler", "wb", buffering=0) as filler:
                filler.write(bytes(4 << 20))
            wait_for(lambda: server.review(agent, command("make test"))["status"] == "incomplete")
            wait_for(lambda: server.get("/readyz").status == 503 and server.log("store_down"))
            assert server.review(agent, command("make test"))["outcome"] == "deny"
            assert server.get("/healthz").status == 200
            os.remove(disk / "filler")
            wait_for(lambda: server.get("/readyz").status == 200)
            assert server.review(agent, command("make test"))["outcome"] == "allow"
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)
