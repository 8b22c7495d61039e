"""Outside programs, run so that none outlives an interrupt."""

import os
import re
import signal
import subprocess
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from amacrine.models.errors import ToolError

_Result = TypeVar("_Result")

# Only the main thread sees Ctrl-C. It passes that on through events: a worker has its pool's,
# and those of any pools around that one.
_worker = threading.local()


def run(
    command: Sequence[str | Path],
    log: Path,
    environment: Mapping[str, str] | None = None,
    *,
    check: bool = True,
    watch: Callable[[str], None] | None = None,
) -> int:
    """Run in the log's folder, with all output in the log. `watch` is given the output so far."""
    with log.open("wb") as output:
        process = subprocess.Popen(
            command,
            cwd=log.parent,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            process_group=0,
        )
    try:
        while process.poll() is None:
            if any(event.is_set() for event in getattr(_worker, "interrupts", ())):
                raise KeyboardInterrupt
            if watch:
                watch(read_log(log))
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.3)
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
    if check and process.returncode:
        raise ToolError(f"{Path(command[0]).name} failed:\n{complaint(log)}")
    return process.returncode


def read_log(log: Path) -> str:
    return log.read_text(errors="replace")


def complaint(log: Path) -> str:
    """The lines of a log that most likely say what went wrong."""
    lines = read_log(log).splitlines()
    return "\n".join([line for line in lines if re.search(r"(?i)\berror\b[:-]", line)][:5] or lines[-10:])


def in_parallel(jobs: Sequence[Callable[[], _Result]]) -> list[_Result]:
    """The jobs' results, from a thread each. If the caller stops waiting, their programs are killed."""
    interrupted = threading.Event()
    interrupts = (*getattr(_worker, "interrupts", ()), interrupted)
    with ThreadPoolExecutor(
        len(jobs), initializer=setattr, initargs=(_worker, "interrupts", interrupts)
    ) as pool:
        try:
            return [future.result() for future in [pool.submit(job) for job in jobs]]
        finally:
            interrupted.set()
