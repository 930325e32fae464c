"""A scratch user: a home, a workspace in it, a clean environment, and the real programs."""

import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

from support import isolation

NOBODY = 65534
# All that LeakSanitizer says when a test kills the process that it has stopped. It is no finding.
KILLED_IN_LEAK_CHECK = re.compile(r"==\d+==Unable to get registers from thread \d+\.\n")


def wait_for(condition, seconds=20):
    """Returns the first true result of condition()."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out waiting for a condition"
        time.sleep(0.01)
    return result


class Box:
    def __init__(self, model=None, uid=NOBODY):
        self.uid = uid
        self.model = model
        self.root = Path(tempfile.mkdtemp(prefix="box-", dir=isolation.scratch()))
        os.chown(self.root, uid, uid)
        self.root.chmod(0o755)
        self.home = self.mkdir(self.root / "home")
        self.workspace = self.mkdir("app")
        self.tmp = self.mkdir(self.root / "tmp")
        self.reports = self.mkdir(self.tmp / ".sanitizer")
        self.config = self.home / ".config/approvd/config.toml"
        self.db = self.home / ".local/state/approvd/audit.db"
        self.env = {
            "PATH": f"{isolation.scratch() / 'bin'}:/usr/bin:/bin",
            "HOME": str(self.home),
            "TMPDIR": str(self.tmp),
            "LANG": "C.UTF-8",
            "APPROVD_TEST_BOX": str(self.root),
        }
        for tool in "ASAN", "UBSAN", "TSAN":
            self.env[tool + "_OPTIONS"] = f"log_path={self.reports}/{tool}"
        self.write(".gitconfig", "[user]\nname = Test\nemail = test@example.com\n"
                   "[init]\ndefaultBranch = main\n")
        if model:
            self.configure()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        # Before the kills: the leak check of a process that is ending complains if it is killed.
        reports = [KILLED_IN_LEAK_CHECK.sub("", path.read_text(errors="replace"))
                   for path in self.reports.glob("*")]
        for pid in self.processes():
            try:
                os.kill(pid, signal.SIGKILL)
            except ProcessLookupError:
                pass
        wait_for(lambda: not self.processes())
        shutil.rmtree(self.root, ignore_errors=True)
        assert not any(reports), "\n".join(reports)

    def processes(self, name=None):
        """The ids of the live processes that this box started, known by their environment."""
        mark = f"APPROVD_TEST_BOX={self.root}\0".encode()
        found = []
        for proc in Path("/proc").glob("[0-9]*"):
            try:
                if mark in (proc / "environ").read_bytes() and (
                        name is None or (proc / "exe").readlink().name == name):
                    found.append(int(proc.name))
            except OSError:
                pass
        return found

    def mkdir(self, path):
        """Makes a folder, and its parents, for the user. A relative path is below the home."""
        path = self.root / "home" / path
        if not path.exists():
            self.mkdir(path.parent)
            path.mkdir()
            os.chown(path, self.uid, self.uid)
        return path

    def write(self, path, content, mode=0o644):
        path = self.home / path
        self.mkdir(path.parent)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        os.chown(path, self.uid, self.uid)
        path.chmod(mode)
        return path

    def configure(self, top="", review="", provider="", wire_api="chat"):
        """Writes a config for the stand-in model, with more TOML in each of its three places."""
        self.write(self.config, f"""{top}
[auto_review]
model = "stand-in"
model_provider = "test"
{review}
[model_providers.test]
base_url = "{self.model.url}"
wire_api = "{wire_api}"
{provider}
""")

    def rules(self, text, name="default.rules"):
        return self.write(self.config.parent / "rules" / name, text)

    def _as_user(self, env, options):
        return {"cwd": self.workspace, "env": {**self.env, **(env or {})}, "user": self.uid,
                "group": self.uid, "extra_groups": [], "start_new_session": True,
                "text": True, "errors": "replace", **options}

    def exec(self, *argv, env=None, input="", timeout=60, **options):
        """Runs a program as the user, in the workspace, outside any sandbox."""
        result = subprocess.run([str(word) for word in argv], input=input, timeout=timeout,
                                capture_output=True, **self._as_user(env, options))
        if result.returncode and "PYTEST_CURRENT_TEST" in os.environ:
            print(f"{argv[0]} gave {result.returncode}: {result.stderr[-1000:]!r}")
        return result

    def spawn(self, *argv, env=None, **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen([str(word) for word in argv],
                                **self._as_user(env, {**pipes, **options}))

    def sh(self, script, **options):
        """Runs set-up that must succeed, outside any sandbox. Returns its output."""
        result = self.exec("sh", "-ec", script, **options)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def approvd(self, *args, **options):
        return self.exec("approvd", *args, **options)

    def run(self, script, *flags, **options):
        """approvd run --approve-for-me FLAGS -- sh -c SCRIPT"""
        return self.approvd("run", "--approve-for-me", *flags, "--", "sh", "-c", script, **options)

    def review(self, record, *flags, **options):
        """The verdict that approvd review gives a record."""
        result = self.approvd("review", *flags, input=json.dumps(record), **options)
        assert result.returncode in (0, 1), result.stderr
        return json.loads(result.stdout)

    def audit(self, *flags):
        """The rows of approvd audit list, oldest first."""
        result = self.approvd("audit", "list", "--json", *flags)
        assert result.returncode == 0, result.stderr
        return [json.loads(line) for line in reversed(result.stdout.splitlines())]
