"""An install into a prefix that is already there costs one review, and overwrites nothing by it."""

import pytest
from support.files import asked
from support.model import allow, deny

MAKEFILE = """install copy:
\tinstall a $(P)/bin/a
\tinstall -m 644 a b $(P)/include
\tinstall a $(P)/lib/a.so
"""
CMAKE = """cmake_minimum_required(VERSION 3.10)
project(p NONE)
install(PROGRAMS a DESTINATION bin)
install(FILES a b DESTINATION include)
install(FILES a DESTINATION lib RENAME a.so)
"""


@pytest.fixture(autouse=True)
def project(box):
    box.sh("echo new > a; touch b; mkdir -p ~/opt/bin ~/opt/lib ~/opt/include")
    box.write("app/Makefile", MAKEFILE)
    box.write("app/CMakeLists.txt", CMAKE)


@pytest.mark.parametrize("command", [
    "make install P=$HOME/opt", "cmake -B out && cmake --install out --prefix ~/opt",
    "cmake -B out -DCMAKE_INSTALL_PREFIX=$HOME/opt && make -C out install"])
def test_new_files_are_one_review(box, command):
    if "cmake" in command and box.exec("sh", "-c", "command -v cmake").returncode:
        pytest.skip("needs cmake")
    assert box.run(command).returncode == 0
    assert asked(box) == ["create ~/opt/**"] and (box.home / "opt/lib/a.so").exists()


def test_a_file_that_is_there_is_asked_for_by_name(box, model):
    model.script(allow(), deny())
    kept = box.write("opt/lib/a.so", "old")
    assert box.run("make install P=$HOME/opt").returncode != 0
    assert asked(box) == ["create ~/opt/**", "write ~/opt/**"] and kept.read_text() == "old"
    assert model.requests[1].record["evidence"]["first_delete"] == str(kept)


@pytest.mark.parametrize("command, first", [
    ("make copy P=$HOME/opt", "~/opt/bin/a"), ("make install P=$HOME", "~/bin/a")])
def test_no_other_target_and_no_home_folder_is_widened(box, model, command, first):
    model.default = deny()
    box.mkdir("bin")
    box.run(command)
    assert asked(box) == ["create " + first]
