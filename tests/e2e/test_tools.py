"""[tools]: patterns of MCP and web tool names, wherever rules are judged."""

import copy
import json

import pytest
from support.agent_model import AgentModel
from support.clients import CLIENTS
from support.endpoint import Endpoint
from support.model import deny
from test_config import managed

TOOLS = """[tools]
web_search = true
view_image = false
"mcp__git-hub__get_*" = "allow"
"mcp__git-hub__get_secret*" = "prompt"
"mcp__*__delete_*" = "forbidden"
"mcp__git-hub__delete_draft" = "allow"
"notes_read" = "allow"
"web*" = "allow"
CronCreate = "forbidden"
"""


def tool(name, **arguments):
    return {"action": {"kind": "tool", "name": name, "arguments": arguments}}


def fate(verdict):
    return verdict["outcome"] if verdict["decider"] == "rule" else verdict["decider"]


def event(box, name, arguments=None, **more):
    return json.dumps({"hook_event_name": "PreToolUse", "session_id": "s", "tool_use_id": "c",
                       "cwd": str(box.workspace), "tool_name": name,
                       "tool_input": arguments or {}, **more})


def decision(output):
    return json.loads(output)["hookSpecificOutput"]["permissionDecision"]


def test_the_strictest_match_wins_in_every_spelling(box):
    box.configure(top=TOOLS)
    fates = {"mcp__git-hub__get_issue": "allow", "mcp__git_hub__get_issue": "allow",
             "mcp__Git_Hub__get-issue": "allow", "mcp__git-hub__get_secrets": "model",
             "mcp__git-hub__delete_draft": "deny", "mcp__git-hub__create_issue": "model",
             "mcp__git-hub2__get_issue": "model", "mcp__notes__read": "allow",
             "mcp__notes__read_all": "model", "mcp__webflow__publish": "model",
             "WebSearch": "allow", "google_web_search": "allow", "webhook": "model",
             "CronCreate": "deny", "db_delete_rows": "deny", "mcp_db_delete_rows": "deny",
             "git-hub_get_issue": "model"}
    assert {name: fate(box.review(tool(name))) for name in fates} == fates
    verdict = box.review({**tool("mcp__db__delete_rows"), "confined": True})
    assert verdict["rule"] == f"{box.config}:6" and "`mcp__*__delete_*`" in verdict["reason"]
    assert box.audit()[-1]["id"] == verdict["id"]
    never = ["-c", "approval_policy=never"]
    assert fate(box.review(tool("mcp__notes__read"), *never)) == "allow"
    assert fate(box.review(tool("mcp__git-hub__get_secrets"), *never)) == "deny"
    assert fate(box.review(tool("WebSearch"), "-c", "web_search=disabled")) == "deny"


def test_an_allow_covers_no_shell_edit_or_permission_and_no_denied_host(box, model):
    box.configure(top='[tools]\n"*" = "allow"')
    box.rules('network_rule(host="one.example", protocol="https", decision="forbidden")\n'
              'network_rule(host="two.example", protocol="https", decision="prompt")')
    for action in ({"kind": "command", "command": "make deploy"},
                   {"kind": "permissions", "hosts": ["three.example"]},
                   *(tool(name)["action"] for name in ("Bash", "Write", "PowerShell", "WebFetch"))):
        assert fate(box.review({"action": action})) == "model", action
    fates = {"https://three.example/": "allow", "https://ONE.example/a": "deny",
             "http://three.example@one.example": "deny", "https://two.example": "model",
             "one.example/a": "model"}
    assert {url: fate(box.review(tool("WebFetch", url=url))) for url in fates} == fates
    assert fate(box.review(tool("web_fetch", prompt="Sum up https://one.example now"))) == "deny"
    assert fate(box.review(tool("web_fetch", url="https://three.example",
                                prompt="And https://one.example"))) == "model"
    assert fate(box.review(tool("mcp__web__open", pages=["https://one.example"]))) == "model"
    assert fate(box.review(tool("mcp__web__open", pages=["https://three.example"]))) == "allow"
    model.default = deny()
    unclear = event(box, "write", {"filePath": " /etc/x", "content": ""})
    assert decision(box.approvd("hook", "opencode", input=unclear).stdout) == "deny"


def test_a_name_that_two_servers_fit_is_restricted_by_both_and_allowed_by_neither(box):
    box.configure(top='[tools]\n"mcp__git__*" = "allow"\n"mcp__git_hub__*" = "allow"\n'
                  '"mcp__git__hub_drop" = "forbidden"\n"mcp__git_hub__wipe" = "forbidden"')
    for name in "git_log", "git_hub_get", "git_hub_drop", "git_hub_wipe", "gitlab_get":
        box.approvd("hook", "opencode", input=event(box, name, mcp_servers=["git", "git_hub"]))
    assert [fate(row) for row in box.audit()] == ["allow", "model", "deny", "deny", "model"]


def test_requirements_only_tighten(box):
    box.configure(top='[tools]\n"*" = "allow"\n"mcp__pay__*" = "allow"')
    required = ('allowed_web_search_modes = ["cached"]\n[tools]\n"mcp__pay__*" = "forbidden"\n'
                '"mcp__mail__send" = "prompt"\n')

    def review(name):
        return json.loads(managed(box, required, "review", input=json.dumps(tool(name))).stdout)

    assert review("mcp__pay__send")["rule"] == "/etc/approvd/requirements.toml:3"
    assert [fate(review(name)) for name in ("mcp__mail__send", "WebSearch", "mcp__mail__list")] == [
        "model", "model", "allow"]
    result = managed(box, '[tools]\n"mcp__pay__*" = "allow"', "run", "--", "true")
    assert result.returncode == 125 and 'one of "prompt", "forbidden"' in result.stderr


@pytest.mark.parametrize("line, complaint", [
    ('"mcp__a__*" = "deny"', 'must be one of "forbidden", "prompt", "allow"'),
    ('"mcp__a__*" = false', "must be one of"),
    ('web_search = "alow"', 'did you mean "allow"?'),
    ('"mcp__a__.*" = "forbidden"', "no regular expression"),
    ('"WebFetch(domain:one.example)" = "allow"', "has no arguments"),
    ('mcp__a = "forbidden"', 'write "mcp__a__*"'),
    ('Bash = "forbidden"', "commands have rules files"),
    ('Workflow = "allow"', "only MCP tools"),
    ('"" = "allow"', "1 to 256 bytes"),
    ("\n".join(f'mcp__a__{n} = "allow"' for n in range(1001)), "more than 1000 patterns"),
], ids=range(10))
def test_a_bad_entry_is_named(box, line, complaint):
    box.write(box.config, f"[tools]\n{line}\n")
    result = box.run("true")
    assert result.returncode == 125 and complaint in result.stderr
    assert f"{box.config}:" in result.stderr


def test_forbidden_holds_under_yolo_also_an_endpoints(box, model):
    def under_yolo(name, *flags, **options):
        return decision(box.approvd(
            "run", "--yolo", *flags, "--agent", "claude", "--", "sh", "-c",
            f"echo '{event(box, name)}' | approvd hook claude --injected", **options).stdout)

    box.configure(top=TOOLS)
    assert under_yolo("mcp__db__delete_rows") == "deny"
    assert under_yolo("mcp__git-hub__get_secrets") == "allow"
    assert [fate(row) for row in box.audit()] == ["deny"]
    theirs = box.write("server.toml", '[tools]\n"mcp__db__drop" = "forbidden"\n'
                       '"mcp__db__*" = "allow"\n')
    with Endpoint(box, "--config", theirs, db=box.home / "server.db") as endpoint:
        remote = {"env": {"APPROVD_TOKEN": endpoint.token()}}
        flags = ["--endpoint", endpoint.url]
        assert [under_yolo(f"mcp__db__{name}", *flags, **remote)
                for name in ("drop", "list", "delete_rows")] == ["deny", "allow", "deny"]
        assert fate(box.review(tool("mcp__db__list"), *flags, **remote)) == "allow"
    assert not model.requests


@pytest.mark.parametrize("kind", CLIENTS, ids=lambda kind: kind.__name__.lower())
def test_one_pattern_serves_each_real_agent(box, model, kind):
    with AgentModel() as brain:
        client = kind(box, brain)
        ping = client.add_mcp()
        box.configure(top='[tools]\n"mcp__demo__p*" = "allow"')
        brain.plan("Ping once", ping)
        box.approvd("run", "--approve-for-me", "--", *client.headless("Ping once"), timeout=180)

        box.configure(top='[tools]\n"mcp__demo__p*" = "forbidden"')
        brain.plan("Ping again", again := copy.copy(ping))
        client.set_up()
        box.exec(*client.headless("Ping again"), *client.asking, timeout=180)

    assert (box.workspace / "pinged").read_text() == "hello\n" and not model.requests
    assert "A rule forbids the tool" in brain.result(again)
    assert [fate(row) for row in box.audit()] == ["allow", "deny"]
