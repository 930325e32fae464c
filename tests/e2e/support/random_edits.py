"""Random changes to the tree below the working folder, and a description of such a tree.

As a program, `random_edits.py SEED COUNT` prints the description, makes that many changes, and
prints a line after each.
"""

import mmap
import os
import random
import stat
import sys

NAMES = [b"a", b"b", b"c", b"d e", b"\xff\n"]


def walk(folder):
    """Each path with its status, parents first."""
    for name in sorted(os.listdir(folder)):
        path = folder + b"/" + name
        status = os.lstat(path)
        yield path, status
        if stat.S_ISDIR(status.st_mode):
            yield from walk(path)


def describe(root=b"."):
    """For each path its mode, its content or link text, and the first name of the same file."""
    tree, files = {}, {}
    for path, status in walk(root):
        name, content = path[len(root) + 1:], None
        if stat.S_ISLNK(status.st_mode):
            content = os.readlink(path)
        elif stat.S_ISREG(status.st_mode):
            with open(path, "rb") as file:
                content = file.read(), files.setdefault(status.st_ino, name)
        tree[name] = oct(status.st_mode), content
    return tree


def remove_tree(path):
    for below, status in reversed(list(walk(path))):
        (os.rmdir if stat.S_ISDIR(status.st_mode) else os.unlink)(below)
    os.rmdir(path)


def write(path, flags, data):
    fd = os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK, 0o644)
    try:
        if stat.S_ISREG(os.fstat(fd).st_mode):
            os.write(fd, data)
    finally:
        os.close(fd)


def write_mapped(path, data):
    with open(path, "r+b") as file, mmap.mmap(file.fileno(), 0) as memory:
        memory[:1] = data[:1]


def change(rng):
    found = list(walk(b"."))

    def some(test):
        paths = [path for path, status in found if test(status.st_mode)]
        return rng.choice(paths or [b"./missing"])

    def place():
        folders = [b"."] + [path for path, status in found if stat.S_ISDIR(status.st_mode)]
        return rng.choice(folders) + b"/" + rng.choice(NAMES)

    def swap(one, other):
        os.rename(one, b"./swap")
        os.rename(other, one)
        os.rename(b"./swap", other)

    def replace(path, make):
        (remove_tree if stat.S_ISDIR(os.lstat(path).st_mode) else os.unlink)(path)
        make(path)

    data = rng.randbytes(rng.choice([1, 4, 4, 4, 9]))
    file, folder, anything = some(stat.S_ISREG), some(stat.S_ISDIR), some(bool)
    return rng.choice([
        lambda: write(place(), os.O_WRONLY | os.O_CREAT | os.O_TRUNC, data),
        lambda: write(place(), os.O_WRONLY | os.O_CREAT | os.O_TRUNC, data),
        lambda: write(place(), os.O_WRONLY | os.O_CREAT | os.O_EXCL, rng.choice([data, b""])),
        lambda: write(file, os.O_RDWR, data),
        lambda: write(file, os.O_WRONLY | os.O_APPEND, data),
        lambda: os.path.isfile(file) and write_mapped(file, data),
        lambda: os.truncate(file, rng.randrange(6)),
        lambda: os.unlink(anything),
        lambda: os.mkdir(place()),
        lambda: os.mkdir(place()),
        lambda: os.path.islink(folder) or remove_tree(folder),
        lambda: os.rename(anything, place()),
        lambda: os.rename(file, place()),
        lambda: swap(anything, some(bool)),
        lambda: os.link(file, place(), follow_symlinks=False),
        lambda: os.symlink(rng.choice(NAMES), place()),
        lambda: os.mkfifo(place()),
        lambda: os.chmod(file, rng.choice([0o600, 0o644, 0o755, 0o444])),
        lambda: os.chmod(folder, rng.choice([0o700, 0o755, 0o755, 0o555])),
        lambda: replace(anything, os.mkdir),
        lambda: replace(anything, lambda path: write(path, os.O_WRONLY | os.O_CREAT, data)),
        lambda: replace(folder, lambda path: os.symlink(rng.choice(NAMES), path)),
    ])()


def main(seed, count):
    rng = random.Random(seed)
    print(describe(), flush=True)
    for _ in range(int(count)):
        try:
            change(rng)
        except (OSError, ValueError):
            pass
        print(flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
