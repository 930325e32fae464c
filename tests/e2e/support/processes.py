"""What /proc says about the processes that a test started."""

import re
from pathlib import Path


def status(pid):
    try:
        lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    except OSError:
        return {}
    return {name: value.strip() for name, value in (line.split(":", 1) for line in lines)}


def has_ended(pid):
    return status(pid).get("State", "Z")[0] == "Z"


def children(parent, name):
    return [int(path.name) for path in Path("/proc").glob("[0-9]*")
            if {"Name": name, "PPid": str(parent)}.items() <= status(path.name).items()]


def memory_holds(pid, text):
    """Whether text is in the private memory that the process has touched. Needs root."""
    regions = re.findall(r"(?ms)^(\w+)-(\w+) rw-p.*?^Rss: +(\d+)",
                         Path(f"/proc/{pid}/smaps").read_text())
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for start, end in ((int(a, 16), int(b, 16)) for a, b, used in regions if used != "0"):
            # A larger one is a sanitizer's shadow.
            if end - start <= 64 << 20:
                memory.seek(start)
                if text.encode() in memory.read(end - start):
                    return True
    return False
