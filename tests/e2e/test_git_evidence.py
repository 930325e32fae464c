"""What a reviewer is told of repositories, by the real git."""

import json
import shlex
import shutil

import pytest
from support.model import deny

CHECK = "#!/bin/sh\n# the workspace's own code\ntouch ran\n"
REPOSITORY = """new() { git init -q $1; echo 1 > $1/$2; echo '*.log' > $1/.gitignore
    git -C $1 add .; git -C $1 commit -qm first; }
"""


def escalated(box, model, lines, **options):
    """The evidence for each line. All are denied, so none runs."""
    model.default, before = deny(), len(model.requests)
    for line in lines:
        box.run(f"approvd escalate --why test --shell {shlex.quote(line)}", **options)
    assert len(model.requests) == before + len(lines)
    return [request.record["evidence"] for request in model.requests[before:]]


def reviewed(box, model, line, **options):
    """The same for one line, from `approvd review`, which has no inspector."""
    model.default, before = deny(), len(model.requests)
    action = {"kind": "command", "command": line, "cwd": str(box.workspace)}
    box.review({"action": action}, **options)
    assert len(model.requests) == before + 1
    return model.requests[-1].record["evidence"]


def work(evidence):
    """By the name of each repository with work at stake, the files that are listed."""
    git = evidence.get("git", {})
    return {each["repository"].rsplit("/", 1)[1]: {
        name for group in each["uncommitted"].values() if isinstance(group, dict)
        for name in group["names"]}
        for each in [git, *git.get("others", [])] if "uncommitted" in each}


PUSH = "git push origin main"
ONBRANCH = "git config includeIf.onbranch:other.path ~/team.cfg; git config -f ~/team.cfg"


@pytest.mark.parametrize("setup, line, env", [
    ("git config include.path ~/team.cfg; git config -f ~/team.cfg core.hooksPath h", PUSH, {}),
    ("git config include.path ~/team.cfg; git config -f ~/team.cfg core.fsmonitor h/x", PUSH, {}),
    ("git config 'includeIf.hasconfig:remote.*.url:ssh://**.path' ~/team.cfg;"
     "git config -f ~/team.cfg core.hooksPath h", PUSH, {}),
    (f"{ONBRANCH} core.sshCommand h/x", PUSH, {}),
    ("git config extensions.worktreeConfig 1; git config --worktree core.askPass h/x", PUSH, {}),
    ("git config core.sshCommand 'sh check'", PUSH, {}),
    ("git config --global credential.https://one.example.helper '!f() { ./check; }; f'", PUSH, {}),
    ("git config credential.helper $PWD/check", PUSH, {}),
    ("git config credential.helper own", PUSH, {"PATH": "h"}),
    ("git config remote.origin.receivepack ./check", PUSH, {}),
    ("git config 'url.ext::./check .insteadOf' ssh://", PUSH, {}),
    ("git config filter.a.process 'make filter'", "git add .", {}),
    ("git config sequence.editor 'python3 check'", "git rebase -i HEAD", {}),
    ("git config alias.a b; git config alias.b '!./check'", "git a", {}),
    ("git config difftool.a.cmd ./check", "git difftool", {}),
    ("", "git own", {"PATH": "h"}),
    ("", PUSH, {"GIT_SSH_COMMAND": "sh ./check"}),
    ("", PUSH, {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "core.hooksPath",
                "GIT_CONFIG_VALUE_0": "h"}),
    ("git config -f ~/team.cfg core.hooksPath h", PUSH, {"GIT_CONFIG_GLOBAL": "../team.cfg"}),
    ("git config -f ~/team.cfg core.hooksPath h", f"GIT_CONFIG_SYSTEM=~/team.cfg {PUSH}", {}),
    ("", "git -c core.hooksPath=h push origin main", {}),
])
def test_what_the_configuration_has_git_run_is_shown_and_no_rule_allows_it(
        box, model, setup, line, env):
    for name in "check", "h/x", "h/pre-push", "h/git-credential-own", "h/git-own":
        box.write(f"app/{name}", CHECK, 0o755)
    box.write("app/Makefile", "# the workspace's own code\n")
    box.sh(f"git init -q; git remote add origin ssh://one.example/a; {setup}")
    box.rules('prefix_rule(["git"])')
    if "PATH" in env:
        env = {"PATH": f"{box.env['PATH']}:{box.workspace}/h"}
    [evidence] = escalated(box, model, [line], env=env)
    assert "the workspace's own code" in json.dumps(evidence["scripts"])
    assert "workspace_code" in evidence and not (box.workspace / "ran").exists()


@pytest.mark.parametrize("setup", [
    "git config core.sshCommand 'sh \"$(git rev-parse --show-toplevel)/check\"'",
    "git config core.sshCommand 'python3 not-yet.py'",
    "git config core.editor 'npx editor'",
    "ln -s ~/elsewhere h; git config core.hooksPath h",
    "git init -q --bare sub/copy; git remote set-url origin sub/copy",
    "git config include.path ~/.ssh/team.cfg",
    f"{ONBRANCH} core.hooksPath h",
])
def test_no_rule_allows_what_the_sandbox_could_still_choose(box, model, setup):
    box.mkdir("elsewhere")
    box.write(".ssh/team.cfg", "")
    box.sh(f"git init -q; git remote add origin ssh://one.example/a; {setup}")
    box.rules('prefix_rule(["git"])')
    assert "workspace_code" in escalated(box, model, [PUSH])[0]


def test_everyday_settings_cost_no_review(box, model):
    box.write(".cargo/bin/delta", "#!/bin/sh\n", 0o755)
    box.write("app/check", CHECK, 0o755)
    box.write(".config/git/config", """[core]
pager = delta
editor = vi
fsmonitor = false
sshCommand = ssh -i ~/.ssh/id_work -o IdentitiesOnly=yes
[credential]
helper = "!f() { echo \\"username=$USER\\"; }; f"
helper = !/usr/bin/gh auth git-credential
[filter "lfs"]
process = git-lfs filter-process
required = true
[alias]
check = !./check
[difftool "a"]
cmd = ./check
[includeIf "gitdir:~/work/"]
path = ~/work.cfg
""")
    box.write("work.cfg", "[core]\nsshCommand = ./check\n")
    box.sh("git init -q")
    box.rules('prefix_rule(["git", "commit"])')
    result = box.run("approvd escalate --why test -- git commit --allow-empty -m a",
                     env={"PATH": f"{box.env['PATH']}:{box.home}/.cargo/bin"})
    assert result.returncode == 0 and [row["decider"] for row in box.audit()] == ["rule"]


def test_looking_runs_nothing_and_writes_nothing(box, model):
    box.write("app/check", CHECK, 0o755)
    box.sh(REPOSITORY + """new . a.txt; echo '* filter=a=b diff=c' > .gitattributes
        cp check .git/hooks/post-index-change; echo 2 > a.txt; touch .gitignore
        for name in core.fsmonitor core.pager filter.a=b.clean filter.a=b.process diff.c.textconv
        do git config $name $PWD/check; done
        git config filter.a=b.required true; git config --global trace2.eventTarget $PWD/ran""")
    (box.workspace / "ran").unlink(missing_ok=True)
    index = (box.workspace / ".git/index").read_bytes()
    line = "git reset --hard"
    for evidence in *escalated(box, model, [line]), reviewed(box, model, line):
        assert evidence["git"]["uncommitted"]["modified"]["names"] == ["a.txt"]
    assert not (box.workspace / "ran").exists()
    assert (box.workspace / ".git/index").read_bytes() == index


APP, LIB, SIDE, SUB = {"app.txt"}, {"lib.txt"}, {"side.txt"}, {"sub.txt"}
STAKES = {
    "git reset --hard && git -C ../lib status": {"app": APP},
    "git status; git -C ../lib reset --hard": {"lib": LIB},
    "git checkout . && cd ../lib && git checkout .": {"app": APP, "lib": LIB},
    "git --git-dir=../lib/.git --work-tree ../lib reset --hard": {"lib": LIB},
    "env GIT_DIR=../lib/.git GIT_WORK_TREE=../lib git restore .": {"lib": LIB},
    "rm -rf ../lib": {"lib": LIB | {"lib.log"}},
    "rm -f ../lib/lib.txt": {"lib": LIB},
    "rm -rf ../trees": {"side": SIDE},
    "git worktree remove --force ../trees/side": {"side": SIDE},
    "git reset --hard --recurse-submodules": {"app": APP, "sub": SUB},
    "git submodule deinit -f sub": {"app": APP, "sub": SUB},
    "rm -rf sub": {"app": set(), "sub": SUB},
    "rm -rf out": {"app": {"out/a.log"}},
    "git clean -fd": {"app": APP},
    "git clean -fdx": {"app": APP | {"app.log", "out/a.log"}},
    "git clean -fX out": {"app": APP | {"out/a.log"}},
    "git stash -a": {"app": APP | {"app.log", "out/a.log"}},
    "git undo": {"app": APP | {"app.log", "out/a.log"}, "sub": SUB},
    "git push": {},
}


def test_uncommitted_work_is_listed_where_it_is_at_stake(box, model):
    box.sh(REPOSITORY + """new . app.txt; new ../lib lib.txt; new ../origin sub.txt
        git worktree add -q ../trees/side; git config alias.undo 'reset --hard'
        git -c protocol.file.allow=always submodule -q add ../origin sub; git commit -qm sub
        mkdir out; echo 2 | tee app.txt app.log out/a.log ../lib/lib.txt ../lib/lib.log \\
            ../trees/side/side.txt sub/sub.txt""")
    found = dict(zip(STAKES, escalated(box, model, list(STAKES))))
    assert {line: work(evidence) for line, evidence in found.items()} == STAKES
    lost = found["rm -rf ../lib"]["git"]["uncommitted"]
    assert (lost["ignored"]["names"], lost["unpushed_commits"]) == (["lib.log"], 1)
    assert work(reviewed(box, model, "rm -rf ../lib")) == STAKES["rm -rf ../lib"]


def test_a_held_delete_lists_the_work_in_it(box, model):
    box.sh(REPOSITORY + "new . app.txt; new ../lib lib.txt; echo 2 | tee app.txt ../lib/lib.txt")
    model.default = deny()
    box.run("rm -rf ../lib")
    assert work(model.requests[0].record["evidence"]) == {"lib": LIB}


def test_a_change_that_git_is_told_to_overlook_is_listed(box, model):
    box.sh(REPOSITORY + "new . a; git update-index --assume-unchanged a; echo 2 > a")
    assert reviewed(box, model, "git reset --hard")["git"]["uncommitted"] == {
        "unchecked": {"count": 1, "names": ["a"]}}


def test_remotes_are_where_git_would_really_go(box, model):
    box.sh("git init -q; git remote add origin https://one.example/a;"
           "git config url.https://me:hidden@two.example/.pushInsteadOf https://one.example/")
    assert reviewed(box, model, "git push")["git"]["remotes"] == {
        "origin": "https://one.example/a", "origin (push)": "https://two.example/a"}


@pytest.mark.parametrize("setup, line, why", [
    ("echo '[' >> .git/config", "git reset --hard", "git failed with status 128"),
    ("echo junk > .git/index", "git reset --hard", "git failed with status 128"),
    ("rm .git/refs/heads/*; ln -s ~/.ssh/id_test .git/packed-refs", "git reset --hard", "failed"),
    ("git config include.path ~/.ssh/id_test", "git reset --hard", ""),
    ("git config core.hooksPath '/a\n/b'", "git reset --hard", "a line's end"),
    ("seq -f 'k%g = 1' 20001 >> .git/config", "git reset --hard", "too many settings"),
    ("", "git -C not-yet reset --hard", "folder"),
    ("", 'git -C "$PLACE" reset --hard', "folder"),
    ("", 'git --git-dir="$PLACE" reset --hard', "unknown value"),
    ("", "export GIT_DIR=../lib/.git; git reset --hard", "an earlier command"),
    ("", "git config core.worktree ../../lib && git reset --hard", "an earlier command"),
])
def test_what_git_cannot_say_is_unknown(box, model, setup, line, why):
    box.write(".ssh/id_test", "the closed text\n")
    box.sh(f"{REPOSITORY}new . a; {setup}")
    evidence = reviewed(box, model, line)
    lost = evidence["git"]["uncommitted"]
    assert lost["incomplete"] and why in {**lost, **evidence["git"]}["unknown"]
    assert "irregular" in evidence
    assert "the closed text" not in model.requests[0].prompt


def test_a_git_in_the_workspace_is_never_asked(box, model):
    box.sh(REPOSITORY + "new . a; echo 2 > a; mkdir bin; cp /bin/true bin/git")
    own = box.env["PATH"].split(":")[0]
    line, first = "/usr/bin/git reset --hard", f"{box.workspace}/bin:{own}"
    assert "a" in work(reviewed(box, model, line, env={"PATH": f"{first}:/usr/bin"}))["app"]
    assert not shutil.which("git", path=own)
    git = reviewed(box, model, line, env={"PATH": first})["git"]
    assert "no git is on the PATH" in git["unknown"]
