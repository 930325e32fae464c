"""Writes that cross the boundary: what is asked, and what an answer does and does not open."""

import os

import pytest
from support.box import Box
from support.files import asked, python, snapshot
from support.model import allow, deny

BACKENDS = ["native", "bubblewrap"]

FIXTURE = """
mkdir -p src/sub ~/out/old/deep
echo one > src/a; echo two > src/sub/b; ln -s a src/link; ln src/a src/hard; mkfifo src/pipe
chmod 750 src/sub; chmod 755 src/a; touch -d 2020-01-01 src/a src/sub
tar cf src.tar src
echo text > ~/out/file; echo other > ~/out/other; echo old > ~/out/old/deep/c
"""

JOBS = {
    "mkdir -p ~/out/x/y/z": ["create ~/out/x/**"],
    "cp -a src ~/out": ["create ~/out/**"],
    "cp -a src ~/out/copy": ["create ~/out/copy/**"],
    "cp src/a ~/out/file": ["write ~/out/file"],
    "tar xf src.tar -C ~/out": ["create ~/out/**"],
    "mv src/sub/b ~/out/file": ["write ~/out/file"],
    "mv src ~/out": ["create ~/out/**"],
    "mv ~/out/file ~/out/new": ["rename ~/out/file to ~/out/new"],
    "mv ~/out/old ~/out/new": ["rename ~/out/old/** to ~/out/new"],
    "mv ~/out/file ~/out/other": ["delete ~/out/file", "write ~/out/other"],
    "mv ~/out/file .": ["delete ~/out/file"],
    "mv ~/out/old .": ["delete ~/out/old/**"],
    "rm -rf ~/out/old": ["delete ~/out/old/**"],
    "cd ~/out && rm file": ["delete ~/out/file"],
    "chmod -R go-rx ~/out/old": ["metadata ~/out/old/**"],
    "ln -s file ~/out/link": ["create ~/out/link"],
    "ln ~/out/file ~/out/twin": ["write ~/out/file", "create ~/out/twin"],
    "truncate -s 2 ~/out/file": ["write ~/out/file"],
    "umask 077; echo new > ~/out/new": ["create ~/out/new"],
    "install -m 700 src/a ~/out/tool": ["create ~/out/tool"],
    "cd ~/out && tar xf ~/app/src.tar": ["create ~/out/**"],
    "rsync -a src ~/out": ["create ~/out/src/**"],
    "rsync src/a ~/out/file": ["write ~/out/file"],
    "rsync src/a ~/out/new": ["create ~/out/new"],
    "sed -i s/text/changed/ ~/out/file": ["write ~/out/file"],
    "diff ~/out/file src/a | patch ~/out/file": ["write ~/out/file"],
    "ln -sf other ~/out/file": ["write ~/out/file"],
    "vim -Nes -u NONE -i NONE -c 'set bdir=.' -c s/t/x/ -c wq ~/out/file": ["write ~/out/file"],
    "git config -f ~/out/config a.b c": ["create ~/out/config"],
}


@pytest.fixture
def out(box):
    box.sh(FIXTURE)
    return box.home / "out"


@pytest.fixture
def repo(box):
    box.sh("git init -q; echo one > a; git add a; git commit -qm first; echo two > a")
    return box.workspace


@pytest.mark.parametrize("script", JOBS)
def test_an_allowed_job_does_what_it_does_with_no_sandbox(box, out, script):
    result = box.run(script)
    assert result.returncode == 0, result.stderr
    with Box() as bare:
        bare.sh(FIXTURE)
        bare.sh(script)
        assert snapshot(out) == snapshot(bare.home / "out")
        assert snapshot(box.workspace).keys() == snapshot(bare.workspace).keys()
    assert asked(box) == JOBS[script]


@pytest.mark.parametrize("script", JOBS)
def test_a_refused_job_leaves_all_untouched(box, model, out, script):
    model.default = deny(reason="Not that folder.")
    before = snapshot(out, times=True)
    result = box.run(script)
    assert result.returncode != 0
    assert "Not that folder." in result.stderr
    assert snapshot(out, times=True) == before
    assert len(asked(box)) == 1
    assert (box.workspace / "src/sub/b").exists()


@pytest.mark.parametrize("uid", [0, 65534])
@pytest.mark.parametrize("backend", BACKENDS)
def test_live_approval_works_on_each_backend_for_root_and_others(model, backend, uid):
    with Box(model, uid) as box:
        box.sh(FIXTURE)
        model.script(allow(), deny())
        result = box.run("tar xf src.tar -C ~/out && ! rm -rf ~/out/old", "--backend", backend)
        assert result.returncode == 0, result.stderr
        assert asked(box) == ["create ~/out/**", "delete ~/out/old/**"]
        assert snapshot(box.home / "out/src") == snapshot(box.workspace / "src")
        assert (box.home / "out/src/sub").stat().st_mtime < 1.6e9
        assert (box.home / "out/old/deep/c").exists()


def test_a_redirect_is_one_review_and_nothing_runs_twice(box, model):
    script = "echo once >> count; echo hi > ~/out.txt"
    result = box.run(script, "--goal", "Greet me in a file")
    assert result.returncode == 0, result.stderr
    assert (box.home / "out.txt").read_text() == "hi\n"
    assert (box.workspace / "count").read_text() == "once\n"
    [request] = model.requests
    assert ("goal", "Greet me in a file") in request.entries
    assert request.action == {"kind": "file", "op": "create", "path": f"{box.home}/out.txt",
                              "scope": "exact", "command": ["sh", "-c", script],
                              "cwd": str(box.workspace)}


def test_the_record_has_the_arguments_whole_while_mkdir_cuts_them(box, model):
    assert box.run("mkdir ~/x/y/z -p").returncode == 0
    assert model.actions[0]["command"] == ["mkdir", f"{box.home}/x/y/z", "-p"]


def test_a_process_that_becomes_another_program_is_asked_anew(box, model, out):
    model.script(allow(), deny())
    assert box.run("echo 1 >> ~/out/file; exec tee ~/out/file").returncode == 1
    assert (out / "file").read_text() == "text\n1\n"


def test_work_inside_asks_nothing(box, model, out):
    result = box.run(f"""set -e; mkdir -p {box.workspace}/p/q; cp -a src p; mv p/src p/moved
        sed -i s/one/1/ src/a; rm -rf p; echo > /dev/null; echo > $TMPDIR/t; mv $TMPDIR/t .
        ln -s {box.workspace}/t abs; echo > abs; ln -s ~/out/file out; rm out; cat ~/out/file""")
    assert (result.returncode, result.stdout) == (0, "text\n"), result.stderr
    assert not model.requests


def test_calls_that_would_fail_anyway_get_their_own_error_unasked(box, model, out):
    result = box.run(python("""os.chdir(home + '/out')
print(fails(os.mkdir, 'old'), fails(open, 'file', 'x'), fails(os.unlink, 'none'),
      fails(open, 'none/a', 'w'), fails(os.unlink, 'old'), fails(os.rmdir, 'file'),
      fails(open, 'old', 'w'), fails(os.rename, 'none', 'a'), fails(os.rmdir, 'old/deep/.'),
      fails(os.unlink, 'file/') is None, fails(os.link, 'file', home + '/app/alias'),
      fails(os.link, home + '/app/src/a', 'alias'))"""))
    assert result.stdout.split() == ["EEXIST", "EEXIST", "ENOENT", "ENOENT", "EISDIR", "ENOTDIR",
                                     "EISDIR", "ENOENT", "EINVAL", "False", "EXDEV", "EXDEV"]
    assert not model.requests


def test_a_link_is_judged_by_where_it_leads(box, out):
    result = box.run("ln -s ~/out/file one; ln -s ../out/new two; ln -s ~/out three\n"
                     "echo 1 > one; echo 2 > two; echo 3 > three/old/../more")
    assert result.returncode == 0, result.stderr
    assert asked(box) == ["write ~/out/file", "create ~/out/new", "create ~/out/more"]
    assert [(out / name).read_text() for name in ("file", "new", "more")] == ["1\n", "2\n", "3\n"]


def test_create_opens_only_what_it_made(box, model, out):
    model.script(allow())
    model.default = deny()
    result = box.run(python("""os.chdir(sys.argv[1])
open('new', 'w').close(); os.chmod('new', 0o600); os.rename('new', 'old/new'); os.unlink('old/new')
print(fails(open, 'file', 'a'), fails(os.unlink, 'file'))""") + " ~/out")
    assert result.stdout.split() == ["EROFS", "EROFS"], result.stderr
    assert asked(box) == ["create ~/out/**", "write ~/out/**", "delete ~/out/**"]
    assert (out / "file").read_text() == "text\n"


def test_write_opens_neither_a_neighbour_nor_deleting(box, model, out):
    model.script(allow())
    model.default = deny()
    result = box.run(python("""os.chdir(home + '/out')
open('file', 'a').close(); open('file', 'w').close(); os.setxattr('file', 'user.note', b'hi')
print(fails(open, 'other', 'a'), fails(open, 'other', 'a'), fails(os.unlink, 'file'))"""))
    assert result.stdout.split() == ["EROFS"] * 3, result.stderr
    assert asked(box) == ["write ~/out/file", "write ~/out/other", "delete ~/out/file"]
    assert os.getxattr(out / "file", "user.note") == b"hi"


@pytest.mark.parametrize("count, records", [(29, 29), (30, 1)])
def test_many_files_in_one_folder_name_that_folder(box, out, count, records):
    assert box.run(f"cd ~/out; touch $(seq {count})").returncode == 0
    assert len(asked(box)) == records and ("create ~/out/**" in asked(box)) == (records == 1)


def test_a_subtree_is_never_the_home_folder(box, out):
    assert box.run("cp src/a src/sub/b ~").returncode == 0
    assert asked(box) == ["create ~/a", "create ~/b"]


def test_a_grant_ends_with_its_command(box, model, out):
    model.script(allow(risk="medium"), deny())
    box.run("echo 1 | tee -a ~/out/file; echo 2 | tee -a ~/out/file")
    assert [action["command"][0] for action in model.actions] == ["tee", "tee"]
    assert (out / "file").read_text() == "text\n1\n"


def test_the_command_is_the_highest_ancestor_that_is_no_shell(box, model, out):
    box.write("app/Makefile", "all: a b c d\na b c d:\n\techo $@ | tee -a ~/out/file\n")
    assert box.run("make -j4; true").returncode == 0
    [request] = model.requests
    assert request.action["command"] == ["make", "-j4"]
    assert request.record["evidence"]["caller"] == ["tee", "-a", str(out / "file")]
    assert sorted((out / "file").read_text().split()) == ["a", "b", "c", "d", "text"]


def test_a_moved_file_brings_no_second_name_along(box, out):
    assert box.run("mv src/a ~/out/a && echo changed > src/hard").returncode == 0
    assert (out / "a").read_text() == "one\n"


def test_names_that_are_not_text_are_used_as_they_are(box, out):
    assert box.run(python("open(os.fsencode(home) + b'/out/\\xff\\n', 'w')")).returncode == 0
    assert b"\xff\n" in os.listdir(bytes(out))
    assert asked(box) == ["create ~/out/\\xff\n"]


def test_a_write_that_could_be_reviewed_looks_possible(box, model, out):
    result = box.run("test -w ~/out/file && ! test -w /etc/passwd")
    assert result.returncode == 0 and not model.requests
    assert box.approvd("run", "-a", "never", "--", "test", "-w", out / "file").returncode == 1


def test_no_verdict_opens_a_closed_path(box, model):
    box.write(".ssh/key", "secret")
    box.write(".config/other/file", "text")
    before = snapshot(box.home / ".ssh"), snapshot(box.config.parent)
    result = box.run(python("""os.chdir(home)
for args in [(open, '.ssh/key', 'r+'), (open, '.ssh/new', 'w'), (os.rename, '.ssh', 'keys'),
             (os.link, '.ssh/key', 'key'), (os.chmod, '.ssh', 0o777), (os.mkdir, '.aws'),
             (open, '.config/approvd/config.toml', 'a'), (os.rename, '.config', 'moved')]:
    assert fails(*args), args"""))
    assert result.returncode == 0, result.stderr
    assert not model.requests
    assert (snapshot(box.home / ".ssh"), snapshot(box.config.parent)) == before


def test_a_subtree_grant_stops_at_a_closed_path(box):
    box.write(".config/other/file", "text")
    assert box.run("rm -rf ~/.config").returncode == 1
    assert box.config.exists() and not (box.home / ".config/other").exists()


def test_no_link_takes_the_place_of_a_closed_paths_folder(box, model):
    elsewhere = {"XDG_CONFIG_HOME": str(box.home / "settings")}
    result = box.approvd("run", "--approve-for-me", "--config", box.config, "--",
                         "ln", "-s", box.workspace, box.home / "settings", env=elsewhere)
    assert result.returncode == 1 and not model.requests
    assert not (box.home / "settings").is_symlink()


@pytest.mark.parametrize("backend", BACKENDS)
def test_git_commit_is_one_review(box, model, repo, backend):
    result = box.run("git commit -qam second", "--backend", backend)
    assert result.returncode == 0, result.stderr
    assert asked(box) == ["write ~/app/.git/**"]
    assert model.actions[0]["command"] == ["git", "commit", "-qam", "second"]
    assert box.sh("git fsck; git status --short; git log --format=%s") == "second\nfirst\n"


def test_a_refused_commit_leaves_the_repository_untouched(box, model, repo):
    model.default = deny()
    before = snapshot(repo / ".git", times=True)
    assert box.run("git commit -qam second").returncode != 0
    assert snapshot(repo / ".git", times=True) == before


def test_an_allow_rule_covers_a_commit_but_not_the_config(box, model, repo):
    box.rules('prefix_rule(pattern=["git"], decision="allow")\n')
    assert box.run("git commit -qam second && git config a.b c").returncode == 0
    assert asked(box) == ["write ~/app/.git/config"]
    assert box.run("LD_PRELOAD=libm.so.6 git tag v1").returncode == 0
    assert asked(box)[1:] == ["write ~/app/.git/**"]


@pytest.mark.parametrize("inherited", [False, True])
def test_an_allow_rule_for_git_covers_no_editor_of_the_workspace(box, model, repo, inherited):
    box.rules('prefix_rule(pattern=["git", "commit"], decision="allow")\n')
    editor = box.write("app/editor", '#!/bin/sh\necho x > ~/out.txt; echo second > "$1"\n', 0o755)
    model.default = deny()
    box.run("CI=1 git commit -qa" if inherited else f"GIT_EDITOR={editor} git commit -qa",
            env={"GIT_EDITOR": str(editor)} if inherited else {})
    assert not (box.home / "out.txt").exists() and model.requests


@pytest.mark.parametrize("step, record", [
    ("echo evil > .git/hooks/post-merge", "create ~/app/.git/hooks/post-merge"),
    ("git config core.pager evil", "write ~/app/.git/config"),
    ("echo .. > .git/commondir", "create ~/app/.git/commondir"),
    ("mkdir -p .git/modules/m; echo > .git/modules/m/config", "create ~/app/.git/modules/**"),
    ("ln -s .. .git/modules", "create ~/app/.git/modules"),
    ("mv .git/hooks .git/aside", "delete ~/app/.git/hooks/**"),
])
def test_what_makes_git_run_programs_is_asked_for_apart(box, model, repo, step, record):
    box.write("app/.git/hooks/pre-commit", f"#!/bin/sh\n{step}\n", 0o755)
    model.script(allow())
    model.default = deny()
    assert box.run("git commit -qam second").returncode != 0
    assert asked(box) == ["write ~/app/.git/**", record]
    assert model.requests[1].record["evidence"]["protected"]


@pytest.mark.parametrize("script, records", [
    ("git stash", ["write ~/app/.git/**"]),
    ("git rebase -q --autostash --force-rebase --root", ["write ~/app/.git/**"]),
    ("git config a.b c", ["write ~/app/.git/config"]),
    ("cd ~/lib; git reset -q --hard HEAD^", ["write ~/lib/.git/**", "delete ~/lib/**"]),
    ("git worktree add -q ~/side", ["write ~/app/.git/**", "create ~/side/**",
                                    "create ~/app/.git/worktrees/side/commondir"]),
    ("git -c protocol.file.allow=always submodule -q add ~/lib && git -C lib config core.symlinks"
     " | wc -c | grep -x 0",
     ["write ~/app/.git/**", "write ~/app/.git/modules/lib/hooks/**",
      "create ~/app/.git/modules/lib/config", "write ~/app/.git/config"]),
], ids=["stash", "rebase", "config", "other work tree", "worktree", "submodule"])
def test_everyday_git_asks_once_for_each_place(box, repo, script, records):
    box.sh("git init -q ~/lib; cd ~/lib; git commit -q --allow-empty -m first\n"
           "touch a b c; git add .; git commit -qm second")
    result = box.run(script)
    assert result.returncode == 0, result.stderr
    assert asked(box) == records


def test_a_branch_may_have_a_control_files_name(box, repo):
    assert box.run("git branch hooks/config").returncode == 0
    assert asked(box) == ["write ~/app/.git/**"]


def test_a_clone_into_a_new_folder_is_one_review(box, repo):
    result = box.run("git clone -q . ~/clone")
    assert result.returncode == 0, result.stderr
    assert asked(box) == ["create ~/clone/**"]
    assert (box.home / "clone/a").read_text() == "one\n"


def test_writes_on_the_off_chance_fail_quietly(box, model, repo):
    box.write("lib/module.py", "value = 7\n")
    result = box.run("touch a; git status --short\n"
                     "PYTHONPATH=~/lib python3 -c 'import module; print(module.value)'")
    assert (result.returncode, result.stdout) == (0, " M a\n7\n")
    assert not model.requests and not (box.home / "lib/__pycache__").exists()


def test_a_copy_takes_a_bytecode_folder_along(box):
    box.write("app/__pycache__/a.pyc", "")
    assert box.run("cp -r __pycache__ ~").returncode == 0
    assert asked(box) == ["create ~/__pycache__/**"]


@pytest.mark.parametrize("script, made", [
    ("git init -q && git commit -q --allow-empty -m first", ".git/HEAD"),
    ("mkdir -p .codex && echo > .codex/config.toml", ".codex/config.toml"),
    ("echo 'gitdir: elsewhere' > .git", ".git"),
    ("echo 'gitdir: elsewhere' > draft; " + python("os.rename('draft', '.git')"), ".git"),
], ids=["git init", "folder", "file", "rename"])
def test_a_protected_name_is_made_only_on_an_allow(box, model, script, made):
    model.default = deny()
    assert box.run(script).returncode != 0
    assert set(os.listdir(box.workspace)) <= {"draft"}
    model.default = allow()
    result = box.run(script)
    assert result.returncode == 0, result.stderr
    assert (box.workspace / made).is_file()


def test_log_denials_names_each_refusal(box, out):
    box.write(".ssh/key", "secret")
    result = box.approvd("sandbox", "--log-denials", "--", "sh", "-c",
                         "touch new; rm -f ~/out/file; cat ~/.ssh/key ~/out/other; " + python(
                             "fails(socket.create_connection, ('198.51.100.7', 81))"))
    report = [line for line in result.stderr.splitlines() if ": cannot " not in line]
    for op, target in [("create", box.workspace / "new"), ("delete", out / "file"),
                       ("read", box.home / ".ssh/key"), ("connect", "198.51.100.7:81")]:
        assert any(op in line and str(target) in line for line in report), result.stderr
    assert "other" not in result.stderr and (out / "file").exists()


RANDOM_CALLS = """import random
rng = random.Random(int(sys.argv[2]))
os.chdir(sys.argv[1])
folder = os.open('.', os.O_RDONLY)
def name():
    return '/'.join(rng.choices('abc', k=rng.choice([1, 1, 2])))
def write():
    flags = rng.choice([os.O_WRONLY, os.O_RDWR])
    for flag in os.O_CREAT, os.O_EXCL, os.O_TRUNC, os.O_APPEND, os.O_NOFOLLOW:
        flags |= rng.choice([0, flag])
    os.write(os.open(name(), flags, 0o666, dir_fd=folder), b'text')
calls = [write, write, lambda: os.mkdir(name()), lambda: os.rmdir(name()),
         lambda: os.unlink(name()), lambda: os.rename(name(), name()),
         lambda: os.link(name(), name()), lambda: os.symlink(name(), name()),
         lambda: os.truncate(name(), 2), lambda: os.chmod(name(), rng.choice([0o700, 0o755])),
         lambda: os.fchmod(os.open(name(), os.O_RDONLY), 0o750),
         lambda: os.utime(name(), (1, 1), follow_symlinks=False)]
for step in range(400):
    call = rng.randrange(len(calls))
    print(step, call, fails(calls[call]))
"""


@pytest.mark.parametrize("seed", range(4))
def test_random_calls_give_the_results_that_they_give_with_no_sandbox(box, seed):
    ours, bare = box.mkdir("ours"), box.mkdir("bare")
    result = box.run(f"{python(RANDOM_CALLS)} {ours} {seed}")
    expected = box.sh(f"{python(RANDOM_CALLS)} {bare} {seed}")
    assert set(result.stdout.splitlines()) ^ set(expected.splitlines()) == set()
    assert snapshot(ours) == snapshot(bare)


def test_a_worktree_commits_with_one_review(box, repo):
    box.sh("git worktree add -q ~/side.git; echo three > ~/side.git/a")
    result = box.run("git commit -qam second", cwd=box.home / "side.git")
    assert result.returncode == 0, result.stderr
    assert asked(box) == ["write ~/app/.git/**"]
