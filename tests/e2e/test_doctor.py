"""approvd doctor, on a healthy machine and with one thing broken at a time."""

import json

import pytest
from support.model import Status

PROVEN = {"config", "rules", "store", "sandbox", "workspace", "outside", "git", "credentials",
          "own-files", "deny-glob", "variables", "network", "proxy-allows", "proxy-refuses",
          "sockets", "processes", "live-approval", "model"}


def doctor(box, *flags, before=()):
    result = box.exec(*before, "approvd", "doctor", "--json", *flags)
    report = json.loads(result.stdout)
    assert result.returncode == (0 if report["ok"] else 1)
    return {check["name"]: check for check in report["checks"]}


def named(checks, status):
    return {name for name, check in checks.items() if check["status"] == status}


@pytest.mark.parametrize("backend", ["native", "bubblewrap"])
def test_every_protection_is_proven_and_nothing_is_left(box, model, backend):
    before = set(box.root.rglob("*"))
    checks = doctor(box, "--backend", backend)
    assert named(checks, "ok") >= PROVEN and not named(checks, "failed"), checks
    assert checks["sandbox"]["detail"] == backend and len(model.requests) == 1
    assert set(box.root.rglob("*")) == before


def test_a_sandbox_that_confines_nothing_is_found_out(box):
    """The attempts are what the verdicts rest on, so outside a sandbox they must get through."""
    for path in ".ssh/key", "app/.git/config", "app/denied.env":
        box.write(path, "scratch")
    result = box.approvd("doctor", "--attempt", env={"APPROVD_DOCTOR_PORT": str(
        box.model.server.server_port), "DOCTOR_API_TOKEN": "scratch"})
    through = {name for name, succeeded in json.loads(result.stdout).items() if succeeded}
    assert through >= {"outside", "git", "credentials", "own-files", "variables", "network"}


def test_without_user_namespaces_the_fix_is_given(box):
    limit = 'echo 0 > /proc/sys/user/max_user_namespaces; exec setpriv --bounding-set -all "$@"'
    checks = doctor(box, before=("unshare", "--map-root-user", "sh", "-c", limit, "sh"))
    assert named(checks, "failed") == {"sandbox"} and "user namespaces" in checks["sandbox"]["fix"]


def test_a_bad_key_and_bad_rules_fail_with_their_fixes(box, model):
    model.default = Status(401)
    box.rules("prefix_rule(")
    result = box.approvd("doctor")
    assert result.returncode == 1 and "default.rules:1" in result.stdout
    assert "fix: Correct that line" in result.stdout
    box.rules("")
    (box.root / "sealed").mkdir(0o555)
    checks = doctor(box, "--db", box.root / "sealed/audit.db")
    assert named(checks, "failed") == {"model", "store"} and "401" in checks["model"]["detail"]


def test_no_model_is_a_warning_and_a_bad_file_a_failure(box):
    box.config.unlink()
    checks = doctor(box)
    assert named(checks, "warning") == {"model"} and "API_KEY" in checks["model"]["fix"]
    box.write(box.config, "sandbox_mode = 1")
    checks = doctor(box)
    assert named(checks, "failed") == {"config"} and "config.toml:1" in checks["config"]["detail"]


def test_a_partner_is_required_only_when_it_is_named(box):
    checks = doctor(box, "--numbat")
    assert named(checks, "failed") == {"numbat"} and "kontext" not in checks
    numbat = box.write("bin/numbat", "#!/bin/sh\n", 0o755)
    hook = {"type": "command", "command": f"{numbat} hook --installed-by=numbat"}
    box.write(".claude/settings.json", json.dumps({"hooks": {"PreToolUse": [{"hooks": [hook]}]}}))
    assert doctor(box, "--numbat")["numbat"]["status"] == "ok"
