"""Any beats through a core in the native harness, beside its model."""

import numpy as np

from amacrine.generation import cached_core
from amacrine.sim.beats import framed, repaired
from amacrine.sim.native import Simulation
from amacrine.words import golden


def assert_stream_is_exact(system, largest, beats, width, height, weights=None, **stalls):
    """The results of all frames, and the weights after them."""
    design = cached_core(system, *largest).design()
    settings = {name: each.reset for name, each in system.settings.items()}
    frames, _ = repaired(beats, width, height)
    expected, words = [], system.words() if weights is None else weights
    for frame in frames:
        output, words = golden(system, frame, words, settings)
        expected.append(framed(output))
    expected = np.concatenate(expected)

    with Simulation(design) as simulation:
        simulation.set(frame_width=width, frame_height=height)
        if weights is not None:
            simulation.weights = weights
        output, _ = simulation.stream(
            beats, len(expected), len(frames) * design.cycles(width, height), **stalls
        )
        np.testing.assert_array_equal(output, expected)
        np.testing.assert_array_equal(simulation.weights, words)
