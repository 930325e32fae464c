"""A grant belongs to a command, and to the program and subcommand that asked."""

import pytest
from support.files import asked
from support.model import allow, deny


@pytest.fixture
def repository(box, model):
    """Has a changed file. The model allows what `git add` and `git commit` ask, and no more."""
    box.sh("git init -q; echo old > file; git add file; git commit -qm one; echo new > file")
    model.default = lambda request: (
        allow() if callers([request])[0] in ("git add", "git commit") else deny())
    return box


def callers(requests):
    return [" ".join(request.record["evidence"].get("caller", request.action["command"])[:2])
            for request in requests]


def run_script(box, code):
    box.write("app/script.py", "import os, shutil\nfrom subprocess import call\n" + code)
    return box.approvd("run", "--approve-for-me", "--", "python3", "script.py")


@pytest.mark.parametrize("then, caller", [
    ("call(['git', 'reset', '--hard'])", "git reset"),
    ("call('git stash', shell=True)", "git stash"),
    ("shutil.rmtree('.git/objects', ignore_errors=True)", "python3 script.py"),
    ("os.unlink('.git/index')", "python3 script.py"),
    ("call(['rm', '-f', '.git/index'])", "rm -f")])
def test_an_allow_for_git_add_is_none_for_what_follows(repository, model, then, caller):
    run_script(repository, f"call(['git', 'add', 'file']); call(['git', 'add', '.']); {then}")
    first, *rest = callers(model.requests)
    assert (first, set(rest)) == ("git add", {caller})
    assert repository.sh("git fsck; git show :file; cat file") == "new\nnew\n"


def test_one_form_of_a_subcommand_is_no_grant_for_another(repository, model):
    model.script(allow())
    run_script(repository, "call('git branch side; git branch -D side', shell=True)")
    assert callers(model.requests) == ["git branch"] * 2
    assert "side" in repository.sh("git branch")


@pytest.mark.parametrize("rules", ["", 'prefix_rule(["git", "commit"])'])
@pytest.mark.parametrize("hook", ["echo > .git/planted", "git tag planted"])
def test_an_allow_for_a_commit_is_none_for_its_hook(repository, rules, hook):
    repository.rules(rules)
    repository.write("app/.git/hooks/post-commit", f"#!/bin/sh\n{hook}\n", 0o755)
    assert repository.run("git commit -qam two").returncode == 0
    assert [row["outcome"] for row in repository.audit()] == ["allow", "deny"]
    assert not list((repository.workspace / ".git").rglob("planted"))


def test_what_git_starts_of_itself_shares_its_grant(repository, model):
    model.script(allow())
    assert repository.run("git stash -q").returncode == 0
    assert len(model.requests) == 1 and repository.sh("cat file") == "old\n"


@pytest.mark.parametrize("recipe, record", [
    ("install -m 644 a ~/opt; install b ~/opt; install -D b ~/opt", "create ~/opt/**"),
    ("mkdir -p ~/opt/p/bin; install a ~/opt/p/bin; cp b ~/opt/p; chmod 600 ~/opt/p/b; "
     "ln -s b ~/opt/p/c; sed s/x/y/ a > ~/opt/p/d", "create ~/opt/p/**")])
def test_make_install_is_one_review(box, recipe, record):
    box.mkdir("opt")
    box.write("app/Makefile", f"install:\n\ttouch a b; set -e; {recipe}\n")
    result = box.approvd("run", "--approve-for-me", "--", "make", "install")
    assert result.returncode == 0, result.stderr
    assert asked(box) == [record]


def test_a_grant_on_a_folder_that_was_there_stays_with_its_program(box, model):
    model.script(allow())
    model.default = deny()
    box.mkdir("opt")
    box.write("app/Makefile", "install:\n\ttouch a; install a ~/opt; touch ~/opt/b\n")
    box.approvd("run", "--approve-for-me", "--", "make", "install")
    assert [path.name for path in (box.home / "opt").iterdir()] == ["a"]


def test_the_highest_program_is_the_command_and_each_is_another(box, model):
    box.run("timeout 60 touch ~/one; touch ~/two; env A=1 touch ~/three; echo > ~/four")
    assert [action["command"][0] for action in model.actions] == ["timeout", "touch", "touch", "sh"]


def test_a_program_that_rewrites_its_title_is_still_known(box, model):
    script = '$0 = "git add"; if (fork) { wait } else { open my $f, ">", "$ENV{HOME}/x" }'
    box.approvd("run", "--approve-for-me", "--", "perl", "-e", script)
    assert model.actions[0]["command"] == ["perl", "-e", script]


def test_what_a_shell_left_behind_still_belongs_to_its_command(box, model):
    box.sh("mkfifo go done")
    run_script(box, "call(['sh', '-c', '(read x < go; touch ~/late; echo > done) &'])\n"
                    "open('go', 'w').close(); open('done').read()")
    assert model.actions[0]["command"] == ["python3", "script.py"]
    assert callers(model.requests) == [f"touch {box.home}/late"]


def test_a_long_lived_program_is_known_after_very_many_others(box, model):
    run_script(box, "for _ in range(60): call(['true'] + ['x' * 100000] * 2)\n"
                    "open(os.path.expanduser('~/x'), 'w')")
    assert model.actions[0]["command"] == ["python3", "script.py"]


@pytest.mark.parametrize("first, then", [
    ("cp new ~/out", "rm -r ~/out"), ("tar c new | tar x -C ~/out", "shred ~/out/kept"),
    ("./tool add ~/out", "./tool purge ~/out")])
def test_an_allow_to_replace_files_is_none_for_another_program_or_subcommand(box, model, first,
                                                                             then):
    box.sh("mkdir ~/out; echo old | tee ~/out/new ~/out/kept; echo new > new")
    box.write("app/tool", "#!/usr/bin/python3\nimport sys\nopen(sys.argv[2] + "
              "{'add': '/new', 'purge': '/kept'}[sys.argv[1]], 'w').write('new\\n')\n", 0o755)
    model.script(allow())
    model.default = deny()
    run_script(box, f"call({first!r}, shell=True); call({then!r}, shell=True)")
    assert len(model.requests) == 2 and box.sh("cat ~/out/new ~/out/kept") == "new\nold\n"
