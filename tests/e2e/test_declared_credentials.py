"""[credentials.NAME], and the token variables that need no table."""

import pytest
from support import https
from support.logins import SECRET, basic, leaked, run, sent
from support.model import deny
from test_config import managed

ENV = {"TRACKER_TOKEN": SECRET}


@pytest.fixture
def site():
    with https.site() as server:
        yield server


def declare(box, source='env = "TRACKER_TOKEN"', hosts='"one.example"'):
    box.configure(top=f"[credentials.tracker]\n{source}\nhosts = [{hosts}]")


def call(site, host="one.example", variable="TRACKER_TOKEN", scheme="https"):
    return f'curl -sS -H "Authorization: Bearer ${variable}" {scheme}://{host}:{site.port}/issues'


def test_a_variable_holds_a_decoy_that_is_swapped(box, model, site):
    declare(box)
    result = run(box, f"echo $TRACKER_TOKEN; {call(site)} -X DELETE", env=ENV)
    assert len(result.stdout.split()[0]) == len(SECRET) and sent(site) == {"Bearer " + SECRET}
    assert (model.actions[-1]["credential"], model.actions[-1]["method"]) == ("tracker", "DELETE")


@pytest.mark.parametrize("hosts, host, gets", [
    ('"one.example"', "two.example", False), ('"one.example"', "sub.one.example", False),
    ('"one.example:1"', "one.example", False), ('"*.one.example"', "sub.one.example", True),
    ('"two.example", "https://ONE.example:PORT"', "one.example", True)])
def test_only_its_hosts_get_the_value(box, site, hosts, host, gets):
    declare(box, hosts=hosts.replace("PORT", str(site.port)))
    run(box, call(site, host), env=ENV)
    assert sent(site) and leaked(site) == gets


@pytest.mark.parametrize("stored", ["one.example", "http://one.example"])
def test_plain_http_needs_its_url(box, stored):
    with https.site(tls=False) as site:
        declare(box, hosts=f'"{stored}:{site.port}"')
        result = run(box, call(site, scheme="http"), env=ENV)
    assert leaked(site) == stored.startswith("http:") != ("only over TLS" in result.stderr)


@pytest.mark.parametrize("more, variable", [("", "TRACKER_TOKEN"), ('env = "OTHER"', "OTHER")])
def test_a_command_runs_once_at_first_need(box, site, more, variable):
    box.write("bin/print", f"#!/bin/sh\necho >> ~/calls; echo {SECRET}; echo notes\n", 0o755)
    declare(box, f'command = ["~/bin/print"]\n{more}')
    run(box, f"curl -sS https://one.example:{site.port}/")
    assert not (box.home / "calls").exists()
    run(box, f"{call(site, variable=variable)}; {call(site, variable=variable)}")
    assert sent(site) == {"Bearer " + SECRET} and (box.home / "calls").read_text() == "\n"


@pytest.mark.parametrize("command, told", [
    ('"false"', "false failed outside the sandbox, with status 1"), ('"true"', "is empty"),
    ('"yes"', "printed more than"), ('"printf", "%17000s", "x"', "longer than 16384 bytes"),
    ('"planted"', "planted is not found"), ('"~/app/planted"', "the sandbox can write"),
    ('"sh", "-c", "cd; . app/planted"', "sh failed")])
def test_a_command_that_fails_or_is_the_sandboxs_refuses_the_request(box, site, command, told):
    box.write("app/planted", f"#!/bin/sh\ntouch ~/ran; echo {SECRET}\n", 0o755)
    declare(box, f"command = [{command}]")
    result = run(box, call(site), env={"PATH": f"{box.workspace}:{box.env['PATH']}"})
    assert told in result.stderr and "the credential tracker" in result.stderr
    assert not site.seen and not (box.home / "ran").exists()


@pytest.mark.parametrize("table, told", [
    ('env = "A"', "needs hosts"), ('hosts = ["a.example"]', "env or command"),
    ('env = "A"\nhosts = []', "at least one"), ('env = "A"\nhosts = ["*"]', "every host"),
    ('env = "$A"\nhosts = ["a.example"]', "name of a variable"),
    ('env = "A"\nhosts = ["a.example/api"]', "no path"),
    ('command = "pass x"\nhosts = ["a.example"]', "must be a list"),
    ('command = []\nhosts = ["a.example"]', "start with a program"),
    ('env = "A"\nhost = ["a.example"]', "did you mean hosts")])
def test_a_bad_table_is_refused(box, table, told):
    box.configure(top="[credentials.tracker]\n" + table)
    result = box.run("true")
    assert result.returncode == 125 and told in result.stderr
    assert "config.toml:" in result.stderr and "credentials.tracker" in result.stderr


def test_the_administrators_table_replaces_the_users(box, model, site):
    declare(box, hosts='"two.example"')
    managed(box, '[credentials.tracker]\nenv = "TRACKER_TOKEN"\nhosts = ["one.example"]', "run",
            "--approve-for-me", "--", "sh", "-c", f"{call(site, 'two.example')}; {call(site)}",
            env=ENV)
    assert [action.get("credential") for action in model.actions] == [None, "tracker"]


def test_a_passed_variable_keeps_its_value(box):
    declare(box)
    assert box.run("echo $TRACKER_TOKEN", "--env", "TRACKER_TOKEN", env=ENV).stdout == SECRET + "\n"


def test_with_no_proxy_there_is_no_decoy(box):
    declare(box, 'env = "TRACKER"')
    result = box.run("echo $TRACKER$GH_TOKEN.", "-c",
                     "sandbox_workspace_write.network_access=true",
                     env={"TRACKER": SECRET, "GH_TOKEN": SECRET})
    assert result.stdout == ".\n", result.stderr


@pytest.mark.parametrize("variable, more", [
    ("GH_ENTERPRISE_TOKEN", {"GH_HOST": "SITE"}), ("GITLAB_TOKEN", {"GITLAB_HOST": "https://SITE"}),
    ("NPM_TOKEN", {"npm_config_registry": "https://SITE/"}),
    ("YARN_NPM_AUTH_TOKEN", {"YARN_NPM_REGISTRY_SERVER": "https://SITE"}),
    ("UV_INDEX_MY_CORP_PASSWORD", {"UV_INDEX": "my-corp=https://SITE/simple"}),
    ("UV_PUBLISH_TOKEN", {"UV_PUBLISH_URL": "https://SITE/legacy/"}),
    ("CARGO_REGISTRIES_CORP_TOKEN", {"CARGO_REGISTRIES_CORP_INDEX": "sparse+https://SITE/"})])
def test_a_tools_variable_goes_to_the_host_that_the_user_gave_it(box, site, variable, more):
    env = {name: text.replace("SITE", f"one.example:{site.port}") for name, text in more.items()}
    run(box, f"env; {call(site, 'two.example', variable)}; {call(site, variable=variable)}",
        env={variable: SECRET, **env})
    assert [SECRET in request.headers["Authorization"] for request in site.seen] == [False, True]


@pytest.mark.parametrize("variable, host, credential", [
    ("GH_TOKEN", "api.github.com", "gh"), ("GITHUB_TOKEN", "uploads.github.com", "gh"),
    ("GH_ENTERPRISE_TOKEN", "api.github.com", None), ("GH_TOKEN", "me.github.io", None),
    ("GITLAB_TOKEN", "gitlab.com", "glab"), ("NODE_AUTH_TOKEN", "registry.yarnpkg.com", "npm"),
    ("CARGO_REGISTRY_TOKEN", "crates.io", "cargo"), ("TWINE_PASSWORD", "upload.pypi.org", "pypi")])
def test_a_tools_variable_is_bound_to_its_usual_host(box, model, variable, host, credential):
    model.default = deny()
    run(box, f'curl -s -H "Authorization: ${variable}" https://{host}/', env={variable: SECRET})
    assert [action.get("credential") for action in model.actions] == [credential]


def test_a_port_on_the_loopback_can_have_a_credential(box):
    with https.site(address="127.0.0.1", tls=False) as site:
        declare(box, hosts=f'"http://127.0.0.1:{site.port}"')
        run(box, call(site, "localhost", scheme="http"), "--allow-port", site.port, env=ENV)
    assert leaked(site)


def test_a_login_in_an_index_url_is_replaced_alone(box, site):
    run(box, "env; curl -sS $PIP_INDEX_URL",
        env={"PIP_INDEX_URL": f"https://alice:{SECRET}%2F@one.example:{site.port}/simple"})
    assert sent(site) == {basic("alice", SECRET + "/")}
