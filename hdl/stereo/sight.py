"""Which cells have a pixel in the right image."""

from amaranth.hdl import Value

from amacrine.hdl.pipeline import Pipeline, Timed


def within_line(pipe: Pipeline, name: str, steps: list[int], cycle: int) -> list[Timed]:
    """For each step, whether the pixel that many places on is in the same line. All are low between lines."""
    before = pipe.position(f"{name}_x", cycle - 1)
    # Only made where a step needs it.
    remaining = pipe.later(pipe.remaining, cycle - 1) if max(steps) > 0 else before

    def holds(step: int) -> Timed:
        def logic(valid: Value, count: Value) -> Value:
            return valid & (count > step if step > 0 else count >= -step) if step else valid

        return pipe.register(name, logic, pipe.valid, remaining if step > 0 else before)

    return [holds(step) for step in steps]
