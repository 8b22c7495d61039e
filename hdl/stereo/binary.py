"""Marr and Poggio's network as a datapath. `amacrine.models.stereo.binary` has the equation."""

from operator import add, and_

from amaranth.hdl import Cat, Const, Mux, Value

from amacrine.hdl.lines import lines_up
from amacrine.hdl.logic import folded, tabulated
from amacrine.hdl.pipeline import Pipeline, Timed
from amacrine.hdl.stereo.sight import within_line
from amacrine.hdl.trees import tree
from amacrine.hdl.window import Column, square
from amacrine.models.fixed_point import Q
from amacrine.models.stereo.parameters import StereoParameters

# Single bits that are added up in one cycle.
_BITS_A_CYCLE = 7


class BinaryPipeline(Pipeline):
    """One stage an iteration. The state is a word with a bit for each disparity.

    i: a left and a right pixel.
    o: the least disparity that fires; whether exactly one does; whether several do.

    Each stage makes N⁰ anew from the two dots, which go down the line buffers beside the state.
    """

    def __init__(self, parameters: StereoParameters, max_width: int) -> None:
        output, bits = parameters.disparity_format, parameters.pixel_format.bits
        super().__init__(Q(2 * bits), output, max_width, len(parameters.flags))
        self._parameters, self._word = parameters, (0, (1 << parameters.disparities) - 1)

        dots = self.register("dots", lambda pair: Cat(pair[bits - 1], pair[-1]), self.pixel, span=(0, 3))
        start = self._start("start", dots, 3)
        cells, inside = (
            self.register("start", and_, start, self._seen("start", start.cycle), span=self._word),
            self.inside,
        )
        for iteration in range(1, parameters.iterations + 1):
            name = f"iteration{iteration}"
            column = Column(self, name, cells, inside, parameters.radius)
            dots = self.later(dots, cells.cycle - max(-parameters.min_disparity, 0))
            dots = lines_up(self, f"{name}_dots", dots, parameters.radius)
            cells, inside = self._update(name, column, dots), column.inside

        # Each entry: whether any fires, whether several do, and the least that does.
        entries = [
            self.wire(
                "entry",
                lambda x, k=k: Cat(x[k], 0, Const(k)),
                cells,
                span=(0, 4 * parameters.disparities - 1),
            )
            for k in range(parameters.disparities)
        ]

        def merge(a: Value, b: Value) -> Value:
            return Cat(a[0] | b[0], a[1] | b[1] | (a[0] & b[0]), Mux(b[0] & ~a[0], b[2:], a[2:]))

        found = tree(self, "found", merge, entries, 4, entries[0].span)
        disparity = self.register(
            "disparity",
            lambda x: (x[2:] + parameters.min_disparity).shift_left(output.fraction_bits),
            found,
            span=(output.low, output.high),
        )
        flags = [self.wire("one", lambda x: x[0] & ~x[1], found), self.wire("several", lambda x: x[1], found)]
        self.finish(disparity, inside, parameters.radius * parameters.iterations, flags)

    def _start(self, name: str, dots: Timed, earliest: int) -> Timed:
        """N⁰, right only for cells in view."""
        left, right = self.split(f"{name}_dot", dots, [(0, 1)] * 2)
        return self.register(
            f"{name}_start",
            lambda left, *right: Cat(left & each for each in right),
            self.later(left, max(left.cycle, earliest)),
            *(right.neighbour(-d) for d in self._parameters.searched),
            span=self._word,
        )

    def _seen(self, name: str, cycle: int) -> Timed:
        steps = [-d for d in self._parameters.searched]
        return self.join(f"{name}_seen", within_line(self, f"{name}_seen", steps, cycle))

    def _count(self, name: str, bits: list[Timed]) -> Timed:
        groups = [bits[first : first + _BITS_A_CYCLE] for first in range(0, len(bits), _BITS_A_CYCLE)]
        sums = [
            self.register(name, lambda *x: folded(add, *x), *each, span=(0, len(each))) for each in groups
        ]
        return sums[0] if len(sums) == 1 else tree(self, name, add, sums, 3, (0, len(bits)))

    def _update(self, name: str, column: Column, dots: Timed) -> Timed:
        parameters = self._parameters
        each_bit = [(0, 1)] * parameters.disparities
        centre = column.taps[parameters.radius]
        # With cells out of view at 0, a right line of sight meets nothing from another row.
        own = self.register(f"{name}_own", and_, centre, self._seen(name, centre.cycle), span=self._word)
        cells = self.split(f"{name}_own", own, each_bit)
        on_left = self._count(f"{name}_left", cells)
        on_right = cells[0]
        for k in range(1, len(cells)):
            on_right = self.register(f"{name}_right", add, on_right, cells[k].neighbour(k), span=(0, k + 1))

        around = square(self, name, column, parameters.radius)
        cycle = max(on_right.cycle, on_left.cycle, *(each.cycle for each in around.values()))
        words = [self._start(name, dots, 0), *(around[at] for at in parameters.disc)]
        cycle = max(cycle, words[0].cycle)
        exciting = [self.split(f"{name}_near", self.later(word, cycle), each_bit) for word in words]
        cells = self.split(f"{name}_cell", self.later(own, cycle), each_bit)

        needed = parameters.needed
        bits = max(len(needed) - 1, 1).bit_length()

        def need(rivals: Value) -> Value:
            return Mux(rivals[bits:].any(), needed[-1], tabulated(needed, rivals[:bits]))

        firing = []
        for k, cell in enumerate(cells):
            rivals = self.register(
                f"{name}_rivals",
                lambda left, right, own: left + right - Cat(0, own),
                on_left,
                on_right.neighbour(-k),
                cell,
                span=(0, 2 * len(cells) - 2),
            )
            excitation = self._count(f"{name}_excitation", [word[k] for word in exciting])
            least = self.register(f"{name}_need", need, rivals, span=(0, needed[-1]))
            firing.append(self.register(f"{name}_fires", lambda a, b: a >= b, excitation, least))
        word = self.join(name, firing)
        return self.register(name, and_, word, self._seen(f"{name}_out", word.cycle), span=self._word)
