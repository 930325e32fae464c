"""What reviews cost: model calls, bytes, added time, and deadlines under load."""

import json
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
    """A thread for each session, a turn for each user message, and every answer a low-risk allow."""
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


def bytes_for_thirty_reviews(under_approvd):
    """The real Codex takes 30 steps outside its sandbox, each of which prints 100 lines."""
    with Model() as model, Box(model) as box, AgentModel() as brain:
        model.default = allow("medium")
        codex = Codex(box, brain)
        prefix = "approvd escalate --why 'A step of the task' -- " * under_approvd
        steps = [codex.shell(f"{prefix}seq -f 'step {n}, line %g of its output' 100 ",
                             outside=not under_approvd) for n in range(30)]

        def is_review(request):
            return request.headers["x-openai-subagent"] == "guardian"

        brain.unplanned = lambda request: (
            '{"outcome":"allow"}' if is_review(request) else steps.pop(0) if steps else "Done.")
        task = codex.headless("Run the thirty steps.")
        if under_approvd:
            box.rules('prefix_rule(["seq"], "prompt")')
            box.approvd("run", "--approve-for-me", "--", *task, timeout=300)
            sizes = [request.size for request in model.requests]
        else:
            box.exec(*task[:2], "--approve-for-me", *task[2:], timeout=300)
            sizes = [int(request.headers["Content-Length"]) for request in brain.requests
                     if is_review(request)]
        assert len(sizes) == 30, len(sizes)
        return sum(sizes) / 1000


def added_ms(entries):
    """The whole round trip, so the Python client and stand-in are counted against approvd."""
    with Model() as model, Box(model) as box, Api(box) as api:
        api.add("t", said("Run the steps.") + said(*["output\n" * 200] * entries,
                                                   role="tool_result"))
        times = []
        for step in range(200):
            started = time.monotonic()
            api.review(command(f"./step-{step}", thread="t"))
            times.append(time.monotonic() - started)
        return 1000 * statistics.median(times)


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
    yield ("Sent for 30 reviews of one thread", bytes_for_thirty_reviews(True),
           ("Codex", bytes_for_thirty_reviews(False)), "kB")
    for entries in 10, 5000:
        yield (f"A review over HTTP on a thread of {entries} entries, with the client and an "
               "instant model", added_ms(entries), None, "ms")
    yield ("200 reviews behind a hung model: the latest past its deadline",
           lateness_behind_a_hung_model(), None, "ms")
