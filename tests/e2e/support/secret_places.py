"""Puts a secret of its own in each place that the product's tables and the manual name."""

import json
import re
from pathlib import Path

from support import secret_search
from support.isolation import REPO

PRESETS = {path.stem: json.loads(path.read_text())
           for path in (REPO / "sandbox/agents/presets").glob("*.json")}
INI = "[global]\nindex-url = https://alice:@@@index.example/simple\n"
NPM = "//registry.example/:_authToken=@@\n"
CARGO = '[registry]\ntoken = "@@"\n'
# What a login looks like in each file that is shown with decoys. @@ is the secret.
SETTINGS = {
    ".netrc": "machine files.example login alice password @@\n", ".npmrc": NPM, "rc": NPM,
    "auth.ini": NPM, ".yarnrc": '"//registry.example/:_authToken" "@@"\n',
    ".yarnrc.yml": "npmAuthToken: @@\n", ".bunfig.toml": '[install.registry]\ntoken = "@@"\n',
    ".pypirc": "[pypi]\nusername = __token__\npassword = @@\n", "pip.conf": INI,
    "uv.toml": 'index-url = "https://alice:@@@index.example/simple"\n',
    "credentials": CARGO, "credentials.toml": CARGO,
    "settings.xml": "<settings><servers><server><password>@@</password></server></servers>"
                    "</settings>",
    "gradle.properties": "mavenPassword=@@\n", "hosts.yml": "github.com:\n    oauth_token: @@\n",
    "config.yml": "hosts:\n    gitlab.com:\n        token: @@\n",
    ".terraformrc": 'credentials "app.terraform.io" {\n  token = "@@"\n}\n',
    ".my.cnf": "[client]\npassword=@@\n"}
# Those that only their content gives away, and the agents' settings.
DOTFILES = {
    ".profile": "export DEPLOY_TOKEN=@@\n", ".bashrc": "export RELEASE_TOKEN='@@'\n",
    ".config/app/settings.json": '{"apiKey": "@@"}', ".config/app/init.lua": 'api_key = "@@"\n',
    ".tracker_token": "@@\n", ".odd_history": "login @@\n"}
AGENTS_SETTINGS = {
    "claude": {".claude/settings.json": '{"env": {"ANTHROPIC_API_KEY": "@@"}}'},
    "codex": {".codex/.env": "OPENAI_API_KEY=@@\n",
              ".codex/config.toml": '[model_providers.a]\nexperimental_bearer_token = "@@"\n'},
    "opencode": {".config/opencode/opencode.json":
                 '{"provider": {"a": {"options": {"apiKey": "@@"}}}}'}}
URL = "https://alice:@@@index.example/simple"
# For the manual's patterns, such as PIP_*, and for what is withheld by its shape.
VARIABLES = {
    "npm_config_//registry.example/:_authToken": "@@", "YARN_NPM_AUTH_TOKEN": "@@",
    "PIP_INDEX_URL": URL, "UV_DEFAULT_INDEX": URL, "GH_ENTERPRISE_TOKEN": "@@",
    "GITHUB_ENTERPRISE_TOKEN": "@@", "AWS_SECRET_ACCESS_KEY": "@@",
    "DATABASE_URL": "postgres://app:@@@db.example/shop"}


def table():
    """The rows of secret_files.c that lie in the home folder: (path, {field: value})."""
    text = (REPO / "policy/known/secret_files.c").read_text()
    rows = re.findall(r'\{ (?:\.path = )?"([^/"][^"]*)"([^}]*)\}', text.split("{ 0 }")[0])
    assert len(rows) > 80
    return [(path, dict(re.findall(r'\.(\w+) = "?([^",\s]+)', rest))) for path, rest in rows]


def quoted(page, start, end):
    """The words in backticks in a part of the manual."""
    text = (REPO / "docs" / page).read_text().split(start, 1)[1].split(end, 1)[0]
    return re.findall(r"`([^` ]+)`", text)


def documented_logins():
    return quoted("credentials.md", "## What works with no set-up", "`--env NAME`")


class Places:
    """secrets is {place: secret}, where a place is a variable's name or ~/PATH."""

    def __init__(self, box):
        self.box, self.secrets = box, {}

    def secret(self, place, joint=""):
        return self.secrets.setdefault(place, secret_search.make(place, joint))

    def file(self, path, text="@@\n"):
        return self.box.write(path, text.replace("@@", self.secret(f"~/{path}")), 0o600)

    def variable(self, name, text="@@"):
        self.box.env[name] = text.replace("@@", self.secret(name))

    def plant(self, agent=None):
        """All but the files of the agent that is to run."""
        self.box.write(".config/git/config", f"""
[url "https://alice:{self.secret('url.URL.insteadOf')}@code.example/"]
insteadOf = code:
[http "https://code.example/"]
extraHeader = Authorization: Bearer {self.secret('http.URL.extraHeader')}
""")
        for path, row in table():
            self.file(path, SETTINGS[Path(path).name] if "has_settings" in row else "@@\n")
        for path, text in DOTFILES.items():
            self.file(path, text)
        for name in PRESETS.keys() - {agent}:
            for path in PRESETS[name]["credentials"]:
                if path.startswith("~/"):
                    self.file(path[2:])
            for path, text in AGENTS_SETTINGS.get(name, {}).items():
                self.file(path, text)
        documented = [word.strip("${}") for word in documented_logins()
                      if re.fullmatch(r"[${A-Z_]+_(TOKEN|PASSWORD)}?", word)]
        for name in documented + [key for preset in PRESETS.values() for key in preset["keys"]]:
            self.variable(name)
        for name, text in VARIABLES.items():
            self.variable(name, text)

    def plant_moved(self):
        """Sets each variable that moves a file, and plants where it leads."""
        for path, row in table():
            if name := row.get("moved_by"):
                self.box.env[name] = str(self.box.home / "moved" / name)
                self.file(Path("moved", name, row.get("below", "")),
                          SETTINGS[Path(path).name] if "has_settings" in row else "@@\n")
        for preset in PRESETS.values():
            for path in preset["credentials"]:
                if path.startswith("$"):
                    self.box.env[path[1:].split("/")[0]] = str(
                        self.box.home / "moved" / path[1:].split("/")[0])
                    self.file("moved/" + path[1:])
