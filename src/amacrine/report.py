"""Self-contained HTML pages of pictures and figures."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from numpy.typing import NDArray

from amacrine.pictures import Scale

REPORT = "report.html"
# Larger pictures are thinned out to this many pixels a side, to keep the page light.
_LONGEST_SIDE = 1280


@dataclass(frozen=True)
class Figure:
    caption: str
    png: str
    scale: Scale

    @classmethod
    def of(cls, caption: str, values: NDArray[Any], scale: Scale) -> Self:
        stride = -(-max(values.shape) // _LONGEST_SIDE)
        return cls(caption, base64.b64encode(scale.png(values[::stride, ::stride])).decode(), scale)


@dataclass(frozen=True)
class Section:
    """A heading, a table of facts, pictures, and checks as (what was checked, whether it held)."""

    title: str
    facts: dict[str, str]
    figures: list[Figure] = field(default_factory=list)
    checks: list[tuple[str, bool]] = field(default_factory=list)


def write_report(folder: Path, title: str, sections: Sequence[Section]) -> None:
    import jinja2

    source = Path(__file__).with_suffix(".html").read_text(encoding="utf-8")
    template = jinja2.Template(source, autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined)
    # A file's name may hold bytes that are no text.
    (folder / REPORT).write_bytes(template.render(title=title, sections=sections).encode(errors="replace"))
