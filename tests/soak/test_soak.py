"""A short round of the soak. The seed fixes the delays, though not where each one lands."""

import ast
import subprocess
import sys

import pytest

from tests.sandbox.child import PROJECT_ROOT


@pytest.mark.timeout(300)
def test_a_short_soak(sandbox):
    command = [sys.executable, "-m", "tests.soak", "--rounds", "80", "--seed", "1"]
    soak = subprocess.run(command, cwd=PROJECT_ROOT, capture_output=True, text=True)
    assert soak.returncode == 0, soak.stdout + soak.stderr
    lines = (line.split(": ", 1) for line in soak.stdout.splitlines()[1:])
    endings = {name: ast.literal_eval(counts) for name, counts in lines}
    assert [sum(counts.values()) for counts in endings.values()] == [80] * 3
    # A soak whose disturbances all came after the work would prove nothing.
    assert endings["signals"]["stopped"] >= 5 and endings["closes"]["error"] >= 5
