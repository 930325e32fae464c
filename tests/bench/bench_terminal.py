"""What the pty relay costs: the rate of output, and the time from a key to its echo."""

import os
import statistics
import time

from support.box import Box
from support.console import Console
from support.model import Model

RUN = ["approvd", "run", "--approve-for-me", "--"]


def output_rate(box, prefix):
    size = 32 << 20
    with Console(box, *prefix, "head", "-c", size, "/dev/zero") as console:
        start, received = time.perf_counter(), 0
        while received < size:
            received += len(os.read(console.master, 1 << 16))
        return size / (time.perf_counter() - start) / 1e6


def echo_time(box, prefix):
    times = []
    with Console(box, *prefix, "sh", "-c", "stty raw -echo; echo ready; cat") as console:
        console.expect("ready\n")
        for _ in range(500):
            start = time.perf_counter()
            console.type("x")
            os.read(console.master, 1)
            times.append(time.perf_counter() - start)
    return statistics.median(times) * 1e6


def measure():
    with Model() as model, Box(model) as box:
        for what, probe, unit in (("terminal output", output_rate, "MB/s"),
                                  ("a key's echo", echo_time, "us")):
            rounds = [(probe(box, RUN), probe(box, [])) for _ in range(3)]
            relayed, direct = map(statistics.median, zip(*rounds))
            yield what + " through the relay", relayed, ("no sandbox", direct), unit
