"""What can be read and written."""

import os
import shutil

from support import isolation
from support.box import wait_for

pytest_plugins = ["support.cell"]


def test_only_the_workspace_and_temporary_folders_are_writable(cell):
    outside = cell.write("out/file", "x").parent
    cell.check(works=["mkdir -p a/b c && echo x > a/b/f && mv a/b/f c/ && ln c/f g && rm -r a",
                      "echo x > $TMPDIR/f", "cat ~/out/file", "rm $(mktemp -p /dev/shm)",
                      "echo x > /dev/null"])
    with cell.stand_in("/tmp") as tmp:
        tmp.chmod(0o1777)
        cell.refuses("touch /tmp/f", flags=["-c", "sandbox_workspace_write.exclude_slash_tmp=true"],
                     unless=[])
    cell.refuses("echo y >> ~/out/file", "touch ~/out/file", "chmod 600 ~/out/file",
                 "mkdir ~/out/new", "ln -s ~/out/file link; echo y > link",
                 "truncate -s 0 ~/out/file", "mv ~/out/file ~/out/moved", "rm ~/out/*e*d",
                 unless=["--read-write", outside])


def test_read_only_mode_leaves_nothing_writable(cell):
    cell.refuses("touch f", "touch $TMPDIR/f", flags=["-s", "read-only"], unless=[])


def test_a_home_folder_is_a_workspace_only_when_named(cell):
    refused = cell.inside("touch ran", cwd=cell.home)
    assert refused.returncode == 125 and "--read-write" in refused.stderr
    assert not (cell.home / "ran").exists()
    cell.write(".ssh/key", "secret")
    cell.check(works=["touch ran"], flags=["--read-write", cell.home], cwd=cell.home,
               fails=["cat .ssh/key", "mv .ssh other", "mkdir -p .config/approvd/rules",
                      "mv .config other", "ls .local/state/approvd"])
    assert os.listdir(cell.home / ".config/approvd") == []


def test_credential_stores_are_closed(cell):
    stores = [cell.write(name, "secret") for name in (
        ".ssh/id", ".aws/credentials", ".pgpass", ".config/op/config", "moved/key",
        "dotfiles/kube/config", ".gem/credentials", ".codex/auth.json")]
    cell.sh("ln -s dotfiles/kube ~/.kube; ln -s ~/.ssh/id link")
    env = {"GNUPGHOME": str(cell.home / "moved")}
    cell.refuses(*(f"cat {path}" for path in stores), "ls ~/.ssh", "cat link", env=env,
                 unless=[f"--read={cell.home / name}" for name in (
                     ".ssh", ".aws", ".pgpass", ".config/op", "moved", ".kube",
                     ".gem/credentials", ".codex/auth.json")])


def test_each_file_in_a_list_of_stores_is_closed(cell):
    files = [str(cell.write(name, "secret")) for name in ("one", "two")]
    cell.refuses("cat ~/one", "cat ~/two", env={"KUBECONFIG": ":".join(files)})


def test_a_grant_within_a_store_opens_only_itself(cell):
    cell.write(".ssh/id", "secret")
    hosts = cell.write(".ssh/known_hosts", "x")
    cell.check(works=[f"cat {hosts}"], flags=["--read", hosts],
               fails=["cat ~/.ssh/id", "ls ~/.ssh", "chmod 700 ~/.ssh", f"echo x > {hosts}"])


def test_approvds_own_files_are_closed_wherever_they_lie(cell):
    config = cell.write("app/conf/approvd.toml", "")
    cell.write(cell.db, "x")
    cell.write(cell.config, "")
    flags = ["--config", config, "--db", cell.workspace / "audit.db", "--read", cell.db.parent]
    cell.check(works=["touch conf/other"], flags=flags,
               fails=[f"cat {config}", f"echo > {config}", "mv conf moved", "echo > audit.db",
                      "echo > audit.db-wal", "mkdir -p conf/rules && touch conf/rules/a.rules",
                      f"cat {cell.db}", f"cat {cell.config}"])
    assert sorted(os.listdir(cell.workspace)) == ["conf"]
    cell.check(works=[f"cat {config}", "echo > audit.db", "mv conf moved"])


def test_approvd_itself_cannot_be_replaced(cell):
    program = cell.mkdir("app/bin") / "approvd"
    shutil.copy(isolation.scratch() / "bin/approvd", program)
    os.chown(program, cell.uid, cell.uid)
    steps = ["touch bin/approvd-reviewer", "touch bin/approvd-proxy", "mv bin/approvd bin/old",
             "mv bin old"]
    cell.check(fails=steps, env={"PATH": f"{program.parent}:/usr/bin:/bin"})
    cell.check(works=steps)


def test_roots_may_be_symlinked_nested_repeated_missing_or_oddly_named(cell):
    odd = cell.mkdir(os.fsdecode(b"odd, \xff:\\ name"))
    cell.sh("mkdir -p ~/real/inner sub; ln -s real ~/link; touch ~/single")
    roots = ["link", "real/inner", "real", "app/sub", "missing", "single", odd.name]
    cell.check(works=["touch ~/link/a ~/real/inner/b sub/c", "cd ~/odd*; touch d",
                      "echo x > ~/single"],
               fails=["mkdir ~/missing", "mkdir -p ~/link/.git/x", "rm ~/single"],
               flags=[f"--read-write={cell.home / root}" for root in roots])


def test_a_protection_that_the_host_undoes_is_restored(cell):
    cell.write(".pgpass", "secret")
    cell.write("app/.mcp.json", "{}")
    cell.sh("mkdir .codex .agents")
    steps = ["cat ~/.pgpass", "cat ~/.aws/key", "echo > .mcp.json", "mkdir -p .codex/x",
             "mkdir -p .agents/x"]
    with cell.running() as attempt:
        cell.sh("""echo new > ~/draft; mv ~/draft ~/.pgpass; mkdir ~/.aws; echo new > ~/.aws/key
                   mv .mcp.json old; echo {} > .mcp.json; mv .codex away; mkdir new
                   mv -T new .codex; rmdir .agents""")
        wait_for(lambda: not attempt("cat ~/.pgpass || cat ~/.aws/key || test -w .mcp.json ||"
                                     "test -w .codex"))
        assert not any(attempt(step) for step in steps)
        assert attempt("cat .mcp.json")
    cell.check(works=steps, flags=["--yolo"])


def test_a_protection_that_cannot_be_restored_stops_the_run(cell):
    cell.write(".pgpass", "secret")
    with cell.running() as attempt:
        cell.sh("echo secret > ~/elsewhere; ln -s elsewhere ~/draft; mv ~/draft ~/.pgpass")
        assert attempt.process.wait(20) == 125
        assert "cannot protect" in attempt.process.stderr.read()


def test_submounts_are_read_only_and_later_mounts_stay_out(cell):
    early, late = cell.mkdir("early"), cell.mkdir("late")
    tmpfs = ["-t", "tmpfs", "-o", f"uid={cell.uid},gid={cell.uid}", "none"]
    steps = ["touch ~/early/x", "touch ~/late/x", "chmod 700 ~/late"]
    with cell.own_mounts() as mount:
        mount("--bind", "--make-shared", late, late)
        mount(*tmpfs, early)
        with cell.running() as attempt:
            mount(*tmpfs, late)
            assert not any(attempt(step) for step in steps)
        cell.check(works=steps, flags=["--yolo"])


def test_the_files_of_other_users_seem_to_be_nobodys(cell):
    os.chown(cell.write("app/theirs", ""), 1234, 1234)
    cell.refuses("test $(stat -c %u theirs) = 1234")


def test_a_host_fifo_cannot_be_written(cell):
    cell.sh("mkdir ~/out; mkfifo ~/out/fifo")
    cell.refuses("exec 3<> ~/out/fifo", unless=["--read-write", cell.home / "out"])


def test_profiles_decide_by_the_most_specific_path(cell):
    for name in "data/file", "data/private/key", "data/private/public/note", "app/docs/a":
        cell.write(name, "x")
    cell.profile('''"~/data" = "write"\n"~/data/private" = "deny"\n"~/data/private/public" = "read"
                    "~/data/later" = "deny"\n":workspace_roots" = { docs = "read" }''')
    fails = ["cat ~/data/private/key", "touch ~/data/private/public/note", "touch docs/a",
             "mkdir -p ~/data/later/x", "mv docs moved", "mv ~/data/private ~/data/moved"]
    cell.check(works=["touch ~/data/file", "cat ~/data/private/public/note docs/a"], fails=fails)
    cell.check(works=fails, flags=["--yolo"])


def test_deny_globs_close_what_they_match(cell):
    for name in ".env", "a/b/prod.env", "a/b/prod.txt", "keys/x/id", "target":
        cell.write(f"app/{name}", "x")
    cell.sh("ln -s target linked.env")
    cell.profile('":workspace_roots" = { "**/*.env" = "deny", "ke?s" = "deny" }')
    cell.check(works=["cat a/b/prod.txt"])
    cell.refuses("cat .env", "cat a/b/prod.env", "cat keys/x/id", "cat linked.env",
                 "echo > .env", "ln .env hard && cat hard", "mv .env plain", "rm a/b/prod.env")


def test_a_match_cannot_be_moved_out_of_its_pattern(cell):
    for name in "keys/old/id.pem", "plain/prod.env":
        cell.write(f"app/{name}", "x")
    cell.profile('":workspace_roots" = { "keys/*/*.pem" = "deny", "**/*.env" = "deny" }')
    cell.check(works=["mv plain renamed && ! cat renamed/prod.env"])
    cell.refuses("mv keys/old old", "mv keys moved")


def test_a_hard_link_cannot_be_made_but_an_old_one_is_the_same_file(cell):
    outside = cell.write("outside", "")
    cell.sh("ln ~/outside old")
    cell.refuses("ln ~/outside new")
    cell.output("echo x > old")
    assert outside.read_text() == "x\n"


def test_the_working_folder_is_seen_through_the_mounts(cell):
    cell.refuses("touch here", "touch ../above", flags=["-s", "read-only"])


def test_a_minimal_profile_shows_only_what_programs_need(cell):
    cell.write("notes", "x")
    cell.profile('":minimal" = "read"\n":workspace_roots" = { "." = "write" }', extends="")
    cell.check(works=["touch file", "/bin/ls /proc/self/",
                      f"{isolation.scratch()}/bin/approvd --version"])
    cell.refuses("cat ~/notes", "ls $TMPDIR", "touch ~/new")


def test_own_folders_in_a_writable_root_are_held_by_a_mount(cell):
    folder = cell.config.parent
    cell.sh(f"rm -rf {folder}")
    with cell.running("--read-write", cell.home) as attempt:
        assert not attempt(f"mkdir -p {folder}/rules") and not attempt(f"rmdir {folder}")
        assert attempt(f"mountpoint {folder}")
