"""A copy of the source gains one preset, and another with an adapter; no file in it is edited."""

import json
import os
import re
import shlex
import shutil
import subprocess

import pytest

from support import isolation

PRESET = {
    "folder": "~/.plain", "credentials": ["~/.plain/login"], "project_files": [".plainrc"],
    "writable": ["@"], "controls": ["@/settings"], "env": ["PLAIN_API_KEY"],
    "hosts": ["one.example"]}
ADAPTER = """#include "sandbox/agents/adapter.h"
static const struct agent_tool tools[] = { { "sh", TOOL_SHELL, "line" }, { 0 } };
static int start(struct agent_setup *setup, struct error *err)
{
    strlist_add_all(&setup->agent->argv, setup->args);
    return adapter_refuse_options(setup, "--no-hooks", err);
}
static int install(struct file_edits *edits, const char *folder, const struct strlist *hook,
                   struct error *err)
{
    return 0;
}
const struct adapter hooked_adapter = { { "hooked", tools }, start, install };
"""


def output(*argv, **options):
    result = subprocess.run(argv, text=True, capture_output=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    """To be quick, only what names a generated list is compiled; the rest is the build's."""
    if not (isolation.build() / "build.ninja").exists():
        pytest.skip("needs the build folder")
    source = tmp_path_factory.mktemp("source")
    shutil.copy(isolation.REPO / "CMakeLists.txt", source)
    shutil.copy(isolation.REPO / "README.md", source)
    for folder in ".cmake", "policy", "store", "reviewer", "sandbox":
        shutil.copytree(isolation.REPO / folder, source / folder)
    (source / "sandbox/agents/presets/plain.json").write_text(json.dumps(PRESET))
    (source / "sandbox/agents/presets/hooked.json").write_text('{"folder": "~/.hooked"}')
    (source / "sandbox/agents/adapters/hooked.c").write_text(ADAPTER)
    output("cmake", "-S", source, "-B", source / "build", "-G", "Ninja", "-DCMAKE_BUILD_TYPE=Debug")
    lists = r"\b(ADAPTERS|ADAPTER_NAMES\w*|PRESET_NAMES|hooked_adapter)\b|agents_presets"
    objects = ["CMakeFiles/sandbox.dir/embedded/sandbox.c.o"] + [
        f"CMakeFiles/sandbox.dir/{path.relative_to(source)}.o"
        for path in source.glob("sandbox/**/*.c") if re.search(lists, path.read_text())]
    output("ninja", "-C", source / "build", *objects)
    link = output("ninja", "-C", isolation.build(), "-t", "commands", "-s", "bin/approvd")
    link = shlex.split(re.search(r"&& (.* -o .*?) &&", link)[1])
    link = [word for word in link if "dependency-file" not in word]
    result = isolation.scratch() / f"new-agent-{os.getpid()}/approvd"
    shutil.copytree(isolation.build() / "bin", result.parent)
    link[link.index("-o") + 1] = result
    output(link[0], *[source / "build" / name for name in objects], *link[1:],
           cwd=isolation.build())
    return result


def test_help_and_errors_list_the_new_agents(box, program):
    assert "|gemini|hooked|opencode|" in box.exec(program, "help", "hook").stdout
    assert "gemini, hooked, opencode and pi" in box.exec(program, "hook", "plain").stderr
    for args in ["help", "run"], ["run", "--agent", "unknown", "--", "true"]:
        result = box.exec(program, *args)
        assert "hooked, opencode, pi, plain, other or generic" in result.stdout + result.stderr


@pytest.mark.parametrize("agent, expected", [
    ("plain", "login key state 200 403"), ("generic", "403 403")])
def test_a_preset_alone_gives_its_command_what_it_names(box, program, agent, expected):
    box.write(".plain/login", "login\n")
    box.write(".plain/settings", "")
    server = box.spawn("python3", "-um", "http.server", "0", "--bind", isolation.TEST_ADDRESS)
    port = re.search(r"port (\d+)", server.stdout.readline())[1]
    result = box.exec(
        program, "run", "-a", "never", "--agent", agent, "--", "sh", "-c", f"""
        read login < ~/.plain/login; echo $login $PLAIN_API_KEY; touch ~/.plain/state && echo state
        echo >> ~/.plain/settings && echo settings; touch .plainrc/x && echo project
        curl -sfo /dev/null http://one.example:{port} && echo command
        exec curl -so /dev/null -w '%{{http_code}} ' http://one.example:{port} \\
            -o /dev/null http://two.example:{port}""",
        env={"PLAIN_API_KEY": "key"})
    server.kill()
    server.communicate()
    assert (result.returncode, result.stdout.split()) == (0, expected.split()), result.stderr


def test_an_adapter_is_found_and_its_hook_is_judged(box, program):
    box.rules('prefix_rule(pattern=["rm"], decision="forbidden")')
    result = box.exec(program, "run", "--", "hooked", "--no-hooks")
    assert "hooked --no-hooks would run without approvd's hook" in result.stderr
    for line, denied in ("rm x", True), ("ls", False):
        event = {"hook_event_name": "PreToolUse", "session_id": "s", "cwd": str(box.workspace),
                 "tool_name": "sh", "tool_input": {"line": line}}
        result = box.exec(program, "hook", "hooked", input=json.dumps(event))
        assert (result.returncode, '"deny"' in result.stdout) == (0, denied), result.stderr
