"""Finding a run, reading what it did and taking it back, as its user would."""

import pytest
from support.runs import listed, report


def run(box, script, **options):
    result = box.run(script, **options)
    assert result.returncode == 0, result.stderr
    return listed(box, "--all")[0]["id"]


def text(box, name):
    return (box.workspace / name).read_text()


@pytest.mark.parametrize("first, second", [
    ("rm a", "echo theirs > a"),
    ("mv a b", "echo theirs > c; mv c a"),
    ("echo mine >> a", "sed -i s/.*/theirs/ a"),
    ("echo mine > a", "rm a; echo theirs > a"),
])
def test_two_runs_on_one_file_are_told_apart_and_undone_newest_first(box, first, second):
    box.sh("echo old > a")
    with box.spawn("approvd", "run", "--", "sh", "-c", f"{first}; echo; read _") as live:
        live.stdout.readline()
        one, two = listed(box)[0]["id"], run(box, second)
        live.communicate("\n")
    assert "left alone a" in box.approvd("undo", one).stderr
    assert text(box, "a").startswith("theirs")
    assert "theirs" not in box.approvd("diff", one).stdout
    box.sh(f"approvd undo {two}; approvd undo {one}")
    assert text(box, "a") == "old\n"


def test_a_run_in_a_subfolder_is_found_from_above_it_in_its_repository(box):
    box.sh("git init -q; git init -q lib; mkdir -p src/deep docs; echo old > src/deep/a")
    run(box, "echo older > top")
    deep = run(box, "rm a", cwd=box.workspace / "src/deep")
    run(box, "echo other > b", cwd=box.workspace / "lib")
    for folder, found in (".", True), ("src", True), ("docs", False), ("lib", False), ("..", False):
        assert (deep in [row["id"] for row in listed(box, cwd=box.workspace / folder)]) == found
    box.sh("approvd undo")
    assert (text(box, "src/deep/a"), text(box, "top")) == ("old\n", "older\n")


def test_a_home_under_git_does_not_gather_the_runs_below_it(box):
    box.sh("git init -q ~")
    run(box, "true")
    assert listed(box) and not listed(box, cwd=box.home)
