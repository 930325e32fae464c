"""The front command itself: help, version and what it links."""

import re

from support import isolation
from support.console import Console
from support.model import deny


def test_help_lists_the_commands_and_an_unknown_one_is_misuse(box):
    assert "escalate" in box.approvd("--help").stdout
    result = box.approvd("launch")
    assert result.returncode == 125
    assert 'unknown command "launch"' in result.stderr


def test_the_version_is_the_changelogs_latest(box):
    latest = re.search(r"^## (\d.+)", (isolation.REPO / "CHANGELOG.md").read_text(), re.M)[1]
    assert box.approvd("--version").stdout == f"approvd {latest}\n"


def test_a_terminal_gets_no_colour(box, model):
    model.default = deny(reason="Not \x1b[31masked for.")
    script = ("approvd run --approve-for-me -- touch ~/out; approvd audit list;"
              "approvd audit stats; approvd check -- rm -rf src; approvd doctor")
    with Console(box, "sh", "-c", script, env={"TERM": "xterm", "NO_COLOR": "1"}) as console:
        console.wait()
    assert console.screen.count("asked for") >= 3
    assert not re.search(r"\x1b\[[0-9;]*[1-9][0-9;]*m", console.screen)


def test_approvd_loads_none_of_the_reviewers_libraries(box):
    loaded = box.sh(f"ldd {isolation.scratch()}/bin/approvd")
    assert "libc.so" in loaded
    for heavy in "libcurl", "libmicrohttpd", "libsqlite3", "libpq":
        assert heavy not in loaded
