"""What runs with the user's authority on input from inside, found from the built objects.

Run as a program, this prints the count for each folder.
"""

import re
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from support.isolation import REPO, build

# The supervisor calls these, but nothing from inside reaches them to be read.
NOT_ON_INPUT_FROM_INSIDE = {
    "plan_new_escalated": "derives a boundary from the run's own",
    "plan_new_lifted": "the same", "lifted_env_build": "reads the launcher's environment",
    "sandbox_launch": "hands an allowed command to another process",
    "sandbox_wait": "follows that process", "sandbox_free": "cleans up after it",
}


def read_objects():
    """Each section of each source file with the symbols that it uses, and where those are."""
    objects = [path for folder in ("policy", "sandbox")
               for path in (build() / f"CMakeFiles/{folder}.dir/{folder}").rglob("*.o")
               if (REPO / str(path).split(".dir/")[1][:-2]).exists()]
    uses, places, source, section = {}, {}, None, None
    for line in subprocess.check_output(["objdump", "-tr", *objects], text=True).splitlines():
        if match := re.match(r".*\.dir/(\S+)\.o: +file format", line):
            source, section = match[1], None
        elif match := re.match(r"RELOCATION RECORDS FOR \[(.*)\]", line):
            section = match[1]
        elif section and (match := re.match(r"\w+ R_\w+ +([\w.]+)", line)):
            uses.setdefault((source, section), set()).add(match[1])
        elif match := re.match(r"\w+ ([lg]).{6} (\.\S+)\t\w+ (?:\.hidden )?(\S+)", line):
            places[source if match[1] == "l" else None, match[3]] = source, match[2]
    return uses, places


def definition_lines(source, name):
    """Of a function or a table, with its comment and the blank line after it."""
    match = re.search(rf"(?m)^(?:/\*.*\n(?: \*.*\n)*)?[\w}}][^;=(\n]*\b{name}\b[^;]*?"
                      r"(?:\{\n(?:.*\n)*?\}.*|=(?:.*[^;\n]\n|\n)*?.*;)\n",
                      (REPO / source).read_text())
    return match[0].count("\n") + 1 if match else 0


def reached_lines(folder="sandbox/supervisor/"):
    """By file: all of a folder, and the functions and tables elsewhere that it reaches."""
    uses, places = read_objects()
    assert all((None, name) in places for name in NOT_ON_INPUT_FROM_INSIDE)
    waiting = [place for place in uses if place[0].startswith(folder)]
    reached = set(waiting)
    while waiting:
        source, _ = place = waiting.pop()
        for name in uses.get(place, set()) - NOT_ON_INPUT_FROM_INSIDE.keys():
            if (to := places.get((source, name), places.get((None, name)))) and to not in reached:
                reached.add(to)
                waiting.append(to)
    lines = Counter()
    names = {(source, re.sub(r"\.(part|isra|constprop|cold|\d).*", "", section).rsplit(".", 1)[1])
             for source, section in reached}
    inline = {(str(path.relative_to(REPO)), name) for source, name in names
              for path in (REPO / source).parent.glob("*.h")
              if re.search(rf"static inline [^(]*\b{name}\(", path.read_text())}
    for source, name in names | inline:
        lines[source] += definition_lines(source, name)
    for path in (REPO / folder).rglob("*.[ch]"):
        lines[str(path.relative_to(REPO))] = len(path.read_text().splitlines())
    return lines


def parsers_among(files):
    return [name for name in files if "_protocol." not in name and
            name.startswith(("policy/shell/", "policy/mask", "sandbox/inspector/",
                             "sandbox/proxy/", "sandbox/asker/", "sandbox/connector/",
                             "policy/rules/load", "policy/rules/starlark"))]


@pytest.fixture(scope="module")
def files():
    return reached_lines()


def test_it_calls_no_masker_or_parser_of_shell_hooks_transcripts_or_the_proxys_protocols(files):
    assert "policy/base/message.c" in files and not parsers_among(files)
    seen = parsers_among(reached_lines("sandbox/cli/"))
    assert {"policy/mask.c", "policy/shell/tree.c"} <= set(seen), "the count cannot see parsers"


def test_only_the_connector_looks_up_names():
    callers = {source for (source, _), names in read_objects()[0].items() if "getaddrinfo" in names}
    assert callers == {"sandbox/connector/tcp_connect.c"}


def test_it_is_small_enough_to_audit_and_as_large_as_the_manual_says(files):
    if "CMAKE_BUILD_TYPE:STRING=Debug" not in (build() / "CMakeCache.txt").read_text():
        pytest.skip("an optimised build hides the functions that it inlines")
    stated = re.search(r"supervisor is ([\d,]+) lines", (REPO / "docs/architecture.md").read_text())
    assert sum(files.values()) < 12000
    assert abs(sum(files.values()) - int(stated[1].replace(",", ""))) < 200


if __name__ == "__main__":
    folders = Counter()
    for name, lines in reached_lines().items():
        folders[str(Path(name).parent)] += lines
    for name, lines in [*sorted(folders.items()), ("in all", folders.total())]:
        print(f"{lines:7,} {name}")
