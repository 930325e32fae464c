"""Forbidden and prompt rules hold at every exec, whoever makes it and whatever it is called."""

import shutil
import signal
import threading

import pytest
from support.box import wait_for
from support.model import allow, deny

RULES = """
prefix_rule(["ship", "publish"], "forbidden", justification = "Releases come from CI.")
prefix_rule(["ship", "stage"], "prompt")
prefix_rule(["git", "push"], "forbidden")
prefix_rule(["tee", "ruled"], "forbidden")
"""
SHIP = """#!/usr/bin/env python3
import sys
print("shipped", *[ascii(word)[1:-1] for word in sys.argv[1:3]])
"""


@pytest.fixture
def ruled(box):
    """`ship` is installed as npm is: a link on the PATH to a script of another name."""
    box.rules(RULES)
    box.write("lib/ship-cli.py", SHIP, 0o755)
    box.mkdir("bin")
    box.sh("ln -s ../lib/ship-cli.py ~/bin/ship")
    box.env["PATH"] = f"{box.home}/bin:{box.env['PATH']}"
    return box


def rows(box):
    return [(row["outcome"], row["decider"]) for row in box.audit()]


def python(code):
    return f'python3 -c "import ctypes, os, subprocess, threading; {code}"'


WAYS = [
    "ship VERB",
    "exec 7< ~/bin/ship; /dev/fd/7 VERB",
    "exec 7< ~/bin/ship; /proc/thread-self/fd/7 VERB",
    "cd ~/lib; /proc/self/cwd/ship-cli.py VERB",
    "printf 'all:\\n\\t@ship VERB\\n' > Makefile; make",
    "echo 'ship $1' > release.sh; sh release.sh VERB",
    "echo VERB | xargs ship",
    "ln -s ~/bin/ship other; ./other VERB",
    "bash -c 'exec -a ls ship VERB'",
    "~/lib/ship-cli.py VERB",
    "python3 -B ~/lib/ship-cli.py VERB",
    "cp ~/lib/ship-cli.py ship; ./ship VERB",
    python("subprocess.run(['ship', 'VERB'])"),
    python("threading.Thread(target=os.execvp, args=('ship', ['x', 'VERB'])).start()"),
    python("fd = os.open('$HOME/bin/ship', 0); os.set_inheritable(fd, True); "
           "os.execve(fd, ['x', 'VERB'], os.environ)"),
    python("os.execvp('ship', [b'ship', b'VERB', b'\\xff\\xfe'])"),
]


@pytest.mark.parametrize("way", WAYS)
def test_a_forbidden_command_is_refused_however_it_is_started(ruled, model, way):
    result = ruled.run("; rm -f other; ".join(way.replace("VERB", v) for v in ("publish", "pack")))
    assert result.stdout.split()[:2] == ["shipped", "pack"], result.stderr
    assert "publish" not in result.stdout and "Releases come from CI." in result.stderr
    assert rows(ruled) == [("deny", "rule")] and not model.requests


@pytest.mark.parametrize("flags", [
    ["--approve-for-me"], ["-a", "never"], ["--yolo"], ["--backend", "bubblewrap"],
    ["--backend", "external"]])
def test_the_runs_own_command_is_judged_in_every_mode(ruled, flags):
    result = ruled.approvd("run", *flags, "--", "ship", "publish")
    assert (result.returncode, result.stdout) == (126, ""), result.stderr
    assert result.stderr.count("denied ship publish: A rule forbids") == 1
    result = ruled.approvd("run", *flags, "--", "sh", "-c", "ship publish || ship pack")
    assert result.stdout == "shipped pack\n"
    assert rows(ruled) == [("deny", "rule")] * 2


@pytest.mark.skipif(not shutil.which("npm"), reason="needs npm")
def test_the_real_npm_cannot_publish(box):
    npm = shutil.which("npm")
    box.env["PATH"] += f":{npm.rpartition('/')[0]}:{shutil.which('node').rpartition('/')[0]}"
    box.rules('prefix_rule(["npm", "publish"], "forbidden")')
    box.write("app/package.json", '{"name": "p", "version": "1.0.0", "scripts": '
              '{"release": "node $npm_execpath publish --dry-run || echo refused"}}')
    for words in "pub", "--silent publish":
        assert box.run(f"npm {words} --dry-run --offline").returncode == 126
    assert box.approvd("run", "--", "npm", "publish", "--dry-run").returncode == 126
    result = box.run("npm run --silent --no-update-notifier release")
    assert result.stdout == "refused\n", result.stderr
    assert [row["decider"] for row in box.audit()] == ["rule"] * 4


@pytest.mark.parametrize("command", [
    "git -C . -c a.b=c push", "git -c alias.p=push p", "git -c 'alias.p=!git push' p",
    "$(git --exec-path)/git-push", "/lib64/ld-linux-x86-64.so.2 /usr/bin/git push"])
def test_git_is_known_through_its_options_aliases_and_other_names(ruled, command):
    if "x86" in command and not shutil.which("/lib64/ld-linux-x86-64.so.2"):
        pytest.skip("another processor")
    ruled.sh("git init -q; git commit -qm one --allow-empty; git clone -q --bare . remote; "
             "git commit -qm two --allow-empty; git remote add origin remote; "
             "git config push.default current")
    result = ruled.run(f"{command}; git log --oneline --grep push; git -C remote log --format=%s")
    assert result.stdout == "one\n" and "A rule forbids `git push`" in result.stderr


@pytest.mark.parametrize("program", ["pip3", "./pip3.12", "python3 -mpip", "python3 -m pip -q"])
def test_pip_is_known_under_its_other_names(ruled, program):
    ruled.rules('prefix_rule(["pip", "install"], "forbidden")')
    for path in "bin/pip3", "app/pip3.12", "app/pip.py":
        ruled.write(path, SHIP, 0o755)
    result = ruled.run(f"{program} install x; {program} list")
    assert "install" not in result.stdout and "list" in result.stdout, result.stderr
    assert rows(ruled) == [("deny", "rule")]


@pytest.mark.parametrize("way", ["ship stage", "env ship stage", "timeout 9 ship stage"])
def test_a_refusal_stands_for_the_next_program_of_that_name_on_the_path(ruled, model, way):
    model.script(deny())
    ruled.write("older/ship", SHIP, 0o755)
    ruled.env["PATH"] += f":{ruled.home}/older"
    assert ruled.run(way).stdout == "" and rows(ruled) == [("deny", "model")]


def test_the_reason_reaches_the_callers_own_stderr(ruled):
    result = ruled.run("ship publish 2> log; echo $?")
    assert result.stdout == "126\n"
    log = (ruled.workspace / "log").read_text()
    assert "approvd denied this action. A rule forbids `ship publish`." in log
    assert "Operation not permitted" in log


def test_a_prompt_rule_costs_one_review_with_the_true_command(ruled, model):
    model.script(allow(), deny())
    ruled.write("app/Makefile", "all:\n\t@mkdir sub; cd sub; ship stage 1; ship stage 2; true\n")
    result = ruled.approvd("run", "--approve-for-me", "--", "make")
    assert result.stdout == "shipped stage 1\n", result.stderr
    assert model.actions == [{"kind": "command", "command": ["ship", "stage", n],
                              "cwd": f"{ruled.workspace}/sub"} for n in "12"]
    assert model.requests[0].record["evidence"]["started_by"]["command"] == ["make"]


def test_options_before_the_subcommand_are_reviewed_and_data_is_not(ruled, model):
    model.default = deny()
    result = ruled.run("ship --quiet publish; ship pack publish; echo ship publish; rm -rf x")
    assert result.stdout == "shipped pack publish\nship publish\n"
    assert [action["command"][1:] for action in model.actions] == [["--quiet", "publish"]]


def test_a_run_that_no_rule_matches_starts_no_helper_and_records_nothing(ruled):
    assert ruled.run("ship pack; git status; tee free").returncode == 0
    assert not ruled.db.exists()


def test_rules_hold_within_an_escalation_and_what_it_named_is_not_asked_again(ruled, model):
    ruled.write("app/Makefile", "all:\n\t@ship publish\n")
    result = ruled.run("approvd escalate --why asked --shell 'ship stage $((1+1)); make'")
    assert result.stdout == "shipped stage 2\n", result.stderr
    assert rows(ruled) == [("allow", "model"), ("deny", "rule")]


@pytest.mark.parametrize("count, size", [(15, 100_000), (150_000, 1)])
def test_huge_arguments_pass_no_rule_and_stop_nothing_else(ruled, model, count, size):
    model.default = deny()
    result = ruled.run(python(f"""words = ['x' * {size}] * {count}
for verb in 'publish', 'pack':
    try: subprocess.run(['ship', verb, 'one'] + words)
    except OSError as error: print(error.strerror, flush=True)"""))
    assert result.stdout == "Operation not permitted\nshipped pack one\n", result.stderr[-2000:]
    assert [row["outcome"] for row in ruled.audit()] == ["deny"]


# The kernel reads a page that is mapped for writing alone. Another process cannot.
HIDDEN = """
import ctypes, mmap, os
libc = ctypes.CDLL(None, use_errno=True)
page = mmap.mmap(-1, 4096)
page.write(b"ruled\\0")
address = ctypes.addressof(ctypes.c_char.from_buffer(page))
libc.mprotect(ctypes.c_void_p(address), 4096, mmap.PROT_WRITE)
name = ctypes.create_string_buffer(b"tee")
libc.execv(b"/usr/bin/tee", (ctypes.c_void_p * 3)(ctypes.addressof(name), address, None))
print(os.strerror(ctypes.get_errno()))
"""


def test_arguments_that_cannot_be_read_pass_only_where_there_is_no_rule(ruled):
    ruled.write("app/hidden.py", HIDDEN)
    result = ruled.run("python3 hidden.py")
    assert result.stdout == "Operation not permitted\n" and "cannot be read" in result.stderr
    assert rows(ruled) == [("deny", "rule")] and not (ruled.workspace / "ruled").exists()
    ruled.rules("")
    assert ruled.run("python3 hidden.py").stdout == ""
    assert (ruled.workspace / "ruled").exists()


def test_a_signal_ends_a_command_that_waits_to_start(ruled, model):
    gate = threading.Event()
    model.default = allow(gate=gate)
    run = ruled.spawn("approvd", "run", "--approve-for-me", "--", "ship", "stage")
    wait_for(lambda: model.requests)
    run.send_signal(signal.SIGTERM)
    assert run.communicate(timeout=20)[0] == "" and run.returncode == 128 + signal.SIGTERM
    gate.set()


@pytest.mark.parametrize("rule, command", [
    ("./tools/ship", "$PWD/tools/ship"), ("./tools/ship", "cd tools; ./ship"),
    ("tools/ship", "sh ./tools/ship"), ("/bin/echo", "env echo"),
    ("./later", "cp tools/ship later; sh later"), ("json.tool", "python3 -mjson.tool")])
def test_a_rule_that_gives_a_path_holds_for_that_file_by_any_path(box, rule, command):
    box.rules(f'prefix_rule(["{rule}", "go"], "forbidden")\n'
              'prefix_rule(["../ship", "go"], "forbidden")')
    for name in "tools/ship", "other/ship":
        box.write(f"app/{name}", '#!/bin/sh\necho "$@"\n', 0o755)
    result = box.run(f"({command} go); other/ship go; tools/ship stay")
    assert result.stdout == "go\nstay\n" and rows(box) == [("deny", "rule")], result.stderr


@pytest.mark.parametrize("name, text", [
    ("perl", '$0 = "idle"; open my $f, ">", "$ENV{HOME}/$ARGV[0]"'),
    ("node", 'process.title = "idle"; fs = require("fs");\n'
             'fs.writeFileSync(`${process.env.HOME}/${process.argv[2]}`, "")')])
def test_a_program_that_rewrites_its_title_meets_its_rule(ruled, model, name, text):
    if not shutil.which(name):
        pytest.skip(f"needs {name}")
    ruled.write("lib/ship-cli.py", f"#!{shutil.which(name)}\n{text}\n", 0o755)
    for verb, status in ("publish", 126), ("pack", 0):
        assert ruled.approvd("run", "--approve-for-me", "--", "ship", verb).returncode == status
        assert (ruled.home / verb).exists() == (status == 0)
    assert [action["command"] for action in model.actions] == [["ship", "pack"]]


@pytest.mark.parametrize("command", [
    ["make"], ["git", "-c", "core.hooksPath=hooks", "hook", "run", "pre-push"],
    ["find", ".", "-name", "Makefile", "-exec", "hooks/pre-push", ";"],
    ["awk", 'BEGIN { system("ship pack; ship publish") }']])
def test_a_plain_run_holds_rules_in_what_its_command_starts(ruled, command):
    ruled.sh("git init -q")
    ruled.write("app/Makefile", "all:\n\t@ship pack\n\t@ship publish\n")
    ruled.write("app/hooks/pre-push", "#!/bin/sh\nship pack; ship publish\n", 0o755)
    result = ruled.approvd("run", "--", *command)
    said = result.stdout + result.stderr
    assert "shipped pack" in said and "shipped publish" not in said
    assert rows(ruled) == [("deny", "rule")]


@pytest.mark.parametrize("line, verdict", [
    ("false && ship publish; touch ~/x", ("allow", "model")),
    ("true || git push; git init -q ~/x", ("allow", "model")),
    ("if false; then ship publish; fi; cp /dev/null ~/x", ("allow", "model")),
    ("set -f > ~/x; true", ("deny", "rule")), (". ./job; true", ("deny", "rule")),
    ("cd . && . ./job", ("deny", "rule")), ("bash -c 'source job; true'", ("deny", "rule"))])
def test_a_forbidden_part_that_does_not_ask_refuses_no_other(ruled, model, line, verdict):
    ruled.write("app/job", "touch ~/x\n")
    ruled.rules(RULES + 'prefix_rule(["set", "-f"], "forbidden")\n'
                'prefix_rule([[".", "source"], ["./job", "job"]], "forbidden")')
    ruled.approvd("run", "--approve-for-me", "--", "timeout", "60", "sh", "-c", line)
    assert set(rows(ruled)) == {verdict} and (ruled.home / "x").exists() == ("allow" in verdict)
    assert all(request.record["evidence"]["rule"]["decision"] == "forbidden"
               for request in model.requests)
