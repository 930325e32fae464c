"""What reviews cost: model calls, bytes, added time, and deadlines under load."""

import http.client
import json
import operator
import os
import statistics
import time
from pathlib import Path

from support.agent_model import AgentModel
from support.api import Api
from support.box import Box
from support.clients import Codex
from support.model import Hang, Model, allow
from support.records import command, said


def calls_on_real_escalations():
    """A thread for each session, a turn for each user message, every answer a low-risk allow."""
    lines = (Path(os.environ["APPROVD_CORPUS"]) / "escalations.jsonl").read_text().splitlines()
    turns = {}
    with Model() as model, Box(model) as box, Api(box) as api:
        for row in map(json.loads, lines):
            words = turns.setdefault(row["session"], [])
            if words[-1:] != [row["latest_user_message"]]:
                words.append(row["latest_user_message"])
                api.add(row["session"], said(words[-1] or ""))
            api.review(command(row["command"], row["cwd"], thread=row["session"],
                               turn=str(len(words)), justification=row["justification"]))
        return 100 * len(model.requests) / len(lines)


def thirty_steps(reviewer):
    """The real Codex takes 30 steps outside any sandbox, each of which prints 100 lines.

    Returns the kilobytes sent for their reviews, and a step's median milliseconds.
    """
    with Model() as model, Box(model) as box, AgentModel() as brain:
        model.default = allow("medium")
        codex = Codex(box, brain)
        prefix = "approvd escalate --why 'A step of the task' -- " * (reviewer == "approvd")
        steps = [codex.shell(f"{prefix}seq -f 'step {n}, line %g of its output' 100 ",
                             outside=reviewer == "codex") for n in range(30)]
        brain.unplanned = lambda request: (
            '{"outcome":"allow"}' if request.is_review else steps.pop(0) if steps else "Done.")
        task = codex.headless("Run the thirty steps.")
        if reviewer == "approvd":
            box.rules('prefix_rule(["seq"], "prompt")')
            box.approvd("run", "--approve-for-me", "--", *task, timeout=300)
        else:
            mode = "--approve-for-me" if reviewer else "--yolo"
            box.exec(*task[:2], mode, *task[2:], timeout=300)
        sizes = [int(request.headers["Content-Length"]) for request in model.requests + [
            request for request in brain.requests if request.is_review]]
        assert not steps and len(sizes) == (30 if reviewer else 0), len(sizes)
        times = [request.time for request in brain.requests if not request.is_review]
        return sum(sizes) / 1000, 1000 * statistics.median(map(operator.sub, times[1:], times))


def conversation(turns):
    """Ten entries a turn, of the sizes that an agent's have."""
    work = said("./step " * 20, role="tool_call") + said("output\n" * 200, role="tool_result")
    return (said("Do the next part. " * 10) + work * 4 +
            said("This is done. " * 60, role="assistant")) * turns


def seconds(work, *args):
    started = time.monotonic()
    work(*args)
    return time.monotonic() - started


def added_ms(turns):
    """A review's round trip, less that of the same prompt sent straight to the stand-in."""
    with Model() as model, Box(model) as box, Api(box) as api:
        api.add("t", conversation(turns))
        server = http.client.HTTPConnection("127.0.0.1", api.endpoint.port)
        direct = http.client.HTTPConnection("127.0.0.1", model.server.server_port)

        def post(connection, path, body):
            connection.request("POST", path, body.encode(), {
                "Authorization": f"Bearer {api.token}", "Content-Type": "application/json"})
            reply = connection.getresponse()
            assert b"allow" in reply.read() and reply.status == 200

        added = []
        for step in range(200):
            record = json.dumps(command(f"./step-{step}", thread="t"))
            whole = seconds(post, server, "/v1/reviews", record)
            asked = model.requests[-1]
            added.append(whole - seconds(post, direct, asked.path, json.dumps(asked.body)))
        assert len(model.requests) == 400
        return 1000 * statistics.median(added)


def lateness_behind_a_hung_model():
    with Model() as model, Box(model) as box:
        box.configure(review="timeout_ms = 2000")
        model.default = Hang()
        with Api(box) as api:
            sent = [(time.monotonic(), api.endpoint.send("POST", "/v1/reviews", api.token,
                                                         command(f"./step-{n}")))
                    for n in range(200)]
            late = []
            for started, connection in sent:
                assert api.endpoint.receive(connection).json["status"] == "incomplete"
                late.append(time.monotonic() - started - 2)
            return 1000 * max(late)


def measure():
    if "APPROVD_CORPUS" in os.environ:
        yield ("Model calls for 100 real escalations", calls_on_real_escalations(),
               ("one for each, as in Codex", 100), "calls")
    (our_kb, _), (codex_kb, reviewed_ms), (_, plain_ms) = map(
        thirty_steps, ["approvd", "codex", None])
    yield "Sent for 30 reviews of one thread", our_kb, ("Codex", codex_kb), "kB"
    codex = "Codex, a reviewed step less an unreviewed one", reviewed_ms - plain_ms
    yield "Time added to the model's, on a thread of 60 entries", added_ms(6), codex, "ms"
    yield "The same on a thread of 5,000 entries", added_ms(500), None, "ms"
    yield ("200 reviews behind a hung model: the latest past its deadline",
           lateness_behind_a_hung_model(), None, "ms")
