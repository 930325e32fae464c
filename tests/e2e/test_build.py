"""CMake names each library that is too old, and takes the least version that it asks for."""

import os
import re
import subprocess

from support import isolation

# The newest release that is too old, and the oldest that is not.
VERSIONS = {
    "gmp": ("6.1.2", "6.2"), "gnutls": ("3.6.4", "3.6.5"), "hogweed": ("3.3", "3.4"),
    "jansson": ("2.13.1", "2.14"), "libcurl": ("7.86.0", "7.87"),
    "libmicrohttpd": ("0.9.70", "0.9.71"), "libpq": ("9.1.24", "9.2"),
    "libseccomp": ("2.5.1", "2.5.2"), "nettle": ("3.3", "3.4"), "sqlite3": ("3.37.2", "3.38"),
    "libpcre2-8": ("10.23", "10.30"), "tomlplusplus": ("3.2.0", "3.3")}


def configure(folder, which, glibc_minor):
    """Runs CMake on a machine that claims those versions."""
    for name, versions in VERSIONS.items():
        (folder / f"{name}.pc").write_text(
            f"Name: {name}\nDescription: -\nVersion: {versions[which]}\n")
    (folder / "features.h").write_text(
        "#include_next <features.h>\n#undef __GLIBC_MINOR__\n"
        f"#define __GLIBC_MINOR__ {glibc_minor}")
    return subprocess.run(
        ["cmake", "-S", isolation.REPO, "-B", folder / "build", "-G", "Ninja"], text=True,
        env={**os.environ, "PKG_CONFIG_PATH": folder, "CFLAGS": f"-isystem {folder}"},
        capture_output=True)


def test_old_libraries_are_named_and_an_upgrade_is_noticed(tmp_path):
    result = configure(tmp_path, 0, 35)
    assert result.returncode == 1 and "glibc is too old: approvd needs 2.36" in result.stderr
    named = re.findall(r"([\w-]+) ([\d.]+) is too old: approvd needs ([\d.]+)\.", result.stderr)
    assert {name: tuple(versions) for name, *versions in named} == VERSIONS
    result = configure(tmp_path, 1, 36)
    assert result.returncode == 0, result.stderr
