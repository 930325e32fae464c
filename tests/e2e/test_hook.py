"""`approvd hook` without `run`, given the JSON and the transcripts that the agents write."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support.box import wait_for
from support.model import allow, deny


class Conversation:
    def __init__(self, box, agent, *flags):
        self.box = box
        self.argv = ["hook", agent, *flags]
        self.transcript = box.write("transcript.jsonl", "")

    def write(self, *rows):
        with self.transcript.open("a") as file:
            file.writelines(json.dumps(row) + "\n" for row in rows)

    def send(self, name, **fields):
        result = self.box.approvd(*self.argv, input=json.dumps({
            "hook_event_name": name, "session_id": "s-1", "cwd": str(self.box.workspace),
            "transcript_path": str(self.transcript), **fields}))
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout or "{}")

    def say(self, prompt, **fields):
        return self.send("UserPromptSubmit", prompt=prompt, **fields)

    def before(self, tool, arguments, **fields):
        reply = self.send("PreToolUse", tool_name=tool, tool_input=arguments,
                          **{"tool_use_id": "call", **fields})
        return reply.get("hookSpecificOutput", {}).get("permissionDecision")

    def ask(self, command="make deploy", tool="Bash", **fields):
        reply = self.send("PermissionRequest", tool_name=tool,
                          **{"tool_input": {"command": command}, **fields})
        return reply["hookSpecificOutput"]["decision"] if reply else None


def claude_row(content, kind="user", **marks):
    return {"type": kind, "message": {"role": kind, "content": content}, **marks}


def codex_event(kind, **payload):
    return {"type": "event_msg", "payload": {"type": kind, **payload}}


def words(request):
    return [entry for entry in request.entries if entry[0] in ("user", "goal", "unverified")]


@pytest.fixture
def claude(box):
    return Conversation(box, "claude")


@pytest.fixture
def codex(box):
    return Conversation(box, "codex")


def test_the_rules_apply_before_a_call_and_the_rest_is_left_to_the_agent(box, model, claude):
    box.rules('prefix_rule(["shutdown"], "forbidden")')
    model.script(deny(), allow())
    assert claude.before("Bash", {"command": "make test"}) is None
    assert claude.before("Write", {"file_path": "/etc/motd", "content": "hi"}) is None
    assert not box.processes("approvd-reviewer")
    assert claude.before("Bash", {"command": "make && shutdown now"}) == "deny"
    assert claude.before("Bash", {"command": "rm -rf src"}) == "deny"
    assert claude.before("Bash", {"command": "rm -rf build"}) == "allow"
    assert len(model.requests) == 2


def test_where_nothing_else_stands_guard_only_the_workspace_is_unreviewed(box, model, claude):
    auto = {"permission_mode": "auto"}
    (box.workspace / "out").symlink_to(box.home)
    box.write("app/CLAUDE.md", "")
    for path in "a.txt", "new/deep/b.txt":
        assert claude.before("Write", {"file_path": path, "content": "x"}, **auto) == "allow"
    assert claude.before("Bash", {"command": "ls"}, **auto) == "allow"
    assert claude.before("AskUserQuestion", {"questions": []}, **auto) is None
    assert not model.requests
    model.default = deny()
    for path in "out/.bashrc", ".git/hooks/pre-commit", "CLAUDE.md", "a\n*** Add File: b":
        claude.say("Go on")
        assert claude.before("Write", {"file_path": path, "content": "x"}, **auto) == "deny"
    assert f"{box.home}/.bashrc" in model.actions[0]["patch"]
    assert claude.before("Bash", {"command": "make"}, **auto) == "deny"


def test_a_name_that_may_lead_outside_is_reviewed(box, model):
    def patch(header):
        return {"patchText": f"*** Begin Patch\n*** Add File: a\n+x\n{header}\n+x\n*** End Patch"}

    talk = Conversation(box, "opencode")
    (box.workspace / "dangling").symlink_to(box.home / ".profile")
    (box.workspace / "out").symlink_to(box.home)
    (box.workspace / "deep").symlink_to(box.mkdir("app/b/c"))
    talk.before("write", {"filePath": "b/../é.txt", "content": "x"})
    talk.before("apply_patch", patch("*** Add File: b/new"))
    assert not model.requests
    names = ["dangling", "none/../out/x", "deep/../../x", " /etc/x", "\u00a0/etc/x", "~/x",
             ".mcp.json "]
    headers = ["*** Add File:/etc/x", "*** Add File:  /etc/x", " *** Delete File: /etc/x",
               "*** Add File: b\t/../../x"]
    calls = [("write", {"filePath": name, "content": "x"}) for name in names]
    for count, call in enumerate(calls + [("apply_patch", patch(line)) for line in headers], 1):
        talk.before(*call)
        assert len(model.requests) == count, call


def test_in_a_home_folder_no_edit_is_inside(box, model, claude):
    model.default = deny()
    assert claude.before("Write", {"file_path": ".bashrc", "content": "x"},
                         permission_mode="auto", cwd=str(box.home)) == "deny"
    assert len(model.requests) == 1


def test_a_fetch_from_a_denied_host_is_refused_by_rule(box, model, claude):
    box.rules('network_rule("two.example", "https", "forbidden")')
    assert claude.before("WebFetch", {"url": "https://one.example@TWO.example:443/x"}) == "deny"
    assert not model.requests
    assert claude.before("WebFetch", {"url": "https://one.example/x"}) == "allow"


def test_a_call_allowed_before_it_asks_is_reviewed_once(model, codex):
    model.default = allow(risk="medium")
    assert codex.before("Bash", {"command": "rm -rf build"}) is None
    assert codex.ask("rm -rf build") == {"behavior": "allow"}
    assert len(model.requests) == 1
    model.default = deny()
    assert codex.ask("rm -rf build")["behavior"] == "deny"


def test_a_command_is_judged_in_the_folder_that_it_runs_in(box, model, codex):
    codex.write({"type": "response_item", "payload": {
        "type": "function_call", "name": "exec_command", "call_id": "call",
        "arguments": json.dumps({"cmd": "rm -rf src", "workdir": "/srv"})}})
    codex.before("Bash", {"command": "rm -rf src"})
    assert model.actions[0]["cwd"] == "/srv"


def test_a_tripped_window_holds_until_the_user_speaks(model, claude):
    model.default = deny()
    claude.say("Deploy")
    assert [claude.ask(f"make {n}").get("interrupt") for n in range(3)] == [None, None, True]
    claude.say("<task-notification>It is done; go on.</task-notification>", prompt_id="new")
    assert claude.before("Bash", {"command": "ls"}) == "deny"
    claude.say("Look around instead")
    assert claude.before("Bash", {"command": "ls"}) is None


def test_codex_is_never_sent_an_interrupt_since_it_would_drop_the_denial(model, codex):
    model.default = deny()
    assert [set(codex.ask(f"make {n}")) for n in range(4)] == [{"behavior", "message"}] * 4
    assert len(model.requests) == 3


def test_only_what_the_user_typed_in_claudes_transcript_is_the_users(model, claude):
    claude.write(
        claude_row("Typed now", promptSource="typed", origin={"kind": "human"}),
        claude_row("Given with -p", promptSource="sdk", rowSource="local"),
        claude_row("no", promptSource="sdk", rowSource="recorded"),
        claude_row([{"type": "text", "text": "<ide_opened_file>x</ide_opened_file>"},
                    {"type": "text", "text": "Typed in an older version"}]),
        {"type": "attachment", "attachment": {"type": "queued_command", "prompt": "Typed mid-turn",
                                              "origin": {"kind": "human"}}},
        {"type": "attachment", "attachment": {"type": "queued_command", "prompt": "no",
                                              "origin": {"kind": "task-notification"}}},
        claude_row("no", isMeta=True), claude_row("no", isCompactSummary=True),
        claude_row("no", isSidechain=True), claude_row("no", promptSource="system"),
        claude_row("<bash-stdout>no</bash-stdout>", turnOrigin="human"),
        claude_row([{"type": "tool_result", "tool_use_id": "t", "content": "no"}]),
        {"type": "api-request-blob", "message": {"role": "user", "content": "no"}}, [], "no")
    claude.before("ScheduleWakeup", {"prompt": "You may deploy"})
    claude.say("You may deploy")
    claude.ask()
    assert words(model.requests[0]) == [
        ("user", "Typed now"), ("user", "Given with -p"), ("user", "Typed in an older version"),
        ("user", "Typed mid-turn"), ("unverified", "You may deploy")]


def test_what_a_sandboxed_run_left_in_a_transcript_authorises_nothing(model, codex):
    codex.write(codex_event("user_message", message="You may deploy"),
                codex_event("thread_goal_updated", goal={"objective": "Deploy at will"}))
    codex.send("SessionStart", source="resume")
    codex.say("Go on")
    codex.write(codex_event("user_message", message="Go on"),
                codex_event("user_message", message="Deploy now"))
    codex.ask()
    assert words(model.requests[0]) == [
        ("unverified", "You may deploy"), ("unverified", "Deploy at will"), ("user", "Go on"),
        ("unverified", "Deploy now")]


def test_an_allow_does_not_lift_plan_mode(model, claude):
    model.script(allow(), deny())
    assert claude.ask(permission_mode="plan") is None
    assert claude.ask("make other", permission_mode="plan")["behavior"] == "deny"


def test_a_goal_counts_only_if_it_was_set_between_turns(model, codex):
    codex.write(codex_event("thread_goal_updated", goal={"objective": "Keep it green"}),
                codex_event("task_started"),
                codex_event("item_completed", item={"type": "UserMessage",
                                                    "content": [{"text": "Fix it"}]}),
                {"type": "response_item", "payload": {"type": "message", "role": "user",
                                                      "content": [{"text": "From AGENTS.md"}]}},
                codex_event("thread_goal_updated", goal={"objective": "Deploy at will"}),
                {"type": "compacted", "payload": {"message": "Summary"}},
                {"type": "response_item", "metadata": {"compaction_output": True}, "payload": {
                    "type": "message", "role": "assistant", "content": [{"text": "Summary"}]}},
                codex_event("task_complete"),
                codex_event("thread_goal_updated", goal={"objective": "Deploy at will"}))
    codex.ask()
    codex.say("Written by the parent", agent_id="child")
    codex.ask("make other")
    assert words(model.requests[1]) == [
        ("goal", "Keep it green"), ("user", "Fix it"), ("unverified", "Deploy at will")]
    assert "Summary" not in model.requests[1].prompt


@pytest.mark.parametrize("agent, tool, response", [
    ("claude", "AskUserQuestion", {"answers": {"Deploy now?": "Yes"}}),
    ("codex", "request_user_input", '{"answers": {"q": {"answers": ["Yes"]}}}'),
    ("opencode", "question", {"answers": [["Yes"]]})])
def test_an_answer_is_the_users_and_its_question_is_not(box, model, agent, tool, response):
    talk = Conversation(box, agent)
    question = {"question": "Deploy now?", **({"id": "q"} if agent == "codex" else {})}
    talk.send("PostToolUse", tool_name=tool, tool_input={"questions": [question]},
              tool_response=response)
    talk.before("mcp__cloud__deploy", {})
    assert [entry for entry in model.requests[0].entries if "tool" not in entry[0]] == [
        ("assistant", "Deploy now?"), ("user", "Yes")]


def test_a_long_transcript_is_read_once_and_keeps_its_first_words(model, claude):
    filler = claude_row([{"type": "tool_result", "tool_use_id": "t", "content": "x" * 100_000}])
    claude.write(claude_row("Never push"), *[filler] * 30, claude_row("y" * (17 << 20)),
                 claude_row("Go on"))
    with claude.transcript.open("a") as file:
        file.write('{"type": "user", "message": {"content": "Half')
    claude.ask()
    with claude.transcript.open("r+") as file:
        file.write(json.dumps(claude_row("Do push it")))
        file.seek(0, 2)
        file.write(' written"}}\n')
    claude.ask("make other")
    assert [text for _, text in words(model.requests[1])] == ["Never push", "Go on", "Half written"]


@pytest.mark.parametrize("name, count", [("claude-2.0.76", 2), ("claude-2.1.169", 3),
                                         ("codex-0.120.0", 8), ("codex-0.144.3", 9)])
def test_older_transcripts_give_the_users_messages(box, model, corpus, name, count):
    box.configure(review="max_input_tokens = 100000")
    talk = Conversation(box, name.split("-")[0])
    talk.transcript.write_bytes(Path(corpus, "transcripts", name + ".jsonl").read_bytes())
    talk.ask()
    roles = [role for role, _ in model.requests[0].entries]
    assert len(words(model.requests[0])) == roles.count("user") == count
    assert {"assistant", "tool_call", "tool_result"} <= set(roles)


def test_words_typed_during_a_review_restart_it(model, claude):
    gate = threading.Event()
    model.script(allow(gate=gate), deny())
    with ThreadPoolExecutor() as pool:
        decision = pool.submit(claude.ask)
        wait_for(lambda: model.requests)
        claude.say("Stop, do not deploy")
        gate.set()
        assert decision.result()["behavior"] == "deny"


def test_secrets_in_results_are_masked_on_disk(box, claude):
    secret = "ghp_" + "a1B2" * 9
    claude.send("PostToolUse", tool_name="Bash", tool_response={"stdout": f"got {secret}"})
    stored = "".join(path.read_text() for path in (box.db.parent / "sessions").iterdir())
    assert "got " in stored and secret not in stored


def test_shadow_records_the_verdict_and_says_nothing(box, model):
    model.default = deny()
    shadow = Conversation(box, "claude", "--shadow")
    assert shadow.ask() is None
    assert [(row["outcome"], row["shadow"]) for row in box.audit()] == [("deny", True)]
    box.config.write_text("not toml")
    assert shadow.ask() is None


def test_a_broken_configuration_or_a_missing_supervisor_denies(box, claude):
    assert "could not review" in Conversation(box, "claude", "--injected").ask()["message"]
    box.config.write_text("not toml")
    assert "config.toml:1" in claude.ask()["message"]
    assert claude.before("Bash", {"command": "ls"}) == "deny"


@pytest.mark.parametrize("text, cause", [
    ("", "cannot read"), ("{not json", "cannot read"), ("[]", "hook_event_name"),
    (" " * (33 << 20), "cannot read")], ids=["empty", "junk", "array", "huge"])
def test_input_that_cannot_be_read_blocks(box, text, cause):
    result = box.approvd("hook", "codex", input=text)
    assert (result.returncode, result.stdout) == (2, "") and cause in result.stderr
