"""A real Gitea, over HTTPS and ssh and with LFS, and a user's set-up for it."""

import base64
import itertools
import json
import os
import shutil
import signal
import socket
import ssl
import subprocess
import tempfile
import urllib.request
from pathlib import Path

from support import https, isolation
from support.box import NOBODY, wait_for

PROGRAM = isolation.TOOLS / "gitea/bin/gitea"
HOST, USER, PASSWORD = "one.example", "dev", "gitea-Pw-4c81e7b2d9"
SETTINGS = """
RUN_USER = nobody
[server]
PROTOCOL = https
ROOT_URL = {self.url}/
HTTP_ADDR = {address}
HTTP_PORT = {self.port}
LOCAL_ROOT_URL = {self.url}/
CERT_FILE = {certificate}
KEY_FILE = {key}
START_SSH_SERVER = true
BUILTIN_SSH_SERVER_USER = git
SSH_LISTEN_HOST = {address}
SSH_PORT = {self.ssh_port}
SSH_SERVER_HOST_KEYS = {self.folder}/host
LFS_START_SERVER = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2$1$50
[repository]
ENABLE_PUSH_CREATE_USER = true
[oauth2]
ENABLED = false
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
[log]
LEVEL = Warn
"""


def free_port():
    with socket.create_server((isolation.TEST_ADDRESS, 0)) as server:
        return server.getsockname()[1]


class Gitea:
    """`with Gitea() as gitea`. Its one user has a password and a key, and only private projects."""

    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="gitea-", dir=isolation.scratch()))
        subprocess.run(["mount", "-t", "tmpfs", "tmpfs", self.folder], check=True)
        self.port, self.ssh_port = free_port(), free_port()
        self.url = f"https://{HOST}:{self.port}"
        self.names = (f"project{number}" for number in itertools.count())
        self.options = {"cwd": self.folder, "user": NOBODY, "group": NOBODY, "extra_groups": [],
                        "env": {"PATH": "/usr/bin:/bin", "HOME": self.folder, "USER": "nobody",
                                "GITEA_WORK_DIR": self.folder}}

    def __enter__(self):
        certificate, key = https.authority().issue(HOST)
        self._run("mkdir", "-p", "custom/conf")
        settings = self.folder / "custom/conf/app.ini"
        settings.write_text(SETTINGS.format(self=self, address=isolation.TEST_ADDRESS,
                                            certificate=certificate, key=key))
        os.chown(settings, NOBODY, NOBODY)
        for name in "host", "key":
            self._run("ssh-keygen", "-qt", "ed25519", "-N", "", "-f", name)
        with open(self.folder / "log.txt", "w") as log:
            self.process = subprocess.Popen([PROGRAM, "web"], stdout=log, stderr=log,
                                            start_new_session=True, **self.options)
        wait_for(self._is_ready, 60)
        self._run(PROGRAM, "admin", "user", "create", "--username", USER, "--password", PASSWORD,
                  "--email", "dev@example.com", "--must-change-password=false")
        self.api("user/keys", {"title": "test", "key": (self.folder / "key.pub").read_text()})
        return self

    def __exit__(self, *_):
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        subprocess.run(["umount", "--lazy", self.folder], check=True)
        shutil.rmtree(self.folder)

    def _run(self, *argv):
        result = subprocess.run(argv, capture_output=True, text=True, **self.options)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    def _is_ready(self):
        assert self.process.poll() is None, (self.folder / "log.txt").read_text()
        with socket.socket() as probe:
            return probe.connect_ex((isolation.TEST_ADDRESS, self.port)) == 0

    def api(self, path, body):
        login = base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()
        request = urllib.request.Request(
            f"{self.url}/api/v1/{path}", json.dumps(body).encode(),
            {"Authorization": f"Basic {login}", "Content-Type": "application/json"})
        context = ssl.create_default_context(cafile=https.authority().file)
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}),
                                             urllib.request.HTTPSHandler(context=context))
        return json.load(direct.open(request))

    def new_project(self):
        """The path of an empty one, such as dev/project0.git."""
        return self.api("user/repos", {"name": next(self.names), "private": True})[
            "full_name"] + ".git"

    def refs(self, project):
        lines = self._run("git", "-C", f"data/gitea-repositories/{project}", "for-each-ref",
                          "--format=%(refname) %(objectname)")
        return dict(line.split() for line in lines.splitlines())

    def has_lfs_object(self, oid):
        return (self.folder / "data/lfs" / oid[:2] / oid[2:4] / oid[4:]).exists()

    def log_in(self, box):
        """Gives the box's user the password for HTTPS, and the key for the ssh host `forge`."""
        box.env.update(https.authority().env, GIT_SSL_CAINFO=str(https.authority().file))
        box.write(".git-credentials", f"https://{USER}:{PASSWORD}@{HOST}%3a{self.port}\n", 0o600)
        box.sh("git config --global credential.helper store")
        key = box.write(".ssh/forge", (self.folder / "key").read_text(), 0o600)
        known = box.write(".ssh/known_hosts", f"[{HOST}]:{self.ssh_port} "
                          + (self.folder / "host.pub").read_text())
        box.write(".ssh/config", f"Host forge\nHostName {HOST}\nPort {self.ssh_port}\nUser git\n"
                  f"IdentityFile {key}\nUserKnownHostsFile {known}\nBatchMode yes\n")
