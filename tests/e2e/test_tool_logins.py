"""The logins in the files of gh, glab and the package managers, with the real programs.

`.ci/install clients` installs those that the group `test` does not.
"""

import base64
import hashlib
import io
import json
import shutil
import socket
import tarfile
import zipfile

import pytest
from support import https, isolation
from support.box import Box, wait_for
from support.logins import SECRET, basic, leaked, run, sent

FOLDERS = {"verdaccio": "verdaccio/node_modules/.bin", "pnpm": "npm-clients/node_modules/.bin",
           "yarn1": "npm-clients/node_modules/.bin", "yarn4": "yarn4/node_modules/.bin",
           "glab": "clients/bin", "uv": "clients/bin", "cargo": "clients/bin"}


def need(box, tool):
    """Puts the tool on the PATH, or skips the test."""
    folder = str(isolation.TOOLS / FOLDERS[tool]) if tool in FOLDERS else "/usr/bin"
    if not shutil.which(tool.rstrip("14"), path=folder):
        pytest.skip(f"{tool} is not installed; see `.ci/install clients`")
    box.env["PATH"] = f"{folder}:{box.env['PATH']}"


def b64(text):
    return base64.b64encode(text.encode()).decode()


class Private(https.Recorder):
    """Serves server.files to whoever shows the secret."""

    def respond(self, request):
        shown = [value.split()[-1] for value in request.headers.values() if value]
        if SECRET not in shown and basic("alice", SECRET).split()[1] not in shown:
            return self.send(status=401, headers={"WWW-Authenticate": 'Basic realm="private"'})
        body = self.server.files.get(request.path.partition("?")[0])
        kind = "text/html" if request.path.endswith("/") else "application/json"
        self.send(body or b"", 200 if body else 404, {"Content-Type": kind})


@pytest.fixture
def site():
    with https.site(Private) as server:
        server.host, server.files = f"one.example:{server.port}", {}
        yield server


def works(box, script, *shown, **options):
    """Also prints files, none of which may hold the secret inside."""
    result = run(box, f"{script} && env && cat /dev/null {' '.join(f'~/{at}' for at in shown)}",
                 "--allow-host", "one.example", timeout=140, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.mark.parametrize("place", ["variable", "file", "keyring"])
def test_gh(box, model, site, place):
    need(box, "gh")
    site.files["/api/v3/user"] = b'{"login": "alice"}'
    env = {"GH_HOST": site.host}
    token = f"    oauth_token: {SECRET}\n" * (place == "file")
    box.write(".config/gh/hosts.yml", f"{site.host}:\n    user: alice\n{token}", 0o600)
    if place == "variable":
        env["GH_ENTERPRISE_TOKEN"] = SECRET
    if place == "keyring":
        # No keyring runs here, so a wrapper answers the one question that gh would put to it.
        box.write(".local/share/keyrings/login", SECRET)
        box.write("bin/gh", f'#!/bin/sh\ntest "$*" != "auth token --hostname {site.host}" || '
                  'exec cat ~/.local/share/keyrings/login\nexec /usr/bin/gh "$@"\n', 0o755)
        env["PATH"] = f"{box.home}/bin:{box.env['PATH']}"
    output = works(box, "gh api user -q .login && gh api -X DELETE user", ".config/gh/hosts.yml",
                   env=env)
    assert output.startswith("alice\n") and sent(site) == {"token " + SECRET}
    assert [(action["method"], action["credential"]) for action in model.actions] == [
        ("DELETE", "gh")]


@pytest.mark.parametrize("place", ["variable", "file"])
def test_glab(box, site, place):
    need(box, "glab")
    site.files["/api/v4/user"] = b'{"username": "alice"}'
    token = SECRET if place == "file" else ""
    box.write(".config/glab-cli/config.yml", f"""check_update: false
telemetry: false
host: one.example
hosts:
    one.example:
        # Your token.
        token: {token}
        api_host: {site.host}
        api_protocol: https
""", 0o600)
    box.sh("glab version")
    assert "alice" in works(box, "glab api user", ".config/glab-cli/config.yml",
                            env={} if token else {"GITLAB_TOKEN": SECRET})


@pytest.fixture(scope="module")
def verdaccio():
    """A registry on which only alice reads or publishes. Gives its host and her token."""
    with Box() as box, socket.socket() as probe:
        need(box, "verdaccio")
        probe.bind((isolation.TEST_ADDRESS, 0))
        port = probe.getsockname()[1]
        probe.close()
        cert, key = https.authority().issue(*https.NAMES)
        box.write("app/config.yaml", json.dumps({
            "storage": "storage", "auth": {"htpasswd": {"file": "htpasswd"}},
            "https": {"cert": str(cert), "key": str(key), "ca": str(https.authority().file)},
            "listen": f"https://{isolation.TEST_ADDRESS}:{port}", "web": {"enable": False},
            "packages": {"**": {"access": "$authenticated", "publish": "$authenticated"}}}))
        server = box.spawn("verdaccio", "-c", "config.yaml", stdin=None, stdout=None, stderr=None)
        try:
            host, env = f"one.example:{port}", {"npm_config_cafile": str(https.authority().file)}
            token = json.loads(wait_for(lambda: box.exec(
                "curl", "-s", "--cacert", https.authority().file, "-X", "PUT", "--json",
                json.dumps({"name": "alice", "password": SECRET}),
                f"https://{host}/-/user/org.couchdb.user:alice").stdout, 60))["token"]
            box.write("lib/package.json", '{"name": "private-lib", "version": "1.0.0", "scripts":'
                      '{"postinstall": "touch $INIT_CWD/script-ran"}}')
            box.sh(f"cd ~/lib; npm publish --no-update-notifier --fetch-retries 0 "
                   f"--registry https://{host} --//{host}/:_authToken={token}", env=env, timeout=20)
            yield host, token
        finally:
            server.kill()
            server.wait()


NPMRC = "registry=https://{host}/\nignore-scripts=true\nupdate-notifier=false\n"
YARNRC = "enableScripts: false\nenableTelemetry: false\nnpmMinimalAgeGate: 0\n"


@pytest.mark.parametrize("tool, command, file, text", [
    ("npm", "npm install --no-audit", ".npmrc", NPMRC + "//{host}/:_authToken={token}\n"),
    ("npm", "npm install --no-audit", ".npmrc", NPMRC + "//{host}/:_authToken=${{CORP}}\n"),
    ("npm", "npm install --no-audit", ".npmrc", NPMRC + '//{host}/:_auth="{pair}"\n'),
    ("npm", "npm install --no-audit", ".npmrc",
     NPMRC + "//{host}/:username=alice\n//{host}/:_password={password}\n"),
    ("pnpm", "pnpm add", ".npmrc", NPMRC + "//{host}/:_authToken={token}\n"),
    ("yarn1", "yarn add", ".npmrc", NPMRC + "always-auth=true\n//{host}/:_authToken={token}\n"),
    ("yarn4", "yarn add", ".yarnrc.yml", YARNRC + 'npmRegistryServer: "https://{host}"\n'
     'npmAlwaysAuth: true\nnpmAuthToken: "{token}"\n'),
    ("yarn4", "yarn add", ".yarnrc.yml", YARNRC + 'npmRegistryServer: "https://{host}"\n'
     'npmRegistries:\n  //{host}:\n    npmAlwaysAuth: true\n    npmAuthIdent: alice:{secret}\n'),
], ids=["npm", "npm variable", "npm _auth", "npm _password", "pnpm", "yarn 1", "yarn", "ident"])
def test_a_private_npm_registry(box, verdaccio, tool, command, file, text):
    need(box, tool)
    host, token = verdaccio
    box.write(file, text.format(host=host, token=token, pair=b64("alice:" + SECRET),
                                password=b64(SECRET), secret=SECRET))
    if tool == "yarn1":
        box.write(".yarnrc", "ignore-scripts true\n")  # it does not take this one from .npmrc
    box.write("app/package.json", '{"name": "app", "version": "1.0.0"}')
    output = works(box, f"{command} private-lib && cat package.json", file,
                   env={"CORP": token} if "CORP" in text else {})
    assert '"^1.0.0"' in output and not (box.workspace / "script-ran").exists()
    assert not any(real in output for real in (token, b64(SECRET), b64("alice:" + SECRET)))


@pytest.mark.parametrize("users, gets", [
    ("", False), ("registry=https://one.example:{port}/", False),
    ("//one.example:{port}/:_authToken=${{NPM_TOKEN}}", False),
    ("registry=https://two.example:{port}/", True)])
def test_a_projects_npmrc_cannot_choose_where_a_token_goes(box, site, users, gets):
    box.write(".npmrc", users.format(port=site.port))
    box.write("app/.npmrc", f"//two.example:{site.port}/:_authToken=${{NPM_TOKEN}}\n")
    run(box, f'curl -H "Authorization: Bearer $NPM_TOKEN" https://two.example:{site.port}/',
        env={"NPM_TOKEN": SECRET})
    assert sent(site) - {"Bearer"} and leaked(site) == gets


@pytest.mark.parametrize("way", ["variable", "link"])
def test_a_users_file_that_the_sandbox_can_write_binds_nothing(box, site, way):
    path = box.write("app/npmrc", f"//{site.host}/:_authToken=${{NPM_TOKEN}}\n")
    if way == "link":
        box.sh("ln -s app/npmrc ~/.npmrc")
    run(box, f'curl -H "Authorization: Bearer $NPM_TOKEN" https://{site.host}/',
        env={"NPM_TOKEN": SECRET, "NPM_CONFIG_USERCONFIG": str(path) if way == "variable" else ""})
    assert site.seen and not leaked(site)


def archive(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as packed:
        for name, text in files.items():
            packed.writestr(name, text)
    return data.getvalue()


PIP = "python3 -m pip install -q --disable-pip-version-check --target out lib"
UV = "uv pip install -q --no-cache --python /usr/bin/python3 --target out lib"
NETRC = "machine other.example login bob password Hd7Jw2Qe9Ty4\nmachine one.example\n" \
        "  login alice\n  password {secret}\n"


@pytest.mark.parametrize("command, file, text, env", [
    (PIP, ".config/pip/pip.conf", "[global]\nindex-url=https://alice:{secret}@{host}/simple\n", {}),
    (PIP, ".netrc", NETRC, {"PIP_INDEX_URL": "https://{host}/simple"}),
    (UV, ".netrc", NETRC, {"UV_DEFAULT_INDEX": "https://{host}/simple"}),
    (UV, ".config/uv/uv.toml", 'index-url = "https://alice:{secret}@{host}/simple"\n', {}),
    (UV, ".config/uv/uv.toml", '[[index]]\nname = "corp"\nurl = "https://{host}/simple"\n',
     {"UV_INDEX_CORP_USERNAME": "alice", "UV_INDEX_CORP_PASSWORD": "{secret}"}),
], ids=["pip", "pip netrc", "uv netrc", "uv", "uv variable"])
def test_a_private_python_index(box, site, command, file, text, env):
    need(box, command.split()[0])
    wheel = "lib-1-py3-none-any.whl"
    site.files["/simple/lib/"] = f'<a href="/{wheel}">{wheel}</a>'.encode()
    site.files["/" + wheel] = archive({
        "lib.py": "", "lib-1.dist-info/RECORD": "",
        "lib-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: lib\nVersion: 1\n",
        "lib-1.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n"})
    values = {"secret": SECRET, "host": site.host}
    box.write(file, text.format(**values), 0o600)
    works(box, command, file, env={name: value.format(**values) for name, value in env.items()})
    assert (box.workspace / "out/lib.py").exists()


@pytest.mark.parametrize("place, backend", [("variable", "native"), ("file", "native"),
                                            ("file", "bubblewrap")])
def test_a_private_cargo_registry(box, site, place, backend):
    need(box, "cargo")
    box.write("lib-1.0.0/Cargo.toml", '[package]\nname = "lib"\nversion = "1.0.0"\n')
    box.write("lib-1.0.0/src/lib.rs", "")
    with tarfile.open(box.home / "lib.crate", "w:gz") as crate:
        crate.add(box.home / "lib-1.0.0", "lib-1.0.0")
    data = (box.home / "lib.crate").read_bytes()
    site.files = {"/dl/lib/1.0.0/download": data, "/config.json": json.dumps(
        {"dl": f"https://{site.host}/dl", "auth-required": True}).encode(), "/3/l/lib": json.dumps(
        {"name": "lib", "vers": "1.0.0", "deps": [], "features": {},
         "cksum": hashlib.sha256(data).hexdigest()}).encode()}
    box.write(".cargo/config.toml", '[registry]\nglobal-credential-providers = ["cargo:token"]\n'
              f'[registries.my-corp]\nindex = "sparse+https://{site.host}/"\n')
    box.write(".cargo/credentials.toml",
              f'[registries.my-corp]\ntoken = "Bearer {SECRET}"\n' * (place == "file"), 0o600)
    box.write("app/Cargo.toml", '[package]\nname = "app"\nversion = "0.1.0"\n[dependencies]\n'
              'lib = { version = "1", registry = "my-corp" }\n')
    box.write("app/src/lib.rs", "")
    box.configure(top=f'sandbox.backend = "{backend}"')
    works(box, "cargo fetch", ".cargo/credentials.toml",
          env={"CARGO_REGISTRIES_MY_CORP_TOKEN": SECRET} if place == "variable" else {})
    assert site.seen[-1].path == "/dl/lib/1.0.0/download"


def test_a_cache_keeps_its_layer_in_the_run_that_first_finds_a_login_there(box):
    box.write(".cargo/credentials.toml", f'[registry]\ntoken = "{SECRET}"\n')
    first, second = (run(box, "echo $CARGO_HOME").stdout for _ in range(2))
    assert first == second


@pytest.mark.parametrize("password", [SECRET, "${env.CORP_PASSWORD}"], ids=["file", "variable"])
def test_a_private_maven_repository(box, site, password):
    need(box, "mvn")
    ids = "<groupId>corp</groupId><artifactId>parent</artifactId><version>1</version>"
    project = "<project><modelVersion>4.0.0</modelVersion>{}<packaging>pom</packaging></project>"
    site.files["/corp/parent/1/parent-1.pom"] = project.format(ids).encode()
    box.write("app/pom.xml", project.format(f"<parent>{ids}</parent><artifactId>app</artifactId>"))
    box.mkdir(".m2/repository")
    box.write(".m2/settings.xml", f"""<?xml version="1.0"?>
<settings xmlns="http://maven.apache.org/SETTINGS/1.0.0">
  <!-- <servers> -->
  <servers><server>
    <id>corp</id><username>alice</username>
    <password>{password}</password>
  </server></servers>
  <mirrors><mirror><id>corp</id><mirrorOf>*</mirrorOf>
    <url>https://{site.host}</url></mirror></mirrors>
</settings>""")
    works(box, "mvn -B -q -Duser.home=$HOME validate", ".m2/settings.xml",
          env={"CORP_PASSWORD": SECRET})
    assert leaked(site)


def test_a_login_that_is_renewed_outside_is_swapped_from_then_on(box, site):
    path = box.write(".netrc", NETRC.format(secret="Ex9pir3dPassw0rd"), 0o600)
    script = f"""old=$(cat ~/.netrc); curl -sn https://{site.host}/; echo; read go
        until grep -q alice ~/.netrc && test "$(cat ~/.netrc)" != "$old"; do :; done
        curl -sn https://{site.host}/"""
    with box.spawn("approvd", "run", "--allow-host", "one.example", "--", "sh", "-c", script,
                   env=https.authority().env) as process:
        process.stdout.readline()
        path.write_text(NETRC.format(secret=SECRET))
        process.communicate("\n")
    assert sent(site) == {basic("alice", "Ex9pir3dPassw0rd"), basic("alice", SECRET)}


@pytest.mark.parametrize("named", [False, True])
def test_a_login_with_no_scheme_goes_in_plain_only_where_the_user_names_that(box, named):
    with https.site(tls=False) as site:
        url = f"http://one.example:{site.port}/"
        box.write(".netrc", NETRC.format(secret=SECRET), 0o600)
        run(box, f"curl -sSn {url}", env={"PIP_INDEX_URL": url} if named else {})
    assert leaked(site) == named
