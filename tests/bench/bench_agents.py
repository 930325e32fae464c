"""What the hook costs an agent, and a crossing's delay beside that of Codex's own auto-review."""

import json
import statistics
import time

from support.agent_model import AgentModel
from support.box import Box
from support.clients import PROGRAMS, Codex
from support.model import Model

ROUNDS, CROSSINGS = 3, 15
# Runs where the hook would: prints the median milliseconds of a whole `approvd hook` process.
TIMER = """
import os, shutil, statistics, sys, time
program, times = shutil.which("approvd"), []
files = [(os.POSIX_SPAWN_OPEN, 0, sys.argv[1], os.O_RDONLY, 0),
         (os.POSIX_SPAWN_OPEN, 1, "/dev/null", os.O_WRONLY, 0)]
for _ in range(300):
    start = time.perf_counter()
    pid = os.posix_spawn(program, ["approvd", "hook", "claude"], os.environ, file_actions=files)
    assert os.waitpid(pid, 0)[1] == 0
    times.append(time.perf_counter() - start)
print(statistics.median(times) * 1000)
"""


def hook_time(megabytes, confined):
    with Model() as model, Box(model) as box:
        row = json.dumps({"type": "user", "message": {"content": [
            {"type": "tool_result", "tool_use_id": "t", "content": "x" * 10_000}]}}) + "\n"
        transcript = box.write("transcript.jsonl", row * (megabytes * 100))
        event = box.write("event.json", json.dumps({
            "hook_event_name": "PreToolUse", "session_id": "s", "cwd": str(box.workspace),
            "transcript_path": str(transcript), "tool_name": "Bash", "tool_use_id": "call",
            "tool_input": {"command": "make -j4 && ./run-tests | tail -20"}}))
        run = ["approvd", "run", "--approve-for-me", "--agent", "claude", "--"] * confined
        result = box.exec(*run, "python3", "-c", TIMER, event)
        assert result.returncode == 0 and not model.requests, result.stderr
        return float(result.stdout)


def crossing_delays(way):
    """From the model's tool call to the review's request, plus from its answer to the write."""
    with Model() as model, AgentModel() as brain, Box(model) as box:
        client = Codex(box, brain)
        brain.unplanned = '{"outcome": "allow"}'
        calls = [client.shell(f"date +%s%N > ~/stamp{n}", outside=way in ("own", "installed"))
                 for n in range(CROSSINGS)]
        brain.plan("Leave stamps", *calls)
        argv = client.headless("Leave stamps")
        if way == "installed":
            box.approvd("integrations", "setup", "codex")
        result = box.exec(*{"run": ["approvd", "run", "--approve-for-me", "--", *argv],
                            "unreviewed": [*argv, "--sandbox", "danger-full-access"]
                            }.get(way, [*argv, "--approve-for-me"]), timeout=300)
        reviews = [request for request in brain.requests if request.is_review] + model.requests
        assert len(reviews) == CROSSINGS * (way != "unreviewed"), result.stderr
        offset = time.time() - time.monotonic()
        stamps = [int((box.home / f"stamp{n}").read_text()) / 1e9 for n in range(CROSSINGS)]
        return [(stamp - offset - brain.sent[id(call)]) * 1000
                for stamp, call in zip(stamps, calls)]


def measure():
    for confined in True, False:
        for megabytes in 0, 100:
            yield (f"Hook call with no model, {'under' if confined else 'without'} run, "
                   f"{megabytes} MB transcript", hook_time(megabytes, confined), None, "ms")
    if not (PROGRAMS / "codex").exists():
        return
    delays = {"unreviewed": [], "own": [], "run": [], "installed": []}
    for _ in range(ROUNDS):
        for way, times in delays.items():
            times += crossing_delays(way)
    floor, own, *ours = map(statistics.median, delays.values())
    yield "Codex's tool call to its write, with no sandbox and no review", floor, None, "ms"
    for median, label in zip(ours, ["under run", "with the installed hook"]):
        yield (f"Codex's tool call to its approved write, {label}", median,
               ("Codex auto-review", own), "ms")
        yield (f"Of that, what the review adds, {label}", median - floor,
               ("Codex auto-review", own - floor), "ms")
