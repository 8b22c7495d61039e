"""Progress on standard error: bars on a terminal, and elsewhere a line for each slow step."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

_lock = threading.Lock()


@cache
def _bars() -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
    )
    return Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)


@contextmanager
def step(description: str, *, slow: bool = True) -> Iterator[Callable[[float], None]]:
    """Show a step while it runs. Call what this yields with the share that is done, if that is known."""
    if not sys.stderr.isatty():
        if slow:
            sys.stderr.write(f"{description}\n")
        yield lambda share: None
        return
    with _lock:
        bars = _bars()
        bars.start()
        task = bars.add_task(description, total=None)
    try:
        yield lambda share: bars.update(task, total=1, completed=share)
    finally:
        with _lock:
            bars.remove_task(task)
            if not bars.tasks:
                bars.stop()
