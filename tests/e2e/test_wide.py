"""The wide sandbox in which an escalated command runs."""

import os
import socket
import subprocess
from contextlib import contextmanager

from support import isolation
from support.box import wait_for
from support.model import allow

pytest_plugins = ["support.cell"]

ESCALATE = "approvd escalate --why test"


def test_it_opens_the_host_but_not_what_is_denied_or_approvds_own(asking, model):
    for name in ".ssh/id", "private/key", "private/public/note", "app/prod.env":
        asking.write(name, "x")
    asking.configure('default_permissions = "p"\n[permissions.p]\nextends = ":workspace"\n'
                     '[permissions.p.filesystem]\n"~/private" = "deny"\n'
                     '"~/private/public" = "read"\n":workspace_roots"."*.env" = "deny"')
    asking.write(asking.config, 'approvals_reviewer = "auto_review"\n' + asking.config.read_text())
    model.default = allow()
    opened = ["cat ~/.ssh/id", "touch ~/new", "probe-kernel connect ~/s", 'test "$GH_TOKEN"',
              "cat ~/private/public/note"]
    closed = ["cat ~/private/key", "cat prod.env", f"cat {asking.config}", f"cat {asking.db}",
              f"ls {asking.db.parent}/run", "mv ~/.config ~/moved", 'test "$APPROVD_TOKEN"',
              "cat /proc/$PPID/environ"]
    script = "; ".join(f"({step}) > /dev/null 2>&1 && printf y || printf n"
                       for step in opened + closed)
    with asking.listen(asking.home / "s"):
        result = asking.approvd("run", "--backend", asking.backend, "--", *ESCALATE.split(),
                                "--shell", script, env={"GH_TOKEN": "x", "APPROVD_TOKEN": "x"})
    assert result.stdout == "y" * len(opened) + "n" * len(closed), result.stderr


def test_the_local_reviewer_cannot_be_reached_from_either_sandbox(asking, model):
    model.default = allow()
    asking.output("touch ~/new", "--approve-for-me")
    (path,) = (path for path in asking.db.parent.rglob("*") if path.is_socket())
    asking.sh(f"ln -s {path} reviewer")
    step = "probe-kernel connect reviewer"
    asking.sh(step)
    asking.check(fails=[step], flags=["--allow-unix-socket", path])
    asking.check(fails=[f"{ESCALATE} -- {step}"], flags=["--approve-for-me"],
                 works=[f"{ESCALATE} -- probe-kernel serve own"])


@contextmanager
def ssh_host(box):
    """An sshd of the test's own, and the prefix that gives a command its account and ssh config."""
    with socket.create_server((isolation.TEST_ADDRESS, 0)) as free:
        port = free.getsockname()[1]
    box.sh("""mkdir ~/.ssh; cd ~/.ssh; ssh-keygen -qt ed25519 -N '' -f id_ed25519
              ssh-keygen -qt ed25519 -N '' -f host; cp id_ed25519.pub authorized_keys""")
    etc = box.root / "etc"
    (etc / "ssh/ssh_config.d").mkdir(parents=True)
    (etc / "passwd").write_text(f"guest-of-test:x:{box.uid}:{box.uid}::{box.home}:/bin/sh\n"
                                "sshd:x:1:1::/:/bin/false\n")
    (etc / "ssh/ssh_config").write_text("Include /etc/ssh/ssh_config.d/*.conf\n")
    (etc / "ssh/ssh_config.d/port.conf").write_text(
        f"Port {port}\nStrictHostKeyChecking accept-new\nBatchMode yes\n")
    under = ["unshare", "-m", "sh", "-ec", f"""mount --bind {etc}/passwd /etc/passwd
             mount --bind {etc}/ssh /etc/ssh; mount -t tmpfs -o mode=755 none /run; mkdir /run/sshd
             exec setpriv --reuid {box.uid} --regid {box.uid} --clear-groups "$@" """, "sh"]
    options = {"ListenAddress": f"{isolation.TEST_ADDRESS}:{port}", "StrictModes": "no",
               "HostKey": box.home / ".ssh/host", "PidFile": "none"}
    # From OpenSSH 9.8 on, it starts other programs of its package.
    for helper in (isolation.TOOLS / "sshd/usr/lib/openssh").glob("sshd-*"):
        options[helper.name.replace("-", "") + "Path"] = helper
    log = box.root / "sshd.log"
    with open(log, "w") as file, subprocess.Popen(
            [*under, isolation.TOOLS / "sshd/usr/sbin/sshd", "-De", "-f", os.devnull,
             *(f"-o{key}={value}" for key, value in options.items())],
            stderr=file, env=box.env) as server:
        try:
            wait_for(lambda: "listening" in log.read_text())
            yield under
        finally:
            server.terminate()


def test_ssh_works_only_when_escalated(asking, model):
    model.default = allow()
    ssh = "ssh one.example echo reached"
    with ssh_host(asking) as under:
        result = asking.exec(*under, *asking.command(f"{ssh}; echo $?; {ESCALATE} -- {ssh}",
                                                     "--approve-for-me"), user=0, group=0)
    assert result.stdout == "255\nreached\n", result.stderr
    assert len(model.requests) == 1
