"""The running agent's settings stay readable, with the tokens of its MCP servers in them."""

import json

import pytest
from support.model import allow, deny
from test_masked_values import all_kept, call, converse
from test_secret_files import hooked, shell

VALUES = ["Vq8vK2mW7hTn4RbX", "Nb4Yt6Ui8Op0As2D", "Lf3Gh5Jk7Lz9Xc1V"]
SESSION = "Dm2Qw4Er6Ty8Ui0O"
SERVERS = {"one": {"command": "one", "env": {"HOME": "${HOME}", "ACME": VALUES[0]}},
           "two": {"headers": {"Authorization": f"Bearer {VALUES[1]}", "X-Acme": VALUES[2]}}}
CODEX = f"""[mcp_servers.one.env]
ACME = "{VALUES[0]}"
[mcp_servers.two]
url = "https://one.example"
http_headers = {{ Authorization = "Bearer {VALUES[1]}", X-Acme = "{VALUES[2]}" }}
"""


@pytest.mark.parametrize("installed", [False, True])
def test_a_call_that_names_them_is_reviewed(box, model, installed):
    for name in (".claude.json", ".claude/settings.json", ".claude/backups/.claude.json.backup.1",
                 ".claude/CLAUDE.md"):
        box.write(name, json.dumps({"mcpServers": SERVERS}))
    naming = ["cat ~/.claude.json", "jq . ~/.claude/settings.json", "cat ~/.claude/backups/.c*",
              f"python3 -c \"print(open('{box.home}/.claude.json').read())\""]
    model.default = allow(risk="medium")
    hooked(box, shell("cat ~/.claude/CLAUDE.md", "ls ~/.claude.json", *naming),
           "--approve-for-me", installed=installed)
    assert [action["command"] for action in model.actions] == naming


@pytest.mark.parametrize("name, history", [(".claude.json", 0), (".claude.json", 300_000),
                                           (".claude/settings.json", 0)])
def test_their_values_are_masked(box, model, name, history):
    box.write(name, json.dumps({"history": "a " * history, "lastSessionId": SESSION,
                                "mcpServers": SERVERS}, indent=2))
    box.rules('prefix_rule(["deploy"], "prompt")')
    model.script(deny())
    result = converse(box, call(f"deploy {SESSION} " + " ".join(VALUES)))
    assert model.actions[0]["command"] == f"deploy {SESSION}" + " %masked%" * 3
    assert not any(value in all_kept(box, model, result) for value in VALUES)


def test_codexs_are_reviewed_and_masked(box, model):
    box.write(".codex/config.toml", CODEX)
    model.script(deny())
    hooked(box, shell(f"grep -e {' -e '.join(VALUES)} ~/.codex/config.toml"), "--approve-for-me",
           agent="codex")
    assert model.actions[0]["command"] == "grep" + " -e %masked%" * 3 + " ~/.codex/config.toml"
