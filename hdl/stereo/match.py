"""The graded network's input: features of both views, and how well each cell's two pixels match."""

from dataclasses import dataclass
from operator import add

from amaranth.hdl import Cat, Mux, Value

from amacrine.hdl.fixed_point import round_shift, saturate
from amacrine.hdl.logic import exceeds, folded, tabulated
from amacrine.hdl.pipeline import Pipeline, Timed
from amacrine.hdl.stereo.sight import within_line
from amacrine.hdl.weighted_sum import weighted_sum
from amacrine.hdl.window import Column, square
from amacrine.models.stereo import constants as c
from amacrine.models.stereo.parameters import StereoParameters

_WHITE = (1 << c.GREY_BITS) - 1
_BINOMIAL = {-1: 1, 0: 2, 1: 1}
# Census bits that are compared and counted in one cycle.
_BITS_A_CYCLE = 6

Window = dict[tuple[int, int], Timed]


@dataclass(frozen=True)
class Matches:
    """cells: the match of each disparity.
    leak: two bits, high if the step from the pixel on the left is at most FLAT, and at most EDGE.
    shade: of the left pixel.
    inside: high on the frame's lines, which come WINDOW lines late.
    """

    cells: list[Timed]
    leak: Timed
    shade: Timed
    inside: Timed


def matches(pipe: Pipeline, parameters: StereoParameters) -> Matches:
    bits = parameters.pixel_format.bits
    leading = pipe.wire(
        "greys",
        lambda pair: Cat(pair[:bits][-c.GREY_BITS :], pair[-c.GREY_BITS :]),
        pipe.pixel,
        span=(0, (1 << 2 * c.GREY_BITS) - 1),
    )
    column = Column(pipe, "pair", leading, pipe.inside, c.WINDOW)
    around = square(pipe, "pair", column, c.WINDOW)
    cycle = max(each.cycle for each in around.values())
    pairs = {
        at: pipe.split("grey", pipe.later(each, cycle), [(0, _WHITE)] * 2) for at, each in around.items()
    }
    left, right = ({at: pair[side] for at, pair in pairs.items()} for side in (0, 1))

    features = _features(pipe, "left", left)
    spans = [each.span for each in features]
    theirs = pipe.join("right", _features(pipe, "right", right))
    # Negative disparities look ahead in the right image, so the left one waits.
    cycle = theirs.cycle + max(-parameters.min_disparity, 0)
    ours = pipe.split("left", pipe.later(pipe.join("left", features), cycle), spans)
    costs = [
        _cost(
            pipe,
            f"cell{k}",
            ours,
            pipe.split(f"cell{k}_right", pipe.later(theirs.neighbour(-d), cycle), spans),
        )
        for k, d in enumerate(parameters.searched)
    ]

    def match(cost: Value, seen: Value) -> Value:
        table = [left >> c.MATCH_SHIFT for left in range(c.PERFECT, -1, -1)]
        return Mux(seen, tabulated(table, cost), c.UNSEEN)

    seen = within_line(pipe, "seen", [-d for d in parameters.searched], costs[0].cycle)
    span = (0, c.PERFECT >> c.MATCH_SHIFT)
    cells = [
        pipe.register(f"cell{k}_match", match, *each, span=span)
        for k, each in enumerate(zip(costs, seen, strict=True))
    ]
    return Matches(cells, _leak(pipe, left), ours[-1], column.inside)


def _features(pipe: Pipeline, name: str, window: Window) -> list[Timed]:
    """Census, gradient and shade."""
    census = pipe.register(
        f"{name}_census",
        lambda centre, *others: Cat(exceeds(other, centre) for other in others),
        *(window[at] for at in ((0, 0), *c.CENSUS)),
        span=(0, (1 << len(c.CENSUS)) - 1),
    )
    sobel = weighted_sum(
        pipe,
        f"{name}_sobel",
        [(window[y, x], x * weight) for y, weight in _BINOMIAL.items() for x in (1, -1)],
    )
    span = (-c.GRADIENT_LIMIT, c.GRADIENT_LIMIT - 1)
    gradient = pipe.register(
        f"{name}_gradient", lambda x: saturate(x.shift_right(c.GRADIENT_SHIFT), *span), sobel, span=span
    )
    shade = pipe.wire(
        f"{name}_shade", lambda x: x[c.SHADE_SHIFT :], window[0, 0], span=(0, _WHITE >> c.SHADE_SHIFT)
    )
    return [census, gradient, shade]


def _cost(pipe: Pipeline, name: str, ours: list[Timed], theirs: list[Timed]) -> Timed:
    unlike = pipe.wire(f"{name}_unlike", lambda a, b: a ^ b, ours[0], theirs[0], span=ours[0].span)
    terms = [
        pipe.register(
            f"{name}_census",
            lambda x, first=first: folded(add, *x[first : first + _BITS_A_CYCLE]),
            unlike,
            span=(0, _BITS_A_CYCLE),
        )
        for first in range(0, len(c.CENSUS), _BITS_A_CYCLE)
    ]
    for a, b, cap in zip(ours[1:], theirs[1:], (c.GRADIENT_CAP, c.SHADE_CAP), strict=True):
        difference = weighted_sum(pipe, f"{name}_difference", [(a, 1), (b, -1)])
        terms.append(
            pipe.register(f"{name}_capped", lambda x, cap=cap: _capped(x, cap), difference, span=(0, cap))
        )
    return weighted_sum(pipe, f"{name}_cost", [(term, 1) for term in terms])


def _capped(difference: Value, cap: int) -> Value:
    """min(|difference|, cap), from tables of its lowest bits: comparisons would each take a carry chain."""
    bits = cap.bit_length()
    low, high = Cat(difference[:bits], difference[-1]), difference[bits:]
    table = [min(abs(x), cap) for x in (*range(1 << bits), *range(-1 << bits, 0))]
    return Mux(high.all() | ~high.any(), tabulated(table, low), cap)


def _leak(pipe: Pipeline, window: Window) -> Timed:
    products = [(window[y, x], _BINOMIAL[y] * _BINOMIAL[x]) for y in _BINOMIAL for x in _BINOMIAL]
    smooth = pipe.register(
        "smooth", lambda x: round_shift(x, 4), weighted_sum(pipe, "smooth_sum", products), span=(0, _WHITE)
    )
    step = pipe.register("step", lambda a, b: abs(a - b), smooth, smooth.neighbour(-1), span=(0, _WHITE))
    return pipe.register(
        "leak", lambda x, first: Mux(first, 0, Cat(x <= c.FLAT, x <= c.EDGE)), step, pipe.first, span=(0, 3)
    )
