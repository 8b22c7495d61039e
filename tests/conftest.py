import json
import subprocess
import sys

import numpy as np
import pytest
import skimage.data
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def photograph():
    return skimage.data.camera()[100:221, 180:337].copy()


@pytest.fixture
def random():
    return np.random.default_rng(7)


@pytest.fixture
def cli(tmp_path):
    """Runs the real command in a scratch folder, and checks its exit code."""

    def run(*arguments, code=0, **manner):
        command = [sys.executable, "-m", "amacrine", *map(str, arguments)]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600, **manner)
        assert done.returncode == code, done.stdout + done.stderr
        assert "Traceback" not in done.stderr
        return json.loads(done.stdout) if "--json" in arguments and code != 2 else done

    return run
