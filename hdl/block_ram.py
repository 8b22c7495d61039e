"""An estimate of the ECP5 block RAMs that a core's Verilog needs, by the costs that Yosys weighs."""

import math
import re

from amacrine.hdl.verilog import READ_FIRST

# The widths and depths of a block RAM. The last has one port for reads and one for writes.
_SHAPES = ((1, 16384), (2, 8192), (4, 4096), (9, 2048), (18, 1024), (36, 512))
# The costs of a block RAM, of a 16×4 RAM in LUTs, of a ROM's bit in LUTs, and of a bit of multiplexer.
_BLOCK, _SMALL, _ROM_BIT, _MUX = 128, 4, 1 / 16, 0.5


def estimate(verilog: str) -> int:
    memories = re.findall(r"reg \[(\d+):0\] (\w+) +\[(\d+):0\];\n( *initial)?", verilog)
    return sum(_blocks(int(bit) + 1, int(last) + 1, name, bool(rom)) for bit, name, last, rom in memories)


def _blocks(width: int, depth: int, name: str, is_rom: bool) -> int:
    def tiling(shape: tuple[int, int], cost: int) -> tuple[float, int]:
        banks = math.ceil(depth / shape[1])
        count = math.ceil(width * banks / shape[0])
        return count * cost + (banks - 1) * (width + 1) * _MUX, count

    cost, count = min(tiling(shape, _BLOCK) for shape in _SHAPES[: -1 if name.endswith(READ_FIRST) else None])
    return 0 if (width * depth * _ROM_BIT if is_rom else tiling((4, 16), _SMALL)[0]) < cost else count
