"""What every call pays before any review: loading the configuration, and masking the record."""

import subprocess

from support import isolation


def measure():
    masking, loading = map(float, subprocess.check_output(
        [isolation.build() / "tests/bench-settings", isolation.REPO / "examples/profile.toml"]
    ).split())
    yield "Mask a 2 KB record", masking, None, "µs"
    yield "Load a configuration with a profile", loading, None, "µs"
