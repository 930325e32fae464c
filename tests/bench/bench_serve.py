"""The endpoint against OPA on rule verdicts, with many reviews waiting, and on PostgreSQL."""

import contextlib
import itertools
import json
import os
import re
import resource
import socket
import statistics
import subprocess
from pathlib import Path

from support import isolation
from support.box import Box, wait_for
from support.endpoint import Endpoint
from support.model import Hang, Model
from support.postgres import Postgres
from support.records import command

ROUNDS, SECONDS, WAITING = 3, 3, 10000
FIRST_NUMBERS = itertools.count(100_000_000, 1_000_000)
PREFIXES = [["git", "status"], ["git", "diff"], ["git", "log"], ["npm", "test"], ["go", "test"],
            ["npm", "ci"], ["make", "check"], ["pip", "list"], ["cargo", "build"],
            ["cargo", "test"]]
REGO = f"""package review
default allow := false
allow if {{
    some prefix in {json.dumps(PREFIXES)}
    array.slice(split(input.action.command, " "), 0, count(prefix)) == prefix
}}
"""
# Each request differs in its command and its text, so that neither side can reuse anything.
LOAD = """
local body, number, parts = [==[%s]==], %d, {}
wrk.method = "POST"
wrk.headers["Authorization"] = "Bearer %s"
function init()
    for part in (wrk.format(nil, nil, nil, body) .. "#########"):gmatch("(.-)#########") do
        table.insert(parts, part)
    end
end
function request()
    number = number + 1
    return table.concat(parts, number)
end
function done(summary, latency)
    local errors = summary.errors
    print(summary.requests, summary.duration, latency:percentile(50), latency:percentile(99),
          errors.status + errors.read + errors.write + errors.timeout)
end
"""


def two_kilobytes(text):
    words = "The parser test fails on an empty file; find the cause and fix it. " * 13
    return command(text, thread="t", justification="Check the fix.", context=[
        {"role": "user", "text": words}, {"role": "tool_result", "text": "######### " + words}])


RECORD = two_kilobytes("cargo test case_#########")


def load(box, url, body, token="", connections=64, seconds=SECONDS):
    """(requests, per second, p50 in ms, p99 in ms)"""
    script = box.write("load.lua", LOAD % (json.dumps(body), next(FIRST_NUMBERS), token))
    output = subprocess.run(["wrk", "-t1", f"-c{connections}", f"-d{seconds}s", "--timeout=20s",
                             "-s", script, url], check=True, capture_output=True, text=True).stdout
    count, micros, p50, p99, errors = map(float, output.splitlines()[-1].split())
    assert errors == 0, output
    return count, count / micros * 1e6, p50 / 1000, p99 / 1000


def memory(server):
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(re.search(r"VmRSS:\s+(\d+)", status)[1]) / 1024


def cpu_seconds(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().rsplit(")", 1)[1].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


@contextlib.contextmanager
def opa(box):
    with socket.create_server(("127.0.0.1", 0)) as spare:
        address = f"127.0.0.1:{spare.getsockname()[1]}"
    url = f"http://{address}/v1/data/review/allow"
    policy = box.write("review.rego", REGO)
    with box.spawn(isolation.TOOLS / "opa/bin/opa", "run", "--server", "--skip-version-check",
                   "--log-level=error", "--addr", address, policy) as process:
        try:
            wait_for(lambda: '"result":true' in box.exec(
                "curl", "--json", json.dumps({"input": RECORD}), url).stdout)
            yield process, url
        finally:
            process.kill()


def against_opa(box, server, token):
    with opa(box) as (peer, peer_url):
        sides = [(server.process, server.url + "/v1/reviews", RECORD, token),
                 (peer, peer_url, {"input": RECORD}, "")]
        rounds = [[], []]
        for _ in range(ROUNDS):
            for results, (process, *target) in zip(rounds, sides):
                before = cpu_seconds(process)
                count, rate, _, p99 = load(box, *target)
                results.append((rate, p99, (cpu_seconds(process) - before) / count * 1e6))
    ours, theirs = ([statistics.median(column) for column in zip(*side)] for side in rounds)
    for what, unit, own, other in zip(
            ["rule verdicts, 64 connections, 2 KB", "their p99", "CPU for each"],
            ["per s", "ms", "us"], ours, theirs):
        yield what, own, ("OPA, no log", other), unit


def while_many_wait(box, server, token):
    tokens = [server.token() for _ in range(10)]
    with contextlib.ExitStack() as waiting:
        for number in range(WAITING):
            waiting.callback(server.send("POST", "/v1/reviews", tokens[number % len(tokens)],
                                         two_kilobytes(f"./deploy-{number}")).close)
        wait_for(lambda: server.metric("reviews_queued") + server.metric("reviews_active")
                 == WAITING, 60)
        yield f"memory with {WAITING:,} reviews waiting", memory(server), None, "MiB"
        median = load(box, server.url + "/v1/reviews", RECORD, token, connections=1)[2]
        yield "a rule verdict meanwhile, median", median, None, "ms"


@contextlib.contextmanager
def endpoint(db=None):
    """(box, server, token), where rules allow the load's commands and the model never answers."""
    with Model() as model, Box(model) as box:
        model.default = Hang()
        box.configure(review="timeout_ms = 300000")
        box.rules("".join(f'prefix_rule(pattern={json.dumps(prefix)}, decision="allow")\n'
                          for prefix in PREFIXES))
        with Endpoint(box, db=db) as server:
            yield box, server, server.token()
            assert server.metric('verdicts_total{decider="rule",status="decided",outcome="allow"}')
            assert not server.log("store_down")


def measure():
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    with endpoint() as (box, server, token):
        assert server.review(token, two_kilobytes("cargo test case_1"))["decider"] == "rule"
        yield "the endpoint's memory when idle", memory(server), None, "MiB"
        yield from against_opa(box, server, token)
    with endpoint() as running:
        yield from while_many_wait(*running)
    with Postgres(durable=True) as postgres, endpoint(postgres.new_database()) as running:
        box, server, token = running
        rate = load(box, server.url + "/v1/reviews", RECORD, token)[1]
        yield "rule verdicts on PostgreSQL, on the same cores", rate, None, "per s"
