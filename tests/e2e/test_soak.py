"""A few seconds of each soak. tests/soak/run runs them for longer."""

import os
import subprocess
import sys

import pytest
from support.isolation import REPO


@pytest.mark.parametrize("soak", ["sqlite", "postgres", "runs"])
def test_nothing_is_wrongly_allowed_lost_or_leaked(soak):
    result = subprocess.run(
        [sys.executable, "-B", REPO / "tests/soak/soak.py", "--seconds=2", "--seed=1", soak],
        env={**os.environ, "PYTHONPATH": REPO / "tests/e2e"}, capture_output=True, text=True)
    assert result.returncode == 0 and "allow by model" in result.stdout, result.stderr
