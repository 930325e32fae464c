"""Runs each file of examples/hosting and examples/clients."""

import re
import shlex
import socket
import textwrap

import pytest
from support import isolation
from support.box import wait_for
from support.endpoint import Endpoint, make_certificate
from support.model import allow, deny
from support.records import command

EXAMPLES = isolation.REPO / "examples"


def install(box, name, mode=0o644):
    return box.write(name, (EXAMPLES / name).read_text(), mode)


@pytest.mark.parametrize("client, words", [("review.sh", []), ("review.py", ["Ship it."])])
def test_a_client_succeeds_on_an_allow_alone(box, model, client, words):
    text = 'git commit -m "it\'s $done"'
    argv = [install(box, f"clients/{client}", 0o755), *words, text]
    model.script(allow(delay=0.1), deny(reason="No."))
    with Endpoint(box) as server:
        env = {"APPROVD_URL": server.url, "APPROVD_TOKEN": server.token()}
        results = [box.exec(*argv, env=env) for _ in range(2)]
        assert [result.returncode for result in results] == [0, 1], results
        assert results[1].stdout == "No.\n" and model.actions[0]["command"] == text
        assert box.exec(*argv, env={**env, "APPROVD_TOKEN": "wrong"}).returncode != 0


def test_the_ci_job_is_reviewed_on_the_endpoint(box, model):
    script = textwrap.dedent((EXAMPLES / "hosting/ci-job.yml").read_text().split("run: |\n")[1])
    box.write("app/update.sh", "#!/bin/sh\ngit add . && git commit -qm Update", 0o755)
    box.sh("git init -q")
    with Endpoint(box, db=box.home / "team.db") as server:
        box.sh(script, env={"APPROVD_URL": server.url, "APPROVD_TOKEN": server.token(subject="ci")})
    assert "Update" in box.sh("git log")
    assert "Do not push" in model.requests[0].prompt
    assert {row["subject"] for row in box.audit(*server.store)} == {"ci"}


def test_systemd_accepts_the_unit_and_rates_it_as_hardened(box):
    text = (EXAMPLES / "hosting/approvd.service").read_text()
    program = isolation.scratch() / "bin/approvd"
    unit = box.write("approvd.service", text.replace("=approvd ", f"={program} "))
    verified = box.exec("systemd-analyze", "verify", unit)
    assert verified.returncode == 0 and "approvd.service" not in verified.stderr, verified.stderr
    box.sh(f"systemd-analyze security --offline=true --threshold=15 {unit}")


def test_two_replicas_of_the_unit_serve_behind_haproxy_when_one_dies(box, model, postgres):
    certificate, key = make_certificate(box)
    unit = (EXAMPLES / "hosting/approvd.service").read_text()
    line = re.search(r"^ExecStart=approvd serve (.*)", unit, re.M)[1]
    settings = (EXAMPLES / "hosting/server.toml").read_text()
    for old, new in {"/var/lib/approvd/audit.db": postgres.new_database(),
                     "/etc/approvd/tls.crt": certificate, "/etc/approvd/tls.key": key,
                     "https://models.example.com/v1": model.url}.items():
        settings = settings.replace(old, str(new))
    box.write("server.toml", settings)
    flags = shlex.split(line.replace("/etc/approvd", str(box.home)))
    options = {"env": {"MODEL_API_KEY": "dummy"}}
    with (Endpoint(box, *flags, **options) as one, Endpoint(box, *flags, **options) as two,
          socket.create_server(("127.0.0.1", 0)) as front):
        places = {"FRONT": f"fd@{front.fileno()}", "REPLICA_1": one.listen, "REPLICA_2": two.listen,
                  "CA_FILE": str(certificate)}
        env = {"APPROVD_TOKEN": box.approvd("token", "create", "--role=agent", *flags).stdout}

        def outcome():
            return box.review(command("git push"), "-c", f"endpoint_ca_file={certificate}",
                              "--endpoint", f"https://127.0.0.1:{front.getsockname()[1]}",
                              env=env)["outcome"]

        with box.spawn("/usr/sbin/haproxy", "-n", "64", "-f", install(box, "hosting/haproxy.cfg"),
                       env=places, pass_fds=[front.fileno()]) as proxy:
            try:
                assert outcome() == "allow"
                one.kill()
                assert outcome() == "allow"
                one.start()
                wait_for(lambda: box.exec("curl", "-f", "--cacert", certificate,
                                          one.url + "/readyz").returncode == 0)
                assert outcome() == "allow"
            finally:
                proxy.kill()
    assert "production" in model.requests[0].system
