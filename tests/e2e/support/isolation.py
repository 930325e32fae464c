"""Moves the test run into network and mount namespaces of its own, with loopback alone."""

import ctypes
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

REPO = Path(__file__).resolve().parents[3]
# A documentation address (RFC 5737) on the namespace's loopback: to approvd, a public host.
TEST_ADDRESS = "198.51.100.7"
TEST_HOSTS = ["one.example", "two.example", "sub.one.example"]
# Where tests/run installs the agents.
TOOLS = Path(os.environ.get("APPROVD_TOOLS", "/var/cache/approvd-tests"))

CLONE_NEWNS, CLONE_NEWNET = 0x20000, 0x40000000


def build():
    return Path(os.environ.get("APPROVD_BUILD", REPO / "build")).resolve()


def scratch():
    """A folder that any user can reach, outside /tmp, which the sandbox leaves writable."""
    return Path(os.environ["APPROVD_SCRATCH"])


def _replace(path, text):
    stand_in = scratch() / Path(path).name
    stand_in.write_text(text)
    subprocess.run(["mount", "--bind", stand_in, path], check=True)


def hide_mounts_from_other_workers():
    """bwrap refuses to start if a mount that it has seen is removed meanwhile."""
    assert ctypes.CDLL(None).unshare(CLONE_NEWNS) == 0


def enter():
    """Returns the function that removes the scratch folder. Needs root."""
    if ctypes.CDLL(None, use_errno=True).unshare(CLONE_NEWNS | CLONE_NEWNET) != 0:
        raise SystemExit("the end-to-end tests need root to make namespaces; use tests/run")
    os.umask(0o022)
    # A background job, or one under nohup, starts with some ignored, and children inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for name in "SIGHUP", "SIGQUIT", "SIGTSTP", "SIGTTIN", "SIGTTOU":
        signal.signal(getattr(signal, name), signal.SIG_DFL)
    os.environ["APPROVD_SCRATCH"] = tempfile.mkdtemp(prefix="approvd-", dir="/var/tmp")
    scratch().chmod(0o755)
    subprocess.run(["mount", "--make-rprivate", "/"], check=True)
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    subprocess.run(["ip", "address", "add", TEST_ADDRESS + "/32", "dev", "lo"], check=True)
    _replace("/etc/hosts", f"127.0.0.1 localhost {os.uname().nodename}\n"
             f"127.0.0.1 loopback.example\n{TEST_ADDRESS} {' '.join(TEST_HOSTS)}\n")
    _replace("/etc/resolv.conf", "nameserver 127.0.0.1\noptions timeout:1 attempts:1\n")
    shutil.copytree(build() / "bin", scratch() / "bin")
    return lambda: shutil.rmtree(scratch(), ignore_errors=True)
