"""What asking git costs: for a commit in a large repository, a review, a hook call and a push."""

import json
import statistics

from bench_agents import TIMER as HOOK_TIMER
from bench_tls import proxy_peak
from support import git_server
from support.box import Box
from support.model import Model, allow

FILES, ROUNDS, PUSH_MB = 100_000, 21, 2000
# Runs in the sandbox: the milliseconds that each of some commands takes, in alternating rounds.
TIMER = """
import json, subprocess, sys, time
commands, times = json.loads(sys.argv[2]), []
for turn in range(int(sys.argv[1])):
    times.append([])
    for command in commands:
        start = time.perf_counter()
        subprocess.run([word.format(turn) for word in command], check=True, capture_output=True)
        times[-1].append((time.perf_counter() - start) * 1000)
print(json.dumps(times))
"""


def medians(box, *commands):
    result = box.approvd("run", "--approve-for-me", "--", "python3", "-c", TIMER, ROUNDS,
                         json.dumps(commands), timeout=600)
    assert result.returncode == 0, result.stderr
    return [statistics.median(times) for times in zip(*json.loads(result.stdout))]


def looked_at(line):
    """An escalation that has the line's evidence gathered, and does not run it."""
    return ["approvd", "escalate", "--why", "test", "--shell", f"true || {line} {{}}"]


def evidence_times(files):
    with Model() as model, Box(model) as box:
        model.default = allow()
        box.sh(f"git init -q; for i in $(seq {files // 100}); do mkdir d$i; "
               "(cd d$i; seq 100 | xargs touch); done; git add .; git commit -qm first; "
               "git status", timeout=600)
        plain, commit, reset, status = medians(
            box, looked_at("mkdir"), looked_at("git commit -m"), looked_at("git reset --hard"),
            ["git", "--no-optional-locks", "status"])
        told = [request.record["evidence"].get("git") for request in model.requests[-2:]]
        assert all(git["branch"] == "main" for git in told) and told[1]["uncommitted"] == {}
        # An escalation is inspected for its review, and again just before it starts.
        return (commit - plain) / 2, (reset - plain) / 2, status


def hook_time(line):
    with Model() as model, Box(model) as box:
        box.sh("git init -q")
        event = box.write("event.json", json.dumps({
            "hook_event_name": "PreToolUse", "session_id": "s", "cwd": str(box.workspace),
            "tool_name": "Bash", "tool_use_id": "call", "tool_input": {"command": line}}))
        result = box.approvd("run", "--approve-for-me", "--agent", "claude", "--",
                             "python3", "-c", HOOK_TIMER, event)
        assert result.returncode == 0 and not model.requests, result.stderr
        return float(result.stdout)


class Sink(git_server.Backend):
    """Counts a pack in place of keeping it."""

    def read_body(self):
        if "Transfer-Encoding" not in self.headers:
            return super().read_body()
        while size := int(self.rfile.readline(), 16):
            self.server.received += len(self.rfile.read(size + 2)) - 2
        self.rfile.readline()
        return b"0000"


def proxy_peak_in_push(megabytes):
    with Model() as model, Box(model) as box, git_server.forge(box, Sink) as forge:
        forge.received = 0
        box.sh(f"git config core.compression 0; git config core.bigFileThreshold 1m; "
               f"head -c {megabytes}000000 /dev/urandom | split -b 50000000; git add .; "
               "git commit -qm Large; rm x*", timeout=600)
        with box.spawn("approvd", "run", "--approve-for-me", "--", "sh", "-c",
                       "git push -q origin main 2>/dev/null; echo; read line") as run:
            run.stdout.readline()
            assert forge.received > megabytes * 10**6 and "push" in model.actions[0]
            return proxy_peak(run)


def measure():
    yield (f"The proxy's peak memory in a push of {PUSH_MB:,} MB", proxy_peak_in_push(PUSH_MB),
           ("2 MB", proxy_peak_in_push(2)), "MiB")
    for files in FILES, 100:
        commit, reset, status = evidence_times(files)
        yield f"Evidence for a commit, {files:,} files", commit, ("git status", status), "ms"
        yield f"Evidence for a hard reset, {files:,} files", reset, ("git status", status), "ms"
    for line in "git status", "git commit -m a":
        yield f"Hook call with no model for `{line}`, under run", hook_time(line), None, "ms"
