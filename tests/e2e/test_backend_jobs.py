"""No process forks once it has threads: its child could inherit a lock that nobody will release."""

import re
import socket
import struct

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
            for job in [f'"backend-job", "{backend}"', '"mount", "read-only"']:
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


def setup_message(confined=0, argv=("true",), control="@short"):
    """What a launcher sends to a job, as init_setup_send() lays it out. It has no mounts."""
    def texts(*items):
        return b"".join(struct.pack("q", len(item)) + item.encode() + b"\0" for item in items) + end

    end = struct.pack("q", -1)
    body = (struct.pack("9q", confined, *[0] * 8) + texts(*argv) + end + texts("true") + texts("/")
            + texts(control) + 4 * end)
    return struct.pack("II", 1, len(body)) + body


@pytest.mark.parametrize("job", ["native", "bubblewrap"])
@pytest.mark.parametrize("fault", [{}, {"confined": 1}, {"argv": ()}, {"control": "@" + "x" * 300}])
def test_a_job_takes_only_a_whole_setup(box, job, fault):
    ours, stdin = socket.socketpair()
    with ours, stdin:
        launcher, channel = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with launcher, channel:
            socket.send_fds(ours, [setup_message(**fault)], [channel.fileno()])
        result = box.exec("approvd", "backend-job", job, input=None, stdin=stdin)
    # With a whole one it goes on, finds that its launcher has left, and says nothing.
    assert result.stderr == ("approvd: a message is malformed\n" if fault else "")
