"""The wide sandbox in which an escalated command runs."""

from support.model import allow
from support.sshd import ssh_host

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


def test_ssh_works_when_escalated(asking, model):
    model.default = allow()
    ssh = "ssh one.example echo reached"
    with ssh_host(asking) as under:
        result = asking.exec(*under, *asking.command(f"{ESCALATE} -- {ssh}",
                                                     "--approve-for-me"), user=0, group=0)
    assert result.stdout == "reached\n", result.stderr
    assert len(model.requests) == 1
