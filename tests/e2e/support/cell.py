"""The conformance suite's fixtures: each test runs on both backends, as root and not as root."""

import ctypes
import fcntl
import os
import socket
import subprocess
import tempfile
import termios
from contextlib import contextmanager
from pathlib import Path

import pytest

from support.box import NOBODY, Box
from support.isolation import CLONE_NEWNS

CLONE_FS = 0x200
BACKENDS = ["native", "bubblewrap"]
# Runs each argument as a script, and prints one letter for each: whether it succeeded.
EACH = 'for step do if (eval "$step") >&2; then printf y; else printf n; fi; done'


class Cell(Box):
    """A box in which nobody can be asked, so that the kernel alone decides."""

    def __init__(self, backend, uid, model=None):
        super().__init__(model, uid)
        self.backend = backend

    def command(self, script, *flags):
        mode = [] if {"--yolo", "--approve-for-me"} & set(flags) else ["-a", "never"]
        return ["approvd", "run", "--backend", self.backend, *mode, *flags, "--",
                "sh", "-c", script]

    def inside(self, script, *flags, **options):
        return self.exec(*self.command(script, *flags), **options)

    def output(self, script, *flags, **options):
        result = self.inside(script, *flags, **options)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    def check(self, works=(), fails=(), flags=(), under=(), **options):
        """In one sandbox, the steps in `fails` must fail, and then those in `works` succeed."""
        steps = [*fails, *works]
        result = self.exec(*under, *self.command(EACH, *flags), "sh", *steps, **options)
        expected = "n" * len(fails) + "y" * len(works)
        assert len(result.stdout) == len(steps), result.stderr
        wrong = [step for step, got, due in zip(steps, result.stdout, expected) if got != due]
        assert not wrong, f"{wrong}\n{result.stderr}"

    def refuses(self, *steps, unless=("--yolo",), flags=(), **options):
        """Each step fails, and as its twin, works once `unless` allows it."""
        self.check(fails=steps, flags=flags, **options)
        self.check(works=steps, flags=unless, **options)

    @contextmanager
    def running(self, *flags, **options):
        """A live sandbox, as a function that runs a step in it and says whether that worked."""
        loop = 'echo; while read -r step; do (eval "$step") >/dev/null 2>&1; echo $?; done'
        with self.spawn(*self.command(loop, *flags), **options) as process:
            def attempt(step):
                print(step, file=process.stdin, flush=True)
                return int(process.stdout.readline()) == 0
            assert process.stdout.readline() == "\n", process.stderr.read()
            attempt.process = process
            yield attempt

    def profile(self, filesystem, extends='extends = ":workspace"'):
        self.write(self.config, f'default_permissions = "p"\n[permissions.p]\n{extends}\n'
                   f"[permissions.p.filesystem]\n{filesystem}\n")

    @contextmanager
    def own_mounts(self):
        """Gives mount(1). No other test sees its mounts, and they are gone afterwards."""
        libc, folder = ctypes.CDLL(None), os.getcwd()
        with open("/proc/thread-self/ns/mnt") as before:
            assert libc.unshare(CLONE_NEWNS) == 0
            try:
                yield lambda *words: subprocess.run(["mount", "-n", *words], check=True)
            finally:
                assert libc.unshare(CLONE_FS) == libc.setns(before.fileno(), CLONE_NEWNS) == 0
                os.chdir(folder)

    @contextmanager
    def stand_in(self, folder):
        """Shows a new folder in place of a system one, to the commands that this test starts."""
        own = Path(tempfile.mkdtemp(dir=self.root))
        own.chmod(0o755)
        with self.own_mounts() as mount:
            mount("--bind", own, folder)
            yield own

    @contextmanager
    def terminal(self):
        """A pty's keyboard, and the options that make it a command's controlling terminal."""
        master, slave = os.openpty()
        os.fchown(slave, self.uid, self.uid)
        with open(master, "wb", buffering=0) as keyboard, open(slave):
            yield keyboard, {"preexec_fn": lambda: fcntl.ioctl(slave, termios.TIOCSCTTY, 0)}

    def listen(self, name, kind=socket.SOCK_STREAM):
        """A socket of the test's own, on the host. A name that starts with @ is abstract."""
        server = socket.socket(socket.AF_UNIX, kind)
        server.bind(str(name).replace("@", "\0", 1))
        if not isinstance(name, str):
            name.chmod(0o777)
        if kind == socket.SOCK_STREAM:
            server.listen(16)
        return server


@pytest.fixture(params=[(backend, uid) for backend in BACKENDS for uid in (NOBODY, 0)],
                ids=lambda param: f"{param[0]}-{'user' if param[1] else 'root'}")
def cell(request):
    with Cell(*request.param) as scratch:
        yield scratch


@pytest.fixture(params=[("native", NOBODY), ("bubblewrap", 0)], ids=lambda param: param[0])
def asking(request, model):
    """With a reviewer. Its jobs are heavy, so each backend and each user gets one turn."""
    with Cell(*request.param, model) as scratch:
        yield scratch
