"""A terminal with a program in its foreground, as a user would sit at it."""

import fcntl
import os
import re
import select
import struct
import termios
import time


class Console:
    def __init__(self, box, *argv, **options):
        self.master, self.slave = os.openpty()
        os.fchown(self.slave, box.uid, box.uid)
        self.resize(24, 80)
        self.screen = ""
        self.seen = 0
        stdio = dict.fromkeys(("stdin", "stdout", "stderr"), self.slave)
        self.process = box.spawn(*argv, preexec_fn=self.take_control, **{**stdio, **options})

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        self.hang_up()
        os.close(self.slave)

    def take_control(self):
        fcntl.ioctl(self.slave, termios.TIOCSCTTY, 0)

    def hang_up(self):
        if self.master is not None:
            os.close(self.master)
        self.master = None

    def resize(self, rows, columns):
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def modes(self):
        return termios.tcgetattr(self.slave)

    def type(self, keys):
        os.write(self.master, keys.encode())

    def _read(self):
        ready = select.select([self.master], [], [], 0.02)[0]
        if ready:
            self.screen += os.read(self.master, 1 << 16).decode(errors="replace")
        return ready

    def _read_until(self, condition, seconds=30):
        deadline = time.monotonic() + seconds
        while not (result := condition()):
            assert time.monotonic() < deadline, f"timed out; the screen has:\n{self.screen}"
            self._read()
        return result

    def expect(self, pattern):
        """Waits for a regular expression to show after the last one, and returns its match."""
        match = self._read_until(lambda: re.compile(pattern).search(self.screen, self.seen))
        self.seen = match.end()
        return match

    def wait(self):
        """The program's exit status, once all of its output is on the screen."""
        self._read_until(lambda: self.process.poll() is not None and not self._read())
        return self.process.returncode
