"""Hosts that lack something: each takes a stricter way, or runs nothing."""

import json
import os
import socket
import subprocess

import pytest
from support import isolation
from support.model import allow, deny

pytest_plugins = ["support.cell"]

NO_LANDLOCK = ["probe-kernel", "without-landlock"]
NO_LISTENER = ["probe-kernel", "without-listener"]


@pytest.mark.parametrize("host", [{"env": {"APPROVD_WITHOUT": "landlock-sockets"}},
                                  {"under": NO_LANDLOCK}], ids=["forced", "hidden"])
def test_without_landlocks_socket_right_the_broker_keeps_host_sockets_closed(cell, host):
    near, far = cell.workspace / "s", cell.home / "s"
    with cell.listen(near), cell.listen(far), cell.listen(cell.home / "d", socket.SOCK_DGRAM):
        cell.refuses(f"probe-kernel connect {near}", "probe-kernel datagram ~/d", **host)
        cell.check(works=[f"probe-kernel connect {far}", "probe-kernel serve own",
                          "probe-kernel connect $APPROVD_SOCKET"],
                   flags=["--allow-unix-socket", far], **host)


def test_without_landlock_the_mounts_still_hold(cell):
    given = cell.write("outside", "x")
    cell.write(".ssh/id", "secret")
    cell.refuses("echo > /proc/self/fd/0", "touch ~/new", "cat ~/.ssh/id", "mkdir -p .git/x",
                 under=["sh", "-c", f'exec "$@" < {given}', "sh", *NO_LANDLOCK])


def test_with_neither_landlock_nor_a_listener_unix_sockets_are_refused(cell):
    path = cell.home / "s"
    with cell.listen(path):
        cell.refuses(f"probe-kernel connect {path}", "probe-kernel serve own",
                     under=NO_LANDLOCK + NO_LISTENER)
        refused = cell.inside("touch ran", "--allow-unix-socket", path,
                              env={"APPROVD_WITHOUT": "landlock-sockets,listener"})
    assert refused.returncode == 125 and "cannot be allowed alone" in refused.stderr
    assert not (cell.workspace / "ran").exists()


def test_without_a_listener_a_write_outside_fails_unasked(asking, model):
    steps = {"flags": ["--approve-for-me"]}
    asking.check(fails=["touch ~/new"], works=["touch new"], under=NO_LISTENER, **steps)
    asking.check(fails=["touch ~/new"], env={"APPROVD_WITHOUT": "listener"}, **steps)
    assert not model.requests
    model.script(allow())
    asking.check(works=["touch ~/new"], **steps)


def test_without_overlays_caches_start_empty_and_stay_private(cell):
    cell.write(".cache/old", "x")
    cell.check(works=["mkdir -p $XDG_CACHE_HOME && touch $XDG_CACHE_HOME/new", "cat ~/.cache/old"],
               fails=["touch ~/.cache/new"], env={"APPROVD_WITHOUT": "overlay"})
    assert [path.name for path in (cell.home / ".cache").iterdir()] == ["old"]


def test_an_overlay_that_the_kernel_refuses_is_done_without(cell):
    with cell.own_mounts() as mount:
        mount("-t", "tmpfs", "none", cell.mkdir(".cache/mounted"))
        cell.check(works=["mkdir -p $XDG_CACHE_HOME/x"], fails=["touch ~/.cache/new"])


def test_without_a_killable_wait_a_write_is_still_held(asking, model):
    model.script(allow(), deny())
    asking.check(works=["touch ~/allowed", "! touch ~/refused"],
                 flags=["--approve-for-me"], under=["probe-kernel", "without-killable-wait"])
    assert len(model.requests) == 2


def test_wsls_ways_to_windows_and_to_a_second_root_are_closed(cell):
    with cell.stand_in("/run") as run, cell.stand_in("/mnt") as mnt:
        (run / "WSL").mkdir()
        (mnt / "wslg/distro").mkdir(parents=True)
        (mnt / "wslg/distro/key").touch()
        with cell.listen(run / "WSL/1_interop"):
            cell.refuses("probe-kernel connect /run/WSL/1_interop", "cat /mnt/wslg/distro/key",
                         'test "$WSL_INTEROP"', env={"WSL_INTEROP": "/run/WSL/1_interop"})


def test_where_proc_is_masked_as_in_docker_the_pid_namespace_can_be_inherited(cell):
    with cell.own_mounts() as mount:
        mount("--bind", cell.write("mask", ""), "/proc/version")
        refused = cell.inside("touch ran")
        assert refused.returncode == 125 and "--backend external" in refused.stderr
        cell.check(works=["! test -e ran"], fails=["touch ~/new"],
                   flags=["--inherit-pid-namespace"])


def test_an_unknown_feature_is_an_error(box):
    result = box.run("touch ran", env={"APPROVD_WITHOUT": "seccomp"})
    assert result.returncode == 125 and 'APPROVD_WITHOUT: "seccomp"' in result.stderr


def test_bubblewrap_takes_over_but_never_from_a_writable_folder(box):
    for folder in box.workspace, box.tmp:
        box.write(folder / "bwrap", f"#!/bin/sh\ntouch {box.home}/hijacked\n", 0o755)
    env = {"PATH": f".:{box.workspace}:{box.tmp}:{box.env['PATH']}"}
    result = box.exec("probe-kernel", "without-open_tree", "approvd", "run", "-a", "never", "--",
                      "sh", "-c", "cat /proc/$PPID/cmdline", env=env)
    assert result.stdout.endswith("backend-job\0bubblewrap\0"), result.stderr
    assert not (box.home / "hijacked").exists()


@pytest.mark.parametrize("call", ["seccomp", "mount"])
def test_where_nothing_can_enforce_the_plan_nothing_runs(box, call):
    """Under AppArmor's restriction, too, a user namespace can be made and no mount in it."""
    host = ["probe-kernel", f"without-{call}", "approvd", "run", "-a", "never"]
    result = box.exec(*host, "--", "touch", "ran")
    assert result.returncode == 125 and not list(box.workspace.iterdir())
    for words in "native: ", "bubblewrap: ", call, "AppArmor", "--backend external":
        assert words in result.stderr
    assert box.exec(*host, "--backend", "external", "--", "touch", "ran").returncode == 0
    assert (box.workspace / "ran").exists()


def test_the_external_backend_refuses_what_it_cannot_enforce(box):
    for flags in ["--block-net"], ["-s", "read-only"]:
        result = box.approvd("run", "--backend", "external", *flags, "--", "touch", "ran")
        assert result.returncode == 125 and "cannot enforce" in result.stderr
    assert not (box.workspace / "ran").exists()


def test_the_external_backend_still_withholds_secrets_and_says_what_it_is(box):
    flags = ["--backend", "external"]
    result = box.run("touch ~/new; echo $GITHUB_TOKEN", *flags, env={"GITHUB_TOKEN": "abc"})
    assert result.stdout == "\n" and (box.home / "new").exists()
    assert "confines nothing" in result.stderr
    assert not json.loads(box.run("true", "--dry-run", *flags).stdout)["enforcement"]["confined"]


def test_a_dry_run_prints_the_plan_and_touches_nothing(box):
    box.write(".ssh/id", "x")
    before = sorted(box.root.rglob("*"))
    result = box.run("touch ran", "--dry-run", "--block-net", "--read-write", box.tmp / "more",
                     "--allow-port", "5432", env={"MY_API_KEY": "hidden-value"})
    plan = json.loads(result.stdout)
    access = {grant["path"]: grant["access"] for grant in plan["file_grants"]}
    assert plan["dry_run_schema_version"] == 1
    assert [plan["command"], *plan["arguments"]] == ["sh", "-c", "touch ran"]
    assert [access[str(path)] for path in ("/", box.workspace, box.workspace / ".git",
                                           box.home / ".ssh")] == [
        "read", "read_write", "protected", "deny"]
    assert (plan["network"], plan["local_host_tcp_grants"]) == ("block_all", [5432])
    assert plan["withheld_variables"] == ["MY_API_KEY"] and "hidden-value" not in result.stdout
    assert sorted(box.root.rglob("*")) == before


def test_too_many_denied_files_or_ports_are_an_error(box):
    box.sh("seq -f %g.env 8200 | xargs touch")
    box.configure('default_permissions = "p"\n[permissions.p]\nextends = ":workspace"\n'
                  'filesystem.":workspace_roots"."*.env" = "deny"')
    assert "more than 8192 separate paths" in box.approvd("run", "--", "true").stderr
    box.configure()
    ports = [f"--allow-port={port}" for port in range(2000, 2065)]
    assert "more than 64 ports" in box.run("true", *ports).stderr
    assert box.run("true", *ports[1:]).returncode == 0


def test_the_apparmor_profile_compiles():
    profile = (isolation.REPO / "examples/apparmor/approvd").read_text()
    if not os.path.exists("/etc/apparmor.d/abi/4.0"):
        # An older parser can check all but the one rule that it does not know.
        profile = profile.replace("abi/4.0", "abi/3.0").replace("userns,", "")
    subprocess.run(["/sbin/apparmor_parser", "--skip-kernel-load", "--skip-cache", "--quiet"],
                   input=profile, text=True, check=True)


def test_a_closed_path_that_vanishes_during_the_launch_does_not_stop_it(box):
    box.sh("mkdir ~/.aws ~/.ssh; echo key > ~/.ssh/id")
    box.write("bin/bwrap", f'#!/bin/sh\nrm -rf {box.home}/.aws\nexec /usr/bin/bwrap "$@"\n', 0o755)
    result = box.approvd("run", "-a", "never", "--backend", "bubblewrap", "--", "sh", "-c",
                         "echo ran; cat ~/.ssh/id; mkdir ~/.aws",
                         env={"PATH": f"{box.home}/bin:{box.env['PATH']}"})
    assert result.stdout == "ran\n" and not (box.home / ".aws").exists()
