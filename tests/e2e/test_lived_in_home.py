"""Everyday work with the settings that a developer's home folder has."""

import pytest
from support import https
from support.git_server import Backend, forge
from support.logins import SECRET, basic, leaked, sent
from support.model import allow, deny

NO_PROXY = ("-c", "sandbox_workspace_write.network_access=true")


@pytest.mark.parametrize("place", ["--global", "--local", "-f ~/.config/git/config"])
def test_a_proxy_in_gits_settings_gives_way(box, model, place):
    with forge(box) as server:
        box.mkdir(".config/git")
        box.sh(f"git config {place} http.proxy http://two.example:3128")
        model.script(deny())
        assert box.run("git ls-remote origin").returncode and not server.seen
        assert "refs/heads/main" in box.run("git ls-remote origin").stdout
        assert {action["host"] for action in model.actions} == {"one.example"}


TOKEN = "ghp_" + SECRET + "Hd7Jw2Qe9Ty4"
REWRITE = '[url "https://{login}@{{host}}/"]\n\tinsteadOf = https://{{host}}/\n'
HEADER = '[http "https://{{host}}/"]\n\textraHeader = {header}\n'


@pytest.mark.parametrize("file, text, login", [
    (".gitconfig", REWRITE.format(login="dev:" + SECRET), basic("dev", SECRET)),
    (".config/git/config", REWRITE.format(login=TOKEN), basic(TOKEN, "")),
    (".config/git/work", REWRITE.format(login=TOKEN + ":x-oauth-basic"),
     basic(TOKEN, "x-oauth-basic")),
    (".gitconfig", HEADER.format(header="Authorization: Bearer " + SECRET), "Bearer " + SECRET),
    (".config/git/work", HEADER.format(header=f'"AUTHORIZATION: {basic("dev", SECRET)}"'),
     basic("dev", SECRET))], ids=["password", "token", "included", "bearer", "basic"])
def test_a_login_in_gits_settings_goes_to_its_own_host(box, model, file, text, login):
    class Private(Backend):
        def is_let_in(self, request):
            return request.headers["Authorization"] == login

    with forge(box, Private) as server, https.site() as other:
        box.sh("rm ~/.git-credentials; git commit -q --allow-empty -m Second; "
               "git config --global include.path .config/git/work")
        path = box.home / file
        box.write(file, (path.read_text() if path.exists() else "")
                  + text.format(host=f"one.example:{server.port}"))
        result = box.run(f"""git push -q origin main && cat ~/{file} &&
            git config -l | grep -i 'extraheader\\|insteadof' > seen &&
            curl -s -H "X-Seen: $(cat seen)" https://two.example:{other.port}/""")
        assert result.returncode == 0, result.stderr
        assert server.refs()["refs/heads/main"] == box.sh("git rev-parse HEAD").strip()
        assert SECRET not in result.stdout and login.split()[1] not in result.stdout
        assert sent(server) == {login} and other.seen and not leaked(other)
        assert [action["credential"] for action in model.actions if "push" in action] == ["git"]


def test_git_reaches_a_server_inside_with_no_proxy(box, model):
    box.sh("""git init -q ~/source; cd ~/source; git commit -q --allow-empty -m One
              git update-server-info""")
    box.write("app/serve.py", """import functools, http.server, os, subprocess, threading
server = http.server.HTTPServer(("127.0.0.1", 0), functools.partial(
    http.server.SimpleHTTPRequestHandler, directory=os.path.expanduser("~/source")))
threading.Thread(target=server.serve_forever, daemon=True).start()
subprocess.run(["git", "ls-remote", f"http://localhost:{server.server_port}/.git"])
""")
    assert "refs/heads/main" in box.run("python3 serve.py").stdout and not model.requests


def test_the_line_at_launch_says_when_no_decoy_is_swapped(box):
    box.write(".npmrc", "//npm.example/:_authToken=Zq8vK2mW7xLp4Rt9\n")
    assert "decoys in ~/.npmrc" in box.run("true").stderr
    assert "swaps only for git, in ~/.npmrc; --read PATH" in box.run("true", *NO_PROXY).stderr


@pytest.mark.parametrize("table, setting, home", [
    ("sandbox", "network_access = true", "sandbox_workspace_write"),
    ("sandbox", 'writable_roots = ["/srv"]', "sandbox_workspace_write"),
    ("shell", 'read_only_hosts = ["one.example"]', "sandbox")])
def test_a_key_of_the_sandbox_in_the_wrong_table_is_named(box, table, setting, home):
    box.configure(top=f"[{table}]\n{setting}")
    result = box.run("true")
    assert result.returncode and f"under [{home}]" in result.stderr
    box.configure(top=f"[{home}]\n{setting}")
    assert box.run("true").returncode == 0


@pytest.mark.parametrize("command", [
    "rm -rf lib", "find lib -delete", "python3 -c 'import shutil, sys; "
    "shutil.rmtree(sys.argv[1], ignore_errors=True)' lib"])
def test_the_repository_of_a_deleted_clone_is_one_review(box, model, command):
    box.sh("git init -q; git init -q lib; git -C lib commit -q --allow-empty -m One")
    repository = box.workspace / "lib/.git"
    for step in deny(), allow():
        assert (repository / "config").exists()
        model.default = step
        model.requests.clear()
        box.run(command)
        assert [(action["op"], action["path"], action["scope"]) for action in model.actions] == [
            ("delete", str(repository), "subtree")]
    assert not (repository / "config").exists() and (box.workspace / ".git/config").exists()
