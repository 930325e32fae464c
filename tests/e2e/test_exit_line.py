"""The line at the end of a run: how much changed, and which uncommitted work was deleted."""

import pytest
from support.runs import exit_line, listed

SET_UP = """git init -q; mkdir src build
printf 'build/\\n*.log\\n!keep.log\\n' > .gitignore
for name in clean touched edited staged same-size; do echo one > src/$name; done
git add .; git commit -qm first
touch -d 2020-01-01 src/touched; echo more >> src/edited; echo two > src/same-size
echo more >> src/staged; git add src/staged
for name in notes build/out a.log keep.log; do echo work > $name; done
"""


def named(result):
    line = exit_line(result)
    assert "checked" not in line
    return set(line.partition("deleted uncommitted work: ")[2].split(", ")) - {""}


@pytest.mark.parametrize("script, expected", [
    ("rm -r src", {"src/edited", "src/staged", "src/same-size"}),
    ("rm -r build a.log keep.log notes src/clean", {"keep.log", "notes"}),
    ("mv notes moved; mv src lib; echo new > new; rm new", set()),
    # What counts is how git saw each file before the run.
    ("rm .gitignore a.log build/out", set()),
    ("echo notes >> .gitignore; rm notes", {"notes"}),
    ("git rm -q src/clean; git rm -qf src/staged; git commit -qm gone", {"src/staged"}),
    ("git pack-refs --all; git checkout -qb other; git add -A; git commit -qm all; "
     "rm notes src/clean", {"notes"}),
    ("git clean -fdxq", {"notes", "keep.log"}),
])
def test_deleted_uncommitted_work_is_named(box, script, expected):
    box.sh(SET_UP)
    assert named(box.run(script)) == expected


def test_each_file_is_judged_by_its_own_repository(box):
    box.sh("""git init -q; echo a > a; git add a; git commit -qm a; git worktree add -q linked
              git init -q unborn; git init -q gone; echo b > unborn/b; git -C unborn add b
              echo c > linked/c; echo '*x' > .gitignore; touch ':odd*' 'é"x'""")
    result = box.approvd("run", "--yolo", "--", "sh", "-c",
                         "rm -rf linked/a linked/c unborn/b gone :odd* *x")
    assert named(result) == {"linked/c", "unborn/b", "gone/.git", ":odd*"}


def test_many_files_are_named_in_short_and_ignored_ones_hide_none(box):
    box.sh("git init -q; echo modules/ > .gitignore; echo '*.o' >> .gitignore; mkdir modules work\n"
           "for n in $(seq 100); do touch modules/$n $n.o work/$n; done; touch z")
    assert named(box.run("rm -r modules *.o z")) == {"z"}
    assert exit_line(box.run("rm -r work")) == (
        "100 files changed; deleted uncommitted work: "
        "work/1, work/10, work/100, work/11, work/12 and more")


def test_the_repositorys_own_programs_do_not_run(box):
    program = box.write("app/program", f"#!/bin/sh\ntouch {box.home}/ran\n", 0o755)
    box.sh(SET_UP + f"echo '* filter=f' > .gitattributes; git config filter.f.clean {program}\n"
           f"git config core.fsmonitor {program}")
    assert named(box.run("rm notes src/touched")) == {"notes"}
    assert not (box.home / "ran").exists()


def test_what_git_cannot_tell_is_not_taken_for_committed(box):
    box.sh(SET_UP + "echo rubbish > .git/index")
    assert "not every deleted file could be checked" in exit_line(box.run("rm notes"))


def test_the_line_counts_and_names_losses_and_is_left_out_if_nothing_changed(box):
    for script in "true", "echo a > a; rm a", "echo a > $TMPDIR/new", ": >> $TMPDIR/new":
        assert "changed" not in box.run(script).stderr
    assert exit_line(box.run("rm $TMPDIR/new")) == "1 file changed in .git and temporary folders"
    assert exit_line(box.run("mkdir d")) == "1 folder changed"
    result = box.run("seq 2000 > large; echo b > d/b")
    assert result.stderr.endswith(
        f"approvd: 2 files changed; to undo: approvd undo {listed(box)[0]['id'][:8]}\n")
    assert exit_line(box.run("rm large d/b", "-c", "undo.max_bytes=1000")) == (
        "2 files changed; could not be kept: large")
    assert "changed" not in box.run("touch c", "-c", "undo.enabled=false").stderr
