"""Control files that no mount holds: missing ones, and those that git's configuration names."""

import os
import shlex

import pytest
from support.model import allow, deny

EACH = 'for step do if (eval "$step") >&2; then printf y; else printf n; fi; done'
REPOSITORY = "git init -q; echo a > a; git add .; git commit -qm first\n"


def check(box, fails=(), works=(), how=("sandbox", "-P", ":workspace"), **options):
    steps = [*fails, *works]
    result = box.approvd(*how, "--", "sh", "-c", EACH, "sh", *steps, **options)
    assert len(result.stdout) == len(steps), result.stderr
    due = "n" * len(fails) + "y" * len(works)
    wrong = [step for step, got, wanted in zip(steps, result.stdout, due) if got != wanted]
    assert not wrong, f"{wrong}\n{result.stderr}"
    return result


def python(code):
    return "python3 -c " + shlex.quote("import os, ctypes\n" + code)


@pytest.mark.parametrize("how", [("sandbox", "-P", ":workspace"), ("run", "-a", "never")])
def test_a_missing_control_file_cannot_be_made_in_any_way(box, how):
    box.sh("echo x > file; mkdir -p full plain; echo x > full/tasks.json; echo x > plain/notes")
    check(box, how=how, fails=[
        "echo > .envrc", "mkdir .claude", "mkfifo .envrc", "ln -s file .mcp.json", "ln file .envrc",
        python("os.rename('file', '.envrc')"), python("os.rename('full', '.vscode')"),
        "ln -s full .vscode", "ln -s full l; " + python("os.rename('l', '.vscode')"),
        "ln -s .envrc way; echo > way", "echo > /proc/self/cwd/.envrc",
        "ln -s /proc/self/cwd/.envrc far; echo > far", "echo > /proc/$$/cwd/.envrc",
        python("fd = os.open('.', os.O_TMPFILE | os.O_WRONLY)\n"
               "os.link(f'/proc/self/fd/{fd}', '.envrc', src_dir_fd=fd)"),
        python("ctypes.CDLL(None).prctl(4, 0); fd = os.open('.', 0)\n"
               "os.open('.envrc', os.O_CREAT, dir_fd=fd)"),
        python("how = (ctypes.c_uint64 * 3)(os.O_CREAT, 0o644, 8)\n"
               "assert ctypes.CDLL(None).syscall(437, -100, b'.envrc', how, 24) >= 0"),
    ], works=["mv plain .vscode", "echo {} > .vscode/extensions.json", "echo > /dev/null",
              "! echo > .vscode/tasks.json", "echo > full/.envrc", "echo > /proc/self/cwd/new"])
    assert set(os.listdir(box.workspace)) == {"file", "full", ".vscode", "l", "way", "far", "new"}


@pytest.mark.parametrize("script", ["echo x > .envrc", "git init -q", "echo x > .husky/pre-commit"])
def test_making_one_is_reviewed_as_protected(box, model, script):
    if "husky" in script:
        box.sh(REPOSITORY + "mkdir .husky; git config core.hooksPath .husky")
    box.rules('prefix_rule(pattern=["git"], decision="allow")\n')
    model.default = deny()
    assert box.run(script).returncode != 0
    assert model.requests[0].record["evidence"]["protected"]
    model.default = allow()
    result = box.run(script)
    assert result.returncode == 0 and "appeared" not in result.stderr, result.stderr


@pytest.mark.parametrize("setup, controls", [
    ("mkdir -p tools/hooks; git config core.hooksPath tools/hooks", ["tools/hooks/pre-commit"]),
    ("mkdir -p .husky/_; git config core.hooksPath .husky/_", [".husky/pre-commit"]),
    ("git config core.hooksPath .", ["pre-commit"]),
    ("mkdir tools; rm -r .git/hooks; ln -s ../tools .git/hooks", ["tools/pre-push"]),
    ("touch check; ln -s ../../check .git/hooks/pre-commit", ["check"]),
    ("git config include.path ../one; git config -f one include.path two", ["one", "two"]),
    ("touch x.js; git config core.fsmonitor ./watch; git config alias.x '!./go && node x.js'",
     ["watch", "go", "x.js"]),
    ("git init -q vendor/lib; git -C vendor/lib config core.hooksPath h; mkdir vendor/lib/h",
     ["vendor/lib/.git/config", "vendor/lib/.git/hooks/x", "vendor/lib/h/x"]),
    ("git init -q --bare srv/app.git", ["srv/app.git/hooks/update"]),
    ("mkdir -p a1/sub; git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),a1/sub",
     ["a1/sub/.git"]),
], ids=["hooksPath", "husky", "top", "linked folder", "linked hook", "include", "settings",
        "nested", "bare", "submodule"])
def test_what_git_would_run_is_a_control_file(box, setup, controls):
    box.sh(REPOSITORY + setup)
    check(box, fails=[f"echo '#' >> {path}" for path in controls],
          works=["echo b >> a", "mkdir -p vendor/lib; touch vendor/lib/file"])
    check(box, works=[f"echo '#' >> {path}" for path in controls], how=("run", "--yolo"))


def test_a_control_file_is_not_reached_by_moving_or_linking(box):
    box.sh(REPOSITORY + """mkdir -p tools/hooks a1/sub; touch tools/hooks/x
        git config core.hooksPath tools/hooks
        git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),a1/sub""")
    check(box, fails=["ln tools/hooks/x y", "mv tools moved", "rm tools/hooks/x",
                      "git init -q new && " + python("os.rename('new', 'a1/sub')")],
          works=["touch tools/other"])


def test_a_move_does_not_make_the_users_repository_the_runs(box):
    box.sh("git init -q vendor/lib; git init -q other/deep/lib")
    check(box, works=[
        "git init -q mine; ! mv -T mine vendor/lib", "! echo >> vendor/lib/.git/config",
        "git init -q gone/deep/lib && find gone -delete && mv other gone",
        "! echo >> gone/deep/lib/.git/config"])


def test_all_of_600_repositories_are_protected(box):
    box.sh("git init -q --template= 0; for n in $(seq 599); do cp -r 0 $n; done")
    check(box, fails=[f"echo >> {name}/.git/config" for name in os.listdir(box.workspace)[::20]],
          works=["touch 599/file"])


@pytest.mark.parametrize("setup, control", [
    ("git init -q --template= seed", "{}/.git/config"),
    ("git init -q --template= --bare seed", "{}/config"),
    ("git init -q --template= seed; git -C seed config core.hooksPath ../hooks", "{}/../hooks"),
], ids=["deep", "bare", "outside"])
def test_so_are_many_of_other_kinds_further_down(box, setup, control):
    tops = [f"a/b/{n}/lib" for n in range(20 if "hooks" in control else 70)]
    box.sh(f"{setup}; mkdir -p {' '.join(tops)}; printf '%s\\n' {' '.join(tops)} | "
           "xargs -n1 cp -rT seed")
    check(box, works=["ln -s a link", *(f"! echo >> {control.format(top)}" for top in tops)])


def test_a_configuration_that_changes_during_the_run_counts(box):
    box.sh(REPOSITORY + "mkdir hooks")
    script = "touch hooks/one; echo; read go; touch hooks/two"
    with box.spawn("approvd", "run", "-a", "never", "--", "sh", "-c", script) as process:
        process.stdout.readline()
        box.sh("git config core.hooksPath hooks")
        process.communicate("\n")
    assert os.listdir(box.workspace / "hooks") == ["one"]


def test_ordinary_work_needs_nobody_to_ask(box):
    box.sh(REPOSITORY + """echo build > .gitignore; git init -q build/deps/old
        git init -q node_modules/p/old; git init -q $TMPDIR/tests/old""")
    result = box.approvd("run", "-a", "never", "--", "sh", "-c", """set -e
        git clone -q . sub; git -C sub commit -q --allow-empty -m x; mv sub moved
        git -C moved config a.b c; git init -q $TMPDIR/new; git init -q --bare $TMPDIR/new.git
        mkdir -p node_modules/q/.vscode node_modules/q/.claude
        touch node_modules/q/.vscode/tasks.json
        find node_modules build $TMPDIR/tests -delete; git init -q build/deps/old""")
    assert result.returncode == 0, result.stderr
    assert "repository" not in result.stderr


def test_stash_and_clean_see_only_the_users_files(box, model):
    box.sh(REPOSITORY + "touch untracked")
    result = box.run("git clean -nd; git stash -qu; git status --short --ignored; ls -A")
    assert result.stdout == "Would remove untracked\n.git\na\n", result.stderr
    assert all(action.get("op") != "delete" for action in model.actions)


def test_branches_with_and_without_control_files_can_be_switched(box, model):
    box.sh(REPOSITORY + """git branch bare; git config core.hooksPath .husky; mkdir .husky
        touch .husky/a .husky/b .husky/c; echo {} > .mcp.json
        git add .; git commit -qm more; git branch full""")
    result = box.run("""set -e; for turn in 1 2 3 4; do
        git switch -q bare; ls -A; git switch -q full; cat .mcp.json .husky/c; done""")
    assert result.stdout == ".git\na\n{}\n" * 4, result.stderr
    paths = {os.path.basename(action["path"]) for action in model.actions if "path" in action}
    assert paths == {".git", ".husky", ".mcp.json"}


def test_huskys_stubs_are_one_review_that_opens_no_hook_beside_them(box, model):
    box.sh(REPOSITORY + """mkdir -p .husky/_; touch .husky/_/a .husky/_/b .husky/_/c .husky/hook
        git config core.hooksPath .husky/_""")
    assert box.run(python("for name in '_/a', '_/b', '_/c', 'hook': "
                          "open(f'.husky/{name}', 'w')")).returncode == 0
    assert [os.path.basename(action["path"]) for action in model.actions] == ["_", "hook"]


@pytest.mark.parametrize("plant, named", [
    ("echo > sub/.git/hooks/pre-commit", "sub/.git/hooks/pre-commit"),
    ("git -C sub config core.fsmonitor x; mv sub moved", "core.fsmonitor"),
])
def test_the_user_hears_of_hooks_in_a_repository_that_the_run_made(box, plant, named):
    assert named in check(box, works=["git init -q sub", plant]).stderr


def test_what_the_user_makes_during_a_run_stays(box):
    script = "echo > .mcp.json; echo > ok; echo; while ! test -e done; do echo > busy; done"
    with box.spawn("approvd", "run", "-a", "never", "--", "sh", "-c", script) as process:
        process.stdout.readline()
        box.sh("git init -q; echo {} > .mcp.json; touch done")
        assert ".mcp.json appeared during the run, and was left" in process.communicate()[1]
    assert (box.workspace / ".mcp.json").exists() and (box.workspace / ".git/HEAD").exists()


def test_one_that_appears_amid_a_refused_threads_calls_is_moved(box):
    """The test stands in for a won race: it makes the file between two of that thread's calls."""
    script = python("""import threading
threading.Thread(target=threading.Event().wait, daemon=True).start()
while not os.path.exists('.envrc'):
    try: open('.envrc', 'w')
    except OSError: open('decoy', 'w'); print(flush=True)""")
    with box.spawn("approvd", "run", "-a", "never", "--", "sh", "-c", script) as process:
        process.stdout.readline()
        box.write("app/.envrc", "planted")
        errors = process.communicate()[1]
    assert ".envrc appeared with no review, and was moved to" in errors
    assert os.listdir(box.workspace) == ["decoy"]


def test_with_no_listener_one_is_moved_at_the_end(box):
    box.write("out/tasks.json", "the user's")
    result = box.run("echo planted > .envrc; ln -s ~/out .vscode; touch plain",
                     env={"APPROVD_WITHOUT": "listener"})
    assert os.listdir(box.workspace) == ["plain"], result.stderr
    [kept] = box.db.parent.glob("runs/*/moved-*-.envrc")
    assert kept.read_text() == "planted\n" and str(kept) in result.stderr
    assert (box.home / "out/tasks.json").exists()
