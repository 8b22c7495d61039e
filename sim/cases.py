"""The bench's tests as data: what to send a core, how to stall it, and what must come back."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from amacrine.models.fixed_point import Q
from amacrine.models.registers import FRAME_ERROR
from amacrine.sim.beats import LAST, USER, Beats, framed, lines, repaired
from amacrine.sim.design import Design

Words = NDArray[np.uint32]

# A minute under Verilator. A larger frame is cut to this many pixels.
_WHOLE_FRAME_PIXELS = 1920 * 1080


@dataclass(frozen=True)
class Model:
    """What the bench needs of a system."""

    # The format of an input word, and the weights after a reset.
    pixel: Q
    weights: Words
    # From a frame of input words, the weights and the registers: the output words, and the weights after.
    golden: Callable[[Beats, Words, Mapping[str, int]], tuple[Beats, Words]]
    # The input words of a frame such as the system is made for, by height and width; and other weights.
    scene: Callable[[np.random.Generator, int, int], Beats]
    random_weights: Callable[[np.random.Generator], Words]


@dataclass
class Burst:
    """Beats of one frame size, sent without waiting for the results in between."""

    width: int
    height: int
    beats: Beats
    # The shares of cycles in which the source and the sink stall.
    idle: float = 0
    back_pressure: float = 0
    # The sink takes nothing for as long as a frame would last, so that every buffer fills.
    blocked: bool = False
    # Reset the core after this many cycles, whatever it is doing, or else after the burst.
    reset_at: int | None = None
    reset_after: bool = False
    # Written before the burst: other registers than the size, and weights.
    settings: dict[str, int] = field(default_factory=dict)
    new_weights: Words | None = None
    # Pause the core first, and meddle with its registers while the frame is under way.
    meddle: bool = False
    read_weights: bool = False
    # Filled in from the model: the output frames, and `frame_error` and the weights after them.
    weights: Words | None = None
    expected: list[Beats] = field(default_factory=list)
    error: bool = False


def cases(design: Design, model: Model, seed: int, *, whole_frame: bool) -> dict[str, list[Burst]]:
    """Each test's bursts. Most use small frames, set in the core's size registers."""
    make = Stimulus(design, model, seed)
    # More pixels than the shell's two buffers hold, if their depths were each rounded up twofold. To fill
    # those of a block core takes as long as a whole frame.
    buffered = 4 * (
        design.width * (2 * design.block if whole_frame and design.block > 1 else 1) + design.latency_cycles
    )
    burst, width, height = make.burst, *make.size(13, 6 + design.block - 1)
    kinds = Stimulus.KINDS
    tests = {
        "frames_follow_back_to_back_at_one_pixel_a_clock": [
            burst(width + -width % design.block, height + -height % design.block, *kinds)
        ],
        "stalls_on_either_side_change_no_bit": [
            burst(width, height, "scene", "binary", idle=idle, back_pressure=back_pressure)
            for idle, back_pressure in ((0.6, 0), (0, 0.6), (0.3, 0.3))
        ],
        "frames_work_down_to_one_pixel": [
            burst(w, h, "noise", "noise", idle=0.2, back_pressure=0.2)
            for w, h in ((1, 1), (2, 3), (5, 1), (1, 4))
        ],
        "a_frame_larger_than_the_window_is_exact": [
            burst(design.latency_lines + 12, design.latency_lines + 2, "patches", "scene")
        ],
        "the_tallest_frame_survives_a_blocked_sink": [
            burst(2 + buffered // design.height, design.height, "noise", blocked=True)
        ],
        "the_widest_frame_survives_a_blocked_sink": [
            burst(design.width, 2 + buffered // design.width, "scene", blocked=True)
        ],
        "bad_framing_is_repaired_and_flagged": [
            Burst(width, height, beats, idle=0.2, back_pressure=0.2, reset_after=True)
            for beats in make.faults(width, height)
        ],
        "a_reset_in_mid_frame_leaves_no_trace": [
            *(
                burst(width, height, "noise", reset_at=cycle)
                for cycle in (width * height // 2 + 1, design.cycles(width, height) - width * height // 2)
            ),
            burst(width, height, "noise"),
        ],
    }
    least, greatest = (
        {name: getattr(each, end) for name, each in design.settings.items()} for end in ("low", "high")
    )
    tests["registers_take_effect_between_frames"] = [
        burst(width, height, "scene", meddle=True, back_pressure=0.2),
        burst(height, width, "scene", settings=greatest),
        Burst(width, height, make.faults(width, height)[-2], idle=0.2),
        burst(width, height, "scene", settings=least | {"errors": 0}),
        burst(width, height, "scene", settings={"errors": FRAME_ERROR}),
    ]
    if len(model.weights):
        stalls: dict[str, Any] = {"idle": 0.3, "back_pressure": 0.3}
        tests["weights_are_exact_across_frames_stalls_and_settings"] = [
            burst(27, 20, "scene", "binary", **stalls),
            burst(width, height, "scene", settings=least),
            burst(27, 20, "scene", settings=greatest, read_weights=True, **stalls),
        ]
        tests["written_weights_are_used_until_a_reset"] = [
            burst(
                27,
                20,
                "scene",
                "binary",
                new_weights=model.random_weights(make.random),
                read_weights=True,
                reset_after=True,
            ),
            burst(width, height, "scene"),
        ]
    if whole_frame:
        rows = _WHOLE_FRAME_PIXELS // design.width
        tests["a_whole_frame_is_exact"] = [
            burst(design.width, rows, "patches", back_pressure=0.05, read_weights=True)
        ]
    for bursts in tests.values():
        expect(bursts, design, model)
    return tests


def expect(bursts: list[Burst], design: Design, model: Model) -> None:
    """Fill in what must come of bursts that follow a reset."""
    resets = {name: each.reset for name, each in design.registers.items() if each.reset is not None}
    weights, registers, error = model.weights, resets, False
    for burst in bursts:
        frames, faulty = repaired(burst.beats, burst.width, burst.height)
        registers = registers | burst.settings
        weights = weights if burst.new_weights is None else burst.new_weights
        for frame in frames:
            output, weights = model.golden(frame & np.uint64(model.pixel.high), weights, registers)
            burst.expected.append(output)
        burst.weights, burst.error = weights, faulty or (error and not burst.settings.get("errors"))
        error = burst.error
        if burst.reset_after or burst.reset_at is not None:
            weights, registers, error = model.weights, resets, False


class Stimulus:
    KINDS = ("noise", "checkerboard", "white", "black", "binary")

    def __init__(self, design: Design, model: Model, seed: int) -> None:
        self._design, self._scene, self._pixel = design, model.scene, model.pixel
        self.random = np.random.default_rng(seed)

    def size(self, width: int, height: int) -> tuple[int, int]:
        return min(width, self._design.width), min(height, self._design.height)

    def burst(self, width: int, height: int, *kinds: str, **manner: Any) -> Burst:
        width, height = self.size(width, height)
        return Burst(
            width, height, np.concatenate([self._frame(kind, width, height) for kind in kinds]), **manner
        )

    def faults(self, width: int, height: int) -> list[Beats]:
        """Streams with one fault each and then a good frame, as far as the size allows the fault."""

        def frame(rows: int = height) -> Beats:
            return self._frame("noise", width, rows)

        def with_line(index: int, length: int) -> Beats:
            rows = lines(frame() & ~USER)
            rows[index] = self._frame("noise", max(length, 1), 1) & ~USER
            rows[0][0] |= USER
            return np.concatenate(rows)

        streams = [
            frame()[1:],  # no start: dropped, and no fault
            with_line(0, width // 2),
            with_line(-1, width - 1),
            with_line(height // 2, width + 3),
            with_line(-1, width + 1),
            frame(max(height - 2, 1)),
            frame(height + 2),
            frame()[: width * height // 2 + 2],
            frame() & ~LAST,
        ]
        return [np.concatenate([stream, frame()]) for stream in streams]

    def _frame(self, kind: str, width: int, height: int) -> Beats:
        random, bits, shape = self.random, self._pixel.bits, (height, width)
        y, x = np.indices(shape)
        # Half the pixels have their size drawn too, so that the dark end is well covered.
        noise = random.integers(0, 1 << bits, shape) >> random.integers(-bits, bits, shape).clip(0)
        white, scene = self._pixel.high, self._scene(random, height, width).astype(np.int64)
        words = {
            "noise": noise,
            "binary": random.integers(0, 2, shape) * white,
            "checkerboard": (x + y) % 2 * white,
            "white": np.full(shape, white),
            "black": np.zeros(shape, int),
            "scene": scene,
            "patches": np.select(
                [y < height // 4, y < height // 2], [noise, (x < width // 2) * white], scene
            ),
        }[kind]
        # The core must ignore the bits that pad a pixel to whole bytes.
        return framed(words | random.integers(0, 1 << self._pixel.padded_bits - bits, shape) << bits)
