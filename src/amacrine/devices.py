"""The FPGAs that `synth` knows."""

from dataclasses import dataclass

RESOURCES = {"luts": "LUTs", "ffs": "flip-flops", "brams": "block RAMs", "dsps": "multipliers"}


@dataclass(frozen=True)
class Device:
    """`cells` gives each resource's cells as a pattern, with what each of them counts for."""

    part: str
    synthesis: str
    cells: dict[str, dict[str, int]]
    # The family and options for nextpnr, and the clock that it aims at. Without them Yosys alone counts.
    family: str | None = None
    placement: tuple[str, ...] = ()
    target_mhz: int = 0


def _ecp5(size: int) -> Device:
    cells = {
        "luts": {"TRELLIS_COMB": 1},
        "ffs": {"TRELLIS_FF": 1},
        "brams": {"DP16KD": 1},
        "dsps": {"MULT18X18D": 1},
    }
    # In pipelines this shallow, wider look-up tables only cost area. The clock is that of 1080p60.
    options = (f"--{size}k", "--package", "CABGA381", "--speed", "8")
    return Device(f"LFE5U-{size}F-8BG381", "synth_ecp5 -nowidelut", cells, "ecp5", options, 150)


def _ice40(part: str, size: str, package: str, multipliers: bool) -> Device:
    cells = {
        "luts": {"ICESTORM_LC": 1},
        "ffs": {"SB_DFF.*": 1},
        "brams": {"ICESTORM_RAM": 1},
        "dsps": {"ICESTORM_DSP": 1},
    }
    return Device(
        part, "synth_ice40" + " -dsp" * multipliers, cells, "ice40", (f"--{size}", "--package", package), 50
    )


DEVICES = {f"ecp5-{size}f": _ecp5(size) for size in (85, 45, 25)} | {
    "ice40-up5k": _ice40("iCE40UP5K-SG48", "up5k", "sg48", True),
    "ice40-hx8k": _ice40("iCE40HX8K-CT256", "hx8k", "ct256", False),
    "xc7": Device(
        "Xilinx 7-series, not placed",
        "synth_xilinx -family xc7 -flatten -noiopad",
        {
            "luts": {"LUT[1-6]|INV|SRLC?(16|32)E": 1, "RAM(32|64)X1D": 2, "RAM(32|64)M|RAM128X1D": 4},
            "ffs": {"FD[RSCP]E": 1},
            "brams": {"RAMB18E1": 1, "RAMB36E1": 2},
            "dsps": {"DSP48E1": 1},
        },
    ),
}
DEFAULT_DEVICE = "ecp5-85f"
