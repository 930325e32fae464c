"""approvd run on a terminal: the relay, job control, and the question to a person."""

import re

import pytest
from support.box import wait_for
from support.console import Console
from support.processes import status as process_status
from support.model import Status

PROMPT = r"Allow\? [^:]*: "
# With someone to ask the command is behind the relay; with nobody it shares the terminal.
BOTH_WAYS = pytest.mark.parametrize("flags", [
    f"-a {policy} --backend {backend}"
    for policy in ("on-request", "never") for backend in ("native", "bubblewrap")])
READER = """
import os, signal, sys
signal.signal(signal.SIGINT, lambda *_: os.write(1, b"interrupted\\n"))
print("ready", flush=True)
for line in sys.stdin:
    print("got", line.upper(), flush=True)
"""


def run(box, script, flags=""):
    return Console(box, "approvd", "run", *flags.split(), "--", "sh", "-c", script)


def shell(box):
    box.write("app/reader.py", READER)
    console = Console(box, "bash", "--norc", "-i", env={"PS1": "bash> ", "TERM": "dumb"})
    console.expect("bash> ")
    return console


@BOTH_WAYS
def test_the_command_has_a_terminal_that_follows_the_windows_size(box, flags):
    script = "trap 'stty size; exit' WINCH; test -t 1 && stty size </dev/tty; sleep 60 & wait"
    with run(box, script, flags) as console:
        console.expect("24 80\r\n")
        console.resize(30, 100)
        console.expect("30 100\r\n")


def test_all_output_arrives_and_the_modes_come_back(box):
    with shell(box) as console:
        console.type("stty -g > before; approvd run -- sh -c 'stty -echo; seq 20000'; "
                     "stty -g | cmp - before; echo status $?\r")
        console.expect("status 0")
        assert "".join(f"{n}\r\n" for n in range(1, 20001)) in console.screen


@BOTH_WAYS
def test_keys_arrive_and_control_c_interrupts_once(box, flags):
    box.write("app/reader.py", READER)
    with run(box, "exec python3 reader.py", flags) as console:
        console.expect("ready")
        console.type("\x03")
        console.expect("interrupted")
        console.type("hello\r")
        console.expect("got HELLO")
        console.type("\x04")
        assert console.wait() == 0 and console.screen.count("interrupted") == 1


@BOTH_WAYS
def test_control_z_stops_the_job_and_fg_continues_it(box, flags):
    with shell(box) as console:
        console.type(f"approvd run {flags} -- python3 reader.py\r")
        console.expect("ready")
        [reader] = [pid for pid in box.processes()
                    if process_status(pid).get("Name") == "python3"]
        for word in map("word{}".format, range(20)):
            console.type("\x1a")
            console.expect("(?s)Stopped.*bash> ")
            wait_for(lambda: process_status(reader)["State"][0] == "T")
            console.type("fg\r")
            console.expect("reader.py\r\n")
            console.type(word + "\r")
            console.expect("got " + word.upper())
        console.type("\x04")
        console.expect("bash> ")


def test_a_background_job_leaves_the_keys_and_asks_once_in_the_foreground(box):
    with shell(box) as console:
        console.type("approvd run -- touch ~/out.txt &\r")
        console.expect("waiting for a person: approvd approve")
        console.type("echo $((6 * 7))\r")
        console.expect("42\r")
        assert "Allow?" not in console.screen
        console.type("fg\r")
        console.expect(PROMPT)
        console.type("y\r")
        console.expect("bash> ")
    assert (box.home / "out.txt").exists()


@BOTH_WAYS
def test_closing_the_terminal_ends_the_run(box, flags):
    with run(box, "echo ready; exec sleep 60", flags) as console:
        console.expect("ready")
        console.hang_up()
        assert console.process.wait(20) == 129
    assert not box.processes()


@pytest.mark.parametrize("keys, allowed", [
    ("y\r", True), ("nx\x7f\x7fYes\r", True), ("n\r", False), ("\x03", False),
    ("yes please\r\rn\r", False), ("\x1b[?1;2$y\rn\r", False),
])
def test_the_person_decides(box, model, keys, allowed):
    with run(box, "touch ~/out.txt") as console:
        console.expect(f"(?s)create {box.home}/out.txt.*{PROMPT}")
        console.type(keys)
        assert console.wait() == (0 if allowed else 1)
    [row] = box.audit()
    assert (row["decider"], row["outcome"]) == ("human", "allow" if allowed else "deny")
    assert (box.home / "out.txt").exists() == allowed and not model.requests


def test_a_terminals_reply_is_no_answer_even_in_two_pieces(box):
    with run(box, "touch ~/out.txt") as console:
        console.expect(PROMPT)
        console.type("x\x7f\x1b]11;rgb:")
        console.expect("\x08 \x08")
        console.type("y\r\x07n\r")
        assert console.wait() == 1


def test_the_command_neither_hears_the_answer_nor_writes_over_the_question(box):
    script = "(touch ~/out.txt; echo settled) & while ! test -e go; do sleep 0.01; done; " \
             "echo noise; : > written; read line; echo got $line"
    with run(box, script) as console:
        console.expect(PROMPT)
        box.write("app/go", "")
        wait_for((box.workspace / "written").exists)
        console.type("y\r")
        assert console.expect("(?s)(.*)noise")[1].startswith("y\r\n")
        console.expect("settled")
        console.type("later\r")
        console.expect("got later")


def test_keys_typed_before_the_question_do_not_answer_it(box):
    script = "echo ready; while ! test -e go; do sleep 0.01; done; touch ~/out.txt"
    with shell(box) as console:
        console.type(f"approvd run -- sh -c '{script}' | cat\r")
        console.expect("ready\r")
        console.type("y\r")
        console.expect("y\r\n")
        box.write("app/go", "")
        console.expect(PROMPT)
        console.type("n\r")
        console.expect("1 action was refused")
    assert not (box.home / "out.txt").exists()


@pytest.mark.parametrize("answer, status", [("a", 0), ("v", 126)])
def test_always_and_never_become_rules(box, answer, status):
    escalate = "approvd escalate --why test -- sync --version"
    with run(box, f"{escalate}; {escalate}") as console:
        console.expect(PROMPT)
        console.type(answer + "\r")
        assert console.wait() == status
    with run(box, escalate) as console:
        assert console.wait() == status
    assert [row["decider"] for row in box.audit()] == ["human", "rule", "rule"]


@pytest.mark.parametrize("script, rows", [
    ("echo id | approvd escalate --why test -- sh", ["Input +a pipe"]),
    ("ln -s elsewhere ~/link", ["Link to +elsewhere", "rule for all that this command does"]),
    ("rm -r ~/old", ["At stake 2 files, 7 bytes", "Gives +delete .*/old/", "Undo +yes"]),
    ("approvd escalate --why test --shell 'cd none; rm -r ../old'",
     ["At stake perhaps 2 files", "Unknown +.*/old: the cd to", "Gives +unsandboxed"]),
    ("timeout 60 mkdir .codex", ["Done by +mkdir .codex", "Beware"]),
])
def test_the_question_shows_what_the_action_alone_would_hide(box, script, rows):
    box.write("old/a", "one")
    box.write("old/b", "four")
    with run(box, script) as console:
        shown = console.expect(f"(?s)approval(.*){PROMPT}")[1]
    assert [row for row in rows if not re.search(row, shown)] == [], shown


def test_the_agents_text_is_inert_in_the_question(box):
    script = r"""approvd escalate --why "$(printf 'a\033[2K\rb')" -- uname "$(printf 'c\nd')" """
    with run(box, script) as console:
        shown = console.expect(f"(?s)approval(.*){PROMPT}")[1]
    assert "\x1b" not in shown and re.search(r"It says +a\S+b\r\n", shown)
    assert re.search(r"Action +uname \S*c\S+d", shown)


@pytest.mark.parametrize("verb, status", [("approve", 0), ("deny", 1)])
def test_an_answer_from_elsewhere_takes_the_question_away(box, verb, status):
    with run(box, "touch ~/out.txt") as console:
        review = console.expect(r"Review +(\S+)\r")[1]
        assert box.approvd(verb, review).returncode == 0
        assert console.wait() == status
    assert (box.home / "out.txt").exists() == (verb == "approve")


def test_a_question_expires_as_incomplete(box):
    box.configure(review="person_timeout_ms = 300")
    with run(box, "touch ~/out.txt") as console:
        assert console.wait() == 1
    assert [row["status"] for row in box.audit()] == ["incomplete"]


def test_questions_take_turns(box):
    with run(box, "touch ~/out-1 & touch ~/out-2 & wait") as console:
        first = console.expect(rf"(?s)Action +create (\S+).*?{PROMPT}")[1]
        console.type("y\r")
        console.expect(PROMPT)
        console.type("n\r")
        console.wait()
    assert [str(path) for path in box.home.glob("out-*")] == [first]


def test_a_signal_during_a_question_gives_the_terminal_back(box):
    with run(box, "exec touch ~/out.txt") as console:
        console.expect(PROMPT)
        asking = console.modes()
        console.process.terminate()
        assert console.wait() == 143
        with Console(box, "true") as fresh:
            assert asking != console.modes() == fresh.modes()


def test_a_person_is_asked_only_when_the_model_cannot_be(box, model):
    model.script(model.default, Status(401))
    with run(box, "touch ~/one; touch ~/two", "--approve-for-me") as console:
        console.expect(f"(?s)Action +create {box.home}/two.*{PROMPT}")
        console.type("y\r")
        assert console.wait() == 0
    assert [row["decider"] for row in box.audit()] == ["model", "human"]
