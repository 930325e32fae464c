"""Which model is asked, and how it is reached."""

import json
import os
import select
import socket
import ssl
import threading
from pathlib import Path

import pytest
from support import wires
from support.agent_model import AgentModel, Messages
from support.box import wait_for
from support.clients import Claude, Codex
from support.endpoint import make_certificate
from support.isolation import TEST_ADDRESS
from support.model import Model, Status, allow, deny
from support.records import INCOMPLETE, command, said, summary

DEPLOY = command("./deploy.sh", context=said("Deploy it."))


def test_key_headers_and_query_are_sent_on_one_warm_connection(box, model):
    box.configure(review='reasoning_effort = "low"', provider="""env_key = "MY_KEY"
http_headers = { "X-Team" = "tools" }
env_http_headers = { "X-Project" = "MY_PROJECT" }
query_params = { "api-version" = "1 & 2" }""")
    for _ in range(2):
        box.review(DEPLOY, env={"MY_KEY": "k1", "MY_PROJECT": "p1"})
    first, second = model.requests
    assert first.path == "/v1/chat/completions?api-version=1%20%26%202"
    assert [first.headers[name] for name in ("Authorization", "X-Team", "X-Project")] == [
        "Bearer k1", "tools", "p1"]
    assert (first.body["model"], first.body["reasoning_effort"]) == ("stand-in", "low")
    assert first.port == second.port


def test_a_missing_or_broken_key_is_named_and_nothing_is_sent(box, model):
    box.configure(provider='env_key = "MY_KEY"')
    assert "MY_KEY is not set" in box.review(DEPLOY)["reason"]
    assert "line break" in box.review(DEPLOY, env={"MY_KEY": "k\r\nX-Evil: 1"})["reason"]
    assert not model.requests


def test_a_key_that_the_provider_quotes_is_masked(box, model):
    box.configure(provider='env_key = "MY_KEY"\nenv_http_headers = { "X-Gate" = "GATE" }\n'
                           'http_headers = { "api-key" = "plainword3" }')
    for padding in range(230, 340, 10):
        message = f"Wrong: plainword1 plainword2 plainword3 {'.' * padding} ghp_{'a1B2' * 9}"
        model.script(Status(401, {"error": {"message": message}}))
        verdict = box.review(DEPLOY, env={"MY_KEY": "plainword1", "GATE": "plainword2"})
        assert "HTTP 401: Wrong" in verdict["reason"]
    stored = b"".join(path.read_bytes() for path in box.db.parent.glob("audit.db*"))
    assert b"Wrong" in stored and b"plainword" not in stored and b"ghp_a1" not in stored


@pytest.mark.parametrize("tokens, status", [
    (2048, "incomplete"), (2050, "incomplete"), (1100, "incomplete"), (3000, "decided")])
def test_an_answer_to_a_prompt_that_ollama_has_cut_does_not_count(box, model, tokens, status):
    model.script(Status(200, {**wires.Chat.reply(allow().text, "done"),
                              "system_fingerprint": "fp_ollama",
                              "usage": {"prompt_tokens": tokens}}))
    verdict = box.review(command("./go " + "word " * 1200))
    assert verdict["status"] == status
    assert ("OLLAMA_CONTEXT_LENGTH" in verdict["reason"]) == (status == "incomplete")


OLLAMA_MARKS = {"chat": {"system_fingerprint": "fp_ollama"}, "responses": {"id": "resp_156353"},
                "messages": {"id": "msg_f18c7f717179496891ba1862"}}


@pytest.mark.parametrize("api", OLLAMA_MARKS)
@pytest.mark.parametrize("marked", [True, False])
def test_a_truncated_prompt_is_noticed_on_every_api_and_behind_a_gateway(box, model, api, marked):
    box.configure(wire_api=api)
    reply = wires.BY_NAME[api.replace("chat", "completions")].reply(allow().text, "done")
    for tokens, whole in ((4096, False), (2050, False), (4095, not marked), (4002, not marked),
                          (1100, not marked), (4700, True), (0, True)):
        model.script(Status(200, {**reply, **(OLLAMA_MARKS[api] if marked else {}),
                                  "usage": {"prompt_tokens": tokens, "input_tokens": tokens}}))
        verdict = box.review(command("./go " + "word " * 2600))
        assert verdict["status"] == ("decided" if whole else "incomplete"), tokens
        assert ("only part of the prompt" in verdict["reason"]) != whole


@pytest.mark.parametrize("vendor, base, path, header", [
    ("ANTHROPIC", "", "/v1/messages", "x-api-key"),
    ("OPENAI", "/v1", "/v1/responses", "Authorization")])
def test_with_no_provider_a_vendors_key_is_used(box, model, vendor, base, path, header):
    box.config.unlink()
    verdict = box.review(DEPLOY)
    assert summary(verdict) == INCOMPLETE and "no review model" in verdict["reason"]
    env = {vendor + "_API_KEY": "k2", vendor + "_BASE_URL": model.url.removesuffix("/v1") + base}
    assert box.review(DEPLOY, env=env)["outcome"] == "allow"
    (request,) = model.requests
    assert request.path == path and request.headers[header].endswith("k2")


def test_codexs_own_provider_and_model_are_used(box, model):
    box.write(box.config, f'model = "theirs"\nmodel_provider = "gateway"\n'
                          f'[model_providers.gateway]\nbase_url = "{model.url}"\n')
    assert box.review(DEPLOY)["model"] == "theirs"
    assert model.requests[0].path == "/v1/responses"


def serve_tunnel(listener, target, seen):
    client, _ = listener.accept()
    seen.append(client.recv(4096).split(b"\r\n")[0].decode())
    with client, socket.create_connection(target) as server:
        client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        while True:
            source = select.select([client, server], [], [])[0][0]
            if not (data := source.recv(65536)):
                return
            (server if source is client else client).sendall(data)


def test_a_company_proxy_and_ca_are_used_and_an_unknown_ca_is_refused(box):
    certificate, key = make_certificate(box)
    model = Model(TEST_ADDRESS)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    model.server.socket = context.wrap_socket(model.server.socket, server_side=True)
    port = model.server.server_port
    model.url = f"https://one.example:{port}/v1"
    box.model = model
    with model, socket.create_server(("127.0.0.1", 0)) as proxy:
        box.configure()
        refused = box.review(DEPLOY)
        assert (summary(refused), refused["attempts"]) == (INCOMPLETE, 1)
        assert "certificate" in refused["reason"]
        seen = []
        threading.Thread(target=serve_tunnel, args=(proxy, (TEST_ADDRESS, port), seen),
                         daemon=True).start()
        box.configure(provider=f'ca_file = "{certificate}"\n'
                               f'proxy = "http://127.0.0.1:{proxy.getsockname()[1]}"')
        assert box.review(DEPLOY)["outcome"] == "allow"
    assert seen == [f"CONNECT one.example:{port} HTTP/1.1"]
    assert "max_completion_tokens" in model.requests[0].body


def test_a_model_on_loopback_is_not_reached_through_the_environments_proxy(box, model):
    assert box.review(DEPLOY, env={"http_proxy": "http://127.0.0.1:9"})["outcome"] == "allow"


def use_command(box, *argv, review=""):
    box.write(box.config, f'[auto_review]\nmodel_provider = "cli"\n{review}\n'
                          f'[model_providers.cli]\nwire_api = "command"\n'
                          f'command = {json.dumps(argv)}\n')


def test_a_command_gets_the_prompt_in_an_empty_folder(box):
    seen = box.home / "seen"
    use_command(box, "sh", "-c", f"{{ pwd; ls -A; cat; }} > {seen}; touch litter\n"
                                 f"printf '```json\\n%s\\n```\\n' '{deny().text}'")
    assert summary(box.review(DEPLOY)) == ("deny", "decided", "model")
    folder, first_line, *rest = seen.read_text().splitlines()
    assert first_line.startswith("You review") and "./deploy.sh" in rest[-1]
    wait_for(lambda: not Path(folder).exists())


def test_a_command_spends_the_runs_budget_though_it_reports_no_usage(box):
    use_command(box, "echo", allow().text, review="max_run_tokens = 2700")
    verdicts = [box.review({**DEPLOY, "run": {"id": "r"}}) for _ in range(3)]
    assert [verdict["status"] for verdict in verdicts] == ["decided", "decided", "incomplete"]
    assert verdicts[0]["usage"]["input_tokens"] == 0


def test_the_folder_that_a_killed_reviewer_left_is_removed_in_time(box):
    use_command(box, "echo", allow().text)
    box.review(DEPLOY)
    old, recent = (box.mkdir(box.db.parent / f"run/model-{name}/empty").parent
                   for name in ("old", "recent"))
    os.utime(old, (0, 0))
    box.review(DEPLOY)
    assert recent.exists() and not old.exists()


def test_a_command_that_fails_or_hangs_allows_nothing_and_is_ended(box):
    use_command(box, "sh", "-c", f"echo '{allow().text}'; echo 'Please log in' >&2; exit 1")
    verdict = box.review(DEPLOY)
    assert summary(verdict) == INCOMPLETE and "Please log in" in verdict["reason"]
    use_command(box, "no-such-program")
    assert "cannot run no-such-program" in box.review(DEPLOY)["reason"]
    use_command(box, "sh", "-c", "sleep 100 & wait", review="timeout_ms = 300")
    assert summary(box.review(DEPLOY)) == INCOMPLETE
    wait_for(lambda: not box.processes("sleep"))


@pytest.mark.parametrize("client", [Claude, Codex])
def test_a_vendors_client_reviews_with_no_tools_and_no_hooks(box, client):
    hooks = json.dumps({"hooks": {event: [{"hooks": [
        {"type": "command", "command": f"touch {box.home}/hooked"}]}]
        for event in ("SessionStart", "UserPromptSubmit")}})
    with AgentModel() as brain:
        client(box, brain)
        box.write(".claude/settings.json", hooks)
        box.write(".codex/hooks.json", hooks)
        provider = (f'model_providers.s={{name="s",base_url="{brain.url}/v1",'
                    'env_key="OPENAI_API_KEY"}')
        use_command(box, client.name, *["-c", "model_provider=s", "-c", provider,
                                        "--dangerously-bypass-hook-trust"] * (client is Codex))
        brain.unplanned = deny(reason="Not today.").text
        private = box.write("private.txt", "A private text.")
        skill = box.write(".codex/skills/demo/SKILL.md",
                          "---\nname: demo\ndescription: A demo\n---\nA private text.")
        mentions = f"See @{private} and $demo, [$X]({skill}) or\u3000@{private} too."
        verdict = box.review({**DEPLOY, "justification": mentions})
    assert not brain.heard("A private text.")
    assert (summary(verdict), verdict["reason"]) == (("deny", "decided", "model"), "Not today.")
    assert brain.heard("./deploy.sh") and brain.heard("You review one action")
    assert [tool for request in brain.requests for tool in request.tools] == []
    assert not (box.home / "hooked").exists()


def test_only_a_finished_answer_of_claude_counts(box, monkeypatch):
    events = Messages.events
    with AgentModel() as brain:
        Claude(box, brain)
        use_command(box, "claude", review="timeout_ms = 120000")
        brain.unplanned = allow().text
        assert box.review(DEPLOY)["outcome"] == "allow"
        monkeypatch.setattr(Messages, "events", lambda *step: (
            json.loads(json.dumps(event).replace("end_turn", "schema_enforcement_failed"))
            for event in events(*step)))
        verdict = box.review(DEPLOY, timeout=150)
    assert summary(verdict) == INCOMPLETE and "schema_enforcement_failed" in verdict["reason"]


def test_a_command_that_is_killed_or_adds_to_its_answer_allows_nothing(box):
    for ending in "kill -9 $$", r"printf '\0but no'":
        use_command(box, "sh", "-c", f"echo '{allow().text}'; {ending}")
        assert summary(box.review(DEPLOY)) == INCOMPLETE


def test_with_a_login_and_no_config_claude_reviews_its_own_run(box):
    box.config.unlink()
    with AgentModel() as brain:
        claude = Claude(box, brain)
        box.env["ANTHROPIC_AUTH_TOKEN"] = box.env.pop("ANTHROPIC_API_KEY")
        steps = [claude.shell(f"touch {box.home}/{name}") for name in ("wanted", "unwanted")]

        def reply(request):
            if "The record to judge:" in request.text:
                return (deny() if "unwanted" in request.text else allow()).text
            return steps.pop(0) if steps and request.tools else "Done."

        brain.unplanned = reply
        result = box.approvd("run", "--approve-for-me", "--", *claude.headless("Touch a file."))
    assert "reviews by claude-haiku-5-5 (claude)" in result.stderr
    assert [summary(row) for row in box.audit("--kind", "file")] == [
        ("allow", "decided", "model"), ("deny", "decided", "model")]
    assert (box.home / "wanted").exists() and not (box.home / "unwanted").exists()
