"""What runs in the supervisor's process while the sandbox lives, found from the built objects.

Run as a program, this prints the count for each folder.
"""

import re
import subprocess
from collections import Counter
from functools import cache
from pathlib import Path

import pytest
from support.isolation import REPO, build

LIMIT = 16000

# All that run_execute() reaches is counted, but for the calls of these. Any function whose address
# they come to take, for a thread or a callback, is counted all the same.
LEFT_OUT = {
    "run_setup_init": "before the launch", "launch_command": "the same", "print_plan": "no launch",
    "control_report_make": "once the sandbox is dead", "control_report_finish": "the same",
    "run_journal_end": "the same", "run_setup_release": "the same",
    "plan_new_escalated": "derives a boundary from the run's own", "plan_new_lifted": "the same",
    "lifted_env_build": "reads the launcher's environment",
    "sandbox_launch": "hands an allowed command to another process",
    "sandbox_free": "cleans up after it", "plan_free": "the same",
}
# These callbacks are over when the left-out code returns. Each is the start of FILE:NAME, where
# FILE takes the address. Nothing here excuses a function that starts a thread.
CALLED_AT_ONCE = (
    "policy/", "sandbox/agents/", "sandbox/backend/backend.c:", "sandbox/backend/mount_list.c:",
    "sandbox/cli/credentials/forge_logins.c:", "sandbox/cli/credentials/logins.c:",
    "sandbox/cli/credentials/package_logins.c:", "sandbox/cli/run/control_report.c:",
    "sandbox/cli/run/run.c:prepare_meanwhile",
    "sandbox/cli/run/run_journal.c:mask_values", "sandbox/cli/runs/",
    "sandbox/cli/run/run_start.c:prepare_meanwhile",
    "sandbox/plan/dotfiles.c:add_entry", "sandbox/plan/dotfiles.c:scan_before_launch",
    "sandbox/plan/entries.c:compare_paths", "sandbox/cli/local_reviewer.c:connect_directly",
)
STARTS_THREADS = {"pthread_create", "worker_start", "worker_start_task"}


@cache
def read_objects():
    """Each section with the symbols that it uses, those that it does not just call, and where
    each symbol is."""
    objects = [path for folder in ("policy", "sandbox")
               for path in (build() / f"CMakeFiles/{folder}.dir/{folder}").rglob("*.o")
               if (REPO / str(path).split(".dir/")[1][:-2]).exists()]
    uses, takes, places, source, section = {}, {}, {}, None, None
    for line in subprocess.check_output(["objdump", "-tr", *objects], text=True).splitlines():
        if match := re.match(r".*\.dir/(\S+)\.o: +file format", line):
            source, section = match[1], None
        elif match := re.match(r"RELOCATION RECORDS FOR \[(.*)\]", line):
            section = match[1]
        elif section and (match := re.match(r"\w+ R_\w+ +([\w.]+)", line)):
            uses.setdefault((source, section), set()).add(match[1])
            if not section.startswith(".text"):
                takes.setdefault((source, section), set()).add(match[1])
        elif match := re.match(r"\w+ ([lg]).{6} (\.\S+)\t\w+ (?:\.hidden )?(\S+)", line):
            places[source if match[1] == "l" else None, match[3]] = source, match[2]
    code = subprocess.check_output(["objdump", "-dr", "--no-show-raw-insn", *objects], text=True)
    for match in re.finditer(r"(?m)^(?:\S*\.dir/(\S+)\.o: |Disassembly of section (.*):"
                             r"| +\w+:\t(?!call|jmp|bl?\s).*\n\t+\w+: R_\w+\t([\w.]+))", code):
        source, section = match[1] or source, match[2] or section
        if match[3]:
            takes.setdefault((source, section), set()).add(match[3])
    return uses, takes, places


def name_of(place):
    return re.sub(r"\.(part|isra|constprop|cold|\d).*", "", place[1]).rsplit(".", 1)[1]


def reach(roots):
    """The sections that are counted."""
    uses, takes, places = read_objects()
    assert set(LEFT_OUT) <= {name for _, name in places}
    waiting = [(place, True) for place in roots]
    seen = set(waiting)
    while waiting:
        place, counted = waiting.pop()
        for name in uses.get(place, ()):
            if not (to := places.get((place[0], name), places.get((None, name)))):
                continue
            is_over = (f"{place[0]}:{name_of(to)}".startswith(CALLED_AT_ONCE)
                       and not uses[place] & STARTS_THREADS)
            is_callback = (name in takes.get(place, ()) and to[1].startswith(".text")
                           and name_of(to) != name_of(place) and not is_over)
            step = to, is_callback or (counted and name_of(to) not in LEFT_OUT)
            if step not in seen:
                seen.add(step)
                waiting.append(step)
    return {place for place, counted in seen if counted}


def definition_lines(source, name):
    """Of a function or a table, with its comment and the blank line after it."""
    match = re.search(rf"(?m)^(?:/\*.*\n(?: \*.*\n)*)?[\w}}][^;=(\n]*\b{name}\b[^;]*?"
                      r"(?:\{\n(?:.*\n)*?\}.*|=(?:.*[^;\n]\n|\n)*?.*;)\n",
                      (REPO / source).read_text())
    return match[0].count("\n") + 1 if match else 0


def reached_lines(folder="sandbox/supervisor/"):
    """By file: all of a folder, and the functions and tables elsewhere that it reaches."""
    uses, _, places = read_objects()
    reached = reach([places[None, "run_execute"],
                     *(place for place in uses if place[0].startswith(folder))])
    lines = Counter()
    names = {(place[0], name_of(place)) for place in reached}
    inline = {(str(path.relative_to(REPO)), name) for source, name in names
              for path in (REPO / source).parent.glob("*.h")
              if re.search(rf"static inline [^(]*\b{name}\(", path.read_text())}
    for source, name in names | inline:
        lines[source] += definition_lines(source, name)
    for path in (REPO / folder).rglob("*.[ch]"):
        lines[str(path.relative_to(REPO))] = len(path.read_text().splitlines())
    return lines


def parsers_among(files):
    """What the reviewer answers about an endpoint's rules is not from inside."""
    return [name for name in files if "_protocol." not in name and
            name != "sandbox/asker/reviewer_client.c" and
            name.startswith(("policy/shell/", "policy/mask", "sandbox/inspector/",
                             "sandbox/proxy/", "sandbox/asker/", "sandbox/connector/",
                             "sandbox/agents/", "sandbox/plan/dotfile_restore",
                             "policy/rules/load", "policy/rules/starlark"))]


@pytest.fixture(scope="module")
def files():
    if "CMAKE_BUILD_TYPE:STRING=Debug" not in (build() / "CMakeCache.txt").read_text():
        pytest.skip("an optimised build hides the functions that it inlines")
    return reached_lines()


def test_it_calls_no_masker_or_parser_of_shell_hooks_transcripts_or_the_proxys_protocols(files):
    assert "policy/base/message.c" in files and not parsers_among(files)
    seen = parsers_among(reached_lines("sandbox/cli/"))
    assert {"policy/mask.c", "policy/shell/tree.c"} <= set(seen), "the count cannot see parsers"


def test_threads_and_callbacks_that_the_launch_leaves_behind_are_counted(files):
    assert {"sandbox/backend/mount_watch.c", "sandbox/backend/dotfile_draft.c",
            "sandbox/cli/run/input.c", "sandbox/cli/run/endpoint_rules.c",
            "sandbox/cli/credentials/credential_finder.c"} <= set(files)
    assert "sandbox/backend/native.c" not in files


def test_only_the_connector_looks_up_names():
    callers = {source for (source, _), names in read_objects()[0].items() if "getaddrinfo" in names}
    assert callers == {"sandbox/connector/tcp_connect.c"}


def test_it_is_small_enough_to_audit_and_as_large_as_the_manual_says(files):
    stated = re.search(r"supervisor is ([\d,]+) lines", (REPO / "docs/architecture.md").read_text())
    assert sum(files.values()) < LIMIT
    assert abs(sum(files.values()) - int(stated[1].replace(",", ""))) < 200


if __name__ == "__main__":
    folders = Counter()
    for name, lines in reached_lines().items():
        folders[str(Path(name).parent)] += lines
    for name, lines in [*sorted(folders.items()), ("in all", folders.total())]:
        print(f"{lines:7,} {name}")
