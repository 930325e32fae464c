"""Records for tests."""

APP = "/home/dev/app"


def command(text, cwd=APP, **fields):
    return {"action": {"kind": "command", "command": text, "cwd": cwd}, **fields}


def said(*texts, role="user"):
    return [{"role": role, "text": text} for text in texts]


def summary(verdict):
    return verdict["outcome"], verdict["status"], verdict["decider"]


INCOMPLETE = ("deny", "incomplete", "none")
