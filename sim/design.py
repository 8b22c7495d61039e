"""What a simulation knows of a core."""

from dataclasses import dataclass

# The registers in every core's top module that hold the frame's size.
SIZE_REGISTERS = ("frame_width", "frame_height")


@dataclass(frozen=True)
class Design:
    """A core's Verilog, its ports, its largest frame, and its timing as `amacrine.hdl.shell` states it."""

    top: str
    verilog: bytes
    ports: tuple[str, ...]
    width: int
    height: int
    latency_lines: int
    latency_cycles: int
    line_period: int

    def cycles(self, width: int, height: int) -> int:
        """The most that one frame takes, from first pixel in to last result out, when nothing stalls."""
        return (height + self.latency_lines) * max(width, self.line_period) + self.latency_cycles
