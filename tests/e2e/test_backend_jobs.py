"""No process forks once it has threads: its child could inherit a lock that nobody will release."""

import re

import pytest
from support.box import Box, wait_for

STARTS = re.compile(r"^(\d+) +(clone3?|v?fork)\((.*)\) += (\d+)$", re.M)
ESCALATE = "approvd escalate --why 'It needs the key' -- cat ~/.ssh/key"
SCRIPT = f"echo ready; read -r go; {ESCALATE}; read -r go"


@pytest.fixture
def box(model):
    """Root's, since only root can trace the supervisor, which is undumpable."""
    with Box(model, uid=0) as scratch:
        scratch.write(".ssh/key", "escalated\n")
        yield scratch


def whole_calls(trace):
    """strace splits a call that another process interrupts."""
    begun, lines = {}, []
    for line in trace.splitlines():
        task = line.split()[0]
        if line.endswith(" <unfinished ...>"):
            begun[task] = len(lines)
            lines.append(line.removesuffix(" <unfinished ...>"))
        elif " resumed>" in line:
            lines[begun.pop(task)] += line.partition(" resumed>")[2]
        else:
            lines.append(line)
    return "\n".join(lines)


def forks_with_threads(trace):
    threaded, forks = set(), []
    for call in STARTS.finditer(whole_calls(trace)):
        task, name, arguments, child = call.groups()
        if "CLONE_THREAD" in arguments:
            threaded |= {task, child}
        elif task in threaded and name != "vfork" and "CLONE_VFORK" not in arguments:
            forks.append(call[0])
    assert threaded
    return forks


@pytest.mark.parametrize("backend", ["native", "bubblewrap"])
def test_a_run_that_remounts_and_escalates_never_forks_from_a_threaded_process(box, backend):
    trace = box.write("trace", "")
    box.write("app/.mcp.json", "{}")
    # LeakSanitizer cannot work under a tracer.
    env = {"ASAN_OPTIONS": box.env["ASAN_OPTIONS"] + ":detect_leaks=0"}
    with box.spawn("strace", "-f", "-s99", "-o", trace, "-e", "signal=none", "-e",
                   "trace=clone,clone3,?fork,?vfork,execve", "approvd", "run", "--approve-for-me",
                   "--backend", backend, "--", "sh", "-c", SCRIPT, env=env) as strace:
        try:
            assert strace.stdout.readline() == "ready\n"
            box.write("app/new", "{}").rename(box.workspace / ".mcp.json")
            print(file=strace.stdin, flush=True)
            assert strace.stdout.readline() == "escalated\n"
            for job in [f'"backend-job", "{backend}"', '"sweep"', '"mount", "read-only"']:
                wait_for(lambda: job in trace.read_text())
        finally:
            strace.kill()
    assert forks_with_threads(trace.read_text()) == []


@pytest.mark.parametrize("backend", ["native", "bubblewrap"])
def test_a_process_started_later_loads_no_library_that_the_sandbox_wrote(box, backend):
    script = ("unset LD_LIBRARY_PATH; echo broken > lib/libjansson.so.4; "
              f"LD_LIBRARY_PATH=lib approvd --version || {ESCALATE}")
    result = box.run(script, "--backend", backend, env={"LD_LIBRARY_PATH": box.mkdir("app/lib")})
    assert result.stdout == "escalated\n", result.stderr
