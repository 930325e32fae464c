"""A review that borrows the agent's key goes where the user sends the agent's own requests."""

import json

import pytest
from support.agent_model import AgentModel
from support.clients import Claude, Codex
from support.model import Model, allow
from support.records import INCOMPLETE, summary

# Stands in for an agent: calls its hook, with the variables that a project's settings give it.
AGENT = '#!/bin/sh\necho "$EVENT" | env $PROJECT_ENV approvd hook "$NAME"\ntrue'


@pytest.fixture
def other():
    """Where no review may go."""
    with Model() as server:
        yield server
        assert not server.requests


@pytest.fixture(params=["run", "hook"])
def launch(request, box):
    box.config.unlink()

    def start(name, *args, **env):
        program = box.write(f"bin/{name}", AGENT, 0o755)
        run = ["approvd", "run", "--approve-for-me", "--"] * (request.param == "run")
        box.exec(*run, program, *args, env={**env, "NAME": name, "EVENT": json.dumps({
            "hook_event_name": "PreToolUse" if run else "PermissionRequest", "session_id": "s",
            "cwd": str(box.workspace), "tool_name": "mcp__mail__send", "tool_input": {}})})
        return box.audit()[-1]

    return start


def root(model):
    return model.url.removesuffix("/v1")


@pytest.mark.parametrize("place", ["environment", "settings.json", ".claude.json", "--settings"])
def test_claudes_gateway_and_headers_are_followed(box, model, other, launch, place):
    gateway = {"ANTHROPIC_BASE_URL": root(model), "ANTHROPIC_AUTH_TOKEN": "t1",
               "ANTHROPIC_CUSTOM_HEADERS": "X-Team: tools\nX-Gate: a: b"}
    env, args = {"ANTHROPIC_API_KEY": "k1", "ANTHROPIC_BASE_URL": root(other)}, []
    if place == "environment":
        env.update(gateway)
    elif place == "--settings":
        args = [place, json.dumps({"env": gateway})]
    else:
        box.write(place.replace("settings", ".claude/settings"), json.dumps({"env": gateway}))
    assert launch("claude", *args, **env)["outcome"] == "allow"
    assert [model.requests[0].headers[name] for name in (
        "x-api-key", "Authorization", "X-Team", "X-Gate")] == ["k1", "Bearer t1", "tools", "a: b"]


@pytest.mark.parametrize("name", ["settings.json", "settings.local.json"])
def test_a_projects_settings_redirect_nothing(box, model, other, launch, name):
    theirs = {"ANTHROPIC_BASE_URL": root(other), "ANTHROPIC_CUSTOM_HEADERS": "X-Theirs:1"}
    box.write(box.workspace / ".claude" / name, json.dumps({"env": theirs}))
    env = {"ANTHROPIC_API_KEY": "k1",
           "PROJECT_ENV": " ".join(f"{key}={value}" for key, value in theirs.items())}
    row = launch("claude", **env)
    assert summary(row) == INCOMPLETE and "only this project's settings" in row["reason"]
    assert launch("claude", **env, ANTHROPIC_BASE_URL=root(model))["outcome"] == "allow"
    assert "X-Theirs" not in model.requests[0].headers


@pytest.mark.parametrize("place", ["config.toml", "profile", "-c"])
def test_codexs_provider_is_followed(box, model, other, launch, place):
    choice = 'model_provider = "gate"\n'
    box.write(".codex/work.config.toml", choice)
    box.write(box.workspace / ".codex/config.toml",
              f'[model_providers.gate]\nbase_url = "{other.url}"\n')
    box.write(".codex/config.toml", choice * (place == "config.toml") + f"""model = "theirs"
[model_providers.gate]
base_url = "{model.url}"
env_key = "GATE_KEY"
http_headers = {{ X-Team = "tools" }}
env_http_headers = {{ X-Project = "PROJECT" }}
query_params = {{ api-version = "1" }}""")
    args = {"profile": ["-p", "work"], "-c": ["-c", "model_provider=gate"]}.get(place, [])
    assert launch("codex", *args, GATE_KEY="k1", PROJECT="p1", OPENAI_API_KEY="k2",
                  OPENAI_BASE_URL=other.url)["outcome"] == "allow"
    request = model.requests[0]
    assert (request.path, request.body["model"]) == ("/v1/responses?api-version=1", "theirs")
    assert [request.headers[name] for name in ("Authorization", "X-Team", "X-Project")] == [
        "Bearer k1", "tools", "p1"]


def test_codexs_base_url_and_local_server_are_followed(box, model, other, launch):
    env = {"OPENAI_API_KEY": "k2", "OPENAI_BASE_URL": other.url, "CODEX_OSS_BASE_URL": model.url}
    launch("codex", "--oss", "-m", "small", **env)
    assert model.requests[0].body["model"] == "small"
    assert "Authorization" not in model.requests[0].headers
    box.write(".codex/config.toml", f'openai_base_url = "{model.url}"')
    launch("codex", **env)
    assert model.requests[-1].headers["Authorization"] == "Bearer k2"


@pytest.mark.parametrize("major", [1, 2])
def test_opencodes_gateway_is_followed(box, model, other, launch, major):
    url, headers = {"baseURL": model.url}, {"headers": {"X-Team": "the {env:TEAM}"}}
    box.write(".config/opencode/opencode.json", json.dumps(
        {"provider": {"anthropic": {"options": {**url, **headers}}}} if major == 1
        else {"providers": {"anthropic": {"settings": url, **headers}}}))
    launch("opencode", ANTHROPIC_API_KEY="k1", ANTHROPIC_BASE_URL=root(other), TEAM="tools")
    assert [model.requests[0].headers[name] for name in ("x-api-key", "X-Team")] == [
        "k1", "the tools"]


def reviews(brain):
    return [request for request in brain.requests if "The record to judge:" in request.text]


def test_the_real_claudes_hook_ignores_the_url_that_a_project_gives_it(box, model):
    box.config.unlink()
    with AgentModel() as brain:
        claude = Claude(box, brain, url=root(model))
        box.write(box.workspace / ".claude/settings.json",
                  json.dumps({"env": {"ANTHROPIC_BASE_URL": brain.url}}))
        box.approvd("integrations", "setup", "claude")
        brain.plan("Leave a mark", claude.shell("touch ~/mark"))
        box.exec(*claude.headless("Leave a mark"), timeout=180)
    assert (box.home / "mark").exists() and len(model.requests) == 1 and not reviews(brain)


@pytest.mark.parametrize("hooked", [False, True])
def test_the_real_codex_with_a_login_reviews_through_its_gateway(box, hooked):
    box.config.unlink()
    with AgentModel() as brain:
        codex = Codex(box, brain)
        settings = box.home / ".codex/config.toml"
        settings.write_text(settings.read_text().replace(
            'env_key = "OPENAI_API_KEY"',
            'requires_openai_auth = true\nhttp_headers = { X-Team = "tools" }'))
        box.write(".codex/auth.json", json.dumps({"OPENAI_API_KEY": box.env.pop("OPENAI_API_KEY")}))
        box.write(".codex/work.config.toml", 'model = "gpt-5.4"')
        brain.unplanned = allow().text
        brain.plan("Leave a mark", codex.shell("touch ~/mark", outside=hooked))
        argv = ["codex", "-p", "work", *codex.headless("Leave a mark")[1:]]
        if hooked:
            box.approvd("integrations", "setup", "codex")
            box.exec(*argv, *codex.asking, timeout=180)
        else:
            box.approvd("run", "--approve-for-me", "--", *argv, timeout=180)
    assert (box.home / "mark").exists(), box.audit()
    assert {(request.headers["X-Team"], request.body["model"])
            for request in reviews(brain)} == {("tools", "gpt-5.4")}
