"""approvd undo: what comes back, what is left alone, and real programs."""

import os
import re
import shutil
import signal
from pathlib import Path

import pytest
from support import isolation
from support.agent_model import AgentModel, Call
from support.box import wait_for
from support.clients import CLIENTS, Copilot, Gemini, Pi
from support.model import deny
from support.random_edits import describe

FIXTURE = Path(__file__).parent / "stores/journal_1.tar.gz"


def tree(box, folder="."):
    return describe(bytes(box.workspace / folder))


def logs(box):
    return sorted((box.home / ".local/state/approvd/runs").glob("*.log"))


def run(box, script, *flags):
    """Returns the run's id."""
    result = box.approvd("run", "--approve-for-me", *flags, "--", "sh", "-ec", script)
    assert result.returncode == 0, result.stderr
    return logs(box)[-1].stem.split("-")[1]


def undo(box, *args, status=0, **options):
    result = box.approvd("undo", *args, **options)
    assert result.returncode == status, result.stdout + result.stderr
    return result


def text(box, name):
    return (box.workspace / name).read_text()


@pytest.fixture
def repo(box):
    """Two commits, a branch, a stash, and work that is in none of them."""
    box.sh("""git init -q; mkdir src; echo one > src/a; echo two > src/b; echo .env > .gitignore
           git add .; git commit -qm First; git checkout -qb feature; echo f > f; git add f
           git commit -qm Feature; git checkout -q main; echo s > src/b; git stash -q
           echo edited >> src/a; echo new > src/new; echo KEY=1 > .env""")
    return box


@pytest.mark.parametrize("script", [
    "rm src/*", "git diff | git apply -R", "git show HEAD:src/a > src/a", "echo > .env",
    "git add -A; git commit -qm All", "git reset -q --hard feature", "git stash drop; git stash",
    "git branch -D feature; git reflog expire --expire=now --all; git gc -q --prune=now",
    "sed -i s/o/0/ src/*", "mkdir empty; rsync -a --delete empty/ src/",
    "mv src old; ln -s old src; echo x > src/a", "rm -r src; echo x > src",
    "rm .env; mkdir -p .env/in; chmod 0 .env/in .env", "chmod 0 src/a; rm -f src/a; chmod 0 src",
    "python3 -c 'import mmap; f = open(\"src/a\", \"r+b\"); mmap.mmap(f.fileno(), 0)[0] = 9'",
])
def test_lost_work_comes_back(repo, script):
    before = tree(repo)
    run(repo, script)
    left = tree(repo)
    assert left != before
    assert "would re" in undo(repo, "--dry-run").stdout
    assert tree(repo) == left and len(logs(repo)) == 1

    undo(repo)

    assert tree(repo) == before
    repo.sh("git fsck --full")


def test_work_comes_back_that_no_model_was_asked_about(repo, model):
    model.default = deny()
    repo.write("app/package.json", '{"scripts": {"clean": "rm -r src"}}')
    repo.write("app/dep/package.json", '{"name": "dep", "version": "1.0.0", "bin": {"d": "d.js"}}')
    repo.write("app/dep/d.js", "#!/usr/bin/env node\n")
    other = repo.write(repo.tmp / "other-program/work", "theirs")
    before = tree(repo)
    run(repo, f"npm install --offline --no-audit ./dep; npm run clean; rm {other}")
    assert not other.exists() and (repo.workspace / "node_modules/.bin/d").exists()
    undo(repo, cwd=repo.workspace / "dep")
    assert tree(repo) == before and other.read_text() == "theirs"


@pytest.mark.parametrize("script", ["rm {}/work", "echo > {}/work", "mv {} mine; rm -r mine"])
@pytest.mark.parametrize("in_tmp", [True, False])
def test_another_programs_temporary_work_comes_back(box, model, script, in_tmp):
    model.default = deny()
    folder = box.sh(f"mktemp -d {'-p /tmp' if in_tmp else ''}").strip()
    try:
        box.sh(f"echo theirs > {folder}/work")
        run(box, script.format(folder))
        assert "theirs" not in box.exec("cat", f"{folder}/work").stdout
        undo(box)
        assert box.sh(f"cat {folder}/work") == "theirs\n" and not tree(box)
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@pytest.mark.parametrize("script", [
    "rm src/*", "git diff | git apply -R", "git show HEAD:src/a > src/a", "echo > .env"])
def test_so_does_the_users_with_a_model_that_denies_all(repo, model, script):
    model.default = deny()
    before = tree(repo, "src"), text(repo, ".env")
    repo.run(script)
    assert (tree(repo, "src"), text(repo, ".env")) != before
    undo(repo)
    assert (tree(repo, "src"), text(repo, ".env")) == before


@pytest.mark.parametrize("kind", [*CLIENTS, Gemini, Copilot, Pi], ids=lambda kind: kind.__name__)
def test_each_agents_edit_tool_is_undone(repo, kind):
    with AgentModel(isolation.TEST_ADDRESS) as brain:
        brain.url = f"http://one.example:{brain.port}"
        client, path = kind(repo, brain), repo.workspace / "src/a"
        first = {"claude": [Call("Read", {"file_path": str(path)})],
                 "copilot": [client.shell("rm src/a")]}.get(client.name, [])
        brain.plan("Edit it", *first, client.write(path, "agent"))
        result = repo.approvd("run", "--approve-for-me", "--", *client.headless("Edit it"),
                              timeout=180)
    assert path.read_text().strip() == "agent", result.stderr
    undo(repo)
    assert path.read_text() == "one\nedited\n"


@pytest.mark.parametrize("mode", ["delete", "wal"])
def test_a_database_is_undone_whole_or_not_at_all(box, mode):
    box.sh(f"sqlite3 db 'pragma journal_mode={mode}' '.dbconfig no_ckpt_on_close on' "
           "'create table t(a); insert into t values(1)'")
    before = tree(box)
    run(box, "sqlite3 db 'delete from t; create table u(b)'")
    undo(box)
    assert tree(box) == before

    run(box, "sqlite3 db 'insert into t values(2)'")
    box.sh("sqlite3 db '.dbconfig no_ckpt_on_close on' 'insert into t values(3)'")
    assert "left alone db" in undo(box, status=1).stderr
    assert box.sh("sqlite3 db 'pragma integrity_check; select sum(a) from t'") == "ok\n6\n"


@pytest.mark.parametrize("script, later, named", [
    ("echo run > src/a", "echo mine >> src/a", "src/a"),
    ("rm src/a", "echo mine > src/a", "src/a"),
    ("echo run > src/a", "rm src/a", "src/a"),
    ("echo run > src/a", "chmod +x src/a", "src/a"),
    ("mkdir src/d", "echo mine > src/d/mine", "src/d"),
    ("mv src/a src/z", "echo mine >> src/z", "src/a"),
    ("mv src/a src/z", "echo mine > src/a", "src/z"),
    ("ln -s a src/l", "ln -sf b src/l", "src/l"),
    ("rm src/a", "mv src elsewhere; ln -s elsewhere src", "src/a"),
])
@pytest.mark.parametrize("by_a_run", [False, True])
def test_later_work_is_left_alone_and_named(repo, script, later, named, by_a_run):
    first = run(repo, f"{script}; rm .env")
    run(repo, later) if by_a_run else repo.sh(later)
    theirs = tree(repo)
    assert f"would leave alone {named}:" in undo(repo, first, "--dry-run", status=1).stderr
    assert f"left alone {named}:" in undo(repo, first, status=1).stderr
    now = tree(repo)
    assert now.pop(b".env") and now == theirs


def test_work_during_a_run_is_left_alone_and_a_live_run_is_refused(box):
    box.sh("for f in a b c; do echo old > $f; done")
    with box.spawn("approvd", "run", "--", "sh", "-c",
                   "echo run | tee a b c; read _; echo again >> b") as live:
        live.stdout.readline()
        wait_for(lambda: logs(box)[0].read_bytes().count(b"\nafter ") >= 3)
        box.sh("echo mine | tee -a a b")
        assert "still at work" in undo(box, status=125).stderr
        live.communicate("\n")
    errors = undo(box, status=1).stderr
    assert "a: it has changed" in errors and "b: someone else changed it during" in errors
    assert [text(box, name) for name in "abc"] == ["run\nmine\n", "run\nmine\nagain\n", "old\n"]


def test_a_parallel_runs_write_is_left_alone_however_soon_it_came(box):
    box.sh("echo old > a")
    with box.spawn("approvd", "run", "--", "sh", "-c",
                   "exec 3>a; echo first >&3; echo; read _") as live:
        live.stdout.readline()
        run(box, "echo second >> a")
        live.communicate("\n")
    undo(box, logs(box)[0].stem.split("-")[1], status=1)
    assert text(box, "a") == "first\nsecond\n"


def test_after_a_kill_the_logs_time_tells_whose_work_it_is(box):
    box.sh("echo old | tee a b")
    with box.spawn("approvd", "run", "--", "sh", "-c",
                   "exec 3>a 4>b; echo run >&3; echo run >&4; echo; read _") as live:
        live.stdout.readline()
        live.send_signal(signal.SIGKILL)
        wait_for(lambda: not box.processes())
    ended = logs(box)[0].stat().st_mtime_ns
    wait_for(lambda: box.sh("echo mine > b") or (box.workspace / "b").stat().st_ctime_ns > ended)
    assert "left alone b" in undo(box, status=1).stderr
    assert (text(box, "a"), text(box, "b")) == ("old\n", "mine\n")


@pytest.mark.parametrize("script, later", [
    ("git add -A", "git commit -qm Mine"),
    ("git add -A; git commit -qm Run", "git commit -qm Mine --allow-empty"),
    ("git add -A; git commit -qm Run", "git branch mine"),
    ("git add -A; git commit -qm Run", "git tag mine; git gc -q"),
    ("git add src/a", "git add src/new"),
])
def test_a_repository_that_has_moved_on_is_left_whole(repo, script, later):
    run(repo, f"{script}; rm .env")
    repo.sh(later)
    theirs = tree(repo, ".git")
    assert "left alone .git: a repository" in undo(repo, status=1).stderr
    assert tree(repo, ".git") == theirs and text(repo, ".env") == "KEY=1\n"
    repo.approvd("undo", "--", ".git/objects")
    repo.sh("git fsck --full")


def test_a_branch_comes_back_by_name_into_a_repository_that_has_moved_on(repo):
    run(repo, "git branch -D feature; git reflog expire --expire=now --all; git gc -q --prune=now")
    repo.sh("git commit -qam Mine")
    undo(repo, status=1)
    undo(repo, "--", ".git/refs/heads/feature")
    assert repo.sh("git fsck --full >&2; git log --format=%s --no-walk=unsorted main feature") == (
        "Mine\nFeature\n")


def test_git_status_does_not_hold_up_an_undo(repo):
    before = tree(repo)
    first = run(repo, "git add -A; git commit -qm One")
    second = run(repo, "echo more > src/a; git stash; git stash pop; git commit -qam Two")
    index = (repo.workspace / ".git/index").stat().st_ino
    repo.sh("touch -d yesterday .gitignore; git status")
    assert (repo.workspace / ".git/index").stat().st_ino != index
    undo(repo, second)
    repo.sh("git status")
    undo(repo, first)
    assert tree(repo) == before
    repo.sh("git status")
    assert "undone already" in undo(repo, first).stdout


def test_a_second_undo_changes_nothing_and_an_undo_is_undone_by_name(repo):
    run(repo, "echo earlier > src/b")
    run(repo, "rm src/a; echo made > made")
    left = tree(repo)
    kept = describe(bytes(logs(repo)[-1].with_suffix("")))
    own = re.search(r"approvd undo (\w+)", undo(repo).stdout)[1]
    undone = tree(repo)
    assert f"undone already. To take that back: approvd undo {own}" in undo(repo).stdout
    assert tree(repo) == undone and len(logs(repo)) == 3
    undo(repo, own)
    assert tree(repo) == left
    undo(repo)
    repo.sh("echo mine >> src/a")
    assert describe(bytes(logs(repo)[1].with_suffix(""))) == kept


@pytest.mark.parametrize("call", ["sendfile", "fchmod"])
def test_an_undo_that_was_killed_finishes_and_spares_what_was_edited_since(box, call):
    box.sh("for i in $(seq 100 299); do echo $i > $i; done")
    before = tree(box)
    run(box, "rm [0-9]*")
    box.exec("strace", "-f", "-o", "/dev/null", f"-einject={call}:signal=KILL:when=9", "approvd",
             "undo")
    half = tree(box)
    whole = min(name for name in half if half[name] == before[name]).decode()
    assert half != before
    box.sh(f"echo mine >> {whole}")
    assert undo(box, status=1).stderr.count("left alone") == 1
    assert text(box, whole) == f"{whole}\nmine\n"
    box.sh(f"echo {whole} > {whole}")
    assert tree(box) == before


def test_only_the_named_paths_and_their_folders_come_back(repo):
    before = tree(repo)
    run(repo, "rm -r src .env; echo made > made")
    undo(repo, "--", "src/a", "made")
    assert sorted(name for name in tree(repo) if not name.startswith(b".git")) == [b"src", b"src/a"]
    undo(repo)
    assert tree(repo) == before


def test_nothing_is_written_through_a_link_that_the_run_planted(repo):
    victim = repo.write("outside/a", "victim")
    before = tree(repo)
    run(repo, f"rm -r src .env; ln -s {victim.parent} src; ln -s {victim} .env")
    undo(repo, "--", "src/a")
    undo(repo)
    assert tree(repo) == before
    assert victim.read_text() == "victim" and os.listdir(victim.parent) == ["a"]


def test_a_file_in_a_read_only_folder_comes_back(repo):
    repo.sh("chmod 555 src")
    before = tree(repo)
    run(repo, "echo run > src/a; echo more >> src/b")
    undo(repo)
    assert tree(repo) == before


@pytest.mark.parametrize("script", ["echo run > in", "mv in old; echo run > in"])
def test_make_rebuilds_from_a_restored_file(box, script):
    box.sh(r"printf 'out: in\n\tcp in out\n' > Makefile; echo old > in")
    run(box, script)
    box.sh("make")
    undo(box)
    assert box.sh("make -s; cat out") == "old\n"


def test_a_restored_object_is_as_stale_as_it_was(box):
    box.sh(r"printf 'a.o: in\n\tcp in a.o\n' > Makefile; echo new > in; touch -d yesterday a.o")
    run(box, "make")
    undo(box)
    assert box.sh("make -s; cat a.o") == "new\n"


def test_what_was_lost_is_named(box):
    box.sh("head -c 5000 /dev/zero > large; echo old | tee small gone")
    run(box, "echo run | tee large small; rm gone", "-c", "undo.max_bytes=1000")
    max(logs(box)[0].with_suffix("").iterdir()).unlink()
    errors = undo(box, status=1).stderr
    assert "large: its content was lost: its 5000 bytes" in errors
    assert "gone: its content is missing" in errors
    assert (text(box, "large"), text(box, "small")) == ("run\n", "old\n")


@pytest.mark.parametrize("command", ["undo", "diff"])
def test_bad_input_is_told_its_cause(box, command):
    def error(*args, **options):
        result = box.approvd(command, *args, **options)
        assert result.returncode == 125
        return result.stderr

    assert "there has been no run in" in error()
    run(box, "echo > made")
    assert "there has been no run in" in error(cwd=box.home)
    assert 'no run "0000000"' in error("0000000")
    assert "paths follow --" in error("made")
    assert 'no step "9"' in error("--since", "9")
    assert 'no "mad"' in error("--", "mad")
    assert "no path follows" in error("--")
    log = logs(box)[0]
    whole = log.read_bytes()
    log.write_bytes(whole.replace(b"/made\0", b"/../made\0"))
    assert "is damaged" in error()
    log.write_bytes(whole.replace(b"approvd-journal 1", b"approvd-journal 2"))
    assert "has version 2" in error()
    log.unlink()
    run(box, "true", "-c", "undo.enabled=false")
    assert "kept nothing" in error()
    assert (box.workspace / "made").exists()


def test_a_frozen_journal_of_version_1_is_diffed_and_undone(box):
    """The archive has the tree before and after, and the journal with /WORKSPACE in its paths."""
    shutil.copy(FIXTURE, box.home)
    box.sh("tar -xpf ~/journal_1.tar.gz -C ~; cp -a ~/after/. .; mkdir -p ~/.local/state/approvd; "
           "mv ~/runs ~/.local/state/approvd")
    log, = logs(box)
    log.write_bytes(log.read_bytes().replace(b"/WORKSPACE", bytes(box.workspace)))
    patch = box.sh("approvd diff")
    assert "-old\n+new\n" in patch and "rename to moved" in patch and "+more\n" in patch
    undo(box)
    assert tree(box) == tree(box, "../before")
    assert box.sh("approvd diff") == patch
