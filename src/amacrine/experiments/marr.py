"""Marr and Poggio's cooperative network on a random-dot stereogram."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from amacrine.experiments import Claim
from amacrine.models.result import Result
from amacrine.models.stereo.stereogram import random_dots, wedding_cake
from amacrine.pictures import BLACK, Picture, Scale
from amacrine.report import Figure, Section
from amacrine.systems.stereo import Stereo

_SIDE, _SEARCHED, _TIERS = 256, range(-3, 4), range(-3, 4, 2)
_CLAIMED, _LAST = 10, 14


def run(folder: Path, seed: int) -> tuple[list[Claim], Section]:
    dots = random_dots(wedding_cake(_SIDE, _SIDE, _TIERS), density=0.5, seed=seed)
    network = partial(Stereo, network="binary", disparities=len(_SEARCHED), min_disparity=_SEARCHED[0])
    states = [network(iterations=n).simulate(dots.left, dots.right).flagged for n in range(_LAST + 1)]

    def percent(pixels: Any, among: Any = dots.visible) -> float:
        return 100 * float(np.mean(pixels[among]))

    def right(state: Result) -> float:
        return percent(state.flags["matched"] & (state.values == dots.disparity))

    start, end, last = states[0], states[_CLAIMED], states[_LAST]
    claim = partial(Claim, "marr")
    claims = [
        claim(
            "The network starts with all possible matches, false ones too",
            "% of dots at which several cells fire at first",
            percent(start.flags["several"], dots.left > 0),
            low=90,
        ),
        claim(
            "It solves the stereogram in about ten iterations",
            f"% of visible pixels right after {_CLAIMED}",
            right(end),
            low=99,
        ),
        claim(
            "Its state is then stable",
            f"% of visible pixels that differ between iterations {_CLAIMED} and {_LAST}",
            percent((end.values != last.values) | (end.flags["matched"] != last.flags["matched"])),
            high=1,
        ),
        claim(
            "At hidden contours no cell or several may fire",
            "% of hidden pixels without exactly one",
            percent(~end.flags["matched"], ~dots.visible),
            low=25,
        ),
    ]

    views = {"left": Picture(dots.left, Scale(0, 255)), "right": Picture(dots.right, Scale(0, 255))}
    for name, view in views.items():
        (folder / f"marr-{name}.png").write_bytes(view.png())
    pictures = {
        f"iteration {n}: {right(state):.1f}% right": network().picture(state)
        for n, state in enumerate(states)
    }
    truth = Picture(
        dots.disparity, network().picture(end).scale, {"hidden from the right": (BLACK, ~dots.visible)}
    )
    facts = {
        "Source": "Kröse and van der Smagt, An Introduction to Neural Networks, 9.5.1, after Marr (1982)",
        "Stereogram": f"{_SIDE} × {_SIDE}, 50% dots, tiers at disparities {list(_TIERS)}, seed {seed}",
        "Network": repr(network()),
    }
    figures = [Figure.of(*each) for each in (views | {"truth": truth} | pictures).items()]
    return claims, Section("Marr and Poggio's cooperative stereo", facts, figures)
