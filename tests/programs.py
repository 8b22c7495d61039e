"""Outside programs, which must run without a word of complaint."""

import subprocess

from amacrine.sim import toolchain


def run(tool, *arguments, cwd):
    found = toolchain.find(tool)
    done = subprocess.run(
        [found.path, *arguments], cwd=cwd, env=found.environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert not done.stderr
