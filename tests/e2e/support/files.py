"""For tests of writes that cross the boundary: what was asked, and what changed."""

import os
import shlex
import stat


def asked(box):
    """The file records that reached the model, as "op path", with /** for a subtree."""
    def brief(action):
        text = f"{action['op']} {action['path']}"
        text += "/**" if action.get("scope") == "subtree" else ""
        text += f" to {action['to']}" if "to" in action else ""
        return text.replace(str(box.home), "~")
    return [brief(action) for action in box.model.actions if action["kind"] == "file"]


def snapshot(folder, times=False):
    """Each entry's mode and content, by relative path."""
    found = {}
    for path in [folder, *folder.rglob("*")]:
        status = path.lstat()
        content = (path.read_bytes() if stat.S_ISREG(status.st_mode) else
                   os.readlink(path) if path.is_symlink() else None)
        found[str(path.relative_to(folder))] = (
            status.st_mode, content, status.st_ctime_ns if times else None)
    return found


def python(code):
    """A command line that runs the code, with `home` set and a `fails()` that names an errno."""
    prelude = ("import errno, os, socket, sys\nhome = os.environ['HOME']\n"
               "def fails(call, *args, **options):\n"
               "    try:\n        call(*args, **options)\n"
               "    except OSError as error:\n        return errno.errorcode[error.errno]\n")
    return "python3 -ISc " + shlex.quote(prelude + code)
