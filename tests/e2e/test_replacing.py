"""A copy or an install over an earlier one is one review, which names the first file it loses."""

import pytest
from support.files import asked, python, snapshot
from support.model import allow, deny

FIXTURE = """mkdir -p src/sub src/empty empty ~/out ~/opt/bin ~/opt/lib; cd src
echo old | tee a b sub/c; ln -s a link; ln b hard; cd ..; echo old > data"""
MAKEFILE = """P = $(HOME)/opt
install:
\tinstall -d $(P)/bin $(P)/lib $(P)/include $(P)/share/man
\tinstall data $(P)/bin/a
\tinstall -m 644 src/a src/b $(P)/include
\tcp data $(P)/lib/a.so.1; chmod 600 $(P)/lib/a.so.1; ln -sf a.so.1 $(P)/lib/a.so
\tsed s/x/y/ data > $(P)/lib/a.pc
\trm -f $(P)/share/man/a.1; cat data > $(P)/share/man/a.1
\tcp -a src $(P)/share
\t$(THEN)
"""
CMAKE = """cmake_minimum_required(VERSION 3.10)
project(p NONE)
install(FILES Makefile DESTINATION share)
install(FILES data DESTINATION lib)
"""


@pytest.fixture(autouse=True)
def project(box):
    box.sh(FIXTURE)
    box.write("app/Makefile", MAKEFILE)
    box.write("app/CMakeLists.txt", CMAKE)


def first_lost(request):
    evidence = request.record["evidence"]
    return evidence.get("first_overwrite", evidence.get("first_delete", request.action["path"]))


@pytest.mark.parametrize("script", [
    "make install", "make install P=$HOME/new", "cmake -B o && cmake --install o --prefix ~/opt",
    "cp -a empty src ~/out", "cp -a src/. ~/out", "tar c empty src | tar x -C ~/out",
    "tar cC src . | (cd ~/out; tar x)", "rsync -aI src ~/out", "install data ~/out/tool"])
def test_a_second_time_is_one_review_too(box, model, script):
    if "cmake" in script and box.exec("sh", "-c", "command -v cmake").returncode:
        pytest.skip("needs cmake")
    assert box.run(script).returncode == 0 and len(asked(box)) == 1, asked(box)
    before = {str(path) for path in box.home.rglob("*") if not path.is_dir()}
    box.sh("echo newer | tee data src/a src/b src/sub/c; touch -d tomorrow data")

    result = box.run(script)

    assert result.returncode == 0 and len(asked(box)) == 2, (asked(box), result.stderr)
    assert first_lost(model.requests[1]) in before
    contents = [content for folder in ("opt", "new", "out") if (box.home / folder).exists()
                for _, content, _ in snapshot(box.home / folder).values()]
    assert b"newer\n" in contents and b"old\n" not in contents


@pytest.mark.parametrize("script", ["cp -a fresh src ~/out", "tar c fresh src | tar x -C ~/out",
                                    "make install"])
def test_new_files_and_then_old_ones_are_two_reviews(box, model, script):
    box.sh("cp -a src ~/out; make install; rm ~/opt/bin/a; mkdir ~/out/fresh fresh; touch fresh/a")
    assert box.run(script).returncode == 0
    assert len(asked(box)) == 2 and asked(box)[0].startswith("create")
    assert first_lost(model.requests[1]) != model.actions[1]["path"]


@pytest.mark.parametrize("script, privileges", [
    ("tar c src/a | tar x -C ~/out", ["delete ~/out/**", "write ~/out/**"]),
    ("cp src/a ~/out/src", ["write ~/out/src/**", "delete ~/out/src/**"]),
    ("install data ~/out/src/a", ["delete ~/out/src/a", "create ~/out/src/a"]),
    ("rm -r ~/out/src", ["delete ~/out/src/**"]), ("chmod -R 700 ~/out", ["metadata ~/out/**"]),
    ("cp -a empty ~/out", ["create ~/out/**", "metadata of the folders in ~/out/**"]),
    ("tar c empty | tar x -C ~/out", ["create ~/out/**", "metadata of the folders in ~/out/**"]),
    ("make install -f /dev/null --eval 'install:; rm ~/out/lib/a'",
     ["write ~/out/**", "delete each file in ~/out/** that a program of the install names"]),
    ("echo > ~/out/src/a", ["write ~/out/src/a"]),
    ("install data ~/out/.git/config", ["delete ~/out/.git/config"])])
def test_the_record_lists_all_that_it_opens_and_a_refusal_opens_none(box, model, script,
                                                                     privileges):
    box.sh("cp -a src ~/out; cp -a src ~/out/lib; git init -q ~/out; chmod 755 ~/out")
    before = snapshot(box.home / "out")
    model.default = deny()
    assert box.run(script).returncode != 0 and snapshot(box.home / "out") == before
    assert model.requests[0].record["privileges"] == [
        phrase.replace("~", str(box.home)) for phrase in privileges]


@pytest.mark.parametrize("script", [
    "make install THEN='rm -rf $(P)/share/other'",
    "make install THEN='find $(P) -path \"*/other/*\" -delete'",
    "make install THEN='find $(P) -name kept -delete'",
    "make install THEN='git -C $(P)/share/other reset --hard'",
    "make install THEN='cp data $(P)/share/other/.git/config'",
    "make install; cp data ~/opt/share/other/kept"])
def test_an_allow_to_install_is_none_for_other_work(box, model, script):
    box.sh("make install; mkdir ~/opt/share/other; cd ~/opt/share/other; git init -q; echo 1 > kept"
           "; git add .; git commit -qm one; echo 2 | tee kept other")
    before = snapshot(box.home / "opt/share/other")
    model.script(allow())
    model.default = deny()
    assert box.run(script).returncode != 0
    assert len(asked(box)) > 1 and snapshot(box.home / "opt/share/other") == before


def test_an_allow_to_create_changes_no_file_that_is_there(box, model):
    kept = box.write("out/kept", "old", 0o600)
    model.script(allow())
    model.default = deny()
    result = box.run(python("""os.chdir(sys.argv[1]); open('new', 'w')
print(fails(os.chmod, 'kept', 0o644), fails(os.utime, 'kept'), fails(os.unlink, 'kept'))""")
                     + " ~/out")
    assert result.stdout.split() == ["EROFS"] * 3 and kept.stat().st_mode & 0o777 == 0o600


def test_only_metadata_that_is_so_already_needs_no_review(box, model):
    box.sh("chmod 755 empty; cp -a empty ~/out")
    before = snapshot(box.home / "out", times=True)
    model.default = deny()
    assert box.run("cp -a empty ~/out && chmod 755 ~/out/empty").returncode == 0 and not asked(box)
    for script in "chmod 700 ~/out/empty", "touch ~/out/empty", "chmod 700 e*; cp -a empty ~/out":
        assert box.run(script).returncode != 0
    assert snapshot(box.home / "out", times=True) == before
