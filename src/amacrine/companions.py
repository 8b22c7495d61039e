"""The files beside a core's Verilog: C header, datasheet, FuseSoC description, testbench and vectors."""

from importlib import metadata
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from amacrine.cores import Core
from amacrine.models.registers import BITS
from amacrine.sim.beats import DATA, LAST, USER, Beats, framed
from amacrine.sim.cases import Stimulus, expect
from amacrine.system import System
from amacrine.words import bench_model

# Each file's name after the core's, and its template.
_TEMPLATES = {
    "{}.h": "header.h",
    "{}.md": "datasheet.md",
    "{}.core": "fusesoc.core",
    "tb/{}_tb.v": "testbench.v",
}
# The largest frame in the vectors.
_WIDTH, _HEIGHT = 75, 21


def write_companions(system: System[Any], core: Core, folder: Path) -> None:
    design, model = core.design(), bench_model(system)
    burst = Stimulus(design, model, 0).burst(_WIDTH, _HEIGHT, "scene", "patches")
    expect([burst], design, model)
    vectors = {"s": burst.beats, "m": np.concatenate([framed(frame) for frame in burst.expected])}
    (folder / "tb").mkdir()
    for side, name in (("s", "input"), ("m", "expected")):
        text = _hexadecimal(vectors[side], core.ports[f"{side}_axis_tdata"]["bits"])
        (folder / "tb" / f"{core.top}_{name}.hex").write_text(text, newline="\n")

    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        trim_blocks=True,
        keep_trailing_newline=True,
        undefined=jinja2.StrictUndefined,
    )
    facts = {"core": core, "design": design, "bits": BITS, "burst": burst, "vectors": vectors}
    facts |= {"summary": system.summary(), "unit": system.unit, "version": metadata.version("amacrine")}
    facts |= {"result_shape": system.result_shape(core.height, core.width)}
    for name, template in _TEMPLATES.items():
        text = templates.get_template(template).render(facts)
        (folder / name.format(core.top)).write_text(text, encoding="utf-8", newline="\n")


def _hexadecimal(beats: Beats, bits: int) -> str:
    """A line for each beat: a digit with `tuser` in bit 1 and `tlast` in bit 0, and then `tdata`."""
    marks = 2 * (beats & USER > 0) + (beats & LAST > 0)
    return "".join(
        f"{mark}{word:0{bits // 4}x}\n" for mark, word in zip(marks, (beats & DATA).tolist(), strict=True)
    )
