"""approvd diff: a patch that git takes, what it cannot hold, and the terminal."""

import pytest
from support.console import Console
from support.random_edits import describe
from test_undo import run, undo

SET_UP = r"""git init -q; mkdir -p sub/d; cd sub; seq 50 > text; printf 'a\0b' > binary
ln -s text link; echo x | tee tool gone d/in becomes-folder 'with space' >/dev/null; seq 99 > moved
printf 'a\r\n' > crlf; echo '* text=auto filter=f diff=d' > .gitattributes"""
SCRIPT = r"""sed -i s/7/seven/ text; printf '\0\377' >> binary; ln -sf gone link; chmod +x tool
rm -r gone d becomes-folder; mkdir becomes-folder; echo in > becomes-folder/in; echo file > d
mv moved renamed; printf 'no line feed' > 'with space'; : > empty; printf 'b\r\n' >> crlf
echo odd > "$(printf 'q"\\\n\377\033')"; git add text"""


def files(folder):
    return {name: what for name, what in describe(bytes(folder)).items() if what[1]}


def test_git_applies_the_patch(box):
    box.sh(SET_UP.replace("text=auto ", ""))
    box.workspace /= "sub"
    before = files(box.workspace)
    run(box, SCRIPT.replace("; git add text", ""))
    after = files(box.workspace)
    box.sh("approvd diff > ~/patch")
    undo(box)
    assert " sub/text " in box.sh("approvd diff --stat")
    only = box.sh("approvd diff -- tool")
    assert only == "diff --git a/sub/tool b/sub/tool\nold mode 100644\nnew mode 100755\n"
    box.sh("git apply --whitespace=nowarn ~/patch")
    assert files(box.workspace) == after != before


def test_it_tells_what_a_patch_cannot_hold_and_runs_no_configuration(box):
    box.sh(SET_UP)
    run(box, f"cd sub; {SCRIPT}; mkfifo fifo; chmod 600 .gitattributes; echo > $TMPDIR/outside")
    for key in "diff.external", "diff.d.textconv", "filter.f.clean", "core.fsmonitor", "core.pager":
        box.sh(f"for to in --local --global; do git config $to {key} 'touch ~/ran; cat'; done")
    result = box.approvd("diff", env={"GIT_EXTERNAL_DIFF": "touch ~/ran;"})
    assert result.returncode == 0 and "+seven\n" in result.stdout and ".git/" not in result.stdout
    for told in "outside, outside the workspace", "files in .git", "a FIFO", "from 644 to 600":
        assert told in result.stderr
    assert not (box.home / "ran").exists()
    assert not list((box.home / ".local/state/approvd").glob("diff-*"))


def test_it_shows_the_runs_work_or_says_that_it_cannot(box):
    box.sh("echo old | tee a b")
    first = run(box, "echo one | tee a b; /bin/sh -c 'echo two > a'")
    run(box, "echo later > a")
    box.sh("echo mine > b")
    result = box.approvd("diff", first)
    assert result.returncode == 1 and "changed b, which has changed since" in result.stderr
    assert "-old\n+two\n" in result.stdout and "mine" not in result.stdout
    assert "-one\n+two\n" in box.sh(f"approvd diff {first} --since 3")


@pytest.mark.parametrize("pager", ["", "sed s/^/paged:/"])
def test_a_terminal_gets_colour_and_a_pager_and_no_control_of_the_agents(box, pager):
    run(box, r"printf '\033]0;title\007\tx\r\302\233\n' > a")
    with Console(box, "approvd", "diff", env={"PAGER": pager, "TERM": "xterm"}) as console:
        assert console.wait() == 0
    assert "\033[32m+" in console.screen and "\tx" in console.screen
    assert ("paged:" in console.screen) == bool(pager)
    assert not {"\033]", "\007", "x\r", "\x9b"} & {
        console.screen[i:i + n] for i in range(len(console.screen)) for n in (1, 2)}
    assert "+\033]0;title" in box.sh("approvd diff", env={"PAGER": pager})
