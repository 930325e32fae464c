"""Policy that cannot be read is broken, never empty."""

import json
import shutil
import signal

import pytest
from support.box import wait_for
from support.endpoint import RULES, Endpoint
from support.records import command

DESTROY = command("terraform destroy")


def dangle(path):
    shutil.rmtree(path) if path.is_dir() else path.unlink()
    path.symlink_to("nowhere")


def move(path, name):
    target = path.parent / name
    target.parent.mkdir(parents=True, exist_ok=True)
    path.rename(target)


# Each is done to the configuration's folder, and a process that starts afterwards can see it.
VISIBLE = {
    "rules.old": lambda folder: move(folder / "rules", "rules.old"),
    "moved": lambda folder: move(folder / "rules", "moved"),
    "rules is a link": lambda folder: dangle(folder / "rules"),
    "config.toml is a link": lambda folder: dangle(folder / "config.toml"),
    "approvd is a link": dangle,
    **{name: lambda folder, name=name: move(folder / "rules/default.rules", name)
       for name in ("a.RULES", "a.rules.txt", "a.rule", "a.rules ", "team", ".a.rules",
                    "a.rules.bak", "team/a.rules", ".team/a.rules", ".team/.b/c/a.RULES")},
}
# These show only to a process that had read the files.
REMOVED = {
    "rules": lambda folder: shutil.rmtree(folder / "rules"),
    "config.toml": lambda folder: (folder / "config.toml").unlink(),
}


def failed_checks(box):
    checks = json.loads(box.approvd("doctor", "--json").stdout)["checks"]
    return [check["detail"] for check in checks if check["status"] == "failed"]


@pytest.mark.parametrize("cause", VISIBLE)
def test_no_command_starts_on_policy_that_it_cannot_read(box, cause):
    box.rules(RULES)
    VISIBLE[cause](box.config.parent)
    named = cause.split("/")[0]
    for args in ["review"], ["run", "--", "true"], ["serve", "--listen", "127.0.0.1:0"]:
        result = box.approvd(*args, input=json.dumps(DESTROY), timeout=20)
        assert result.returncode == 125 and named in result.stderr, result.stderr
    assert any(named in detail for detail in failed_checks(box))


def test_notes_backups_and_links_that_lead_somewhere_break_nothing(box):
    assert box.review(DESTROY)["decider"] == "model"
    for name in ("default.rules", "default.rules~", "default.rules.bak", ".default.rules.swp",
                 "#default.rules#", ".#default.rules", "README.md", ".git/HEAD", "README",
                 "README.txt", "._default.rules", "default.rules.bak.1", "default.rules.old",
                 "default.rules.save", "default.rules:Zone.Identifier"):
        box.rules(RULES, name)
    box.rules("Ask the platform team first.", "NOTES")
    move(box.config.parent / "rules", "dotfiles")
    (box.config.parent / "rules").symlink_to("dotfiles")
    assert box.review(DESTROY)["decider"] == "rule"
    box.rules(RULES, "more.txt")
    assert "more.txt" in box.approvd("review", input=json.dumps(DESTROY)).stderr


def test_a_subfolder_whose_rules_are_all_read_is_no_error(box):
    folder = box.rules(RULES).parent
    for name in "tests/cases.txt", "tests/more/test_rules.py", ".git/refs/heads/a.rules":
        box.write(folder / name, RULES)
    # As Kubernetes mounts a ConfigMap.
    move(folder / "default.rules", "..2030_01_01/default.rules")
    (folder / "..data").symlink_to("..2030_01_01")
    (folder / "default.rules").symlink_to("..data/default.rules")
    assert box.review(DESTROY)["decider"] == "rule"
    with Endpoint(box) as server:
        assert server.review(server.token(), DESTROY)["decider"] == "rule"
        assert not server.log("policy_broken")
        box.write(folder / "tests/more/a.rules", RULES)
        assert "tests" in wait_for(lambda: server.log("policy_broken"))[0]["error"]


def test_a_server_reloads_beside_files_that_hold_no_rules(box):
    for name in "LICENSE", "CODEOWNERS", "Makefile":
        box.rules("Ask the platform team first.", name)
    with Endpoint(box) as server:
        token = server.token()
        box.rules(RULES)
        wait_for(lambda: server.review(token, DESTROY)["decider"] == "rule")
        assert not server.log("policy_broken")
        box.rules(RULES, "more.txt")
        assert "more.txt" in wait_for(lambda: server.log("policy_broken"))[0]["error"]


@pytest.mark.parametrize("cause", [*REMOVED, "rules.old", "rules is a link", "a.RULES"])
def test_a_server_keeps_its_last_good_policy_and_its_tenants(box, cause):
    red = box.write("red/config.toml", box.config.read_text())
    box.configure(top=f'server.tenants.red = "{red}"')
    box.rules(RULES)
    settings = box.config.read_text()
    with Endpoint(box) as server:
        own, other = server.token(), server.token(tenant="red")
        {**VISIBLE, **REMOVED}[cause](box.config.parent)
        assert cause in wait_for(lambda: server.log("policy_broken"))[0]["error"]
        server.process.send_signal(signal.SIGHUP)
        wait_for(lambda: len(server.log("policy_broken")) >= 2)
        assert server.metric("policies_broken") == 1
        assert server.review(own, DESTROY)["decider"] == "rule"
        assert server.review(other, DESTROY)["decider"] == "model"

        shutil.rmtree(box.config.parent)
        box.write(box.config, settings)
        box.rules("").unlink()
        wait_for(lambda: server.metric("policies_broken") == 0)
        assert server.review(own, DESTROY)["decider"] == "model"


@pytest.mark.parametrize("cause", REMOVED)
def test_a_run_allows_nothing_once_its_policy_is_gone(box, cause):
    box.rules(RULES)
    script = "echo ready; read go; approvd escalate --why test -- touch ~/escaped"
    with box.spawn("approvd", "run", "--approve-for-me", "--", "sh", "-c", script) as run:
        assert run.stdout.readline() == "ready\n"
        REMOVED[cause](box.config.parent)
        _, said = run.communicate("\n", timeout=30)
    assert f"{cause} is gone" in said and not (box.home / "escaped").exists()


def test_doctor_reads_each_tenants_policy(box):
    red = box.write("red/config.toml", box.config.read_text())
    box.configure(top=f'server.tenants.red = "{red}"')
    box.write("red/rules/team.rules", RULES)
    assert not failed_checks(box)
    move(red.parent / "rules", "Rules")
    assert ["tenant red" in detail and "Rules" in detail for detail in failed_checks(box)] == [True]
