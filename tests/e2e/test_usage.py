"""The front command itself: help, version and what it links."""

from support import isolation


def test_help_lists_the_commands_and_an_unknown_one_is_misuse(box):
    assert "escalate" in box.approvd("--help").stdout
    result = box.approvd("launch")
    assert result.returncode == 125
    assert 'unknown command "launch"' in result.stderr


def test_approvd_loads_none_of_the_reviewers_libraries(box):
    loaded = box.sh(f"ldd {isolation.scratch()}/bin/approvd")
    assert "libc.so" in loaded
    for heavy in "libcurl", "libmicrohttpd", "libsqlite3", "libpq":
        assert heavy not in loaded
