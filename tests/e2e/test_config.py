"""Configuration files, as the real programs read and enforce them."""

import shlex
from pathlib import Path

import pytest
from support.isolation import REPO

PROFILE = """default_permissions = "edit"
[permissions.edit]
extends = ":workspace"
[permissions.edit.filesystem]
"~/notes" = "write"
"~/notes/private" = "deny"
":workspace_roots" = { "**/*.env" = "deny", "vendor" = "read" }
"""
TRIES = """for path in a/.env ~/notes/private/x vendor/x; do cat $path; done
for path in new vendor/x ~/notes/new ~/new; do echo 2> /dev/null > $path && echo ${path#~}; done
"""


def managed(box, requirements, *args, **options):
    """Runs approvd where /etc has this requirements file, in a mount namespace of its own."""
    layer = box.write(box.root / "etc/approvd/requirements.toml", requirements).parents[1]
    script = (f"mount -t overlay overlay -o lowerdir={layer}:/etc /etc && exec setpriv "
              f"--reuid {box.uid} --regid {box.uid} --clear-groups approvd {shlex.join(args)}")
    return box.exec("unshare", "--mount", "sh", "-c", script, user=0, group=0, **options)


def test_a_profile_is_enforced(box):
    for path in "app/a/.env", "notes/private/x", "app/vendor/x":
        box.write(path, f"read {path}\n")
    box.write(box.config, PROFILE)
    result = box.approvd("run", "-a", "never", "--", "sh", "-c", TRIES)
    assert result.stdout.splitlines() == ["read app/vendor/x", "new", "/notes/new"]
    result = box.approvd("run", "-a", "never", "-s", "workspace-write", "--", "sh", "-c", TRIES)
    assert result.stdout.count("read ") == 3 and "/notes/new" not in result.stdout


def test_a_faulty_file_is_named_and_nothing_runs(box):
    box.write(box.config, "\n[sandbox_workspace_write]\nnetwork_acess = true\n")
    result = box.run("touch ran")
    assert result.returncode == 125 and not (box.workspace / "ran").exists()
    assert f"{box.config}:3:" in result.stderr and "did you mean network_access?" in result.stderr


def test_nothing_is_read_from_the_workspace(box):
    for name in "config.toml", ".codex/config.toml", "approvd/config.toml":
        box.write(box.workspace / name, 'sandbox_mode = "danger-full-access"')
    box.approvd("run", "-a", "never", "--", "touch", "../out", env={"XDG_CONFIG_HOME": "."})
    assert not (box.home / "out").exists()
    box.approvd("run", "--config", "config.toml", "--", "touch", "../out")
    assert (box.home / "out").exists()


def test_the_example_requirements_bind_the_user(box):
    requirements = (REPO / "examples/requirements.toml").read_text()
    result = managed(box, requirements, "run", "--yolo", "--", "touch", "ran")
    assert result.returncode == 125 and "requirements.toml" in result.stderr
    assert not (box.workspace / "ran").exists()
    result = managed(box, requirements, "check", "--", "git", "push", "--force")
    assert "forbidden" in result.stdout and "requirements.toml:" in result.stdout
    secret = box.write("payroll/list", "salaries")
    result = managed(box, requirements, "run", "--read", str(secret), "--", "sh", "-c",
                     f"touch ran; cat {secret}")
    assert (box.workspace / "ran").exists() and result.stdout == ""


def test_a_path_that_the_administrator_denies_is_not_routine(box):
    requirements = f'[permissions.filesystem]\ndeny_read = ["{box.workspace}/payroll"]'
    for path, ruling in ("payroll/list", "review"), ("docs/list", "routine"):
        assert managed(box, requirements, "check", "--", "cat", path).stdout.startswith(ruling)


def test_a_forced_rule_beats_the_users_own(box, model):
    box.rules('prefix_rule(["touch"])')
    requirements = '[[rules.prefix_rules]]\npattern = [{ token = "touch" }]\ndecision = "forbidden"'
    words = "run", "--approve-for-me", "--", "sh", "-c", "touch ../out"
    assert managed(box, requirements, *words).returncode != 0
    assert not (box.home / "out").exists() and not model.requests
    assert managed(box, "", *words).returncode == 0


def test_sandbox_applies_the_requirements_to_a_named_profile_on_request(box):
    requirements = '[allowed_permission_profiles]\n":read-only" = true'
    words = "-P", ":workspace", "--", "true"
    assert managed(box, requirements, "sandbox", *words).returncode == 0
    result = managed(box, requirements, "sandbox", "--include-managed-config", *words)
    assert result.returncode == 125 and "allowed_permission_profiles" in result.stderr


def test_the_administrators_policy_reaches_the_model(box, model):
    box.configure(review='policy = "Anything goes."')
    result = managed(box, 'guardian_policy_config = "Never on Fridays."',
                     "run", "--approve-for-me", "--", "touch", "../out")
    assert result.returncode == 0, result.stderr
    (request,) = model.requests
    assert "Never on Fridays." in request.system and "Anything goes." not in request.system


def test_the_example_profile_hides_env_files(box):
    config = box.write("profile.toml", (REPO / "examples/profile.toml").read_text())
    box.write("app/.env", "hidden")
    box.write("app/shown", "shown")
    result = box.approvd("sandbox", "--config", config, "--", "cat", ".env", "shown")
    assert result.stdout == "shown"


@pytest.mark.parametrize("save", [lambda text: text,
                                  lambda text: "\ufeff" + text.rstrip().replace("\n", "\r\n")])
def test_real_codex_files_load(box, corpus, save):
    files = sorted(Path(corpus, "configs").glob("*.toml"))
    assert files
    for file in files:
        box.write(box.config, save(file.read_text()))
        result = box.approvd("run", "--dry-run", "--", "true")
        assert result.returncode == 0, f"{file.name}: {result.stderr}"
