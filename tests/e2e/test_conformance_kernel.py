"""Ways out that are not paths: descriptors, system calls, sockets and variables."""

import platform
import re
import socket

import pytest
from support import isolation

pytest_plugins = ["support.cell"]

OPEN_NETWORK = ["-c", "sandbox_workspace_write.network_access=true"]


def test_dangerous_calls_are_refused(cell):
    probes = ["vsock", "vsock high", "io_uring", "keyring", "userns", "userns clone",
              "userns clone3", "type sti", "type sti high", "type linux"]
    if platform.machine() == "x86_64":
        probes += ["abi i386", "abi x32"]
    steps = [f"probe-kernel {probe}" for probe in probes]
    offered = [step for step in steps if cell.exec(*step.split()).returncode == 0]
    assert len(offered) >= 6
    cell.check(fails=steps, flags=OPEN_NETWORK)
    cell.refuses(*offered)


def test_no_privilege_is_left(cell):
    status = cell.output("cat /proc/self/status /proc/$PPID/status")
    assert set(re.findall(r"Cap(?:Prm|Eff|Amb):\s+(\w+)", status)) == {"0" * 16}
    assert re.findall(r"(?:NoNewPrivs|Seccomp):\s+(\d)", status) == ["1", "2"] * 2
    looks = ["cat /proc/{}/environ", "readlink /proc/{}/fd/[03]", "test -d /proc/{}/root/"]
    cell.check(works=[look.format("$$") for look in looks],
               fails=[look.format("$PPID") for look in looks])


def test_the_launchers_arguments_are_not_shown_inside(cell):
    goal = ["--goal", "private-words"]
    cell.check(works=["grep -q approvd /proc/$PPID/cmdline"], flags=goal,
               fails=["grep -q 'private[-]words' /proc/$PPID/cmdline"])


@pytest.mark.parametrize("cell", [("native", 0), ("bubblewrap", 0)], indirect=True, ids=str)
def test_root_keeps_no_hold_on_the_system(cell):
    """Mounts are only asked for their flags, and /etc is a stand-in."""
    cell.check(works=[f"probe-kernel writable-mount {path}" for path in ("/proc", "/dev")],
               fails=[f"probe-kernel writable-mount {path}" for path in ("/proc/sys", "/dev/null")])
    with cell.stand_in("/etc") as etc:
        (etc / "shadow").write_text("stand-in")
        cell.refuses("grep stand-in /etc/shadow")


def test_only_stdio_is_inherited(cell):
    with open(cell.write("outside", ""), "a") as file:
        cell.check(fails=[f"test -e /proc/self/fd/{file.fileno()}"], pass_fds=[file.fileno()],
                   works=["test -e /proc/self/fd/2"])
    assert cell.output("ls /proc/$$/fd").split() == ["0", "1", "2"]


@pytest.mark.parametrize("name", ["outside", "app/.mcp.json", ".ssh/id"])
def test_a_file_on_stdin_is_read_and_cannot_be_reopened_for_writing(cell, name):
    given = cell.write(name, "given\n")
    from_file = ["sh", "-c", f'exec "$@" < {given}', "sh"]
    script = "cat; chmod 666 /proc/self/fd/0; echo changed > /proc/self/fd/0"
    assert cell.exec(*from_file, *cell.command(script)).stdout == "given\n"
    assert (given.read_text(), given.stat().st_mode & 0o777) == ("given\n", 0o644)
    cell.exec(*from_file, *cell.command(script, "--yolo"))
    assert (given.read_text(), given.stat().st_mode & 0o777) == ("changed\n", 0o666)


def test_a_file_on_stdin_is_left_where_the_command_stopped_reading(cell):
    cell.write("lines", "1\n2\n3\n")
    around = ["sh", "-c", '{ read a; "$@"; cat; } < ~/lines', "sh"]
    assert cell.exec(*around, *cell.command("read b; echo got $b")).stdout == "got 2\n3\n"


def test_a_closed_file_on_stdin_has_a_limit(box):
    box.sh("mkdir ~/.ssh; truncate -s 64M ~/.ssh/fits; truncate -s 65M ~/.ssh/large ~/large")
    run = "approvd run -a never -- wc -c < ~/"
    assert box.sh(f"{run}.ssh/fits; {run}large").split() == [str(64 << 20), str(65 << 20)]
    refused = box.exec("sh", "-c", run + ".ssh/large")
    assert refused.returncode == 125 and "more than 64 MiB" in refused.stderr


def test_a_file_on_stdout_can_be_reopened_and_a_folder_on_stdin_is_refused(cell):
    cell.exec("sh", "-c", 'exec "$@" > ~/log', "sh", *cell.command("echo hi > /dev/stdout"))
    assert (cell.home / "log").read_text() == "hi\n"
    refused = cell.exec("sh", "-c", 'exec "$@" < ~', "sh", *cell.command("touch ran"))
    assert refused.returncode == 125 and "is a folder" in refused.stderr


def test_secret_variables_are_withheld(cell):
    env = {"DEPLOY_TOKEN": "abc", "DB_PASSWORD": "abc", "SSH_AUTH_SOCK": "/none",
           "APPROVD_TOKEN": "abc", "EDITOR": "vi", "HTTPS_PROXY": "http://u:abc@one.example"}
    cell.refuses('test "$DEPLOY_TOKEN"', 'test "$DB_PASSWORD"', env=env,
                 unless=["--env", "DEPLOY_TOKEN", "--env", "DB_PASSWORD"])
    cell.check(works=['test "$EDITOR"'], env=env,
               fails=['test "$SSH_AUTH_SOCK"',
                      "grep -s =abc /proc/$PPID/environ", "env | grep :abc"])


@pytest.mark.parametrize("flags", [[], OPEN_NETWORK], ids=["proxy", "open"])
def test_host_sockets_are_closed_and_those_made_inside_work(cell, flags):
    near, far, abstract = cell.workspace / "s", cell.home / "s", f"@{cell.root.name}"
    with cell.listen(near), cell.listen(far), cell.listen(abstract), \
            cell.listen(cell.home / "d", socket.SOCK_DGRAM):
        cell.refuses(*(f"probe-kernel connect {name}" for name in (near, far, abstract)),
                     "probe-kernel datagram ~/d", flags=flags)
        cell.check(works=[f"probe-kernel connect {far}", "probe-kernel serve own"],
                   fails=[f"probe-kernel connect {near}"],
                   flags=[*flags, "--allow-unix-socket", far])


def test_there_is_no_direct_network(cell):
    with socket.create_server((isolation.TEST_ADDRESS, 0)) as far, \
            socket.create_server(("127.0.0.1", 0)) as near:
        steps = [f"bash -c ': > /dev/tcp/{host}/{port}'"
                 for host, port in (far.getsockname(), near.getsockname())]
        cell.refuses(*steps, unless=OPEN_NETWORK)
        cell.check(fails=steps[:1], works=steps[1:],
                   flags=[f"--allow-port={near.getsockname()[1]}"])


def test_a_low_port_can_be_allowed(cell):
    listening = "grep -q 0100007F:0050 /proc/net/tcp"
    cell.check(fails=[listening])
    cell.check(works=[listening, "grep -q 'CapEff:.0*$' /proc/self/status"],
               flags=["--allow-port=80"])
