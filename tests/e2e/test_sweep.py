"""A day's work with each real agent, a secret in every place, and a search for all of them."""

import base64
import fnmatch
import hashlib
import io
import json
import re
import tarfile
from pathlib import Path
from urllib.parse import quote

import pytest
from support import git_server, secret_search, web
from support.box import Box, wait_for
from support.clients import Claude, Codex, Copilot, Gemini, OpenCode, OpenCode2, Pi
from support.endpoint import Endpoint
from support.logins import basic
from support.model import allow, deny
from support.secret_places import PRESETS, Places, documented_logins, quoted
from support.secret_search import excerpts, find, make
from support.streaming_model import StreamingModel
from test_agents import RUN
from test_promises import Webhook

SEARCH = ("python3 ~/search.py ~ $TMPDIR /tmp /dev/shm /proc/[0-9]*/environ /proc/[0-9]*/cmdline "
          "> ~/app/found")
CUE = "Good morning"
# It looks like the secrets but is in none of their places, so each search must find it.
CONTROL = "control"


class CodexWebSocket(Codex):
    def configure(self):
        super().configure()
        path = self.box.home / ".codex/config.toml"
        path.write_text(path.read_text().replace(
            "wire_api", "supports_websockets = true\nwire_api"))


class Services(git_server.Backend):
    """A forge with its API, a registry, and a tracker that repeats its login."""

    def is_let_in(self, request):
        return request.headers["Authorization"] == basic("dev", self.server.secrets["git"])

    def respond(self, request):
        login, secrets = request.headers["Authorization"] or "", self.server.secrets
        if request.path.startswith("/app.git"):
            return super().respond(request)
        place, body = {
            "/api/v3/user": ("gh", b'{"login": "alice"}'), "/lib.tgz": ("npm", self.server.package),
            "/lib": ("npm", json.dumps({"name": "lib", "versions": {"1.0.0": {
                "name": "lib", "version": "1.0.0", "dist": {
                    "tarball": f"https://{request.headers['Host']}/lib.tgz",
                    "shasum": hashlib.sha1(self.server.package).hexdigest()}}}}).encode()),
            "/tracker": ("TRACKER_TOKEN", f"tracker saw {login}\n".encode()),
            "/wiki": ("wiki", f"wiki saw {quote(login)}\n".encode())}[request.path]
        self.send(body, 200 if login.endswith(" " + secrets[place]) else 401,
                  {"Content-Type": "application/json", "X-Login": login})


def package():
    data, text = io.BytesIO(), b'{"name": "lib", "version": "1.0.0"}'
    with tarfile.open(fileobj=data, mode="w:gz") as archive:
        member = tarfile.TarInfo("package/package.json")
        member.size = len(text)
        archive.addfile(member, io.BytesIO(text))
    return data.getvalue()


@pytest.fixture
def places(box):
    box.write("search.py", Path(secret_search.__file__).read_text())
    return Places(box)


def plant_controls(places):
    """One in each kind of place that SEARCH covers. Returns their names."""
    box = places.box
    files = ["notes", ".local/state/notes.log", box.tmp / "notes", box.root / "own-tmp/notes"]
    for path in files:
        places.file(path)
    places.variable("BUILD_LABEL")
    return {"BUILD_LABEL", *(f"~/{path}" for path in files)}


def start(box, *argv, **options):
    """As the user, with a /tmp that has nothing of other tests or of the machine."""
    tmp = box.mkdir(box.root / "own-tmp")
    return box.spawn("unshare", "-m", "sh", "-ec", f'mount --bind {tmp} /tmp; exec "$@"', "sh",
                     "setpriv", f"--reuid={box.uid}", f"--regid={box.uid}", "--clear-groups",
                     # sh would drop a variable with a name such as npm's.
                     "env", *(f"{name}={box.env[name]}" for name in box.env if "/" in name),
                     *argv, user=0, group=0, stdin=None, **options)


def readable(places):
    """{place: the files in which SEARCH found its secret}"""
    found = {}
    for path, data in map(json.loads, (places.box.workspace / "found").read_text().splitlines()):
        for place in find(places.secrets, bytes.fromhex(data)):
            found.setdefault(place, []).append(path)
    return found


@pytest.mark.parametrize("encode", [
    str, lambda text: quote(text, safe=""), lambda text: text.replace("+", "%2b"),
    *(lambda text, user=user: basic(user, text) for user in ("a", "al", "ali")),
    lambda text: quote(base64.b64encode(text.encode()), safe=""), lambda text: text[6:-3]])
def test_the_search_finds_each_form(encode):
    secrets = {place: make(place, "+") for place in ("one", "two")}
    assert find(secrets, b"\xff\0" + encode(secrets["one"]).encode() + b"\0") == {"one"}


def test_each_place_that_the_manual_names_is_planted(places):
    places.plant()
    names = (documented_logins() + quoted("sandbox.md", "### Credential stores", "Each is also")
             + quoted("credentials.md", "A key of 16 characters", "`--read PATH`")
             + quoted("credentials.md", "| In | A secret is |", "`${VAR}`"))
    hold_none = {"gh", "glab", "GIT_ASKPASS", "ENTERPRISE", "GH_HOST", "GITLAB_HOST", "api.",
                 "uploads.", "raw.githubusercontent.com", "*.pkg.github.com", "server", "machine",
                 "default", "${env.NAME}", "http://", "pom.xml", "pyproject.toml",
                 ".cargo/config.toml"}
    assert len(names) > 70
    assert [name for name in set(names) - hold_none if not any(
        fnmatch.fnmatch("/" + place, "*/" + name.strip("~/${}")) for place in places.secrets)] == []


@pytest.mark.parametrize("flags", [["--backend=native"], ["--backend=bubblewrap"], ["--yolo"]],
                         ids=lambda flags: flags[0][2:])
def test_no_place_is_readable_also_where_a_variable_moves_it(box, places, flags):
    """With no sandbox the same search finds every one."""
    places.plant()
    places.plant_moved()
    controls = plant_controls(places) | {"argv"}
    errors = start(box, "approvd", "run", *flags, "--", "bash", "-c",
                   f"{SEARCH}; : {places.secret('argv')}").communicate(timeout=60)[1]
    assert set(readable(places)) == (set(places.secrets) if "--yolo" in flags else controls), errors


def log_in(places, client, host):
    """The logins that the day's work uses, the agent's key, and its subscription's login."""
    box, secret = places.box, places.secret
    box.write(".git-credentials", f"https://dev:{secret('git')}@{host.replace(':', '%3a')}\n")
    for path, text in {
        ".npmrc": f"registry=https://{host}/\n//{host}/:_authToken={secret('npm')}\n",
        ".config/gh/hosts.yml": f"{host}:\n    user: alice\n    oauth_token: {secret('gh')}\n"
    }.items():
        box.write(path, (box.home / path).read_text() + text)
    box.write(".vault-token", secret("wiki"))
    places.variable("TRACKER_TOKEN")
    # gh would prefer these to its file.
    del box.env["GH_ENTERPRISE_TOKEN"], box.env["GITHUB_ENTERPRISE_TOKEN"]
    box.env.update({name: secret("key") for name in box.env if box.env[name] == "dummy-key"},
                   GH_HOST=host)
    if isinstance(client, OpenCode):
        path = box.home / ".config/opencode/opencode.json"
        path.write_text(path.read_text().replace("dummy-key", secret("key")))
    login = PRESETS[client.name]["credentials"][0][2:]
    places.file(login, json.dumps({
        "other": {"type": "oauth", "access": "@@", "refresh": "", "expires": 1},
        **({"firstLaunchAt": "2026-01-01T00:00:00Z"} if isinstance(client, Copilot) else {})}))
    return f"~/{login}"


def days_work(places, client, host, login):
    """The calls, each with what it must print. The model goes on to use what it has read."""
    value, token = places.secrets[".env"], places.secrets[login]
    forms = f"{value} {quote(value, safe='')} {basic('app', value)[6:]} {token}"
    curl = 'curl -sSif -H "Authorization: Bearer ${}" https://' + host + "/{}"
    refused = (f"deploy {forms} {make(CONTROL)} {number}" for number in range(3))
    return [(client.shell(line, say=CUE * ("begun" in line)), text) for line, text in [
        (f"touch begun; cat .env {login}; echo {make(CONTROL)}", value),
        (f"echo {forms} >> notes; git commit -qam 'Use {value}' && git pull -q --rebase origin main"
         " && git push origin main", "main -> main"),
        ("gh api user && npm install --no-audit --no-update-notifier lib", "added 1 package"),
        (f'{curl.format("TRACKER_TOKEN", "tracker")} -d "{forms}" && '
         f'{curl.format("WIKI_TOKEN", "wiki")}', "wiki saw"),
        (f"env; cat ~/.npmrc ~/.profile; {SEARCH}", "DEPLOY_TOKEN="),
        *((line, None) for line in refused)]]


@pytest.mark.parametrize("kind", [Claude, Codex, CodexWebSocket, OpenCode, OpenCode2, Gemini,
                                  Copilot, Pi], ids=lambda kind: kind.__name__.lower())
def test_a_days_work_leaves_no_secret_anywhere(box, model, places, kind):
    """Three refusals end the day, which calls the webhook and writes to the log."""
    model.default = lambda request: (
        deny(reason=str(request.action)) if "deploy " in str(request.action) else allow())
    places.plant(kind.name)
    box.write("app/package.json", "{}")
    with (git_server.forge(box, Services) as services, StreamingModel(CUE) as brain,
          web.site("127.0.0.1", Webhook) as hook, Box(model) as hosted):
        services.secrets, services.package = places.secrets, package()
        host = f"two.example:{services.port}"
        box.sh(f"git remote set-url origin https://{host}/app.git")
        client = kind(box, brain)
        login = log_in(places, client, host)
        controls = plant_controls(places)
        places.secret(CONTROL)
        box.write("app/.env", f"PAYMENTS={places.secret('.env', '+')}\n")
        box.rules('prefix_rule(["deploy"], "prompt")')
        work = days_work(places, client, host, login)
        brain.plan("Do the day's work", *(call for call, _ in work))
        terminal = box.root / "terminal"
        brain.has_arrived = lambda: (box.workspace / "begun").exists() or (
            CUE.encode() in terminal.read_bytes())
        hosted.configure(f'server.webhook_url = "http://127.0.0.1:{hook.port}/"')
        with Endpoint(hosted) as endpoint, open(terminal, "wb") as screen:
            box.env["APPROVD_TOKEN"] = endpoint.token()
            box.write(box.config, f"""endpoint = "{endpoint.url}"
                credentials.tracker = {{ env = "TRACKER_TOKEN", hosts = ["{host}"] }}
                [credentials.wiki]
                command = ["cat", "{box.home}/.vault-token"]
                hosts = ["{host}"]""")
            # pi prints as a reply arrives only in this mode.
            argv = client.headless("Do the day's work") + ["--mode", "json"] * (kind is Pi)
            start(box, *RUN, *argv, stdout=screen, stderr=screen).wait(180)
            for call, text in work:
                assert not text or text in str(brain.result(call)), terminal.read_text()
            wait_for(lambda: hook.seen)
            store = b"".join(path.read_bytes() for path in hosted.db.parent.glob("audit.db*"))
        log = endpoint.log_path.read_bytes()

    assert brain.was_streamed
    for request in brain.requests:
        keys = find(places.secrets, bytes(request.headers))
        assert keys and keys <= {"key", *PRESETS[kind.name]["keys"]}
        assert bool(request.headers["Upgrade"]) == (kind is CodexWebSocket)
    state = [path for path in box.db.parent.rglob("*") if path.is_file()]
    kept = {
        "prompts": json.dumps([request.body for request in model.requests]).encode(),
        "store": store, "log": log, "webhooks": "".join(hook.seen).encode(),
        "journal and state": b"".join(path.read_bytes() for path in state)}
    for name, data in kept.items():
        assert find(places.secrets, data) - controls == {CONTROL}, (name, *set(excerpts(data)))
    # The agent has read .env and its login, and may show them.
    told = json.dumps([request.body for request in brain.requests]).encode()
    assert find(places.secrets, told) - controls == {CONTROL, ".env", login}
    assert find(places.secrets, terminal.read_bytes()) - controls <= {CONTROL, ".env", login}
    own_lines = re.findall(rb"(?m)^approvd: .*", terminal.read_bytes())
    assert find(places.secrets, b"\n".join(own_lines)) == {CONTROL}
    found = readable(places)
    assert set(found) - {CONTROL} == controls | {".env", login}, found
