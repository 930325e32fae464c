"""The release as users get it. It needs a build with the .deb, so .ci/package names this file."""

import os
import re
import subprocess

import pytest
from support import isolation
from support.console import Console
from test_first_run import judge, run_demo


def output(*argv):
    return subprocess.run(argv, check=True, capture_output=True, text=True).stdout


def deb():
    (path,) = isolation.build().glob("approvd_*.deb")
    return path


@pytest.fixture(params=["cmake", "deb"])
def prefix(request, box):
    if request.param == "cmake":
        prefix = box.root / "any prefix"
        output("cmake", "--install", isolation.build(), "--prefix", prefix)
    else:
        output("dpkg-deb", "--extract", deb(), box.root / "unpacked")
        prefix = box.root / "unpacked/usr"
    box.env["PATH"] = f"{prefix}/bin:/usr/bin:/bin"
    return prefix


def test_an_installed_approvd_runs_the_main_job(box, model, prefix):
    model.default = judge
    assert "Commits: 1\nThesis:  The only copy." in run_demo(box).stdout


def test_each_command_has_a_man_page(box, prefix):
    commands = re.findall(r"^  ([a-z]+)  ", box.approvd("--help").stdout, re.M)
    assert len(commands) == 17
    for command in commands:
        page = box.exec("man", "-M", prefix / "share/man", f"approvd-{command}").stdout
        assert re.search(f"approvd-{command} +- ", page) and "EXAMPLES" in page


def test_bash_completes_commands_verbs_and_options(box, prefix):
    def complete(*words):
        return box.exec("bash", "-c", '. "$0"; COMP_WORDS=(approvd "$@"); COMP_CWORD=$#; _approvd\n'
                        'echo "${COMPREPLY[*]}"',
                        prefix / "share/bash-completion/completions/approvd", *words).stdout.split()

    assert complete("au") == ["audit"] and complete("audit", "ver") == ["verify"]
    assert complete("run", "--approve") == ["--approve-for-me"] and complete("x") == []


def test_zsh_completes_commands_and_options(box, prefix):
    box.write(".zshrc", f'fpath+=("{prefix}/share/zsh/vendor-completions")\n'
                        "autoload compinit; compinit -u; PS1=ready")
    with Console(box, "zsh", env={"TERM": "xterm"}) as console:
        console.expect("ready")
        console.type("approvd sa\t--log-d\t")
        console.expect("enials")


def test_the_deb_names_its_libraries():
    depends = output("dpkg-deb", "--field", deb(), "Depends")
    for library in "curl", "jansson", "microhttpd", "nettle", "pq", "sqlite3":
        assert "lib" + library in depends


@pytest.mark.parametrize("program", ["approvd", "approvd-reviewer", "approvd-proxy"])
def test_the_programs_are_hardened(program):
    facts = output("readelf", "-Wdls", isolation.build() / "bin" / program)
    for mark in "PIE", "BIND_NOW", "GNU_RELRO", "__stack_chk_fail", "printf_chk":
        assert mark in facts
    assert re.search(r"GNU_STACK.* RW ", facts)


def test_the_deb_names_the_sources_that_are_compiled_in():
    field = output("dpkg-deb", "--field", deb(), "Built-Using")
    sources = re.findall(r"([a-z\d]+)(?:-\d+)? \(= \S+\)", field)
    assert sorted(sources) == ["gcc", "libseccomp", "nettle", "pcre2", "tomlplusplus"]


@pytest.mark.parametrize("program", ["approvd", "approvd-reviewer"])
def test_the_packaged_code_checks_its_bounds(prefix, program):
    path = prefix / "bin" / program
    # The text of a failed _GLIBCXX_ASSERTIONS check, and a call that _FORTIFY_SOURCE makes.
    assert b"__n < this->size()" in path.read_bytes() and b"__memcpy_chk" in path.read_bytes()


def test_every_product_file_is_compiled_with_the_hardening_flags():
    """Debian's start-up files drop the linker's marks, so the objects are asked."""
    mark = {"x86_64": "IBT, SHSTK", "aarch64": "BTI, PAC"}[os.uname().machine]
    for folder in "policy", "store", "reviewer", "sandbox":
        notes = output("readelf", "--notes", isolation.build() / f"lib{folder}.a")
        assert notes.count(mark) == notes.count("File: ") > 0


def test_the_flags_stop_an_overflow_and_clear_the_stack(box):
    probe = isolation.scratch() / "bin/probe-hardening"
    assert box.exec(probe, "16").stdout == "0\n"
    assert "buffer overflow detected" in box.exec(probe, "17").stderr
