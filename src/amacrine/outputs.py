"""The files that a verb writes: all of them, or none."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from amacrine.files import PathLike, staged
from amacrine.images import Image
from amacrine.models.errors import InputError


@contextmanager
def staged_outputs(
    files: Mapping[str, PathLike], inputs: Sequence[Image], suffixes: Sequence[str]
) -> Iterator[dict[str, Path]]:
    """Where to write each file. Names that cannot be used are refused on entry."""
    paths = {name: Path(file) for name, file in files.items()}
    with ExitStack() as stack:
        scratch = {}
        for name, path in paths.items():
            if path.suffix.lower() not in suffixes:
                raise InputError(
                    f"cannot tell what to write to {path}; end its name in {' or '.join(suffixes)}"
                )
            if any(isinstance(each, str | Path) and _same_file(Path(each), path) for each in inputs):
                raise InputError(f"{path} is also an input, and would be lost; choose another output")
            if sum(path.resolve() == other.resolve() for other in paths.values()) > 1:
                raise InputError(f"{path} is given for two outputs; choose another name for one")
            scratch[name] = stack.enter_context(staged(path.parent, [path.name])) / path.name
        yield scratch


def _same_file(one: Path, other: Path) -> bool:
    try:
        return one.samefile(other)
    except OSError:
        return False
