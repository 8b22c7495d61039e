"""Outputs that appear whole or not at all."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from amacrine.models.errors import InputError

PathLike = str | os.PathLike[str]


@contextmanager
def staged(folder: PathLike, names: Iterable[str] = ()) -> Iterator[Path]:
    """A scratch folder whose files move into `folder` if the block ends well. Other files there stay.

    An output that cannot be written, such as one of `names`, is refused on entry, before any work is done.
    """
    target = Path(folder).absolute()
    try:
        for name in names:
            _check_replaceable(target / name)
        # On the target's file system, so that moving a file is one step.
        home = next(each for each in (target, *target.parents) if each.exists())
        if not home.is_dir():
            raise InputError(f"cannot write to {folder}: {home} is a file; choose another output")
        scratch = tempfile.TemporaryDirectory(prefix=".amacrine-", dir=home)
    except OSError as error:
        raise _unwritable(folder, error) from None
    with scratch as name:
        yield Path(name)
        moves = {each: target / each.relative_to(name) for each in Path(name).rglob("*") if each.is_file()}
        try:
            for destination in moves.values():
                _check_replaceable(destination)
                destination.parent.mkdir(parents=True, exist_ok=True)
            for source, destination in moves.items():
                source.replace(destination)
        except OSError as error:
            raise _unwritable(folder, error) from None


def _check_replaceable(path: Path) -> None:
    if path.exists() and not (path.is_file() and os.access(path, os.W_OK)):
        cause = "it is read-only" if path.is_file() else "it is not a plain file"
        raise InputError(f"cannot write to {path}: {cause}; choose another output")


def _unwritable(folder: PathLike, error: OSError) -> InputError:
    return InputError(f"cannot write to {folder}: {error.strerror}; choose another output")
