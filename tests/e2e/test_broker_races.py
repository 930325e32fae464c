"""What changes while a call is held cannot redirect it, and a held call holds nothing else up."""

import os
import signal
import threading

import pytest
from support.box import wait_for
from support.files import asked, python
from support.model import allow, deny


@pytest.fixture
def out(box):
    box.write("out/judged/file", "judged\n")
    box.write("out/victim/file", "victim\n")
    return box.home / "out"


class Held:
    """Runs a script until its first review is under way; later reviews are refused."""

    def __init__(self, box, script):
        self.gate = threading.Event()
        box.model.script(allow(gate=self.gate))
        box.model.default = deny()
        self.process = box.spawn("approvd", "run", "--approve-for-me", "--", "sh", "-c", script)
        wait_for(lambda: box.model.requests)

    def tell(self):
        """Lets the script past a `read`, and waits for its next line."""
        self.process.stdin.write("\n")
        self.process.stdin.flush()
        return self.process.stdout.readline()

    def allow(self):
        self.gate.set()
        self.stdout, self.stderr = self.process.communicate(timeout=30)
        return self.process.returncode


@pytest.mark.parametrize("target, path", [("judged/file", "link"), ("judged", "link/file")])
def test_a_link_swapped_from_inside_does_not_move_the_write(box, out, target, path):
    held = Held(box, f"ln -s ~/out/{target} link; echo new >> {path} & read go\n"
                f"ln -sfn ~/out/{target.replace('judged', 'victim')} link; echo swapped; wait $!")
    assert held.tell() == "swapped\n"
    assert held.allow() == 0
    assert asked(box) == ["write ~/out/judged/file"]
    assert (out / "judged/file").read_text() == "judged\nnew\n"
    assert (out / "victim/file").read_text() == "victim\n"


@pytest.mark.parametrize("script, swapped", [
    ("echo new >> ~/out/judged/file", "judged/file"),
    ("echo new >> ~/out/judged/file", "judged"),
    ("rm -f ~/out/judged/file", "judged"),
    ("chmod 600 ~/out/judged/file", "judged"),
])
def test_a_path_that_becomes_a_link_on_the_host_is_not_followed(box, out, script, swapped):
    before = (out / "victim/file").stat()
    held = Held(box, script)
    (out / swapped).rename(out / "aside")
    (out / swapped).symlink_to(out / swapped.replace("judged", "victim"))
    assert held.allow() != 0
    assert (out / "victim/file").stat() == before


@pytest.mark.parametrize("script", ["echo new > ~/out/late", "echo new > a; mv a ~/out/late"])
def test_create_does_not_overwrite_a_file_that_appeared_meanwhile(box, out, script):
    held = Held(box, script)
    box.write("out/late", "the user's\n")
    assert held.allow() != 0
    assert (out / "late").read_text() == "the user's\n"
    assert asked(box) == ["create ~/out/late", "write ~/out/late"]


@pytest.mark.parametrize("decoy", ["out/judged/file", "app/file"])
def test_a_path_rewritten_in_memory_opens_only_what_was_allowed(box, model, out, decoy):
    box.write("app/file", "judged\n")
    model.default = lambda request: allow() if "judged" in request.action["path"] else deny()
    result = box.run(f"probe-swap ~/{decoy} ~/out/victim/file 1000")
    assert (out / "victim/file").read_text() == "victim\n"
    assert (box.home / decoy).read_text() == "judged\n" + "x" * int(result.stdout)
    assert int(result.stdout) > 0 and "write ~/out/victim/file" in asked(box)


def test_other_commands_go_on_while_one_is_held(box, out):
    held = Held(box, "tee ~/out/new < /dev/null & read go; mkdir inside; echo done; wait")
    assert held.tell() == "done\n"
    assert not (out / "new").exists()
    assert held.allow() == 0 and (out / "new").exists()


def test_a_call_whose_caller_was_killed_is_not_performed(box, out):
    held = Held(box, "rm -f ~/out/judged/file & read go; kill $!; wait; echo killed\n"
                "read go; rm -f ~/out/victim/file")
    assert held.tell() == "killed\n"
    held.gate.set()
    assert "allow" in next(line for line in held.process.stderr if "judged" in line)
    held.allow()
    assert (out / "judged/file").exists()


def test_a_handled_signal_neither_fails_a_held_call_nor_repeats_it(box, out):
    held = Held(box, python("import signal\nsignal.signal(signal.SIGUSR1, lambda *_: None)\n"
                            "os.mkdir(home + '/out/new')"))
    [caller] = box.processes(os.path.basename(os.path.realpath("/usr/bin/python3")))
    os.kill(caller, signal.SIGUSR1)
    assert held.allow() == 0, held.stderr
    assert asked(box) == ["create ~/out/new/**"] and (out / "new").is_dir()


def test_calls_beyond_the_limit_fail_and_the_held_ones_go_on(box, out):
    held = Held(box, python("""import queue, threading
threading.stack_size(1 << 16)
results = queue.SimpleQueue()
def make(number):
    results.put(fails(os.mkdir, f'{sys.argv[1]}/{number}'))
for number in range(1030):
    threading.Thread(target=make, args=(number,)).start()
print(*{results.get() for _ in range(6)}, flush=True)
print(*{results.get() for _ in range(1024)})""") + " ~/out")
    assert held.process.stdout.readline() == "EROFS\n"
    assert held.allow() == 0 and held.stdout == "None\n"
    assert asked(box) == ["create ~/out/**"]
