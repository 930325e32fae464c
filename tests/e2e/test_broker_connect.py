"""connect() through the broker, as on a kernel whose Landlock has no right for sockets."""

import os
import select
import socket

import pytest
from support.files import python

OLD_KERNEL = {"APPROVD_WITHOUT": "landlock-sockets"}

DIAL = """
def dial(address, family=socket.AF_UNIX):
    with socket.socket(family) as client:
        return fails(client.connect, address)
def serve(address, family=socket.AF_UNIX):
    server = socket.socket(family)
    server.bind(address)
    server.listen(1000)
    return server
"""


@pytest.fixture(params=["native", "bubblewrap"])
def inside(request, box):
    def run(code, *flags, under=()):
        result = box.exec(*under, "approvd", "run", "-a", "never", "--backend", request.param,
                          *flags, "--", "sh", "-c", python(DIAL + code), env=OLD_KERNEL)
        assert result.returncode == 0, result.stderr
        return result.stdout.split()
    return run


@pytest.fixture
def host(box):
    """A server of the test's own, outside the sandbox, whose socket lies in the workspace."""
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(box.workspace / "host.sock"))
        (box.workspace / "host.sock").chmod(0o777)
        os.chown(box.workspace / "host.sock", box.uid, box.uid)
        server.listen()
        yield server


def was_reached(server):
    return bool(select.select([server], [], [], 0)[0])


def test_sockets_made_inside_connect(inside):
    assert inside("""
servers = serve('own.sock'), serve('\\0name'), serve(('127.0.0.1', 0), socket.AF_INET)
os.symlink(os.path.abspath('own.sock'), 'link')
print(dial('own.sock'), dial('link'), dial('\\0name'), dial('none.sock'), dial('\\0none'),
      dial(servers[2].getsockname(), socket.AF_INET), dial(('127.0.0.1', 1), socket.AF_INET))
""") == ["None", "None", "None", "ENOENT", "ECONNREFUSED", "None", "ECONNREFUSED"]


def test_a_host_socket_connects_only_when_it_is_named(box, inside, host):
    assert inside("print(dial('host.sock'))") == ["ECONNREFUSED"]
    assert not was_reached(host)
    flags = "--allow-unix-socket", box.workspace / "host.sock"
    assert inside("print(dial('host.sock'))", *flags) == ["None"]
    assert was_reached(host)


@pytest.mark.parametrize("dumpable", [1, 0], ids=["plain", "like-ssh-agent"])
def test_without_the_kernels_list_of_sockets_the_same_ones_connect(inside, host, dumpable):
    assert inside(f"""import ctypes
server, gone = serve('own.sock'), serve('gone.sock').close()
os.rename('own.sock', 'moved.sock')
os.link('host.sock', 'own.sock')
wait, ready = os.pipe()
if os.fork():
    ctypes.CDLL(None).prctl(4, {dumpable})  # PR_SET_DUMPABLE
    os.write(ready, b'x')
    os.wait()
else:
    server.close()
    os.read(wait, 1)
    print(dial('host.sock'), dial('own.sock'), dial('gone.sock'), dial('moved.sock'))
""", under=["probe-kernel", "without-unix_diag"]) == ["ECONNREFUSED"] * 3 + ["None"]
    assert not was_reached(host)


def test_with_the_hosts_network_only_socket_files_made_inside_connect(box, inside, host):
    box.configure(top="[sandbox_workspace_write]\nnetwork_access = true")
    assert inside("server = serve('own.sock')\n"
                  "print(dial('own.sock'), dial('host.sock'))") == ["None", "ECONNREFUSED"]
    assert not was_reached(host)


def test_a_socket_of_another_type_does_not_lend_its_name_to_the_hosts(box, inside):
    """The kernel lists sockets by a hash of name and type, so one of the two comes first."""
    box.configure(top="[sandbox_workspace_write]\nnetwork_access = true")
    name, kinds = f"\0{box.root.name}", [socket.SOCK_STREAM, socket.SOCK_SEQPACKET]
    for theirs, ours in kinds, kinds[::-1]:
        with socket.socket(socket.AF_UNIX, theirs) as server:
            server.bind(name)
            server.listen()
            assert inside(f"""own = socket.socket(socket.AF_UNIX, {ours:d})
own.bind({name!r})
own.listen()
print(fails(socket.socket(socket.AF_UNIX, {theirs:d}).connect, {name!r}))""") == ["EPERM"]
            assert not was_reached(server)


def test_a_link_swapped_during_the_call_reaches_no_host_socket(inside, host):
    outcomes = inside("""import itertools, time
server = serve('own.sock')
if os.fork() == 0:
    for target in itertools.cycle(['own.sock', 'host.sock']):
        os.symlink(target, 'next')
        os.rename('next', 'link')
seen, deadline = [], time.monotonic() + 20
while (len(seen) < 200 or not {None, 'ECONNREFUSED'} <= set(seen)) and time.monotonic() < deadline:
    seen.append(dial('link'))
    if not seen[-1]:
        server.accept()[0].close()
print(*set(seen))
""")
    assert {"None", "ECONNREFUSED"} <= set(outcomes)
    assert not was_reached(host)


def test_with_the_hosts_network_only_abstract_names_made_inside_connect(box, inside):
    box.configure(top="[sandbox_workspace_write]\nnetwork_access = true")
    name = f"\0{box.root.name}"
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(name)
        server.listen()
        assert inside(f"server = serve({name + '-own'!r})\n"
                      f"print(dial({name + '-own'!r}), dial({name!r}))") == ["None", "EPERM"]
        assert not was_reached(server)


def test_the_control_socket_still_knows_its_caller(box, model):
    result = box.run("approvd escalate --why test -- touch ~/made", env=OLD_KERNEL)
    assert result.returncode == 0, result.stderr
    assert len(model.requests) == 1 and (box.home / "made").exists()
