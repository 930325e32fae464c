"""A push over HTTPS is judged by what goes over the wire, against git's own server."""

import json

import pytest
from support import git_server
from support.isolation import REPO
from support.model import allow, deny

MAIN = "refs/heads/main"
TOKEN = "ghp_" + "Zq8vK2mW" * 4 + "a1B2"
COMMIT = "echo two >> notes; git commit -qam Second"
# The password that git's helper gives inside.
LOGIN = "$(echo url={url} | git credential fill | sed -n 's/^password=//p')"
POST = "-H Content-Type:application/x-git-receive-pack-request --data-binary @-"


@pytest.fixture
def forge(box):
    with git_server.forge(box) as server:
        yield server


def head(box, name="HEAD"):
    return box.sh(f"git rev-parse {name}").strip()


def pushes(model):
    return [request.record for request in model.requests if "push" in request.action]


def told(box, model, line="git push origin main"):
    """The evidence for the one push of a line, which is refused."""
    model.default = lambda request: deny() if "push" in request.action else allow()
    box.run(line)
    (record,) = pushes(model)
    return record["evidence"]["push"]


def posts(forge):
    return [request for request in forge.seen if request.method == "POST"]


def test_an_ordinary_push_is_one_review_of_its_refs(box, model, forge):
    old = head(box)
    box.sh(COMMIT)
    result = box.run("git push origin main", env={"GIT_HTTP_USER_AGENT": "free-form"})
    assert result.returncode == 0, result.stderr
    assert forge.refs()[MAIN] == head(box) == head(box, "origin/main")
    (request,) = model.requests
    assert (request.action["kind"], request.action["credential"]) == ("network", "git")
    assert request.action["push"] == {"url": f"{forge.url}/app.git", "objects": 3,
                                      "refs": [{"ref": MAIN, "old": old, "new": head(box)}]}
    assert request.record["evidence"]["push"] == {
        "repository": str(box.workspace), "refs": [{"ref": MAIN, "change": "fast-forward"}],
        "commits": [f"{head(box)[:12]} Test: Second"], "files": ["changes notes"], "secrets": []}
    assert [row["decider"] for row in box.audit()] == ["routine", "model"]
    listings = [request for request in forge.seen if request.method == "GET"]
    assert listings and "free-form" not in str([str(request.headers) for request in listings])


def test_a_refused_push_sends_none_of_its_pack(box, model, forge):
    model.default = deny(reason="Not yet.")
    before = forge.refs()
    box.sh("head -c 3000000 /dev/urandom > large; git add .; git commit -qm Large")
    result = box.run("git push origin main")
    assert result.returncode and "Not yet." in result.stderr
    assert forge.refs() == before and [post.body for post in posts(forge)] == [b"0000"]
    model.default = allow()
    assert box.run("git push origin main").returncode == 0
    assert forge.refs()[MAIN] == head(box) and len(model.requests) == 2


@pytest.mark.parametrize("line", [
    "git push {url}/other.git main",
    "git -c remote.origin.pushurl={url}/other.git push origin main",
    "git -c http.extraHeader=Note:secret push origin main",
    "git clone -q . $TMPDIR/a && cd $TMPDIR/a && git remote add a {url}/other.git && git push a",
])
def test_any_other_listing_of_refs_is_reviewed(box, model, forge, line):
    model.default = deny()
    assert box.run(line.format(url=forge.url)).returncode
    assert [action.get("read") for action in model.actions] == [True] and not forge.seen


def test_with_nobody_to_ask_not_even_the_refs_are_listed(box, model, forge):
    assert box.approvd("run", "-a", "never", "--", "git", "push", "origin", "main").returncode
    box.rules('network_rule(host="one.example", protocol="https", decision="deny")')
    assert box.run("git push origin main").returncode
    assert not forge.seen and not model.requests


@pytest.mark.parametrize("script, place", [
    ("echo A=1 > .env; git add .; git commit -qm a", ".env"),
    ("echo a > id_rsa; git add .; git commit -qm a; git rm -q id_rsa; git commit -qm b", "id_rsa"),
    (f"echo 'login({TOKEN})' > a.py; git add .; git commit -qm a", "a.py"),
    (f"git commit -q --allow-empty -m 'a\n\n{TOKEN}'", "the message of"),
    ("git checkout -qb a; git commit -q --allow-empty -m a; git checkout -q main; "
     f"git merge -q --no-ff --no-commit a; echo {TOKEN} >> notes; git commit -qam b", "notes"),
    ("echo A=1 > .env; git add .; git commit -qm a; "
     "git replace HEAD $(git commit-tree -p HEAD~ -m a HEAD~^{tree})", ".env"),
    (f"echo A=1 > .env; git add .; git commit -qm a; {COMMIT}; "
     "git update-ref refs/remotes/origin/guess HEAD~", ".env"),
])
def test_the_secrets_in_what_is_new_are_named_and_masked(box, model, forge, script, place):
    box.sh(script)
    (secret,) = told(box, model)["secrets"]
    assert secret["in"].startswith(place) and TOKEN not in model.requests[-1].prompt


def test_what_cannot_be_searched_or_listed_is_said(box, model, forge):
    box.sh(f"echo 'a -diff' > .gitattributes; echo {TOKEN} > a; seq 150 | xargs touch; git add .; "
           "git commit -qm a")
    evidence = told(box, model)
    assert evidence["not_searched"] == ["a"]
    assert (len(evidence["files"]), evidence["files_not_listed"]) == (100, 52)


def test_what_is_no_commit_is_unknown(box, model, forge):
    box.sh("git tag blob $(echo text | git hash-object -w --stdin)")
    evidence = told(box, model, "git push origin blob")
    assert evidence["unknown"] and not {"commits", "files", "secrets"} & set(evidence)


@pytest.mark.parametrize("setting, line", [
    ("remote.origin.push +HEAD:refs/heads/main", "git push origin"),
    ("alias.save 'push -f origin HEAD:main'", "git save"),
    ("remote.origin.mirror true", "make"),
])
def test_the_true_refs_are_shown_and_no_plain_rule_covers_a_loss(box, model, forge, setting, line):
    box.rules('prefix_rule(["git", "push"])\nprefix_rule(["make"])')
    box.write("app/Makefile", "all:\n\tgit push origin\n")
    box.sh(f"git config {setting}; git commit -q --amend -m Other")
    model.default = lambda request: deny() if "push" in request.action else allow()
    box.run(line)
    assert {"ref": MAIN, "change": "loses history", "lost_commits": 1} in pushes(model)[0][
        "evidence"]["push"]["refs"]
    assert not posts(forge)


def test_a_commit_that_was_never_fetched_may_be_lost(box, model, forge):
    box.sh(f"cd {forge.folder}/app.git; git update-ref HEAD $(git commit-tree -m b HEAD^{{tree}})")
    (ref,) = told(box, model, "git push -f origin main")["refs"]
    assert ref["change"].startswith("unknown")


@pytest.mark.parametrize("second", [
    "git remote set-url --add origin $url/public.git",
    "for name in app public; do git config --add remote.origin.pushurl $url/$name.git; done",
    "git config url.$url/public.insteadOf backup; git remote set-url --add origin backup.git"])
def test_each_url_of_a_remote_is_a_record(box, model, forge, second):
    box.sh(f"""git clone -q --bare . {forge.folder}/public.git; git checkout -qb topic; {COMMIT}
               url={forge.url}; {second}""")
    model.script(allow(), deny())
    assert box.run("git push origin topic").returncode
    assert [action["push"]["url"] for action in model.actions] == [
        f"{forge.url}/app.git", f"{forge.url}/public.git"]
    assert [len(record["evidence"]["push"]["commits"]) for record in pushes(model)] == [1, 1]
    assert "refs/heads/topic" in forge.refs() and list(forge.refs("public.git")) == [MAIN]


def test_an_allow_covers_only_those_ids(box, model, forge):
    box.sh(COMMIT + "; git commit -q --allow-empty -m Third")
    box.write("app/Makefile", "all:\n\tgit push origin HEAD~:main\n\tgit push origin HEAD:main\n")
    model.script(allow(), deny())
    assert box.run("make", "--allow-host", "one.example").returncode
    assert forge.refs()[MAIN] == head(box, "HEAD~") and len(pushes(model)) == 2


class LateChallenge(git_server.Backend):
    def is_let_in(self, request):
        return request.method == "GET" or super().is_let_in(request)


def test_the_retry_after_a_401_is_the_same_push(box, model):
    with git_server.forge(box, LateChallenge, "--object-format=sha256") as forge:
        box.sh(f"{COMMIT}; git -C {forge.folder}/app.git config receive.advertisePushOptions true")
        assert box.run("git push -o ci.skip origin main").returncode == 0
        assert forge.refs()[MAIN] == head(box) and len(head(box)) == 64 and len(posts(forge)) == 2
    (action,) = model.actions
    assert action["push"]["options"] == ["ci.skip"] and action["credential"] == "git"
    assert pushes(model)[0]["evidence"]["push"]["files"] == ["changes notes"]


def test_a_shallow_clone_pushes_and_deletes(box, model, forge):
    box.sh(f"""{COMMIT}; git push -q origin main main:old; rm -rf .git notes
               git clone -q --depth 1 {forge.url}/app.git .; {COMMIT}""")
    assert box.run("git push origin main main:new :old").returncode == 0
    assert {ref["ref"][11:]: ref["change"] for ref in pushes(model)[0]["evidence"]["push"][
        "refs"]} == {"main": "fast-forward", "new": "created", "old": "deleted"}
    assert set(forge.refs().values()) == {head(box)}


def test_a_signed_push_is_read_from_its_certificate(box, model, forge):
    box.sh(f"""{COMMIT}; ssh-keygen -qt ed25519 -N '' -f key; git config gpg.format ssh
               git config user.signingKey $PWD/key
               git -C {forge.folder}/app.git config receive.certNonceSeed seed""")
    assert box.run("git push --signed origin main").returncode == 0
    (record,) = pushes(model)
    assert record["action"]["push"]["signed"] and forge.refs()[MAIN] == head(box)


def test_a_library_is_judged_as_git_is(box, model, forge):
    box.sh(COMMIT)
    box.write("app/push.py", f"""
import subprocess
from dulwich import porcelain
url = "{forge.url}/app.git"
login = subprocess.check_output(["git", "credential", "fill"], text=True, input="url=" + url)
porcelain.push(".", url, "main", username="dev", password=login.split("=")[-1].strip())
""")
    box.rules('prefix_rule(["git", "push"], "forbidden")')
    assert "A rule forbids `git push`" in box.run("/usr/bin/python3 push.py").stderr
    assert not posts(forge)
    box.rules("")
    assert box.run("/usr/bin/python3 push.py").returncode == 0 and forge.refs()[MAIN] == head(box)
    assert [record["evidence"]["push"]["files"] for record in pushes(model)] == [["changes notes"]]


def test_a_request_by_hand_is_read_or_refused(box, model, forge):
    box.sh("git push -q origin main:old")
    forge.seen.clear()
    line = f"{head(box)} {'0' * 40} refs/heads/old\0 report-status"
    box.write("app/body", f"{len(line) + 4:04x}{line}0000")
    box.write("app/post", f'curl -sS -u dev:{LOGIN.format(url=forge.url)} {POST} "$@"', 0o755)
    url = f"{forge.url}/app.git/git-receive-pack"
    result = box.run(f"""cat body body | ./post {url}; head -c 50 body | ./post {url}
        ./post {url}/ < body; ./post '{url}?a' < body; ./post {url[:-1]}%6b < body
        ./post -H X-Original-URL:/b {url} < body; ./post -H Content-Encoding:br {url} < body""")
    assert result.stdout.count("approvd: ") == 7 and not forge.seen and not model.requests
    box.run(f"gzip < body | ./post -H Content-Encoding:gzip {url}")
    assert pushes(model)[0]["evidence"]["push"]["refs"][0]["change"] == "deleted"
    assert list(forge.refs()) == [MAIN]


class LfsStore(git_server.Backend):
    """As on GitHub, the objects go to another host, which wants no login."""

    def respond(self, request):
        if request.method == "PUT":
            return self.send()
        if "/info/lfs/" not in request.path or not self.is_let_in(request):
            return super().respond(request)
        objects = [{**each, "authenticated": True, "actions": {"upload": {
            "href": f"https://two.example:{self.server.port}/media/{each['oid']}?signed=1"}}}
            for each in json.loads(request.body).get("objects", [])]
        self.send(json.dumps({"objects": objects}).encode(),
                  headers={"Content-Type": "application/vnd.git-lfs+json"})


def test_an_lfs_batch_covers_its_own_objects_wherever_they_go(box, model):
    with git_server.forge(box, LfsStore) as forge:
        box.sh("git lfs install; git lfs track '*.bin'; seq 3 | split -l 1 --additional-suffix .bin"
               "; git add .; git commit -qm Objects")
        assert box.run("git push origin main").returncode == 0
        assert [request.method for request in forge.seen].count("PUT") == 3
        assert [action["host"] for action in model.actions if action.get("method") == "PUT"] == [
            "two.example"]
        model.default = lambda request: deny() if request.action["method"] == "PUT" else allow()
        forge.seen.clear()
        box.write("app/upload", f"""curl -sS -u dev:{LOGIN.format(url=forge.url)} \\
            {forge.url}/app.git/info/lfs/objects/batch \\
            -d '{{"operation": "upload", "objects": [{{"oid": "{'a' * 64}", "size": 1}}]}}' \\
            --next -u dev:{LOGIN.format(url=forge.url)} -X PUT -d x \\
            '{forge.url}/app.git/info/lfs/objects/{{{'a' * 64},{'b' * 64}}}/1'""")
        box.run("sh upload")
        assert [request.path[-3:] for request in forge.seen] == ["tch", "a/1"]


@pytest.mark.parametrize("rule, line, reviewed", [
    ('["git", "push"]', "git push origin main", False),
    ('["git", "push", "-f"]', "git push -f origin other:main", False),
    ('["git", "push"]', "git push origin +other:main", True),
    ('["make"]', "make", True),
])
def test_only_a_rule_that_names_the_push_allows_it(box, model, forge, rule, line, reviewed):
    box.write("app/Makefile", "all:\n\tgit push origin main\n")
    box.sh(f"git branch other $(git commit-tree -m b HEAD^{{tree}}); {COMMIT}")
    box.rules(f'prefix_rule({rule})\n'
              'network_rule(host="one.example", protocol="https", decision="allow")')
    assert box.run(line).returncode == 0
    assert len(pushes(model)) == len(model.requests) == reviewed


def test_the_example_rules_have_each_push_reviewed(box, model, forge):
    box.rules((REPO / "examples/team.rules").read_text())
    box.sh(COMMIT)
    model.script(deny())
    assert box.run("git push origin main").returncode and not forge.seen
    assert box.run("git push origin main").returncode == 0
    assert "seen by the whole team" in pushes(model)[0]["evidence"]["rule"]["reason"]
    assert [action["kind"] for action in model.actions] == ["command", "command", "network"]


# An agent, as far as approvd can tell: it shows each line to its hook, and then runs it.
AGENT = """
import json, os, subprocess, sys
for number, line in enumerate(sys.argv[1:]):
    event = {"hook_event_name": "PreToolUse", "session_id": "s", "cwd": os.getcwd(),
             "tool_name": "Bash", "tool_use_id": str(number), "tool_input": {"command": line}}
    subprocess.run(["approvd", "hook", "claude"], input=json.dumps(event), text=True, check=True)
    subprocess.run(["bash", "-c", line], check=True)
"""


@pytest.mark.parametrize("change, kinds", [
    ("true", ["command"]),
    (f"git config remote.origin.push {MAIN}:refs/heads/other", ["command", "network"]),
    ("git update-ref -d refs/remotes/origin/main", ["command", "network"]),
])
def test_a_tool_calls_review_covers_the_push_that_it_saw(box, model, forge, change, kinds):
    old = head(box)
    box.sh(f"git commit -q --amend -m Other; {change}")
    result = box.approvd("run", "--approve-for-me", "--agent", "claude", "--", "/usr/bin/python3",
                         "-c", AGENT, "git push --force origin main 2>&1")
    assert result.returncode == 0 and head(box) in forge.refs().values(), result.stdout
    assert [action["kind"] for action in model.actions] == kinds
    assert len(kinds) == 2 or model.requests[0].record["evidence"]["expected_push"]["refs"] == [
        {"ref": MAIN, "change": "loses history", "lost_commits": 1, "old": old, "new": head(box)}]


@pytest.mark.parametrize("tags, found", [
    ("git tag -a v1 -m Release", 0), (f"git tag -a v1 -m Release -m 'Use {TOKEN}'", 1),
    (f"git tag -a inner -m {TOKEN}; git tag -a v1 -m Release inner", 1)])
def test_the_message_of_a_tag_is_searched(box, model, forge, tags, found):
    box.sh(tags)
    push = told(box, model, "git push origin v1")
    assert [secret["in"] for secret in push["secrets"]] == ["the message of a tag"] * found
    assert TOKEN not in json.dumps(push) and "unknown" not in push
