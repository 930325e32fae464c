"""What the reviewer cannot do, what it still can, and what its death or its monitor's costs."""

import ctypes
import json
import os
import re
import signal
import socket
import ssl
from pathlib import Path

import pytest
from support.box import Box, wait_for
from support.endpoint import Endpoint, make_certificate
from support.model import Model, allow, deny
from support.postgres import Postgres
from support.records import INCOMPLETE, command, summary

DEPLOY = command("./deploy.sh")
CAP_DAC_OVERRIDE = 1 << 1
LANDLOCK_CREATE_RULESET = 444
needs_landlock = pytest.mark.skipif(ctypes.CDLL(None).syscall(LANDLOCK_CREATE_RULESET, 0, 0, 1) < 1,
                                    reason="the kernel has no Landlock")
both_kinds = pytest.mark.parametrize("kind", ["local", "serve"])


def command_config(*argv, review=""):
    return (f'[auto_review]\nmodel_provider = "cli"\n{review}\n'
            f"[model_providers.cli]\ncommand = {json.dumps(argv)}\n")


def probe(box, kind, *acts):
    result = box.exec("probe-confined-reviewer", kind, *acts)
    assert result.returncode == 0, result.stderr
    return result.stdout.split()


def status(pid):
    return dict(re.findall(r"(\w+):\s*(.*)", Path(f"/proc/{pid}/status").read_text()))


def process(box, name):
    """The reviewer or its monitor, and not a child that the monitor has forked."""
    found = [pid for pid in box.processes("approvd-reviewer") if status(pid)["Name"] == name]
    return next(pid for pid in found if int(status(pid)["PPid"]) not in found)


def replace(box, path, text):
    box.write(f"{path}.new", text).rename(box.home / path)


@needs_landlock
@both_kinds
@pytest.mark.parametrize("db", [".local/state/approvd/audit.db", "audit.db"])
def test_only_its_own_files_are_within_reach(box, kind, db):
    db = box.home / db
    box.write(box.config, f'[server]\ndb = "{db}"')
    key, profile = box.write(".ssh/id_ed25519", "key", 0o600), box.write(".profile", "")
    rules = box.rules("")
    acts = [f"read:{key}", f"read:{rules.parent}/../../../.ssh/id_ed25519",
            f"read:{box.write('other.rules', '')}", f"write:{profile}", f"write:{box.home}/new",
            f"write:{db.parent}/beside", f"write:{box.config}", f"write:{rules}",
            f"delete:{profile}"]
    assert probe(box, kind, *acts) == ["no"] * len(acts)
    assert probe(box, "unconfined", *acts) == ["yes"] * len(acts)
    assert probe(box, kind, f"write:{db}", "read:/etc/hosts", f"read:{rules}") == [
        "yes", "yes", "yes" if kind == "serve" else "no"]


@both_kinds
def test_it_changes_no_mode_or_owner_of_what_it_can_open(box, kind):
    certificate = box.write("ca.pem", "")
    box.write(box.config, '[auto_review]\nmodel = "m"\nmodel_provider = "p"\n[model_providers.p]\n'
                          f'base_url = "https://localhost"\nca_file = "{certificate}"')
    folder = box.write(".ssh/id_ed25519", "key", 0o600).parent
    acts = [f"{act}:{path}" for act in ("chmod", "chown") for path in (certificate, folder, box.db)]
    assert probe(box, kind, f"read:{certificate}", *acts) == ["yes"] + ["no"] * len(acts)
    assert probe(box, "unconfined", *acts) == ["yes"] * len(acts)


@both_kinds
def test_it_reaches_no_program_process_or_unix_socket(box, kind):
    other = box.spawn("cat")
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(box.root / "bus"))
        listener.listen()
        (box.root / "bus").chmod(0o777)
        acts = [f"signal:{other.pid}", f"connect:{box.root}/bus"]
        assert probe(box, "unconfined", *acts, "execute:/bin/true") == ["yes", "yes"]
        assert probe(box, kind, *acts, f"trace:{other.pid}", "execute:/bin/true") == ["no"] * 4
    other.communicate()


@pytest.mark.parametrize("host, expected", [("proxy.local", "yes"), ("localhost", "no")])
def test_a_proxy_with_a_local_name_can_be_looked_up(box, host, expected):
    provider = ('[auto_review]\nmodel = "m"\nmodel_provider = "p"\n'
                '[model_providers.p]\nbase_url = "https://localhost"\n')
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(box.root / "mdns"))
        listener.listen()
        (box.root / "mdns").chmod(0o777)
        box.write(box.config, f'{provider}proxy = "http://{host}:3128"')
        assert probe(box, "local", f"connect:{box.root}/mdns") == [expected]
        box.write(box.config, provider)
        for name in "https_proxy", "ALL_PROXY":
            box.env[name] = f"{host}:3128"
            assert probe(box, "local", f"connect:{box.root}/mdns") == [expected]
            del box.env[name]


@both_kinds
def test_the_monitor_runs_only_what_the_configuration_names(box, kind):
    box.write(box.config, command_config("touch", str(box.home / "named")))
    assert probe(box, kind, f"run:{box.home}/other", f"run:{box.home}/named") == ["no", "yes"]
    assert (box.home / "named").exists() and not (box.home / "other").exists()


@both_kinds
@pytest.mark.parametrize("stream", ["stdout", "stderr"])
def test_a_commands_output_goes_to_no_file_that_the_reviewer_cannot_write(box, kind, stream):
    box.write(box.config, command_config("tee", f"/dev/{stream}"))
    profile = box.write(".profile", "as it was")
    assert probe(box, kind, f"{stream}:{profile}", stream) == ["no", "yes"]
    assert profile.read_text() == "as it was"


def assert_confined(pid):
    assert (status(pid)["NoNewPrivs"], status(pid)["Seccomp"]) == ("1", "2")
    assert all(status(task.name)["Seccomp"] == "2" for task in Path(f"/proc/{pid}/task").iterdir())
    assert int(status(pid)["CapPrm"], 16) & ~CAP_DAC_OVERRIDE == 0
    assert re.search(r"Max core file size +0 +0", Path(f"/proc/{pid}/limits").read_text())
    assert Path(f"/proc/{pid}/environ").stat().st_uid == 0, "it is dumpable"


def test_the_real_processes_are_confined_and_dump_no_core(box, model):
    box.review(DEPLOY)
    assert_confined(process(box, "approvd-reviewe"))
    with Endpoint(box) as server:
        assert_confined(server.process.pid)
        assert Path(f"/proc/{process(box, 'approvd-monitor')}/environ").stat().st_uid == 0
    console = box.spawn("approvd", "audit", "web", "--no-open")
    console.stdout.readline()
    assert_confined(console.pid)
    cases = box.write("cases.jsonl", json.dumps({**DEPLOY, "expect": "allow"}))
    for args in ("eval", cases), ("audit", "replay"):
        model.requests.clear()
        model.script(lambda _: (assert_confined(wait_for(lambda: started)[0].pid), allow())[1])
        started = []
        started.append(box.spawn("approvd", *args))
        assert started[0].wait(60) == 0 and len(model.requests) == 1


@pytest.mark.parametrize("victim", ["approvd-reviewe", "approvd-monitor"])
def test_a_run_goes_on_when_either_is_killed(box, victim):
    box.write(box.config, command_config("echo", allow().text))
    run = box.spawn("approvd", "run", "--approve-for-me", "--", "sh", "-c",
                    "touch ~/first; echo; read _; touch ~/second")
    run.stdout.readline()
    os.kill(process(box, victim), signal.SIGKILL)
    wait_for(lambda: not box.processes("approvd-reviewer"))
    run.communicate("\n", timeout=60)
    assert run.returncode == 0 and (box.home / "second").exists()


@pytest.mark.parametrize("victim", ["approvd-reviewe", "approvd-monitor"])
def test_while_either_is_stopped_the_action_is_refused_and_the_run_goes_on(box, victim):
    box.write(box.config, command_config("echo", allow().text, review="timeout_ms = 2000"))
    run = box.spawn("approvd", "run", "--approve-for-me", "--", "sh", "-c",
                    "touch ~/first; echo; read _; sh -c 'touch ~/second'; echo; read _; "
                    "mkdir ~/third")
    run.stdout.readline()
    os.kill(pid := process(box, victim), signal.SIGSTOP)
    print(file=run.stdin, flush=True)
    run.stdout.readline()
    os.kill(pid, signal.SIGCONT)
    _, said = run.communicate("\n", timeout=60)
    assert not (box.home / "second").exists() and (box.home / "third").exists()
    assert "could not be completed" in said


def test_an_answer_does_not_count_when_what_waits_for_the_command_dies(box):
    box.write(box.config, command_config("sh", "-c", f"echo '{allow().text}'; kill -9 $PPID"))
    assert summary(box.review(DEPLOY)) == INCOMPLETE


def test_a_command_does_not_outlive_the_reviewer(box):
    box.write(box.config, command_config("sleep", "100"))
    review = box.spawn("approvd", "review")
    review.stdin.write(json.dumps(DEPLOY))
    review.stdin.close()
    wait_for(lambda: box.processes("sleep"))
    review.kill()
    review.wait()
    os.kill(process(box, "approvd-reviewe"), signal.SIGKILL)
    wait_for(lambda: not box.processes())


def test_a_server_whose_monitor_dies_ends_with_a_failure(box):
    server = Endpoint(box)
    server.start()
    os.kill(process(box, "approvd-monitor"), signal.SIGKILL)
    assert server.process.wait(30) != 0 and server.log("monitor_died")


def test_a_server_whose_store_is_deleted_allows_nothing_and_ends_with_a_failure(box, model):
    server = Endpoint(box)
    server.start()
    token = server.token()
    assert server.receive(server.send("POST", "/v1/reviews", token, DEPLOY)).status == 200
    box.db.unlink()
    assert '"allow"' not in server.receive(server.send("POST", "/v1/reviews", token, DEPLOY)).text
    assert server.process.wait(30) != 0 and server.log("store_file_gone")


def test_a_reload_may_name_new_files_and_commands_anywhere(box):
    def outcome():
        return server.receive(server.send("POST", "/v1/reviews", token, DEPLOY)).json["outcome"]

    def reload(path, text, event="policy_loaded"):
        seen = len(server.log(event))
        replace(box, path, text)
        wait_for(lambda: any(line["tenant"] == "team" for line in server.log(event)[seen:]))

    certificate, key = make_certificate(box)
    model = Model()
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    model.server.socket = context.wrap_socket(model.server.socket, server_side=True)
    box.write(box.config, "")
    with model, Endpoint(box) as server:
        team = box.write("elsewhere/team.toml", command_config("echo", deny().text))
        reload(box.config, f'[server.tenants]\nteam = "{team}"')
        token = server.token(tenant="team")
        assert outcome() == "deny"
        reload(team, command_config("echo", allow().text))
        reload(team, "broken [", "policy_broken")
        assert outcome() == "allow"
        reload(team, f'[auto_review]\nmodel = "m"\nmodel_provider = "tls"\n[model_providers.tls]\n'
                     f'base_url = "{model.url.replace("http", "https")}"\n'
                     f'ca_file = "{certificate}"')
        assert outcome() == "allow" and len(model.requests) == 1
        reload("elsewhere/rules/new.rules", 'prefix_rule(["./deploy.sh"], "forbidden")')
        assert outcome() == "deny"


@pytest.mark.parametrize("named", [False, True])
def test_postgresql_is_reached_again_with_a_password_file(box, model, named):
    with Postgres() as postgres:
        url = postgres.new_database()
        postgres.sql(url, "ALTER ROLE approvd PASSWORD 'a-password'")
        (postgres.folder / "data/pg_hba.conf").write_text("local all all scram-sha-256\n")
        postgres.stop()
        postgres.start()
        file = box.write("secrets/pass" if named else ".pgpass", "*:*:*:*:a-password", 0o600)
        with Endpoint(box, db=url + f"&passfile={file}" * named) as server:
            token = server.token()
            if named:
                box.write("secrets/new", file.read_text(), 0o600).rename(file)
            postgres.stop()
            postgres.start()
            wait_for(lambda: server.receive(
                server.send("POST", "/v1/reviews", token, DEPLOY)).json.get("outcome") == "allow")


@pytest.mark.parametrize("whose", ["its own", "a user's"])
def test_root_reviews_on_a_store_and_leaves_it_to_its_owner(box, model, whose):
    with Box(model, uid=0) as root:
        owner = root if whose == "its own" else box
        store = owner.mkdir("shared") / "audit.db"
        for user in owner, root, owner:
            assert user.review(command("make deploy"), "--db", store)["outcome"] == "allow"
        assert {path.stat().st_uid for path in store.parent.iterdir()} == {owner.uid}
