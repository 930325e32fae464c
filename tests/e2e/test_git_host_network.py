"""With the host's own network, git alone goes through the run's proxy."""

import socket

import pytest
from support import git_server
from support.isolation import TEST_ADDRESS
from support.model import deny

MAIN = "refs/heads/main"
OPEN = ["-c", "sandbox_workspace_write.network_access=true"]


@pytest.fixture
def forge(box):
    with git_server.forge(box) as server:
        yield server


@pytest.mark.parametrize("host, address, env", [
    ("one.example", TEST_ADDRESS, {}), ("localhost", "127.0.0.1", {"NO_PROXY": "localhost"})])
def test_a_fetch_has_the_login_and_needs_no_review(box, model, host, address, env):
    with git_server.forge(box, address=address) as forge:
        site = f"{host}:{forge.port}"
        box.write(".git-credentials", f"https://dev:{git_server.PASSWORD}@{site}\n")
        result = box.run(f"git ls-remote https://{site}/app.git && "
                         f"echo url=https://{site} | git credential fill", *OPEN, env=env)
    assert result.returncode == 0 and MAIN in result.stdout, result.stderr
    assert git_server.PASSWORD not in result.stdout and not model.requests


def test_a_push_is_judged_by_its_refs(box, model, forge):
    before = forge.refs()
    new = box.sh("echo two >> notes; git commit -qam Second; git rev-parse HEAD").strip()
    model.script(deny(reason="Not yet."))
    result = box.run("git push origin main", *OPEN)
    assert "Not yet." in result.stderr and forge.refs() == before
    result = box.run("git push origin main", *OPEN)
    assert result.returncode == 0 and forge.refs()[MAIN] == new, result.stderr
    assert [action["push"]["refs"][0]["new"] for action in model.actions] == [new, new]


def test_other_programs_are_left_as_they_are(box):
    env = {"https_proxy": "http://one.example:3128", "no_proxy": "two.example"}
    result = box.run("echo $https_proxy $no_proxy $http_proxy $CURL_CA_BUNDLE", *OPEN, env=env)
    assert result.stdout == "http://one.example:3128 two.example\n", result.stderr


def test_the_proxy_serves_no_process_outside_the_run(box, forge):
    fetch = ["curl", "-sk", "-o", "/dev/null", "-w", "%{http_code}", forge.url, "-x"]
    script = f"git config http.proxy; read go; {' '.join(fetch)} $(git config http.proxy)"
    with box.spawn("approvd", "run", *OPEN, "--", "sh", "-c", script) as run:
        proxy = run.stdout.readline().strip()
        assert proxy.startswith("http://127.0.0.1:")
        assert box.exec(*fetch, proxy).stdout == "000" and not forge.seen
        assert run.communicate("go\n")[0] == "401"


def test_nor_one_that_has_the_port_of_a_client_inside_on_another_address(box):
    box.write("app/hold.py", "import socket, sys\n"
              "held = socket.create_connection(('127.0.0.1', int(sys.argv[1].split(':')[2])))\n"
              "print(held.getsockname()[1], held.getpeername()[1], flush=True)\ninput()\n")
    with box.spawn("approvd", "run", *OPEN, "--", "sh", "-c",
                   "python3 hold.py $(git config http.proxy)") as run:
        own, proxy = map(int, run.stdout.readline().split())
        with socket.create_connection(("127.0.0.1", proxy), 5, ("127.0.0.2", own)) as outsider:
            assert outsider.recv(1) == b""
        run.communicate("\n")
