"""A real sshd for one box."""

import os
import socket
import subprocess
from contextlib import contextmanager

from support import isolation
from support.box import wait_for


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
