"""What a nested repository names outside its own folder, though the run never writes in it."""

import os

import pytest
from support.box import wait_for
from support.model import allow
from test_control_files import check

LIB = "git init -q; git init -q vendor/lib; mkdir vendor/hk; "
HOOKS = "git -C vendor/lib config core.hooksPath ../hk"


@pytest.mark.parametrize("setup, controls", [
    (HOOKS, ["vendor/hk/pre-commit"]),
    ("git -C vendor/lib config include.path ../../x", ["vendor/x"]),
    ("git -C vendor/lib config core.fsmonitor ../watch", ["vendor/watch"]),
    ("ln -s ../../../hk/x vendor/lib/.git/hooks/pre-push", ["vendor/hk/x"]),
    ("mv vendor/lib/.git/config x; ln -s ../../../x vendor/lib/.git/config", ["x"]),
    ("git -C vendor/lib config core.hooksPath $TMPDIR/hk; mkdir $TMPDIR/hk", ["$TMPDIR/hk/x"]),
    ("git config --global core.hooksPath h; git init -q a/b; ln -s ../hk vendor/lib/h",
     ["vendor/hk/x"]),
    ("git init -q --separate-git-dir vendor/gd a/b", ["vendor/gd/config", "vendor/gd/hooks/x"]),
    ("git init -q --separate-git-dir vendor/gd ~/far", ["vendor/gd/config", "vendor/gd/hooks/x"]),
    ("git init -q --bare srv/app; git -C srv/app config core.hooksPath ../../vendor/hk",
     ["vendor/hk/update", "srv/app/config"]),
], ids=["hooksPath", "include", "setting", "linked hook", "linked config", "temporary", "global",
        "separate", "separate, tree outside", "bare"])
def test_it_is_a_control_file_from_the_first_write(box, setup, controls):
    box.sh(LIB + setup)
    check(box, fails=[f"echo '#' >> {path}" for path in controls], works=["touch vendor/other"])


def test_the_runs_own_bare_repository_is_ordinary_and_its_hook_is_named(box):
    result = check(box, works=["git init -q --bare new", "git -C new config a.b c",
                               "mv new moved", "echo > moved/hooks/update"])
    assert "moved/hooks/update" in result.stderr


@pytest.mark.parametrize("cover", ["git init -q node_modules", "git init -q --bare node_modules"])
def test_a_new_repository_does_not_open_those_below_it(box, cover):
    box.sh("git init -q node_modules/p")
    check(box, works=["touch node_modules/p/x", cover, "! echo >> node_modules/p/.git/config"])


@pytest.fixture
def far(box):
    """The search comes to vendor/lib after its first turn, and stalls on the way until let go."""
    box.sh("""mkdir -p $(seq 300) a/gate hk; git init -q a/gate; git init -q a/b/c/lib
        mkfifo ~/gate; echo old > hk/old; echo gone > hk/gone
        git -C a/b/c/lib config core.hooksPath ../../../../hk
        git -C a/gate config include.path ~/gate""")
    return box


def let_go(box):
    try:
        os.close(os.open(box.home / "gate", os.O_WRONLY | os.O_NONBLOCK))
    except OSError:
        pass


def run_ahead_of_the_search(box, how, script, rest="true"):
    with box.spawn("approvd", *how, "--", "sh", "-ec", f"{script}; echo; {rest}") as process:
        assert process.stdout.readline() == "\n"
        wait_for(lambda: let_go(box) or process.poll() is not None)
        return process.stderr.read()


def test_what_was_written_ahead_of_the_search_is_put_back(far):
    errors = run_ahead_of_the_search(
        far, ["run", "-a", "never"],
        "echo x > hk/new; echo x > hk/old; rm hk/gone; mkdir -p hk; echo x > plain")
    assert far.sh("cat hk/* plain") == "gone\nold\nx\n", errors
    assert errors.count("changed with no review") == 3 and "was put back" in errors
    assert "+++ b/hk/new" in far.sh("approvd diff")


def test_with_no_journal_it_is_moved_away(far):
    errors = run_ahead_of_the_search(far, ["sandbox", "-P", ":workspace"],
                                     "echo x > hk/new; rm hk/gone; echo x > plain")
    assert far.sh("cat hk/* plain") == "old\nx\n", errors
    assert "hk/new was written with no review, and was moved" in errors and "hk/gone" in errors


@pytest.mark.parametrize("hide", ["! mv a 1/a", "chmod 0 a/b", "ln -s hk link"])
def test_a_call_that_could_hide_a_repository_waits_for_the_search(far, hide):
    errors = run_ahead_of_the_search(far, ["run", "-a", "never"], "touch plain",
                                     f"{hide}; echo x > hk/new")
    far.sh("chmod 755 a/b")
    assert "hk/new: Read-only file system" in errors and "no review" not in errors


def test_what_a_review_allowed_after_the_search_stays(far, model):
    model.default = allow()
    errors = run_ahead_of_the_search(far, ["run", "--approve-for-me"], "touch plain",
                                     "ln -s plain link; echo x > hk/new")
    assert far.sh("cat hk/new") == "x\n" and "no review" not in errors
    assert model.requests[0].record["evidence"]["protected"]


@pytest.mark.parametrize("setting, path", [
    ("core.hooksPath own", "own/pre-commit"), ("include.path ../own/x", "own/x"),
    ("core.fsmonitor own/watch", "own/watch")])
def test_what_became_a_control_file_after_it_was_written_stays(far, setting, path):
    far.sh("git init -q")
    errors = run_ahead_of_the_search(
        far, ["run", "--approve-for-me"],
        f"mkdir own; echo '#' > {path}; echo x > hk/new; git config {setting}; touch plain")
    assert far.sh(f"cat {path}; ls hk") == "#\ngone\nold\n", errors
    assert errors.count("changed with no review") == 1


@pytest.mark.parametrize("top, is_found", [
    ("node_modules/p", True), ("node_modules/@s/p", True), ("node_modules/clone/a/lib", True),
    ("@s/p/a/lib", True), ("node_modules/p/a", False), ("node_modules/@s/p/a", False)])
def test_an_installed_package_is_looked_at_but_not_searched(box, top, is_found):
    box.sh(f"mkdir hk; git init -q node_modules/clone; git init -q {top}\n"
           f"git -C {top} config core.hooksPath $PWD/hk")
    check(box, **{"fails" if is_found else "works": ["echo > hk/first"]})
    check(box, works=[f"touch {top}/x", "! echo > hk/second"])
