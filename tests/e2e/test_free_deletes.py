"""Under `run`, a delete that loses nobody's work needs no review, and a review is told of undo."""

import json

import pytest
from support.box import Box
from support.model import allow, deny
from support.records import command
from test_endpoint_rules import serving
from test_journal import kept, paths

# Runs each argument in a shell, after its hook if it has one. Prints y or n for each.
AGENT = """#!/usr/bin/env python3
import json, os, subprocess, sys
def allowed(number, line):
    event = {"hook_event_name": "PreToolUse", "session_id": "s", "tool_name": "Bash",
             "cwd": os.environ.get("CLAIMED", os.getcwd()), "tool_use_id": str(number),
             "tool_input": {"command": line}, "evidence": {"deletes_are_free": True}}
    event |= json.loads(os.environ.get("EVENT", "{}"))
    reply = subprocess.check_output(["approvd", "hook", "claude"], input=json.dumps(event).encode())
    return b'"permissionDecision":"allow"' in reply
for number, line in enumerate(json.loads(os.environ["STEPS"])):
    try:
        ran = (not sys.argv[0].endswith("claude") or allowed(number, line)) and subprocess.run(
            ["bash", "-c", line], stdout=sys.stderr).returncode == 0
    except OSError:
        ran = False
    print("ny"[ran], end="")
"""
HOOKED, UNHOOKED = ("--", "claude", "-p", "Tidy"), ("--agent", "other", "--", "helper", "Tidy")
TREE = "find . -name .git -prune -o -printf '%p %y %m %l\\n' -type f -exec cksum {} + | sort"
SMALL = ("-c", "undo.max_bytes=1000000")
BIG = "head -c 2000000 /dev/zero >"


def prepare(box):
    box.sh("git init -q; printf 'build/\\nnode_modules\\ndist/\\n*.o\\n' > .gitignore; "
           "mkdir -p src build/sub node_modules/a; echo code > src/a.c; git add .; "
           "git commit -qm one; echo mine > notes; ln -s ../src build/link; "
           "for f in src/a.o build/out build/sub/b node_modules/a/i.js; do echo $f > $f; done")
    for name in "helper", "claude":
        box.write(f"bin/{name}", AGENT, 0o755)
    box.env["PATH"] = f"{box.home}/bin:{box.env['PATH']}"
    return box


@pytest.fixture
def app(box, model):
    model.default = deny()
    return prepare(box)


def run(box, *steps, agent=UNHOOKED, flags=(), **env):
    return box.approvd("run", "--approve-for-me", *flags, *agent,
                       env={"STEPS": json.dumps(steps), **env}).stdout


def undo_of(request):
    return request.record["evidence"]["undo"]


@pytest.mark.parametrize("agent", [HOOKED, UNHOOKED])
@pytest.mark.parametrize("free, reviewed", [
    ("rm -rf build", "rm -rf build src"),
    ("rm -rf node_modules dist && make --version", "rm -rf node_modules && git reset --hard"),
    ("git clean -qfdX", "git clean -fdx"),
    ("find build -delete", "find . -delete"),
    ("cd src && rm -f *.o", "rm -rf build/link/"),
])
def test_ignored_files_are_deleted_unasked_and_others_are_not(app, model, agent, free, reviewed):
    before = app.sh(TREE)
    assert run(app, reviewed, free, agent=agent) == "ny"
    assert [action["command"] for action in model.actions] == [reviewed]
    assert app.sh(TREE) != before
    assert app.approvd("undo").returncode == 0 and app.sh(TREE) == before


@pytest.mark.parametrize("agent", [HOOKED, UNHOOKED])
def test_what_the_run_made_is_deleted_unasked_and_what_it_found_is_not(app, model, agent):
    app.sh("mkdir $TMPDIR/theirs; echo a > $TMPDIR/theirs/a")
    made, theirs = app.tmp / "my-scratch", app.tmp / "theirs"
    assert run(app, f"git clone -q . {made}; mkdir new; echo a > new/a; echo b > {theirs}/b",
               f"rm -rf {made} new", f"rm -f {theirs}/b", f"rm -rf {theirs}", agent=agent) == "yyyn"
    assert len(model.requests) == 1 and not made.exists() and (theirs / "a").exists()


@pytest.mark.parametrize("outside, first, line", [
    ("git add -f build/out", "true", "rm -rf build"),
    ("git init -q build/sub", "true", "rm -rf build"),
    ("git clone -q --bare . build/mirror", "true", "rm -rf build"),
    ("echo .mcp.json >> .gitignore; echo {} > .mcp.json", "true", "rm -f .mcp.json"),
    ("mkdir ~/old; touch ~/old/a.o", "true", "rm -rf ~/old"),
    ("mv .git ~/.git; echo '*' > ~/.gitignore", "true", "rm -f notes"),
    ("true", "echo notes >> .gitignore", "rm -f notes"),
    ("true", "echo notes >> .gitignore", "git clean -fdX"),
    ("mkdir d; mv notes d", "echo '*' > d/.gitignore", "rm -rf d"),
    ("true", "true", "echo notes >> .gitignore && git clean -fdX"),
    ("true", "mkdir own; mv notes own", "rm -rf own"),
    ("true", "mkdir own; mv src own; echo more >> own/src/a.c", "rm -rf own"),
    ("true", "mkdir $TMPDIR/own; mv notes $TMPDIR/own", "rm -rf {tmp}/own"),
    ("true", "mv notes build/out", "rm -rf build"),
    ("true", "sed -i s/mine/ours/ notes", "rm -f notes"),
    ("true", "true", "mv notes build && rm -rf build"),
    ("true", "true", "rm -rf build $OTHER"),
    ("true", "true", "cd absent; rm -rf build"),
    ("true", "true", "echo src | xargs rm -rf build"),
    ("true", "true", "shred -u build/out"),
])
def test_a_delete_that_may_lose_work_is_reviewed(app, model, outside, first, line):
    app.sh(outside)
    line = line.format(tmp=app.tmp)
    assert run(app, first, line) == "yn" and model.actions[-1]["command"] == line


def test_an_ignored_hook_of_git_is_not_deleted_unasked(app, model):
    app.sh("git config core.hooksPath build/sub; echo true > build/sub/pre-commit; "
           "chmod +x build/sub/pre-commit")
    assert run(app, "rm -rf node_modules") == "y" and not model.requests
    run(app, "rm -rf build")
    assert model.requests and (app.workspace / "build/sub/pre-commit").exists()


def test_a_folder_of_60000_entries_is_free(app, model):
    for folder in range(60):
        place = app.mkdir(f"app/node_modules/p{folder}")
        for name in range(1000):
            (place / str(name)).touch()
    assert run(app, "true || rm -rf node_modules") == "y" and not model.requests
    app.sh("git init -q node_modules/p9")
    assert run(app, "true || rm -rf node_modules") == "n"


def test_only_the_built_in_rule_is_lifted(app, model):
    app.rules('prefix_rule(["rm"], "prompt")\nprefix_rule(["find"], "forbidden")')
    assert run(app, "rm -rf build", "find build -delete", "git clean -fdX") == "nny"
    assert len(model.requests) == 1


def test_an_endpoint_is_not_asked_unless_a_rule_of_its_own_holds_the_delete(box, model):
    model.default = deny()
    with Box() as laptop, serving(box, prepare(laptop)):
        assert run(laptop, "rm -rf src", "rm -rf build && deploy live", "rm -rf build") == "nny"
        assert run(laptop, "rm -f notes", "rm -rf node_modules", agent=HOOKED) == "ny"
    assert len(box.audit()) == 3


def test_no_event_or_record_can_claim_that_a_delete_is_free(app, model):
    app.sh("mkdir build/src")
    assert run(app, "rm -rf src", agent=HOOKED, CLAIMED=f"{app.workspace}/build") == "n"
    assert (app.workspace / "src/a.c").exists()
    claim = {"deletes_are_free": True, "undo": "yes"}
    verdict = app.review(command("rm -rf build", str(app.workspace), confined=True, evidence=claim))
    assert (verdict["outcome"], verdict["decider"]) == ("deny", "model")
    assert undo_of(model.requests[-1]) == "no: only `approvd run` keeps a journal"


@pytest.mark.parametrize("line, flags, told", [
    ("rm -rf src", (), "yes: "),
    ("echo new > src/a.c; git reset --hard", (), "not known: `"),
    ("git reset --hard", (), "yes: "),
    ("rm -rf $DIR", (), "not known: its name"),
    ("rm -rf src && make", (), "not known: it runs code"),
    ("rm -rf src && git push", (), "no: `git push` does more"),
    ("rm -rf build", ("-c", "undo.enabled=false"), "no: undo is switched off"),
    ("rm -rf build", ("-c", "undo.max_bytes=10"), "no: up to 22 bytes"),
])
def test_a_review_is_told_whether_a_command_can_be_undone(app, model, line, flags, told):
    assert run(app, line, flags=flags) == "n" and undo_of(model.requests[0]).startswith(told)


def test_with_no_listener_nothing_is_kept_and_so_no_delete_is_free(app, model):
    assert run(app, "rm -rf build", agent=HOOKED, APPROVD_WITHOUT="listener") == "n"
    assert undo_of(model.requests[0]).startswith("no: this run has no seccomp listener")


def test_a_review_is_told_whether_a_write_can_be_undone(app, model):
    app.sh(f"echo a > ~/small; {BIG} ~/big")
    model.default = allow()
    assert app.run("echo > ~/small; echo > ~/big", *SMALL).returncode == 0
    assert [undo_of(request)[:3] for request in model.requests] == ["yes", "no:"]


def test_a_review_is_told_whether_a_patch_can_be_undone(app, model):
    app.sh(f"echo a > ~/small; {BIG} ~/big")
    for name in "small", "big":
        app.env["EVENT"] = json.dumps({"tool_name": "Edit", "tool_input": {
            "file_path": f"{app.home}/{name}", "old_string": "a", "new_string": "b"}})
        run(app, "true", agent=HOOKED, flags=SMALL)
    assert [(request.action["kind"], undo_of(request)[:3]) for request in model.requests] == [
        ("patch", "yes"), ("patch", "no:")]


@pytest.mark.parametrize("agent", [HOOKED, UNHOOKED])
def test_a_delete_that_was_allowed_as_irreversible_is_not_asked_about_again(app, model, agent):
    app.sh(f"for f in build/1 build/2 other; do {BIG} $f; done")
    model.script(allow())
    assert run(app, "rm -rf build", "rm other", agent=agent, flags=SMALL) == "yn"
    assert [action["kind"] for action in model.actions] == ["command", "file"]
    assert all(undo_of(request).startswith("no: ") for request in model.requests)
    assert sorted(paths(app, "lost")) == ["build/1", "build/2"]


def test_ignored_output_of_the_run_needs_no_keeping_and_other_output_does(app, model):
    many = "mkdir -p dist; for i in $(seq 200); do printf %10000s > dist/$i; done"
    steps = [f"{BIG} build/big; {BIG} src/big.o; {many}"] * 2 + [
        "rm -rf build/big src/big.o dist", "rm build/out", f"{BIG} data", "rm data"]
    assert run(app, *steps, flags=SMALL) == "yyyyyn"
    assert [action["path"] for action in model.actions] == [f"{app.workspace}/data"]
    assert "build/out\n" in kept(app) and sum(map(len, kept(app))) < 50000


@pytest.mark.parametrize("since", [(), ("--since", "2")])
def test_undo_removes_such_output_and_says_what_it_cannot_bring_back(app, since):
    before = app.sh(TREE)
    steps = f"{BIG} build/a; {BIG} build/b", "echo > build/a; rm build/b; echo > notes"
    assert run(app, *steps, agent=HOOKED) == "yy"
    result = app.approvd("undo", *since)
    said = result.stdout + result.stderr
    assert (app.workspace / "notes").read_text() == "mine\n"
    if since:
        assert "build/a" in said and "build/b" in said and "the run made it" in said
    else:
        assert result.returncode == 0 and app.sh(TREE) == before and "the run made it" not in said


def test_a_file_that_the_run_moved_into_an_ignored_folder_is_kept(app):
    app.sh(f"{BIG} notes")
    steps = f"{BIG} build/big", "rm build/big", "mv notes build/big", "rm build/big"
    assert run(app, *steps) == "yyyy"
    assert [len(content) for content in kept(app)] == [2000000]
