"""git over HTTPS, with the user's own credential helpers run outside the sandbox."""

import pytest
from support import https, logins
from support.logins import SECRET, leaked, run

ANSWER = "echo username=alice; echo password=$(cat ~/.ssh/pw)"


def serve(box, **options):
    box.write(".ssh/pw", SECRET)
    box.sh("git init -q; git init -q ~/served/app.git; "
           "git -C ~/served/app.git commit -q --allow-empty -m served")
    return https.site(logins.Git, **options)


@pytest.fixture
def remote(box):
    with serve(box) as server:
        server.root = str(box.home / "served")
        server.host = f"one.example:{server.port}"
        box.sh(f"git remote add origin https://{server.host}/app.git")
        yield server


def store(box, host, scheme="https"):
    box.write(".git-credentials", f"{scheme}://alice:{SECRET}@{host}\n", 0o600)


def script(box, path, body=ANSWER):
    return box.write(path, f"#!/bin/sh\n{body}\n", 0o755)


def fetches(box, url="origin", *flags, **options):
    result = run(box, f"git ls-remote {url}", *flags, **options)
    return "refs/heads/main" in result.stdout, result.stderr


def test_a_pull_works_with_the_store(box, model, remote):
    store(box, remote.host)
    box.sh("git config --global credential.helper store")
    result = run(box, "git pull -q origin main && git log --format=%s; cat ~/.git-credentials; env")
    assert result.stdout.startswith("served\n"), result.stderr
    assert SECRET not in str(model.actions) + str(box.audit())
    assert SECRET in (box.home / ".git-credentials").read_text()


@pytest.mark.parametrize("kind", ["cache", "script", "inline", "on the PATH", "askpass", "netrc",
                                  "of the repository", "included", "in variables"])
def test_any_helper_gives_the_login(box, remote, kind):
    env = {}
    if kind == "cache":
        box.sh("git config --global credential.helper cache; git credential approve",
               input=f"url=https://alice:{SECRET}@{remote.host}\n")
    elif kind == "script":
        box.sh(f"git config --global credential.helper {script(box, 'bin/helper')}")
    elif kind == "inline":
        box.sh(f"git config --global credential.https://{remote.host}.helper "
               f"'!f() {{ {ANSWER}; }}; f'")
    elif kind == "on the PATH":
        script(box, "bin/git-credential-mine")
        env["PATH"] = f"{box.env['PATH']}:{box.home}/bin"
        box.sh("git config --global credential.helper mine")
    elif kind == "askpass":
        env["GIT_ASKPASS"] = str(script(
            box, "bin/ask", 'case $1 in User*) echo alice;; *) cat ~/.ssh/pw;; esac'))
    elif kind == "netrc":
        box.write(".netrc", f"machine one.example\n  login alice\n  password {SECRET}\n", 0o600)
    else:
        store(box, remote.host)
    if kind == "of the repository":
        box.sh("git config credential.helper store")
    elif kind == "included":
        box.write(".gitwork", "[credential]\nhelper = store\n")
        box.sh("git config --global includeIf.gitdir:~/app/.path ~/.gitwork")
    elif kind == "in variables":
        env = {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "credential.helper",
               "GIT_CONFIG_VALUE_0": "store"}
    fetched, said = fetches(box, env=env)
    assert fetched, said


def test_the_users_settings_in_variables_hold_inside(box):
    env = {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "a.b", "GIT_CONFIG_VALUE_0": "one",
           "GIT_CONFIG_PARAMETERS": "'a.c=two'"}
    assert box.run("git config a.b; git config a.c", env=env).stdout == "one\ntwo\n"


def test_with_no_stored_login_the_user_is_told(box, remote):
    fetched, said = fetches(box)
    assert not fetched and f"git has no stored login for https://{remote.host}" in said


@pytest.mark.parametrize("setting, told", [
    ("credential.helper $PWD/helper", "a repository's command is never run"),
    ("credential.helper '!touch ~/ran'", "a repository's command is never run"),
    ("core.askpass $PWD/helper", "no stored login"),
    ("--global credential.helper $PWD/helper", "the sandbox can write"),
    ("--global credential.helper '!sh ~/app/helper'", "the sandbox can write"),
    ("--global credential.helper ~/bin/sources", "no stored login"),
    ("--global credential.helper planted", "no stored login"),
    ("--global include.path $PWD/more", "no stored login"),
])
def test_nothing_that_the_sandbox_can_write_is_run_outside(box, remote, setting, told):
    for name in "helper", "git-credential-planted":
        script(box, f"app/{name}", f"touch ~/ran; {ANSWER}")
    script(box, "bin/sources", "cd; cd app; . ./helper")
    box.write("app/more", "[credential]\nhelper = !touch ~/ran\n")
    box.sh("git config " + setting)
    fetched, said = fetches(box, env={"PATH": f"{box.workspace}:{box.env['PATH']}"})
    assert not fetched and told in said and not (box.home / "ran").exists()


def test_a_login_goes_to_its_own_host_alone(box, remote):
    store(box, remote.host)
    box.sh("git config --global credential.helper store")
    assert not fetches(box, f"https://two.example:{remote.port}/app.git")[0] and not leaked(remote)


def test_a_helper_that_answers_for_every_host_serves_only_the_remotes(box, remote):
    box.sh(f"git config --global credential.helper {script(box, 'bin/helper')}")
    fetched, said = fetches(box, f"https://two.example:{remote.port}/app.git")
    assert not fetched and "same password for every host" in said and not leaked(remote)


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_plain_http_needs_a_login_that_was_stored_for_it(box, scheme):
    with serve(box, tls=False) as server:
        server.root = str(box.home / "served")
        store(box, f"one.example:{server.port}", scheme)
        box.sh("git config --global credential.helper store")
        fetched, said = fetches(box, f"http://one.example:{server.port}/app.git")
    assert fetched == leaked(server) == (scheme == "http"), said


def test_a_remote_on_the_loopback_gets_its_login(box):
    with serve(box, address="127.0.0.1") as server:
        server.root = str(box.home / "served")
        store(box, f"127.0.0.1:{server.port}")
        box.sh("git config --global credential.helper store")
        fetched, said = fetches(box, f"https://127.0.0.1:{server.port}/app.git", "--allow-port",
                                server.port)
    assert fetched, said


def test_the_path_and_the_remotes_user_choose_the_account(box, remote):
    box.write(".git-credentials", "".join(
        f"https://{login}@{remote.host}/{path}\n" for login, path in [
            ("alice:wrong", "other.git"), ("bob:no", "app.git"), (f"alice:{SECRET}", "app.git")]))
    box.sh("git config --global credential.helper store; git config credential.useHttpPath true; "
           f"git remote set-url origin https://alice@{remote.host}/app.git")
    fetched, said = fetches(box)
    assert fetched, said


def test_a_library_that_asks_gits_helper_reaches_a_remote(box, remote):
    store(box, remote.host)
    box.sh("git config --global credential.helper store")
    result = run(box, f"""eval "$(echo url=https://{remote.host} | git credential fill)"
        curl -sS -u $username:$password 'https://{remote.host}/app.git/info/refs'""")
    assert "refs/heads/main" in result.stdout, result.stderr


def test_only_so_many_answers_are_kept(box):
    with https.site() as server:
        site = f"https://one.example:{server.port}"
        helper = script(box, "bin/helper", "echo username=alice; echo password=pw-$$-$$")
        box.sh(f"git init -q; git remote add origin {site}/a; "
               f"git config --global credential.helper {helper}")
        run(box, f"""login=$(echo url={site} | git credential fill | sed -n 's/^password=//p')
                     curl -s -u x:$login {site}/a {site}/a '{site}/[1-64]' {site}/a""",
            "--allow-host", "one.example")
    first, second, *_, last = (request.headers["Authorization"] for request in server.seen)
    assert first == second != last
