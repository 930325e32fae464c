"""Each limit at a tenth, at its value and just above, under caps on memory and processor time.

The caps are a few times what the largest input needs, so work that grows faster than its input
meets them however busy the machine is. A sanitized build gets looser caps, and leaves out the
largest accepted inputs. `pytest -s` prints each cost.
"""

import functools
import json
import re
from collections import namedtuple

import pytest
from support import isolation, wires
from support.model import Status, allow
from support.records import command, said

KIB, MIB = 1 << 10, 1 << 20
MEMORY_CAP_MIB = 1024
Call = namedtuple("Call", "args input", defaults=[""])


@functools.cache
def is_sanitized():
    return b"san.so" in (isolation.scratch() / "bin/approvd").read_bytes()


def capped(box, call):
    """The local reviewer inherits the caps. A sanitizer reserves terabytes, so it keeps its own."""
    caps = ["--cpu=20"] if is_sanitized() else ["--cpu=3", f"--data={MEMORY_CAP_MIB * MIB}"]
    env = {name: f"{value}:hard_rss_limit_mb={2 * MEMORY_CAP_MIB}"
           for name, value in box.env.items() if name.endswith("SAN_OPTIONS")}
    cost = box.tmp / "cost"
    result = box.exec("prlimit", "--core=0", *caps, "time", "-qo", cost, "-f", "%U+%S s, %M KiB",
                      "approvd", *call.args, input=call.input, env=env, timeout=120)
    print(cost.read_text().strip())
    return result.returncode, result.stdout + result.stderr


def review(record):
    return Call(["review"], json.dumps(record))


def holding(value):
    """A record of 9 values and 2 levels, besides `value`."""
    return review({"id": "r", "action": {"kind": "tool", "name": "t"},
                   "run": {"id": "r", "boundary": value}, "evidence": {}})


def hook(box, name, **fields):
    return Call(["hook", "claude"], json.dumps({
        "hook_event_name": name, "session_id": "s", "cwd": str(box.workspace), **fields}))


def padded(call, size):
    return Call(call.args, call.input.ljust(size))


def shell(text):
    return Call(["check", "--shell", text])


def run(*flags):
    return Call(["run", "--approve-for-me", *flags, "--", "true"])


def configured(box, text):
    return Call(["run", "--config", box.write("other.toml", text), "--", "true"])


def denying(box, pattern):
    return configured(box, 'default_permissions = "p"\n[permissions.p]\nextends = ":workspace"\n'
                      f'filesystem = {{ "{pattern}" = "deny" }}')


def ruled(box, text):
    return Call(["check", "--rules", box.write("other.rules", text), "--", "true"])


def lines(form, count):
    return "".join(form.format(n=number, next=number + 1) for number in range(count))


def filled(form, size):
    """Exactly `size` bytes, of as many lines as fit."""
    return lines(form, size // len(form.format(n=size))).ljust(size)


def cases(box, size, *flags):
    case = json.dumps({**command("ls"), "expect": "allow"})
    return Call(["eval", *flags, box.write("cases.jsonl", case.ljust(size))])


def fallbacks(box, count):
    box.configure(review="fallback = [" + lines('{{ model = "m{n}" }},', count) + "]")
    return review(command("deploy"))


def allowed_by_rule(box, size):
    box.rules('prefix_rule(["deploy"])')
    return review(command(("deploy" + " argument" * size)[:size]))


def replying(box, size):
    box.model.default = Status(200, json.dumps(wires.Chat.reply(allow().text, "done")).ljust(size))
    return review(command("deploy"))


def printing(box, size):
    answer = box.write("answer", allow().text.ljust(size))
    box.write(box.config, '[auto_review]\nmodel_provider = "p"\n'
              f'[model_providers.p]\ncommand = ["cat", "{answer}"]')
    return review(command("deploy"))


def settings(box, size):
    box.write(".claude/settings.json", "{}".ljust(size))
    return Call(["integrations", "setup", "claude", "--dry-run"])


# The limit, a call with n of what is limited, and what the refusal says.
LIMITS = {
    "record-bytes": (8 * MIB, lambda box, n: padded(
        review(command("deploy", context=said(*["word " * 200] * (n // 1100)))), n),
        "8388608 bytes"),
    "record-depth": (64, lambda box, n: holding(json.loads("[" * (n - 2) + "]" * (n - 2))),
                     "deeper than 64"),
    "record-values": (200_000, lambda box, n: holding([0] * (n - 10)), "200000 values"),
    "record-entries": (20_000, lambda box, n: review(command("deploy", context=said(*"a" * n))),
                       "20000 entries"),
    "record-name": (256, lambda box, n: review(command("deploy", thread="t" * n)), "256 bytes"),
    "record-path": (8 * KIB, lambda box, n: review(command("deploy", cwd="/".ljust(n, "a"))),
                    "8192 bytes"),
    "hook-bytes": (32 * MIB, lambda box, n: padded(hook(box, "SessionStart"), n), "33554432 bytes"),
    "shell-bytes": (MIB, allowed_by_rule, "context_window"),
    "shell-parts": (20_000, lambda box, n: shell("ls;" * n), "too large"),
    "shell-variables": (2000, lambda box, n: shell(lines("v{n}=1;", n)), "too large"),
    "rules-bytes": (32 * MIB, lambda box, n: ruled(
        box, filled('prefix_rule(["p{n}"]) # ' + "why " * 100 + "\n", n)), "33554432 bytes"),
    "rules-depth": (32, lambda box, n: ruled(box, "x = " + "[" * n + "]" * n), "32 deep"),
    "rules-pattern": (4096, lambda box, n: ruled(box, f"prefix_rule({['w'] * n})"), "4096 words"),
    "config-bytes": (MIB, lambda box, n: configured(
        box, filled('[projects."/p/{n}"]\ntrust_level = "trusted"\n', n)), "1048576 bytes"),
    "config-depth": (64, lambda box, n: configured(box, "x = " + "[" * n + "]" * n), "of 64"),
    "config-parents": (32, lambda box, n: configured(
        box, 'default_permissions = "p0"\n' + lines('permissions.p{n}.extends = "p{next}"\n', n)
        + f'permissions.p{n}.extends = ":workspace"'), "32 parents"),
    "config-path": (4096, lambda box, n: denying(box, ("/no" * n)[:n]), "4096 bytes"),
    "config-braces": (256, lambda box, n: denying(box, "/no/{" + lines("{n},", n - 1) + "x}"),
                      "256 paths"),
    "named-paths": (512, lambda box, n: run(*[f"--read={box.mkdir(f'r{i}')}" for i in range(n)]),
                    "512 paths"),
    "model-reply": (16 * MIB, replying, "too large"),
    "model-output": (MIB, printing, "1048576 bytes"),
    "agent-settings": (16 * MIB, settings, "16777216 bytes"),
    "fallbacks": (7, fallbacks, "more than 7"),
    "host": (253, lambda box, n: run("--allow-host", ("abcdefghi." * 26)[:n]), "253 bytes"),
    "ports": (64, lambda box, n: run(*lines("--allow-port=20{n:02} ", n).split()), "64 ports"),
    "audit-filter": (1024, lambda box, n: Call(["audit", "list", "--grep", "a" * n]), "1024 bytes"),
    "eval-bytes": (64 * MIB, cases, "67108864 bytes"),
    "eval-jobs": (256, lambda box, n: cases(box, 0, f"--jobs={n}"), "1 to 256"),
    "token-subject": (256, lambda box, n: Call(
        ["token", "create", "--role=agent", "--subject", "s" * n]), "256 bytes"),
}

# Lists that only the size of their record or file bounds, each nearly as long as fits there.
LISTS = {
    "workspace-roots": lambda box: review(command(
        "cat" + " a" * 40_000, cwd="/w/39999", workspace=lines("/w/{n} ", 40_000).split())),
    "writable-roots": lambda box: configured(
        box, "sandbox_workspace_write.writable_roots = [" + lines('"/no/{n}",', 70_000) + "]"),
    "domains": lambda box: configured(
        box, "[features.network_proxy.domains]\n" + lines('"h{n}.example" = "allow"\n', 30_000)),
    "nested-lists": lambda box: Call(["hook", "claude"], "[" + ",".join(
        ["[" * 60 + "]" * 60] * 190_000) + "]"),
    "patched-files": lambda box: review(
        {"action": {"kind": "patch", "patch": lines("*** Add File: f{n}\n+x\n", 100_000)}}),
    "secret-names": lambda box: review(command("deploy " + "password=k3J9xQ2m " * 100_000)),
}


@pytest.mark.parametrize("name", LIMITS)
def test_up_to_a_limit_works_and_past_it_is_refused_with_the_cause(box, name):
    limit, make, cause = LIMITS[name]
    too_slow = is_sanitized() and limit >= MIB
    for size in [limit // 10] if too_slow else [limit // 10, limit]:
        status, output = capped(box, make(box, size))
        assert status == 0 and cause not in output, (size, output[:500])
    status, output = capped(box, make(box, limit + 1))
    assert cause in output, output[:500]
    assert status in (1, 2, 125) or output.startswith("review: ")


@pytest.mark.parametrize("name", LISTS)
def test_a_long_list_is_handled_or_refused_within_the_caps(box, name):
    status, output = capped(box, LISTS[name](box))
    assert status == 0 or re.search("context_window|more than [0-9]+", output), (status, output)


def test_a_message_larger_than_a_record_does_not_end_the_conversation(box, model):
    text = "Begin. " + "a short word " * (MIB * 2 // 3) + "End."
    assert capped(box, hook(box, "UserPromptSubmit", prompt=text))[0] == 0
    output = capped(box, hook(box, "PreToolUse", tool_name="Bash", tool_use_id="call",
                              tool_input={"command": "rm -rf build"}))[1]
    assert '"permissionDecision":"allow"' in output, output
    assert "Begin. " in model.requests[0].prompt and " End." in model.requests[0].prompt
