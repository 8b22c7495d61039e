"""Self-contained HTML pages of pictures and figures."""

import base64
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import cycle
from pathlib import Path
from typing import Self

from numpy.typing import ArrayLike

from amacrine.pictures import Colour, Picture, Scale

REPORT = "report.html"
# Larger pictures are thinned out to this many pixels a side, to keep the page light.
_LONGEST_SIDE = 1280


@dataclass(frozen=True)
class Figure:
    caption: str
    png: str
    scale: Scale | None
    marks: dict[str, Colour]

    @classmethod
    def of(cls, caption: str, picture: Picture) -> Self:
        png = picture.png(stride=-(-max(picture.values.shape) // _LONGEST_SIDE))
        marks = {name: colour for name, (colour, _) in picture.marks.items()}
        return cls(caption, base64.b64encode(png).decode(), picture.scale, marks)


def chart(
    caption: str, x_name: str, x: Sequence[float], y_name: str, lines: Mapping[str, ArrayLike]
) -> Figure:
    from matplotlib.figure import Figure as Canvas

    canvas, png = Canvas((4, 4), dpi=160, layout="constrained"), io.BytesIO()
    axes = canvas.add_subplot(xlabel=x_name, ylabel=y_name)
    for (name, y), style in zip(lines.items(), cycle(("-", "o", "x", "s"))):
        axes.plot(x, y, style, label=name, fillstyle="none")
    axes.legend()
    axes.grid(alpha=0.3)
    canvas.savefig(png, format="png")
    return Figure(caption, base64.b64encode(png.getvalue()).decode(), None, {})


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
