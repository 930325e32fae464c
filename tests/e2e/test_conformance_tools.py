"""Ordinary tools work inside, with live approval on, and cost no review."""

import json
import shutil

import pytest
from support.model import deny

pytest_plugins = ["support.cell"]

PYTHON = """
import asyncio, http.server, multiprocessing, threading, urllib.request

async def child():
    process = await asyncio.create_subprocess_exec("echo", "hi", stdout=asyncio.subprocess.PIPE)
    assert (await process.communicate())[0] == b"hi\\n"

with multiprocessing.Pool(2) as pool, multiprocessing.Manager() as manager:
    assert manager.list(pool.map(abs, [-1, -2]))[:] == [1, 2]
asyncio.run(child())
server = http.server.HTTPServer(("127.0.0.1", 0), http.server.SimpleHTTPRequestHandler)
threading.Thread(target=server.serve_forever, daemon=True).start()
assert b"job.py" in urllib.request.urlopen(f"http://127.0.0.1:{server.server_port}").read()
"""

JOBS = {
    "git": ({}, "git init -q r && cd r && echo x > f && git add f && git commit -qm x &&"
                "git clone -q . ../copy && git status"),
    "make": ({"Makefile": "a: a.c\n\tgcc -g -fsanitize=address a.c -o a\n",
              "a.c": "int main(void) { return 0; }\n"},
             "make && ./a && strace -o /dev/null true && probe-kernel pty"),
    "gdb": ({}, "gdb -nx -batch -ex run /bin/true | grep 'exited normally'"),
    "python3": ({"job.py": PYTHON}, "python3 job.py"),
    "npm": ({"dep/package.json": json.dumps({"name": "dep", "version": "1.0.0"}),
             "package.json": json.dumps({"scripts": {"prepare": "node job.js"}}),
             "job.js": "require('child_process').execSync('touch built')"},
            "export npm_config_update_notifier=false;"
            "npm pack ./dep 2> log && ! grep -i warn log &&"
            "npm install --offline --no-audit dep-1.0.0.tgz && node job.js && test -e built"),
    "go": ({"go.mod": "module example.com/a\n", "a.go": "package main\nfunc main() {}\n"},
           "go build && ./a && ls $(go env GOCACHE)/*/*-d"),
    "pip": ({"a-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: a\nVersion: 1\n",
             "a-1.dist-info/WHEEL": "Wheel-Version: 1.0\n", "a-1.dist-info/RECORD": "",
             "a.py": ""},
            "python3 -m zipfile -c a-1-py3-none-any.whl a.py a-1.dist-info &&"
            "pip install --no-index --target site a-1-py3-none-any.whl && test -e site/a.py &&"
            'cache=$(pip cache dir) && mkdir -p "$cache" && touch "$cache/x"'),
    "cargo": ({"Cargo.toml": '[package]\nname = "a"\nversion = "0.1.0"\n', "src/lib.rs": ""},
              "cargo build --offline"),
}


@pytest.mark.parametrize("tool", JOBS)
def test_a_real_job_needs_no_review(asking, model, tool):
    if not shutil.which(tool, path=asking.env["PATH"]):
        pytest.skip(f"{tool} is not installed")
    model.default = deny()
    files, script = JOBS[tool]
    for name, content in files.items():
        asking.write(asking.workspace / name, content)
    if asking.uid:
        for cache in ".cache", ".npm", ".cargo":
            asking.mkdir(cache)
        for store in ".npmrc", ".netrc", ".git-credentials":
            asking.write(store, "")
    before = set(asking.home.iterdir())
    asking.output(script, "--approve-for-me")
    assert not model.requests
    assert set(asking.home.iterdir()) - before <= {asking.home / ".local"}
    assert not [path for cache in (".cache", ".npm", ".cargo")
                for path in (asking.home / cache).glob("*")]


@pytest.fixture
def layered(cell):
    if cell.backend == "bubblewrap" and "--overlay" not in cell.sh("bwrap --help"):
        pytest.skip("this bwrap is too old to mount an overlay")


@pytest.mark.usefixtures("layered")
def test_a_cache_reads_the_hosts_copy_and_writes_a_layer_of_the_workspace(cell):
    shared = cell.write(".cache/tool/shared", "host\n")
    cell.write(".cache/tool/doomed", "")
    cell.output("cd ~/.cache/tool; grep host shared && echo poison > shared && rm doomed")
    assert shared.read_text() == "host\n" and (shared.parent / "doomed").exists()
    assert cell.output("cat ~/.cache/tool/*") == "poison\n"
    assert cell.output("cat ~/.cache/tool/*", cwd=cell.mkdir("other")) == "host\n"
    cell.output("echo named > ~/.cache/tool/shared", "--read-write", cell.home / ".cache")
    assert shared.read_text() == "named\n"


@pytest.mark.usefixtures("layered")
def test_programs_and_projects_beside_a_cache_stay_out_of_its_layer(cell):
    cell.sh("mkdir -p ~/go/src ~/go/bin ~/.cargo/bin")
    cell.check(works=["mkdir -p ~/go/pkg/mod ~/.cargo/registry"])
    cell.refuses("touch ~/go/src/a.go", "touch ~/go/bin/git", "touch ~/.cargo/bin/git")


@pytest.mark.usefixtures("layered")
def test_the_user_can_remove_the_layers(cell):
    cell.mkdir(".cache")
    cell.output("touch ~/.cache/x")
    cell.sh("rm -r ~/.local/state/approvd/caches")
    assert cell.output("ls ~/.cache") == ""


def test_layers_that_have_lain_idle_for_a_month_are_removed(box):
    def run(workspace, script):
        return box.run(script, cwd=box.mkdir(workspace)).stdout

    box.mkdir(".cache")
    kept = box.write("kept/file", "")
    fill = "cd ~/.cache; mkdir d; ln -s ~/kept d/link; chmod 500 d"
    run("idle", fill)
    run("used", fill)
    box.sh("touch -d '31 days ago' ~/.local/state/approvd/caches/*/0")
    run("used", "true")
    run("new", "true")
    assert len(list(box.db.parent.glob("caches/*"))) == 2 and kept.exists()
    assert (run("idle", "ls ~/.cache"), run("used", "ls ~/.cache")) == ("", "d\n")


@pytest.mark.usefixtures("layered")
def test_two_runs_at_once_each_have_a_layer(cell):
    cell.mkdir(".npm")
    with cell.running() as first, cell.running() as second:
        assert first("touch ~/.npm/first") and second("touch ~/.npm/second")
        assert first("ls ~/.npm/first") and not first("ls ~/.npm/second")
    assert not list((cell.home / ".npm").iterdir())
