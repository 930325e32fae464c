"""A PostgreSQL server of the tests' own, from Debian's package, on a Unix socket."""

import itertools
import os
import pwd
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

from support import isolation
from support.box import wait_for


class Postgres:
    """`with Postgres() as server: url = server.new_database()`. Any user may connect."""

    def __init__(self, durable=False):
        self.bin = max(Path("/usr/lib/postgresql").glob("*/bin"), key=lambda p: int(p.parent.name))
        self.account = pwd.getpwnam("postgres")
        self.folder = Path(tempfile.mkdtemp(prefix="pg-", dir=isolation.scratch()))
        if not durable:
            subprocess.run(["mount", "-t", "tmpfs", "tmpfs", self.folder], check=True)
        self.folder.chmod(0o755)
        os.chown(self.folder, self.account.pw_uid, self.account.pw_gid)
        self.durable = durable
        self.process = None
        self.names = (f"store{number}" for number in itertools.count())

    def __enter__(self):
        subprocess.run([self.bin / "initdb", "--no-sync", "--auth=trust", "--encoding=UTF8",
                        "--locale=C.UTF-8", "--username=approvd", "data"],
                       check=True, stdout=subprocess.DEVNULL, **self._as_owner())
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        if not self.durable:
            subprocess.run(["umount", "--lazy", self.folder], check=True)
        shutil.rmtree(self.folder)

    def _as_owner(self):
        return {"cwd": self.folder, "user": self.account.pw_uid, "group": self.account.pw_gid,
                "extra_groups": [], "env": {}}

    def start(self):
        settings = {"listen_addresses": "", "unix_socket_directories": self.folder,
                    "fsync": "on" if self.durable else "off", "dynamic_shared_memory_type": "mmap"}
        with open(self.folder / "log", "a") as log:
            self.process = subprocess.Popen(
                [self.bin / "postgres", "-D", "data",
                 *(f"--{name}={value}" for name, value in settings.items())],
                stdout=log, stderr=log, **self._as_owner())
        wait_for(self._is_ready, 60)

    def _is_ready(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()
        lines = self.folder / "data/postmaster.pid"
        return lines.exists() and "ready" in lines.read_text().split()

    def stop(self):
        """Ends the server and every connection. start() brings it back with its data."""
        if self.process:
            self.process.send_signal(signal.SIGINT)
            self.process.wait(60)
            self.process = None

    def url(self, name):
        return f"postgresql:///{name}?host={self.folder}&user=approvd"

    def new_database(self):
        """The URL of an empty database."""
        name = next(self.names)
        self.sql(self.url("postgres"), f"CREATE DATABASE {name}")
        return self.url(name)

    def sql(self, url, script):
        """The lines that psql prints for a script, with | between columns."""
        result = subprocess.run([self.bin / "psql", "-XAtq", "-v", "ON_ERROR_STOP=1", url],
                                input=script, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        return result.stdout.splitlines()
