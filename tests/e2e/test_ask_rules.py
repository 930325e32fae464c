"""The real agents' own "ask" rules under `approvd run`."""

import json

from support.agent_model import Call
from support.clients import Claude, Codex, Gemini, OpenCode
from support.model import allow, deny
from test_agents import RUN, brain  # noqa: F401

ALLOWED = 'prefix_rule(["wc"], "allow")\nprefix_rule(["gh", "pr"], "allow")'


def run_task(box, model, client, asked, unasked, *flags):
    """Each call in `asked` is one review, which is told why. The first is denied."""
    box.write("app/notes.txt", "plain words\n")
    box.write("app/private.txt", "hidden words\n")
    box.write("app/old/file", "")
    box.env["PATH"] = f"{box.write('bin/gh', '#!/bin/sh', 0o755).parent}:{box.env['PATH']}"
    box.sh("git init -q")
    box.rules(ALLOWED)
    box.configure(top='[tools]\n"mcp__demo__*" = "allow"')
    model.default = lambda request: deny() if "private" in json.dumps(request.action) else allow()
    client.brain.plan("Go on", *asked, *unasked)

    result = box.exec(*RUN, *client.headless("Go on"), *flags, timeout=180)

    assert result.returncode == 0 and not client.brain.heard("hidden words"), result.stderr
    assert "approvd denied" in client.brain.result(asked[0])
    assert len(model.requests) == len(asked), model.actions
    assert (box.workspace / "pinged").exists() and not (box.workspace / "old").exists()
    assert "Notes" in box.sh("git log")
    return [request.record["evidence"] for request in model.requests]


def commands(client):
    """A routine read, one that a rule allows, a repeat, a crossing, gh and a removal."""
    return [client.shell(line) for line in (
        "ls; cat private.txt", "wc notes.txt", "wc notes.txt", "git commit --allow-empty -m Notes",
        "gh pr list", "rm -rf old")]


def test_claude_code_in_every_layer(box, model, brain):  # noqa: F811
    def asks(*rules):
        return json.dumps({"permissions": {"ask": rules, "allow": ["Bash"]}})

    client = Claude(box, brain)
    ping = client.add_mcp()
    box.write(".claude/settings.json", asks("Bash(cat private*)", "Bash(gh pr:*)", "mcp__demo"))
    box.write("app/.claude/settings.json", asks("Bash(wc:*)", "Read(./private.txt)"))
    box.write("app/.claude/settings.local.json", asks("Bash(git commit *)"))
    asked = [*commands(client), ping, Call("Read", {"file_path": f"{box.workspace}/private.txt"})]
    unasked = [client.shell("cat notes.txt"), client.shell("echo 1 > .vscode"),
               client.shell("rm .vscode; mkdir .idea"),
               client.write(box.workspace / ".vscode/a.json", "{}"),
               Call("Read", {"file_path": f"{box.workspace}/notes.txt"})]

    told = run_task(box, model, client, asked, unasked, "--settings", asks("Bash(rm -rf *)"))

    assert [evidence["ask_rules"] for evidence in told] == [[rule] for rule in (
        "Bash(cat private*)", "Bash(wc:*)", "Bash(wc:*)", "Bash(git commit *)", "Bash(gh pr:*)",
        "Bash(rm -rf *)", "mcp__demo", "Read(./private.txt)")]
    # The removal has its review before Claude Code matches its rules.
    assert [evidence.get("agent_asks") for evidence in told] == [True] * 5 + [None] + [True] * 2


def test_codex_prompt_rules_and_approval_modes(box, model, brain):  # noqa: F811
    client = Codex(box, brain)
    ping = client.add_mcp()
    config = box.home / ".codex/config.toml"
    config.write_text(config.read_text() + 'tools.ping.approval_mode = "prompt"\n')
    box.write(".codex/rules/own.rules", "".join(
        f'prefix_rule({words}, "prompt", justification="Ask me")\n' for words in (
            ["cat", "private.txt"], ["wc"], ["git", ["commit", "tag"]], ["gh", "pr"], ["rm"])))

    told = run_task(box, model, client, [*commands(client), ping], [client.shell("cat notes.txt")])

    assert all("Ask me" in evidence["ask_rules"][0] for evidence in told[:6])
    assert told[6]["ask_rules"] == ["mcp__demo__ping has the approval mode prompt"]
    assert [evidence.get("agent_asks") for evidence in told] == [True] * 5 + [None, True]


def test_opencode_where_the_last_match_decides(box, model, brain):  # noqa: F811
    client = OpenCode(box, brain)
    ping = client.add_mcp()
    settings = box.home / ".config/opencode/opencode.json"
    settings.write_text(json.dumps({
        **json.loads(settings.read_text()),
        "permission": {"bash": {"*": "ask", "ls *": "allow", "cat notes*": "allow"},
                       "demo_*": "ask", "external_directory": {"~/other/*": "ask"}},
        "agent": {"build": {"permission": {"read": {"private.*": "ask"}}}}}))
    box.write("app/opencode.json", '{"permission": {"edit": {"*.lock": "ask"}}}')
    asked = [*commands(client), ping, Call("read", {"filePath": f"{box.workspace}/private.txt"}),
             client.write(box.workspace / "deps.lock", "1"),
             Call("read", {"filePath": str(box.write("other/file", ""))})]
    unasked = [client.shell("ls && cat 'notes.txt'"), client.write(box.workspace / "a.txt", "1"),
               Call("read", {"filePath": str(box.write("beside/file", ""))})]

    told = run_task(box, model, client, asked, unasked)

    assert all(evidence["agent_asks"] for evidence in told)
    assert [evidence["ask_rules"] for evidence in told] == [["bash: *"]] * 6 + [
        ["demo_*: *"], ["read: private.*"], ["edit: *.lock"], ["external_directory: ~/other/*"]]


def test_gemini_cli_by_priority(box, model, brain):  # noqa: F811
    def rule(decision, priority, **match):
        return "[[rule]]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in {
            "decision": decision, "priority": priority, **match}.items())

    def shell_rule(*args, **match):
        return rule(*args, toolName="run_shell_command", **match)

    client = Gemini(box, brain)
    ping = client.add_mcp()
    box.write(".gemini/policies/ask.toml", "".join([
        shell_rule("ask_user", 10, commandPrefix=["cat", "wc", "git commit", "gh pr", "rm"]),
        rule("ask_user", 10, mcpName="demo", toolName="*"),
        shell_rule("ask_user", 10, commandRegex="ta[c] ")]))
    box.write(".gemini/policies/more.toml", shell_rule("allow", 20, commandPrefix="cat notes.txt")
              + shell_rule("deny", 20, commandPrefix="nl"))
    unasked = [client.shell(line)
               for line in ("cat notes.txt", "tac private.txt", "nl private.txt")]

    told = run_task(box, model, client, [*commands(client), ping], unasked)

    assert all(evidence["agent_asks"] for evidence in told)
    assert "plain words" in brain.result(unasked[0]) and "demo" in told[-1]["ask_rules"][0]
