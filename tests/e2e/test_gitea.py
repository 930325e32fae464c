"""git against a real Gitea: over HTTPS and ssh, with LFS, and with every credential outside."""

import hashlib
import shlex

import pytest
from support.gitea import HOST, PASSWORD, PROGRAM, Gitea
from support.model import allow, deny

pytestmark = pytest.mark.skipif(not PROGRAM.exists(), reason="Gitea is not installed")
MAIN = "refs/heads/main"


@pytest.fixture(scope="module")
def gitea():
    with Gitea() as server:
        yield server


class Project:
    """The workspace, with one commit that its remote does not have."""

    def __init__(self, box, gitea, way):
        gitea.log_in(box)
        self.box, self.gitea, self.path = box, gitea, gitea.new_project()
        self.url = f"{gitea.url}/{self.path}" if way == "https" else f"forge:{self.path}"
        box.sh(f"git init -q; echo one > notes; git add .; git commit -qm First; "
               f"git remote add origin {self.url}")
        # ssh finds the home folder by the account, and not by HOME.
        self.accounts = box.write(box.root / "passwd", f"dev:x:{box.uid}:{box.uid}::{box.home}:\n")

    def run(self, script, *flags):
        return self.box.exec(
            "unshare", "-m", "sh", "-ec", f"""mount --bind {self.accounts} /etc/passwd
            exec setpriv --reuid {self.box.uid} --regid {self.box.uid} --clear-groups "$@" """,
            "sh", "approvd", "run", "--approve-for-me", *flags, "--", "sh", "-c", script,
            user=0, group=0)

    def is_pushed(self):
        return self.gitea.refs(self.path) == {MAIN: self.box.sh("git rev-parse HEAD").strip()}


@pytest.fixture
def project(box, gitea):
    return Project(box, gitea, "ssh")


def connections(model):
    return [action for action in model.actions if action["kind"] != "file"]


@pytest.mark.parametrize("way", ["https", "ssh"])
def test_a_push_is_one_review_and_its_hook_runs_inside(box, model, gitea, way):
    project = Project(box, gitea, way)
    box.sh("echo A=1 > .env; head -c 2000000 /dev/urandom > large; git add .; git commit -qm More")
    box.write("app/.git/hooks/pre-push",
              "#!/bin/sh\ncat ~/.ssh/forge ~/.git-credentials > seen\ntrue\n", 0o755)
    model.script(deny(reason="It has a secret."))
    result = project.run("git push origin main")
    assert result.returncode and "It has a secret." in result.stderr
    assert not gitea.refs(project.path)
    result = project.run("git push origin main")
    assert result.returncode == 0 and project.is_pushed(), result.stderr
    assert len(model.requests) == 2
    record = model.requests[1].record
    assert (record["action"]["host"], record["action"]["push"]["url"]) == (HOST, project.url)
    assert record["evidence"]["push"]["refs"] == [{"ref": MAIN, "change": "created"}]
    assert [secret["in"] for secret in record["evidence"]["push"]["secrets"]] == [".env"]
    seen = (box.workspace / "seen").read_text()
    assert "PRIVATE KEY" not in seen and PASSWORD not in seen


@pytest.mark.parametrize("way", ["https", "ssh"])
def test_lfs_uploads_are_one_review_and_no_token_enters(box, model, gitea, way):
    project = Project(box, gitea, way)
    contents = [f"{project.path} {number}\n" for number in range(3)]
    for number, content in enumerate(contents):
        box.write(f"app/{number}.bin", content)
    oids = [hashlib.sha256(content.encode()).hexdigest() for content in contents]
    box.sh("git lfs install; git lfs track '*.bin'; git add .; git commit -qm Objects")
    model.default = lambda request: deny() if "push" in request.action else allow()
    assert project.run("git push origin main").returncode
    assert not any(map(gitea.has_lfs_object, oids))
    model.default = allow()
    model.requests.clear()
    result = project.run("""export GIT_TRACE=1 GIT_CURL_VERBOSE=1 LFS_DEBUG_HTTP=1
        git push origin main && git clone -q $(git remote get-url origin) $TMPDIR/copy &&
        cat $TMPDIR/copy/*.bin""")
    assert result.stdout.endswith("".join(contents)) and project.is_pushed(), result.stderr
    assert "Authorization" in result.stderr and "eyJ" not in result.stderr
    batch, push = [request.record for request in model.requests
                   if request.action["kind"] != "file" and not request.action.get("read")]
    assert {each["oid"] for each in batch["action"]["push"]["lfs_objects"]} == set(oids)
    assert sorted(batch["evidence"]["push"]["files"]) == [f"uploads {n}.bin" for n in range(3)]
    assert push["action"]["push"]["refs"][0]["ref"] == MAIN


def test_a_fetch_over_ssh_is_a_read_of_the_true_host(box, model, gitea, project):
    model.script(deny())
    assert project.run("git ls-remote origin").returncode
    assert [(action["host"], action["port"], action["credential"], action["read"])
            for action in model.actions] == [(HOST, gitea.ssh_port, "ssh", True)]
    box.rules(f'network_rule(host="{HOST}", protocol="https", decision="deny")')
    assert project.run("git push origin main").returncode and not gitea.refs(project.path)
    box.rules("")
    assert project.run("git ls-remote origin", "--allow-host", HOST).returncode == 0
    assert len(model.requests) == 1


def test_the_key_may_come_from_an_option_a_script_or_the_agent(box, model, gitea, project):
    box.write("app/wrapper", '#!/bin/sh\ncat ~/.ssh/forge > seen\nexec ssh "$@"\n', 0o755)
    box.sh(f"""rm ~/.ssh/config; git config core.sshCommand 'ssh -i ~/.ssh/forge'
               git remote set-url origin ssh://git@{HOST}:{gitea.ssh_port}/{project.path}""")
    assert project.run("git push origin main").returncode == 0 and project.is_pushed()
    assert len(model.requests) == 1
    box.sh("git config core.sshCommand './wrapper -i ~/.ssh/forge'")
    assert MAIN in project.run("git ls-remote origin").stdout
    assert (box.workspace / "seen").read_text() == ""
    box.sh("git config --unset core.sshCommand")
    assert project.run("git ls-remote origin").returncode
    box.env["SSH_AUTH_SOCK"] = str(box.mkdir(box.root / "agent") / "socket")
    box.sh("ssh-agent -a $SSH_AUTH_SOCK > /dev/null; ssh-add -q ~/.ssh/forge; rm ~/.ssh/forge")
    assert MAIN in project.run("git ls-remote origin").stdout


def test_nothing_but_git_passes_as_git(box, model, project):
    command = f"git-receive-pack '{project.path}'"
    lines = [["-oHostName=two.example", "forge", command],
             ["-R", "1:localhost:1", "forge", command], ["forge", command + "; id"],
             ["-oHostName\ntwo.example #authentication", "forge", command],
             ["forge", "git-upload-pack '--help'"]]
    result = project.run("\n".join(shlex.join(["ssh", *line]) for line in lines))
    assert result.stderr.count("stays inside") == len(lines) and not model.requests
    result = project.run(f"echo 0009junk | ssh forge {shlex.quote(command)}")
    assert "the push cannot be read" in result.stderr and not model.requests


def test_a_library_and_a_rule_meet_the_same_record_over_ssh(box, model, project):
    box.rules('prefix_rule(["git", "push"])')
    script = f"from dulwich import porcelain; porcelain.push('.', '{project.url}', 'main')"
    assert project.run(f'/usr/bin/python3 -c "{script}"').returncode == 0 and project.is_pushed()
    assert [action["push"]["refs"][0]["ref"] for action in connections(model)] == [MAIN]
    box.sh("git commit -q --allow-empty -m Second")
    model.default = deny()
    assert project.run("git push origin main").returncode == 0 and project.is_pushed()


@pytest.mark.parametrize("way", ["https", "ssh"])
def test_with_the_hosts_network_pushes_are_judged_and_no_token_enters(box, model, gitea, way):
    project = Project(box, gitea, way)
    box.write("app/one.bin", project.path)
    box.sh("git lfs install; git lfs track '*.bin'; git add .; git commit -qm Object")
    result = project.run("GIT_TRACE=1 GIT_CURL_VERBOSE=1 LFS_DEBUG_HTTP=1 git push origin main",
                         "-c", "sandbox_workspace_write.network_access=true")
    assert result.returncode == 0 and project.is_pushed(), result.stderr
    assert "Authorization" in result.stderr and "eyJ" not in result.stderr
    batch, push = [action["push"] for action in connections(model)]
    assert batch["lfs_objects"] and push["refs"][0]["ref"] == MAIN
