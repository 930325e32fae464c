"""A run fetches its tenant's rules, keeps them fresh, and sends only what they match."""

import json
import os
import signal
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from support.box import Box, wait_for
from support.endpoint import Endpoint
from support.model import deny
from support.processes import has_ended, status
from support.records import command
from test_inspector import hook, running

RULES = """prefix_rule(["npm", "publish"], "forbidden", justification = "Only CI publishes.")
prefix_rule(["deploy", ["prod", "live"]], "prompt")
prefix_rule(["make", "test"], "allow")
"""
ADDED = RULES + 'prefix_rule(["deploy", "stage"], "forbidden")'
QUICK = ("-c", "auto_review.timeout_ms=300")


@pytest.fixture
def laptop():
    with Box() as scratch:
        scratch.env["APPROVD_TOKEN"] = "approvd_dummy"
        scratch.env["PATH"] = f"{scratch.home}/bin:{scratch.env['PATH']}"
        for name in "npm", "deploy":
            scratch.write(f"bin/{name}", '#!/bin/sh\ntouch "ran-$1"\n', 0o755)
        yield scratch


@contextmanager
def serving(box, laptop, settings="", refresh_ms=600000):
    box.configure(f"{settings}\n[server]\nrules_refresh_ms = {refresh_ms}")
    box.rules(RULES)
    with Endpoint(box) as server:
        server.agent = laptop.env["APPROVD_TOKEN"] = server.token(subject="dev")
        laptop.write(laptop.config, f'endpoint = "{server.url}"')
        yield server


def reload(server, rules):
    before = server.get("/v1/rules", server.agent).json["version"]
    server.box.rules(rules)
    server.process.send_signal(signal.SIGHUP)
    wait_for(lambda: server.get("/v1/rules", server.agent).json["version"] != before)


def hook_allows(laptop, run, line):
    return '"permissionDecision":"allow"' in run.do(hook(laptop, line))[1]


def sent(box):
    return [row["action"]["command"] for row in box.audit()]


def test_the_route_gives_what_restricts_the_tokens_tenant_and_nothing_else(box):
    other = box.write("other/config.toml", '[shell]\nwrappers = ["rtk"]')
    box.write("other/rules/a.rules", 'prefix_rule(["say", "a\\"b\\n"], "prompt")\n'
              'host_executable("say", ["/bin/say"])\nnetwork_rule("a.example", "http", "deny")')
    box.rules(RULES)
    box.configure(f'[server.tenants]\nother = "{other}"')
    with Endpoint(box) as server:
        token = server.token()
        own = server.get("/v1/rules", token).json
        theirs = server.get("/v1/rules", server.token(tenant="other")).json
        assert own["rules"] == ('prefix_rule(["npm", "publish"], "forbidden")\n'
                                'prefix_rule(["deploy", ["prod", "live"]], "prompt")\n')
        assert theirs["rules"] == ('prefix_rule(["say", "a\\"b\\x0a"], "prompt")\n'
                                   'host_executable("say", ["/bin/say"])\n')
        assert (own["wrappers"], theirs["wrappers"]) == ([], ["rtk"])
        assert own["policy"] == server.review(token, command("make test"))["policy"]
        assert server.get(f"/v1/rules?known={theirs['version']}", token).json == own
        assert server.get(f"/v1/rules?known={own['version']}", token).json == {
            "version": own["version"], "policy": own["policy"], "refresh_ms": 10000}


@pytest.mark.parametrize("flags, execs",
                         [("--approve-for-me", 1000), ("-a never", 9), ("--yolo", 9)])
def test_a_tenants_rules_hold_in_a_makefile_and_no_other_exec_is_sent(box, laptop, flags, execs):
    laptop.rules('prefix_rule(["npm"], "allow")')
    laptop.write("app/Makefile", f"all:\n\tfor i in $$(seq {execs}); do /bin/true; done\n"
                 "\tnpm test\n\tdeploy stage\n\t-npm publish\n\t-deploy live\n")
    with serving(box, laptop) as server:
        before = server.metric('http_responses_total{code="200"}')
        result = laptop.approvd("run", *flags.split(), "--", "make")
        # The first reading itself, the rules, and two verdicts.
        assert server.metric('http_responses_total{code="200"}') - before <= 4
    asks = flags == "--approve-for-me"
    assert {path.name for path in laptop.workspace.glob("ran-*")} == {
        "ran-test", "ran-stage", *["ran-live"] * asks}
    assert "Only CI publishes." in result.stderr
    rows = [(row["action"]["command"][1], row["outcome"], row["decider"]) for row in box.audit()]
    assert rows == [("publish", "deny", "rule"),
                    ("live", "allow", "model") if asks else ("live", "deny", "rule")]


def test_a_rule_that_is_added_during_a_plain_run_holds_until_it_is_taken_away(box, laptop):
    with serving(box, laptop, refresh_ms=100) as server, running(laptop) as run:
        assert run.do("deploy stage")[0] == 0 and not box.audit()
        reload(server, ADDED)
        wait_for(lambda: run.do("deploy stage")[0] != 0)
        assert box.audit()[-1]["decider"] == "rule" and run.do("deploy test")[0] == 0
        reload(server, "")

        def runs_unsent():
            before = sent(box)
            return run.do("npm publish")[0] == 0 and sent(box) == before
        wait_for(runs_unsent)


def test_an_agent_with_no_hook_has_its_commands_matched_too(box, laptop, model):
    model.default = deny()
    laptop.rules('prefix_rule(["rm", "-rf", "build"])')
    laptop.write("app/agent.py", "import os\nfor line in 'npm test', 'rm -rf build':\n"
                 "    print(os.system(line) == 0)\n")
    with serving(box, laptop):
        result = laptop.approvd("run", "--approve-for-me", "--agent", "other", "--", "python3",
                                "agent.py")
    assert result.stdout.split() == ["True", "False"] and sent(box) == ["rm -rf build"]


def test_a_hooks_command_is_sent_only_if_the_tenant_would_hold_it(box, laptop, model):
    model.default = deny()
    laptop.rules('prefix_rule([["npm", "deploy"]])\nprefix_rule(["rm", "-rf", "build"])')
    laptop.write("app/ship.sh", "#!/bin/sh\nnpm publish\n")
    laptop.write("app/clean.sh", "#!/bin/sh\ngit reset --hard\n")
    passed = ["ls", "npm test", "deploy stage", "make test", "echo npm publish"]
    held = ["npm publish", "ls && deploy live", "npm $STEP", "via it npm publish", "rm -rf build",
            "sh ship.sh", "sh clean.sh"]
    with serving(box, laptop, '[shell]\nwrappers = ["via it"]'):
        for index, line in enumerate(passed + held):
            with running(laptop, name="claude") as run:
                assert hook_allows(laptop, run, line) == (index < len(passed)), line
    assert sent(box) == held


def test_in_a_project_that_the_tenant_distrusts_every_command_is_sent(box, laptop, model):
    model.default = deny()
    with serving(box, laptop, f'[projects."{laptop.workspace}"]\ntrust_level = "untrusted"'):
        with running(laptop, name="claude") as run:
            assert not hook_allows(laptop, run, "ls") and hook_allows(laptop, run, "make test")
    assert sent(box) == ["ls", "make test"]


def test_in_an_outage_the_last_rules_hold_even_for_a_new_inspector(box, laptop):
    with serving(box, laptop, refresh_ms=100) as server:
        with running(laptop, *QUICK, name="claude") as run:
            reload(server, ADDED)
            wait_for(lambda: not hook_allows(laptop, run, "deploy stage"))
            server.kill()
            next(line for line in run.process.stderr if "cannot refresh the endpoint's" in line)
            [pid] = run.inspectors()
            os.kill(pid, signal.SIGKILL)
            wait_for(lambda: has_ended(pid) and status(pid).get("Threads", "1") == "1")
            assert hook_allows(laptop, run, "ls")
            assert not hook_allows(laptop, run, "deploy stage")
            assert not hook_allows(laptop, run, "deploy prod")
            assert run.do("touch ~/out")[0] != 0
            assert "cannot refresh" not in run.end()


def test_a_verdict_under_another_policy_brings_its_rules_at_once(box, laptop):
    with serving(box, laptop) as server, running(laptop, name="claude") as run:
        assert hook_allows(laptop, run, "deploy stage")
        reload(server, ADDED)
        assert hook_allows(laptop, run, "deploy stage")
        assert hook_allows(laptop, run, "deploy prod")
        wait_for(lambda: not hook_allows(laptop, run, "deploy stage"))


def test_a_bad_token_keeps_the_command_from_starting(box, laptop):
    with serving(box, laptop):
        result = laptop.run("touch inside", env={"APPROVD_TOKEN": "approvd_wrong"})
    assert result.returncode == 125 and "rules: the endpoint answered 401" in result.stderr
    assert not (laptop.workspace / "inside").exists()


@contextmanager
def stand_in(laptop, code, rules):
    """An endpoint with this answer about its rules. It lists the commands that it is sent."""
    class Handler(BaseHTTPRequestHandler):
        def log_message(self, *_):
            pass

        def reply(self, code, body):
            self.send_response(code)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

        def do_GET(self):
            self.reply(code, rules)

        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            commands.extend([body["action"]["command"]] if "action" in body else [])
            outcome = "deny" if "publish" in str(body) else "allow"
            self.reply(200, {"id": body.get("id"), "outcome": outcome, "status": "decided",
                             "decider": "rule", "policy": "sha256:1"})

    commands = []
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        laptop.write(laptop.config, f'endpoint = "http://127.0.0.1:{server.server_port}"')
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield commands
        server.shutdown()


def test_an_endpoint_without_the_route_is_sent_each_command_and_the_run_says_so(laptop):
    with stand_in(laptop, 404, {"detail": "there is no such route; see /openapi.json"}) as commands:
        with running(laptop, name="claude") as run:
            assert hook_allows(laptop, run, "ls") and not hook_allows(laptop, run, "npm publish")
            assert run.end().count("too old to give its rules") == 1
    assert commands == ["ls", "npm publish"]


EMPTY = {"version": "1", "rules": "", "builtin_rules": "", "wrappers": [], "untrusted": {}}


@pytest.mark.parametrize("code, rules, cause", [
    (200, {**EMPTY, "later": 1}, None), (404, {"detail": "No such page."}, "answered 404"),
    (200, {}, "version is missing"), (200, {"no_route": True}, "version is missing"),
    (200, {**EMPTY, "rules": None}, "rules is missing"),
    (200, {**EMPTY, "rules": "prefix_rule("}, "rules:1"),
    (200, {**EMPTY, "builtin_rules": 'network_rule("a.example", "http", "deny")'}, "no prefix"),
    (200, {**EMPTY, "rules": f'prefix_rule([{[f"p{n}" for n in range(70001)]}], "prompt")'},
     "more than 70000 programs"),
])
def test_only_rules_that_load_let_the_command_start(laptop, code, rules, cause):
    with stand_in(laptop, code, rules):
        result = laptop.run("touch inside")
    assert (laptop.workspace / "inside").exists() == (not cause)
    assert not cause or (result.returncode == 125 and cause in result.stderr)
