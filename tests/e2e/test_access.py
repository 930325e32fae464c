"""Tokens, tenants, reloading and TLS."""

import http.client
import json
import signal
import ssl

import pytest
from support import isolation
from support.box import wait_for
from support.endpoint import ASYNC, RULES, Endpoint, make_certificate, on_both_databases
from support.model import deny
from support.records import command


def add_tenant(box, name, rules="", top=""):
    own = box.config.read_text()
    box.write(f"{name}/config.toml", top + own)
    box.write(f"{name}/rules/team.rules", rules)
    box.write(box.config, f'{own}\n[server.tenants]\n{name} = "{box.home}/{name}/config.toml"\n')


def listed(box):
    return [json.loads(line) for line in box.approvd("token", "list", "--json").stdout.splitlines()]


def test_a_token_is_kept_as_a_hash_and_is_dead_once_revoke_returns(box):
    with Endpoint(box) as server:
        token = server.token(subject="dev", expires="90d")
        wrong = token[:-1] + ("0" if token[-1] != "0" else "1")
        assert server.get("/v1/reviews/x", wrong).status == 401
        (row,) = listed(box)
        assert (row["role"], row["subject"], row["state"]) == ("agent", "dev", "active")
        assert row["id"] in box.approvd("token", "list").stdout
        assert server.get("/v1/reviews/x", token).status == 404
        assert box.approvd("token", "revoke", row["id"]).returncode == 0
        assert server.get("/v1/reviews/x", token).status == 401
        assert listed(box)[0]["state"] == "revoked"
        for path in [*box.db.parent.glob("audit.db*"), server.log_path]:
            assert token[-32:].encode() not in path.read_bytes()


def test_a_request_that_began_before_its_token_was_revoked_is_not_carried_out(box):
    with Endpoint(box) as server:
        agent, approver = server.token(), server.token("approver")
        server.review(agent, command("deploy", id="w", ask="person"), ASYNC)
        with server.raw("POST /v1/reviews/w/approve HTTP/1.1\r\nHost: x\r\nContent-Length: 2\r\n"
                        f"Expect: 100-continue\r\nAuthorization: Bearer {approver}\r\n"
                        "\r\n") as slow:
            assert slow.recv(100).startswith(b"HTTP/1.1 100")
            assert box.approvd("token", "revoke", approver).returncode == 0
            slow.sendall(b"{}")
            assert slow.recv(100).startswith(b"HTTP/1.1 401")
        assert server.get("/v1/reviews/w", agent).json["status"] == "pending"
        assert server.log("access_refused")[0]["peer"] == "127.0.0.1"


def test_a_token_expires(box):
    with Endpoint(box) as server:
        brief, lasting = server.token(expires="1s"), server.token(expires="1h")
        wait_for(lambda: listed(box)[0]["state"] == "expired")
        assert server.get("/v1/reviews/x", brief).status == 401
        assert server.get("/v1/reviews/x", lasting).status == 404


def test_token_names_what_is_wrong_with_its_arguments(box):
    for args, cause in [
        ([], "token create"), (["create"], "--role must be one of"),
        (["create", "--role=root"], "--role must be one of"),
        (["create", "--role=agent", "--expires=soon"], "--expires"),
        (["create", "--role=agent", "--subject=a\nb"], "--subject"),
        (["list", "--tenant=a"], "for token create"), (["revoke", "0123"], "no such token"),
    ]:
        result = box.approvd("token", *args)
        assert (result.returncode, result.stdout) == (125, "") and cause in result.stderr


@pytest.mark.parametrize("stranger", [{"role": "admin", "subject": "dev", "tenant": "red"},
                                      {"role": "agent", "subject": "other"}])
@on_both_databases
def test_no_route_shows_another_tenants_or_subjects_data(
        box, model, stranger, postgres, database):
    add_tenant(box, "red", top="server.allow_self_approval = true\n")
    model.default = deny(reason="private reason")
    with Endpoint(box, db=database(postgres)) as server:
        owner, other = server.token(subject="dev"), server.token(**stranger)
        server.post("/v1/threads/t/entries", owner,
                    {"entries": [{"role": "user", "text": "private words"}]})
        for number in range(3):
            denial = server.review(owner, command(f"deploy private{number}", thread="t"))
        assert denial["interrupt"]
        waiting = server.review(owner, command("deploy private", ask="person", id="w"), ASYNC)
        model.default = deny()
        for path, methods in server.get("/openapi.json").json["paths"].items():
            for id in denial["id"], waiting["id"]:
                for query in "", f"?id={id}", "?status=pending", "?group_by=thread", "?until=now":
                    reply = server.call(next(iter(methods)).upper(),
                                        path.format(id=id, thread="t") + query, other)
                    assert "private" not in reply.text and denial["id"] not in json.dumps(
                        reply.text if reply.status == 200 else "")
                    assert "{id}" not in path or reply.status in (403, 404)
        again = server.post("/v1/reviews", other, command("deploy private", id="w"))
        assert again.status == 409 or again.json["status"] == "decided"
        theirs = server.review(other, command("deploy private0", thread="t"))
        assert (theirs["decider"], theirs["interrupt"]) == ("model", False)
        assert model.requests[-1].entries == []
        assert server.get("/v1/reviews/w", owner).json["status"] == "pending"
        auditor = server.token("auditor")
        assert len(server.get("/v1/audit?subject=dev", auditor).json["reviews"]) == 3


@on_both_databases
def test_an_approval_serves_only_the_subject_and_tenant_that_it_was_given_to(
        box, model, postgres, database):
    add_tenant(box, "red")
    model.default = deny()
    with Endpoint(box, db=database(postgres)) as server:
        owner = server.token(subject="dev")
        strangers = [server.token(subject="other"), server.token(subject="dev", tenant="red")]
        server.review(owner, command("git push", id="r"))
        server.review(strangers[1], command("deploy", id="r"))
        approver = server.token("approver", subject="lead")
        assert server.post("/v1/reviews/r/approve", approver).status == 200
        for token in strangers:
            for text in "git push", "deploy":
                assert server.review(token, command(text))["outcome"] == "deny"
        assert server.review(owner, command("git push"))["outcome"] == "allow"


def test_each_tenant_has_its_own_rules_and_an_unknown_one_has_none(box):
    unknown = Endpoint(box).token(tenant="blue")
    add_tenant(box, "red", 'prefix_rule(pattern=["make"], decision="forbidden")')
    assert "has no blue" in box.approvd("token", "create", "--role=agent", "--tenant=blue").stderr
    box.rules(RULES)
    with Endpoint(box) as server:
        assert server.review(server.token(), command("make test"))["outcome"] == "allow"
        assert server.review(server.token(tenant="red"), command("make test"))["outcome"] == "deny"
        assert server.post("/v1/reviews", unknown, command("ls")).status == 403


def test_a_change_is_loaded_and_a_broken_file_keeps_the_last_good_policy(box):
    plain = box.config.read_text()
    add_tenant(box, "red", RULES)
    with Endpoint(box) as server:
        own, red = server.token(), server.token(tenant="red")
        before = server.review(red, command("make test"))
        box.write("red/rules/team.rules", "prefix_rule(")
        box.rules('prefix_rule(pattern=["make"], decision="forbidden")')
        wait_for(lambda: server.review(own, command("make test"))["outcome"] == "deny")
        (broken,) = wait_for(lambda: server.log("policy_broken"))
        assert broken["tenant"] == "red" and "team.rules:1" in broken["error"]
        after = server.review(red, command("make test"))
        assert (after["decider"], after["policy"]) == ("rule", before["policy"])
        assert server.metric("policies_broken") == 1
        server.process.send_signal(signal.SIGHUP)
        wait_for(lambda: len(server.log("policy_broken")) == 2)
        box.write(box.config, plain)
        wait_for(lambda: server.post("/v1/reviews", red, command("make test")).status == 403)
        assert server.metric("policies_broken") == 0


def test_serve_refuses_to_start_unsafely_or_with_broken_files(box):
    junk = box.write("junk.pem", "junk")
    add_tenant(box, "red", "prefix_rule(")
    for flags, cause in [
        (["--listen", f"{isolation.TEST_ADDRESS}:0"], "allow_plain_http"),
        (["--listen", ":0"], "allow_plain_http"), (["--listen", "8080"], "HOST:PORT"),
        (["-c", f"server.tls_cert={junk}"], "go together"),
        (["-c", f"server.tls_cert={junk}", "-c", f"server.tls_key={junk}"], "not a PEM"),
        (["-c", "server.webhook_url=http://one.example/hook"], "server.webhook_url"),
        ([], "tenant red"),
    ]:
        result = box.approvd("serve", "--listen", "127.0.0.1:0", *flags)
        assert result.returncode == 125 and cause in result.stderr, result.stderr


def test_plain_http_beyond_loopback_must_be_asked_for_on_both_sides(box):
    plain = ["-c", "allow_plain_http=true"]
    with Endpoint(box, *plain, listen=f"{isolation.TEST_ADDRESS}:0") as server:
        env = {"APPROVD_TOKEN": server.token()}
        refused = box.approvd("review", "--endpoint", server.url, env=env,
                              input=json.dumps(command("git push")))
        assert refused.returncode == 125 and "allow_plain_http" in refused.stderr
        assert box.review(command("git push"), "--endpoint", server.url, *plain,
                          env=env)["outcome"] == "allow"


def test_tls_is_served_and_the_client_checks_the_certificate(box):
    certificate, key = make_certificate(box)
    with Endpoint(box, "-c", f"server.tls_cert={certificate}", "-c", f"server.tls_key={key}",
                  listen=f"{isolation.TEST_ADDRESS}:0") as server:
        env = {"APPROVD_TOKEN": server.token()}
        trust = ["-c", f"endpoint_ca_file={certificate}"]

        def status(host, *flags):
            return box.review(command("git push " + "x" * 20000), "--endpoint",
                              f"https://{host}:{server.port}", *flags, env=env)["status"]

        assert status("one.example", *trust) == "decided"
        assert status("one.example") == status("two.example", *trust) == "incomplete"


def test_a_renewed_certificate_is_served_and_a_broken_one_keeps_the_last(box):
    (old, old_key), (new, new_key) = make_certificate(box, "old"), make_certificate(box, "new")
    certificate = box.write("tls.pem", old.read_text())
    key = box.write("tls.key", old_key.read_text())
    with Endpoint(box, "-c", f"server.tls_cert={certificate}", "-c",
                  f"server.tls_key={key}") as server:
        def connect(trusted):
            connection = http.client.HTTPSConnection(
                server.listen, context=ssl.create_default_context(cafile=trusted))
            connection.connect()
            return connection

        new.rename(certificate)
        assert "do not match" in wait_for(lambda: server.log("certificate_broken"))[0]["error"]
        earlier = connect(old)
        new_key.rename(key)
        wait_for(lambda: server.log("certificate_loaded"))
        for connection in connect(certificate), earlier:
            connection.request("GET", "/healthz")
            assert server.receive(connection).status == 200
        with pytest.raises(ssl.SSLCertVerificationError):
            connect(old)
