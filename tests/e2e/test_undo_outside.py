"""Undo of what a review let a run change beyond its sandbox."""

import pytest
from support.files import snapshot

ESCALATE = "approvd escalate --why test --"


@pytest.mark.parametrize("script", [
    "echo new > ~/out/a", "rm -r ~/out/sub", "cp -a src/. ~/out", "tar cC src . | tar x -C ~/out",
    "make install", f"{ESCALATE} rm -r ~/out/sub", f"{ESCALATE} make install",
    f"{ESCALATE} sh -c 'echo new > ~/out/a; chmod 700 ~/out/sub; mv ~/out/lib ~/out/moved'"])
def test_it_comes_back(box, model, script):
    box.sh("mkdir -p src/sub ~/out/sub ~/out/lib; echo new | tee src/a src/sub/b src/c\n"
           "cd ~/out; echo old | tee a sub/b lib/a; ln -s a link")
    box.write("app/Makefile", "install:\n\tinstall src/a src/c $(HOME)/out/lib\n")
    before = snapshot(box.home / "out")
    result = box.run(script)
    assert result.returncode == 0 and model.requests, result.stderr
    assert snapshot(box.home / "out") != before

    assert box.approvd("undo").returncode == 0

    assert snapshot(box.home / "out") == before
