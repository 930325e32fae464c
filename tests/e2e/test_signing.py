"""Commits and tags are signed with the user's own agent and key, while hooks stay inside."""

import json

import pytest
from support.box import wait_for
from support.isolation import REPO
from support.model import allow, deny

STAYS = "signs only commits and tags"
COMMIT = ("tree 4b825dc642cb6eb9a060e54bf8d69288fbee4904\nauthor A <a@example.com> 1 +0000\n"
          "committer A <a@example.com> 1 +0000\n\nOne\n")


def use_ssh_agent(box):
    """Only the agent has the private half."""
    box.env["SSH_AUTH_SOCK"] = str(box.tmp / "agent")
    box.spawn("ssh-agent", "-Da", box.tmp / "agent")
    wait_for((box.tmp / "agent").exists)
    box.sh("""mkdir ~/.ssh; cd ~/.ssh; ssh-keygen -qt ed25519 -N '' -f key; ssh-add -q key; rm key
              ssh-keygen -qt ed25519 -N '' -f other
              echo "test@example.com $(cat key.pub)" > signers
              git config --global gpg.format ssh
              git config --global user.signingkey '~/.ssh/key.pub'
              git config --global gpg.ssh.allowedSignersFile '~/.ssh/signers'""")


def use_literal_key(box):
    use_ssh_agent(box)
    box.sh('git config --global user.signingkey "key::$(cat ~/.ssh/key.pub)"')


def use_gpg(box):
    box.sh("gpg -q --batch --passphrase '' --quick-gen-key 'Test <test@example.com>' ed25519 sign")


@pytest.fixture
def repository(box, model):
    model.default = deny()
    box.sh("git init -q; git config --global commit.gpgsign true")
    box.rules((REPO / "examples/team.rules").read_text() + 'prefix_rule(pattern=["git", "tag"])')
    return box


@pytest.mark.parametrize("set_up", [use_ssh_agent, use_literal_key, use_gpg])
def test_a_commit_and_a_tag_are_signed_with_no_model_call(repository, model, set_up):
    set_up(repository)
    result = repository.run("git commit -q --allow-empty -m One && git tag -sm First v1")
    assert (result.returncode, model.requests) == (0, []), result.stderr
    repository.sh("git verify-commit HEAD; git verify-tag v1")
    records = [json.loads(repository.approvd("audit", "show", "--json", row["id"]).stdout)["record"]
               for row in repository.audit() if row["kind"] == "command"]
    signed = [record for record in records if "signs" in record["evidence"]]
    assert [(record["evidence"]["signs"]["kind"], record["evidence"]["signs"]["subject"])
            for record in signed] == [("commit", "One"), ("tag", "First")]
    assert signed[0]["privileges"][0].startswith("one signature")


@pytest.mark.parametrize("hook, command", [
    ("pre-commit", "git commit -q --allow-empty -m One"),
    ("commit-msg", "git add . && git commit -qS -m One"),
    ("post-commit", "make -s release")])
def test_a_hook_that_runs_the_tests_stays_inside(repository, model, hook, command):
    use_ssh_agent(repository)
    repository.write(f"app/.git/hooks/{hook}", "#!/bin/sh\nsh test.sh\n", 0o755)
    repository.write("app/Makefile", "release:\n\tgit commit -q --allow-empty -m One\n")
    repository.write("app/test.sh", "echo tested; cat ~/.ssh/other; ssh-add -L; true")
    model.default = allow()
    result = repository.run(command)
    assert result.returncode == 0 and "tested" in result.stderr, result.stderr
    assert "PRIVATE KEY" not in result.stderr and "ssh-ed25519" not in result.stderr
    assert all(request.action["kind"] == "file" for request in model.requests)
    repository.sh("git verify-commit HEAD")


def test_nothing_else_is_signed(repository, model):
    use_ssh_agent(repository)
    use_gpg(repository)
    model.default = allow()
    repository.write("app/commit", COMMIT)
    repository.write("app/letter", "Pay the bearer.\n")
    repository.write("app/almost", COMMIT.replace("committer", "pusher"))
    sign, gpg = "ssh-keygen -Y sign -f ~/.ssh/key.pub", "gpg --status-fd=2 -bsau test@example.com"
    calls = ["ssh-keygen -Y sign -n git -f ~/.ssh/key.pub letter", f"{sign} -n file commit",
             "ssh-keygen -Y sign -n git -f ~/.ssh/key.pub -w ./x.so commit",
             f"{gpg} < letter", f"{gpg} < almost", f"{gpg} --options x < commit"]
    result = repository.run("; ".join(calls))
    assert result.stderr.count(STAYS) == len(calls) and not model.requests, result.stderr
    assert not result.stdout and not list(repository.workspace.glob("*.sig"))


def test_another_of_the_users_keys_is_reviewed(repository, model):
    use_ssh_agent(repository)
    result = repository.run("git commit -q --allow-empty -m One -S$HOME/.ssh/other")
    [request] = model.requests
    assert result.returncode and not request.record["evidence"]["signs"]["with_configured_key"]


def test_a_name_that_only_looks_like_the_configured_keys_is_reviewed(repository, model):
    use_ssh_agent(repository)
    repository.write("app/commit", COMMIT)
    repository.write("app/named", "~/.ssh/key.pub")
    repository.sh("mkdir -p ~/a/b; ln -s ~/a/b ~/link")
    keys = ["named", "~/link/../.ssh/key.pub", "~/.ssh/key.pub"]
    repository.run("; ".join(f"ssh-keygen -Y sign -n git -f {key} commit" for key in keys))
    assert len(model.requests) == 2 and (repository.workspace / "commit.sig").exists()


def test_gpg_settings_that_link_into_the_workspace_keep_it_inside(repository):
    use_gpg(repository)
    repository.sh("touch gpg.conf; ln -s $PWD/gpg.conf ~/.gnupg")
    repository.write("app/commit", COMMIT)
    result = repository.run("gpg --status-fd=2 -bsau 'Test <test@example.com>' < commit")
    assert not result.stdout and "can write its settings" in result.stderr, result.stderr


def test_a_key_that_was_made_inside_signs_inside(repository, model):
    result = repository.run("cd $TMPDIR; git init -q r; cd r; ssh-keygen -qt ed25519 -N '' -f key; "
                            "git -c gpg.format=ssh commit -q --allow-empty -m One -S$PWD/key")
    assert (result.returncode, model.requests) == (0, []), result.stderr


def test_a_signature_is_verified_inside_once_the_signers_can_be_read(repository):
    use_ssh_agent(repository)
    result = repository.run("git commit -q --allow-empty -m One && git verify-commit HEAD",
                            "--read", repository.home / ".ssh/signers")
    assert result.returncode == 0 and "Good" in result.stderr, result.stderr
