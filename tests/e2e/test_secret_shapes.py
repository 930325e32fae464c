"""A secret that only its shape gives away is kept nowhere, and a withheld variable is named."""

import json

import pytest
from support import web
from support.box import wait_for
from support.endpoint import ASYNC, Endpoint
from support.logins import SECRET
from support.model import deny
from support.records import command
from test_promises import Webhook

URLS = {"DATABASE_URL": "postgres://app:{}@db/shop", "CACHE_URL": "redis://:ab/{}@db",
        "BROKER_URL": "amqp://app:ab#{}@db", "ALERT_URL": "https://hooks.slack.com/services/T/B/{}"}
LINES = ["DB_PASSWORD='Xy7&{}' ./run", 'DB_PASSWORD="Xy7;{}" ./run', "DB_PASSWORD_PROD={} ./run",
         "redis-cli -a {} ping", "sshpass -p {} ssh db", "openssl rsa -passin pass:{}",
         "gh secret set NAME --body {}", "echo {} | docker login --password-stdin",
         "echo 'api_key: str = \"{}\"' > a.py", *(f"open '{url}'" for url in URLS.values())]


def test_none_reaches_the_prompt_the_store_the_log_or_a_webhook(box, model):
    model.default = lambda request: deny(reason=request.action["command"])
    box.configure(review=f'extra_policy = "Deploy with DEPLOY_TOKEN={SECRET}"')
    with web.site("127.0.0.1", Webhook) as hook:
        with Endpoint(box, "-c", f"server.webhook_url=http://127.0.0.1:{hook.port}/") as server:
            token = server.token()
            for number, line in enumerate(LINES):
                record = command(line.format(SECRET), thread=str(number))
                server.review(token, record)
                server.review(token, {**record, "thread": f"p{number}", "ask": "person"}, ASYNC)
            wait_for(lambda: len(hook.seen) == len(LINES))
            store = b"".join(path.read_bytes() for path in box.db.parent.glob("audit.db*"))
    for place in (*(json.dumps(request.body) for request in model.requests), *hook.seen,
                  store.decode("latin-1"), server.log_path.read_text()):
        assert "%masked%" in place and SECRET not in place


@pytest.mark.parametrize("name, value", [*URLS.items(), ("TRACKER_TOKEN", "{}")])
def test_the_launch_names_a_withheld_variable_and_the_flag_that_passes_it(box, name, value):
    env = {name: value.format(SECRET)}
    result = box.run(f"echo ${name}", env=env)
    assert result.stdout == "\n"
    assert f"approvd: withheld {name}; --env NAME passes one" in result.stderr.splitlines()
    assert box.run(f"echo ${name}", "--env", name, env=env).stdout == env[name] + "\n"


@pytest.mark.parametrize("agent, file, text", [
    ("claude", "app/.mcp.json", '{"mcpServers": {"a": {"env": {"T": "${TRACKER_TOKEN}"}}}}'),
    ("codex", "app/.codex/config.toml", 'mcp_servers.a.bearer_token_env_var = "TRACKER_TOKEN"'),
    ("opencode", "app/opencode.json",
     '{"mcp": {"a": {"environment": {"T": "{env:TRACKER_TOKEN}"}}}}')])
def test_the_launch_names_a_variable_that_a_projects_mcp_server_wants(box, agent, file, text):
    box.write(file, text)
    result = box.run("echo $TRACKER_TOKEN", "--agent", agent, env={"TRACKER_TOKEN": SECRET})
    assert result.stdout == "\n" and "withheld TRACKER_TOKEN; --env NAME" in result.stderr
