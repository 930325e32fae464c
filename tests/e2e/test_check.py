"""approvd check, and its agreement with the real Codex."""

import json
import random
import re
import shutil
from pathlib import Path

import pytest
from support import execpolicy, isolation

TEAM = (isolation.REPO / "examples/team.rules").read_text()

STARLARK = [
    'prefix_rule(["a"], "prompt", ["a b"], ["b"], "why")',
    'A = "a"; prefix_rule([A + "", ["b", "c"]],);',
    '"""A note."""\nprefix_rule(pattern = ([["z", "a"]] + ["b"]), decision = \'forbidden\')',
    'prefix_rule(["\\x61", r"b"], justification = "\\u00e9\\t\\101\\q \\\n x" + r"\\n\\"")',
    'prefix_rule(["a", "b"])\nprefix_rule(["a"], "prompt")\nprefix_rule([["a", "x"], "b"])',
    'prefix_rule(["a"], match = ["/bin/a \'x y\'", ["a"], "a # b"], not_match = ["a\\\\ b"])',
    'prefix_rule(["a"], match = ["/bin/a"])\nhost_executable("a", ["/usr/bin/a"])',
    'network_rule("a.example", "https", "deny", "why")',
    'network_rule("a.example:443", "socks5_udp", "prompt")',
    'network_rule("*.example", "https", "allow")',
    'network_rule("https://a.example", "https", "allow")',
    'network_rule("a.example", "ftp", "allow")',
    'network_rule("a.example", "https")',
    'host_executable("a", [])',
    'host_executable("a", ["bin/a"])',
    'host_executable("a", ["/bin/b"])',
    'host_executable("x/a", ["/x/a"])',
    "prefix_rule([])",
    "prefix_rule([[]])",
    'prefix_rule([[["a"]]])',
    'prefix_rule(("a", "b"))',
    'prefix_rule(["a" "b"])',
    'prefix_rule(["a", 1])',
    'prefix_rule(["a"], "deny")',
    'prefix_rule(["a"], "Allow")',
    'prefix_rule(["a"], justification = " ")',
    'prefix_rule(["a"], justification = None)',
    'prefix_rule(["a"], match = "a")',
    'prefix_rule(["a"], match = [""])',
    'prefix_rule(["a"], match = ["a \'"])',
    'prefix_rule(["a"], pattern = ["a"])',
    'prefix_rule(decision = "allow", ["a"])',
    'prefix_rule(["a"], reason = "x")',
    '  prefix_rule(["a"])',
    'prefix_rule(["a"]',
    'prefix_rule([B])',
    'load("x", "y")',
]


@pytest.fixture
def both(box):
    """Gives what Codex and approvd print for one rules file and argv; None for a refusal."""
    codex = execpolicy.command()
    if not codex:
        pytest.skip("Codex is not installed")

    def ask(rules, *argv, flags=()):
        words = ["--rules", rules, *flags, "--", *argv]
        results = box.exec(*codex, *words), box.approvd("check", "--json", *words)
        assert results[1].returncode in (0, 125), results[1].stderr
        return [None if result.returncode else json.loads(result.stdout) for result in results]
    return ask


def test_each_part_is_explained_with_its_rule(box):
    path = box.rules(TEAM)
    result = box.approvd("check", "--shell", "git add a && ls | sudo make; X=push; git $X")
    assert result.returncode == 0
    assert result.stdout == f"""\
prompt: A rule asks for a review of `git push`. A push is seen by the whole team.
  git add a
    -> allow: {path}:5
  ls
    -> routine read
  sudo make
    -> not covered: no rule matches, and it is not a command that is known to only read
    make
      -> not covered: no rule matches, and it is not a command that is known to only read
  X=push
    -> nothing of its own
  git push
    -> prompt: {path}:11 (A push is seen by the whole team.)
"""


@pytest.mark.parametrize("command, decision", [
    ("git add a && git commit -m b", "allow"),
    ("git add a && ls", None),
    ("PATH=. git add a", None),
    ("cd /other && git push", "prompt"),
    ("pnpm publish > /dev/null", "forbidden"),
    ("echo 'npm publish'", None),
    ("rm -rf x", None),
])
def test_named_files_are_used_alone(box, command, decision):
    box.rules('prefix_rule([["git", "ls", "echo"]], "forbidden")')
    result = box.approvd("check", "--rules", box.write("t.rules", TEAM), "--json",
                         "--shell", command)
    assert json.loads(result.stdout).get("decision") == decision


def test_a_broken_file_stops_everything_and_names_its_line(box):
    path = box.rules('prefix_rule(["ls"])\nfor x in []:\n  pass\n')
    result = box.approvd("check", "--", "ls")
    assert (result.returncode, result.stdout) == (125, "")
    assert f"{path}:2" in result.stderr
    assert box.approvd("check").returncode == 125


def test_the_command_cannot_write_to_the_terminal(box):
    assert "\x1b" not in box.approvd("check", "--", "echo", "\x1b[2J").stdout


@pytest.mark.parametrize("text", STARLARK)
def test_files_are_read_as_codex_reads_them(box, both, text):
    theirs, ours = both(box.write("t.rules", text), "a", "b")
    assert ours == theirs


@pytest.mark.parametrize("program", ["/usr/bin/git", "/tmp/git", "/tmp/npm"])
def test_paths_resolve_as_in_codex(box, both, program):
    rules = box.write("t.rules", TEAM)
    for verb in "add", "push", "publish":
        theirs, ours = both(rules, program, verb, flags=["--resolve-host-executables"])
        assert ours == theirs


def test_real_files_agree_with_codex(box, both, corpus):
    chance = random.Random(1)
    outcomes = set()
    for source in sorted(Path(corpus, "rules").iterdir()):
        rules = shutil.copy(source, box.home)
        patterns = re.findall(r"pattern\s*=\s*\[([^\]]*)", source.read_text()) or ['"ls"']
        for pattern in chance.choices(patterns, k=1 if source.stat().st_size > 1e6 else 4):
            argv = re.findall(r'"([^"]*)"', pattern)[:chance.randint(2, 4)] + ["x"]
            theirs, ours = both(rules, *argv)
            assert ours == theirs, (source.name, argv)
            outcomes.add(theirs and theirs.get("decision", "none"))
    assert outcomes == {None, "none", "allow", "prompt", "forbidden"}
