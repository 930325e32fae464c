"""Settings stay readable, and the secrets in them do not."""

import json
import os
import re
import xml.etree.ElementTree

import pytest
from support.box import wait_for
from support.files import asked
from support.model import deny

SECRET = "Zq8vK2mW7xLp4Rt9"
NPMRC = f"ignore-scripts=true\n//npm.example/:_authToken={SECRET}\n"
NETRC = f"machine a.example\nlogin me\npassword {SECRET}\n"
SETTINGS = {
    ".bashrc": f"export DEPLOY_TOKEN={SECRET}\nexport OTHER_TOKEN=\"$(cat /dev/null)\"\n",
    ".profile": f"DB_PASSWORD='{SECRET}'; export DB_PASSWORD\n",
    ".config/fish/conf.d/keys.fish": f"set -gx TRACKER_TOKEN {SECRET}\n",
    ".terraformrc": f'credentials "app.terraform.io" {{\n  token = "{SECRET}"\n}}\n',
    ".yarnrc.yml": f"npmAuthToken: {SECRET}\n",
    ".gradle/gradle.properties": f"org.gradle.daemon=false\nmavenPassword={SECRET}\n",
    ".m2/settings.xml": f"<settings><password>{SECRET}</password></settings>",
    ".config/app/a/b/c/settings.json": json.dumps({"apiKey": SECRET}),
    ".npmrc": NPMRC, ".netrc": NETRC,
}


def inside(box, script, *flags, **options):
    return box.approvd("sandbox", *flags, "--", "sh", "-c", script, **options)


class Shell:
    """A run that takes one command after another."""

    def __init__(self, box, *flags):
        self.process = box.spawn("approvd", "run", "--approve-for-me", *flags, "--", "sh", "-c",
                                 'while read -r line; do echo $(sh -c "$line" 2>&1); done')

    def __enter__(self):
        self("true")
        return self

    def __exit__(self, *_):
        self.errors = self.process.communicate()[1]

    def __call__(self, line):
        print(line, file=self.process.stdin, flush=True)
        return self.process.stdout.readline()


@pytest.mark.parametrize("backend", ["native", "bubblewrap"])
def test_settings_are_shown_with_decoys(box, backend):
    for name, text in SETTINGS.items():
        box.write(name, text)
    script = "cd; " + "; ".join(f"cat {name}; printf '\\0'" for name in SETTINGS)
    first, again = (inside(box, script, "--backend", backend).stdout for _ in range(2))
    assert first == again and SECRET not in first
    shown = dict(zip(SETTINGS, first.split("\0")))
    for name, text in SETTINGS.items():
        assert re.fullmatch(re.escape(text).replace(SECRET, r"\w{16}"), shown[name]), name
    xml.etree.ElementTree.fromstring(shown[".m2/settings.xml"])
    assert all(SECRET.encode() not in path.read_bytes()
               for path in (box.home / ".local/state").rglob("*") if path.is_file())
    assert inside(box, "ls ~/.local/state/approvd/dotfiles").returncode


def test_a_shell_does_not_get_a_withheld_variable_back(box):
    box.write(".profile", f"export DEPLOY_TOKEN={SECRET}\nexport EDITOR=vi\n")
    script, env = "sh -lc 'echo $EDITOR $DEPLOY_TOKEN'", {"DEPLOY_TOKEN": SECRET}
    result = inside(box, script, env=env)
    assert result.stdout.startswith("vi ") and SECRET not in result.stdout
    assert result.stderr == ("approvd: withheld DEPLOY_TOKEN; decoys in ~/.profile; "
                             "--env NAME or --read PATH passes one\n")
    passed = inside(box, script, "--env=DEPLOY_TOKEN", f"--read={box.home}/.profile", env=env)
    assert (passed.stdout, passed.stderr) == (f"vi {SECRET}\n", "")


def test_links_and_moved_files_are_followed(box):
    for name in "dotfiles/zshrc", "dotfiles/app/rc", "xdg/app/rc":
        box.write(name, f"API_TOKEN={SECRET}\n")
    moved = box.write("work/npm", "//npm.example/:_authToken=abc\n")
    box.sh("cd; ln -s dotfiles/zshrc .zshrc; ln -s ../dotfiles/app .config/app")
    env = {"NPM_CONFIG_USERCONFIG": str(moved), "ZDOTDIR": str(box.home / "xdg")}
    result = inside(box, "cd; cat .zshrc dotfiles/zshrc dotfiles/app/rc xdg/app/rc work/npm",
                    env=env)
    assert result.stdout.count("API_TOKEN=") == 4 and "_authToken=" in result.stdout
    assert SECRET not in result.stdout and "=abc\n" not in result.stdout


def test_pure_stores_are_closed_and_go_unnamed(box):
    names = [".psql_history", ".cache/huggingface/stored_tokens", ".config/odd/repl_history",
             "snap/firefox/common/.mozilla/firefox/p/logins.json", "typed", "age.txt", "ticket"]
    paths = [box.write(name, "hidden") for name in names]
    paths.append(box.write(f"/tmp/krb5cc_{box.uid}_{box.root.name}", "hidden"))
    env = {"HISTFILE": str(paths[4]), "SOPS_AGE_KEY_FILE": str(paths[5]),
           "KRB5CCNAME": f"FILE:{paths[6]}", "SSH_AUTH_SOCK": "/agent"}
    script = f"cat {' '.join(map(str, paths))} 2>/dev/null"
    try:
        result = inside(box, script, env=env)
        assert (result.stdout, result.stderr) == ("", "")
        unconfined = box.approvd("run", "--yolo", "--", "sh", "-c", script, env=env)
        assert unconfined.stdout == "hidden" * len(paths)
    finally:
        paths[-1].unlink()


@pytest.mark.parametrize("others", [0, 1500])
def test_a_change_between_runs_is_seen_whatever_its_time_says(box, others):
    box.sh(f"mkdir ~/.many; cd ~/.many; seq {others} | xargs -r touch")
    plain = box.write(".config/app/rc", "colour=" + "x" * len(SECRET))
    box.sh("cd; ln -s later .late")
    index = box.home / ".local/state/approvd/dotfiles/.index"

    def is_remembered():
        before = index.exists() and index.stat().st_ino
        return inside(box, "true").returncode == 0 and index.stat().st_ino == before
    wait_for(is_remembered)
    times = plain.stat()
    plain.write_text(f"secret={SECRET}")
    os.utime(plain, ns=(times.st_atime_ns, times.st_mtime_ns))
    box.write("later", f"secret={SECRET}")
    box.write(".config/app/new/rc", f"secret={SECRET}")
    script = "cd; cat .config/app/rc .late .config/app/new/rc"
    for damage in "true", f"rm {index.parent}/*", f"truncate -s 100 {index}":
        box.sh(damage)
        shown = inside(box, script).stdout
        assert shown.count("secret=") == 3 and SECRET not in shown


def test_what_cannot_be_scanned_is_closed_and_named(box):
    line = f"token={SECRET}\n"
    box.write(".bigrc", "#\n" * 600_000 + line)
    box.write(".config/1/2/3/4/5/6/7/rc", line)
    box.write(".netrc", NETRC.encode("utf-16"))
    box.write(".unlisted/rc", line).parent.chmod(0o100)
    result = inside(box, "cd; cat .bigrc .config/1/2/3/4/5/6/7/rc .netrc .unlisted/rc 2>/dev/null")
    assert result.stdout == ""
    assert result.stderr == (
        "approvd: closed ~/.bigrc (too large to scan), ~/.config/1/2/3/4/5/6/7 (too deep to scan), "
        "~/.netrc (cannot be scanned), ~/.unlisted (cannot be scanned); --read PATH passes one\n")
    assert SECRET in inside(box, "tail -1 ~/.bigrc", f"--read={box.home}/.bigrc").stdout


def test_a_folder_with_too_many_files_is_closed_and_named(box):
    first = box.write(".many/rc", f"token={SECRET}\n")
    box.write(".config/app/rc", "plain")
    for number in range(50_000):
        os.link(first, f"{first}{number}")
    result = inside(box, "cat ~/.many/rc ~/.config/app/rc 2>/dev/null")
    assert result.stdout == "plain" and "~/.many (too many files to scan)" in result.stderr


def test_with_nowhere_to_keep_a_copy_the_file_is_closed(box):
    box.write(".npmrc", NPMRC)
    box.mkdir(".local/state/approvd/dotfiles").chmod(0o500)
    result = inside(box, "cat ~/.npmrc")
    assert result.stdout == "" and "~/.npmrc (no copy can be written)" in result.stderr


def test_the_line_is_short_and_the_dry_run_has_all(box):
    paths = [str(box.write(name, text)) for name, text in SETTINGS.items()]
    env = {"DATABASE_URL": f"postgres://me:{SECRET}@db/app", "TRACKER_TOKEN": SECRET}
    line, = inside(box, "true", env=env).stderr.splitlines()
    assert "withheld DATABASE_URL, TRACKER_TOKEN;" in line and "and 6 more" in line
    assert line.endswith("--dry-run lists all") and len(line) < 260
    plan = json.loads(box.approvd("run", "--dry-run", "--", "true", env=env).stdout)
    assert plan["dotfiles"] == [{"path": path, "shown": "decoys"} for path in sorted(paths)]


def test_a_workspace_that_holds_the_dotfiles_keeps_its_files_but_no_login(box):
    box.write("app/bashrc", SETTINGS[".bashrc"])
    box.write("app/npmrc", NPMRC)
    box.sh("cd; ln -s app/bashrc .bashrc; ln -s app/npmrc .npmrc")
    result = box.run("echo '# more' >> bashrc && cat bashrc; cat npmrc")
    assert result.stdout == SETTINGS[".bashrc"] + "# more\n"
    assert "closed ~/app/npmrc" in result.stderr and "workspace's ~/app/bashrc" in result.stderr


def test_a_writable_home_shows_no_secret(box):
    box.write(".config/app/rc", f"token={SECRET}\n")
    result = inside(box, "cd; mv .config/app moved; ln .config/app/rc twin; mv .config/app/rc rc;"
                    "cat moved/rc twin rc .config/app/rc", f"--read-write={box.home}")
    assert "token=" in result.stdout and SECRET not in result.stdout
    assert (box.home / ".config/app/rc").read_text() == f"token={SECRET}\n"


@pytest.mark.parametrize("backend", ["native", "bubblewrap"])
def test_what_the_user_changes_during_a_run_is_covered(box, backend):
    box.write(".npmrc", NPMRC)
    box.write(".netrc", NETRC)
    box.write("dotfiles/zshrc", "# plain\n")
    box.sh("cd; ln -s dotfiles/zshrc .zshrc")
    changes = {
        ".npmrc": "sed -i 's/ignore-scripts/changed/' .npmrc",
        ".netrc": "echo 'machine changed' > .netrc",
        ".zshrc": f"echo 'export A_TOKEN={SECRET} # changed' >> .zshrc",
        ".config/new/deep/rc": "mkdir -p .config/new/deep;"
                               f"echo changed_token={SECRET} > .config/new/deep/rc",
    }
    with Shell(box, "--backend", backend) as shell:
        for name, change in changes.items():
            box.sh("cd; " + change)
            wait_for(lambda: "changed" in (text := shell(f"cat ~/{name}")) and SECRET not in text)
    assert shell.process.returncode == 0


GITCONFIG = f'[http "https://a.example"]\n\textraheader = Authorization: Bearer {SECRET}\n'
EDITS = {
    "append": (".bashrc", "echo 'alias l=ls' >> $f; echo 'URL=https://b' >> $f",
               SETTINGS[".bashrc"] + "alias l=ls\nURL=https://b\n"),
    "rewrite": (".npmrc", "cp $f old; : > $f; { echo fund=false; cat old; } >> $f",
                "fund=false\n" + NPMRC),
    "sed": (".npmrc", "sed -i s/=true/=false/ $f", NPMRC.replace("=true", "=false")),
    "move": (".npmrc", "sort $f > new; mv new $f", "".join(sorted(NPMRC.splitlines(True)))),
    "git": (".gitconfig", "git config --global a.b c; git config --global a.d e",
            GITCONFIG + "[a]\n\tb = c\n\td = e\n"),
    "npm": (".npmrc", "npm config set fund false --no-update-notifier --logs-max=0",
            NPMRC + "fund=false\n"),
    "entry": (".netrc", "echo 'machine b.example' >> $f", NETRC + "machine b.example\n"),
}


@pytest.mark.parametrize("edit", EDITS)
def test_an_approved_edit_keeps_the_real_value_and_can_be_undone(box, model, edit):
    name, script, expected = EDITS[edit]
    before = {**SETTINGS, ".gitconfig": GITCONFIG}[name]
    path = box.write(name, before)
    result = box.run(f"set -e; f={path}; {script}; cat $f")
    assert path.read_text() == expected, result.stderr
    assert re.fullmatch(re.escape(expected).replace(SECRET, r"\w{16}"), result.stdout)
    assert SECRET not in result.stdout and f"write ~/{name}" in asked(box)
    assert SECRET not in box.approvd("diff").stdout
    assert box.approvd("undo").returncode == 0 and path.read_text() == before


def test_a_refused_review_changes_nothing(box, model):
    path = box.write(".npmrc", NPMRC)
    model.default = deny()
    assert box.run("echo a=b >> ~/.npmrc").returncode and path.read_text() == NPMRC


def test_an_edit_is_saved_while_the_run_goes_on_and_gives_way_to_the_users(box, model):
    path = box.write(".npmrc", NPMRC)
    with Shell(box) as shell:
        shell("cp ~/.npmrc stale; echo a=b >> ~/.npmrc")
        wait_for(lambda: path.read_text() == NPMRC + "a=b\n")
        path.write_text(renewed := NPMRC.replace(SECRET, "Renewed1") + "mine=1\n")
        wait_for(lambda: "mine=1" in shell("cat ~/.npmrc"))
        shell("cp stale ~/.npmrc")
    assert path.read_text() == renewed and "another value in a secret's place" in shell.errors


def test_no_approved_call_reaches_the_real_value_or_rebinds_it(box, model):
    files = {".npmrc": NPMRC, ".netrc": NETRC, "dotfiles/zshrc": SETTINGS[".bashrc"]}
    for name, text in files.items():
        box.write(name, text)
    box.sh("cd; ln -s dotfiles/zshrc .zshrc")
    attempts = {
        "sed -i s/npm.example/other.example/ .npmrc": "changes or repeats a line",
        "sed -i s/a.example/other.example/ .netrc": "changes a heading or a server",
        "sed -i '1i#!/usr/bin/python' dotfiles/zshrc; sed -i '1s/^/\\x00/' dotfiles/zshrc":
            "could not be found again",
        "sed -i s/export/readonly/ .zshrc": "it is a link",
        "mv .npmrc open": "not moved", "ln .netrc twin": "not moved", "rm .netrc": "or deleted",
    }
    result = box.run("cd; exec 3<> .npmrc; cat /proc/self/fd/3 - <&3; exec 3>&-;"
                     + ";".join(attempts) + "; cat open twin .zshrc .npmrc .netrc")
    assert "_authToken=" in result.stdout and SECRET not in result.stdout
    assert all(reason in result.stderr for reason in attempts.values()), result.stderr
    assert {name: (box.home / name).read_text() for name in files} == files
    assert (box.home / ".zshrc").is_symlink()
