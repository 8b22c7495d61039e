"""Two dense layers on lines of inputs, with a multiplier for each hidden unit in each.

Hidden unit j runs j cycles behind the first. Their sums then come out one after another, and share one
activation; and the output layer's adders form a chain.
"""

from amaranth.hdl import Mux, Value

from amacrine.hdl.blocks import BlockPipeline
from amacrine.hdl.fixed_point import round_shift, saturate
from amacrine.hdl.pipeline import Span, Timed
from amacrine.hdl.trees import select
from amacrine.hdl.weights import READ_CYCLES
from amacrine.models.dense import layers as d
from amacrine.models.dense.layers import Layer, stride
from amacrine.models.fixed_point import Q


def two_layers(pipe: BlockPipeline, x: Timed, q: Q, hidden: Layer, output: Layer) -> Timed:
    """Output k at a line's place k, for inputs in the format `q`. Of the layers only the form counts.

    The weights lie on the bus as `amacrine.models.dense.layers.to_words` has them.
    """
    (units, inputs), outputs = hidden.weights.shape, len(output.bias)
    second = units * stride(inputs)
    biases = second + (units + 1) * stride(outputs)

    def table(name: str, place: int, count: int, index: Timed, cycle: int) -> Timed:
        weight, writer = pipe.weights.ram(
            name, place, stride(count), d.WEIGHT, pipe.later(index, cycle - READ_CYCLES)
        )
        writer.by_bus()
        return weight

    sums, index = [], pipe.position("hidden_x", max(x.cycle - READ_CYCLES, 2))
    for j in range(units):
        weight = table(f"unit{j}_in", j * stride(inputs), inputs, index, index.cycle + READ_CYCLES + j)
        product = pipe.multiply(f"unit{j}_term", weight, x)
        bias = pipe.weights.register(f"unit{j}_bias", biases + j, d.WEIGHT).shift_left(q.fraction_bits)
        total = pipe.recur(
            f"unit{j}_sum",
            lambda total, term, first, bias=bias: Mux(first, bias, total) + term,
            product,
            pipe.first,
            span=_times(product.span, inputs + 1),
        )
        sums.append(total.neighbour(inputs - 1 - j))
    total = select(pipe, "sums", pipe.position("unit_x", sums[0].cycle), sums)
    activity, q = _activated(pipe, "hidden", total, q, hidden)

    held = [pipe.held(f"unit{j}", activity, j) for j in range(units)]
    index = pipe.position("output_x", held[0].cycle - READ_CYCLES)
    bias = table("output_bias", second + units * stride(outputs), outputs, index, held[0].cycle + 1)
    total = pipe.wire(
        "output_bias",
        lambda x: x.shift_left(q.fraction_bits),
        bias,
        span=_times(bias.span, 1 << q.fraction_bits),
    )
    for j, unit in enumerate(held):
        weight = table(f"unit{j}_out", second + j * stride(outputs), outputs, index, unit.cycle)
        product = pipe.multiply(f"unit{j}_share", weight, unit)
        span = (total.span[0] + product.span[0], total.span[1] + product.span[1])
        total = pipe.register(f"output_sum{j}", lambda a, b: a + b, total, product, span=span)
    return _activated(pipe, "output", total, q, output)[0]


def _times(span: Span, count: int) -> Span:
    return span[0] * count, span[1] * count


def _activated(pipe: BlockPipeline, name: str, total: Timed, q: Q, layer: Layer) -> tuple[Timed, Q]:
    bits = q.fraction_bits + d.WEIGHT.fraction_bits - d.SUM.fraction_bits
    span = (total.span[0] >> bits, (total.span[1] >> bits) + 1)
    rounded = pipe.register(f"{name}_rounded", lambda x: round_shift(x, bits), total, span=span)
    limits = d.SIGMOID_INPUT if layer.is_sigmoid else d.SUM
    span = (limits.low, limits.high)
    z = pipe.register(f"{name}_sum", lambda x: saturate(x, *span), rounded, span=span)
    if not layer.is_sigmoid:
        return z, d.SUM

    def knot(z: Value) -> Value:
        return z[d.BETWEEN_BITS :] ^ 1 << d.KNOT_BITS - 1

    index = pipe.wire(f"{name}_knot", knot, z, span=(0, (1 << d.KNOT_BITS) - 1))
    along = pipe.wire(f"{name}_along", lambda z: z[: d.BETWEEN_BITS], z, span=(0, (1 << d.BETWEEN_BITS) - 1))
    base = pipe.look_up(f"{name}_base", d.KNOTS[:-1].tolist(), index)
    rise = pipe.multiply(
        f"{name}_rise", pipe.look_up(f"{name}_slope", (d.KNOTS[1:] - d.KNOTS[:-1]).tolist(), index), along
    )
    activity = pipe.register(
        name, lambda a, b: a + round_shift(b, d.BETWEEN_BITS), base, rise, span=(0, int(d.KNOTS[-1]))
    )
    return activity, d.ACTIVITY
