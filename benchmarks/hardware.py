"""Retina cores on the ECP5-85F after place and route, with three seeds each."""

import tempfile
from concurrent.futures import ThreadPoolExecutor

from timing import heading, row

import amacrine

CORES = [(640, 480, 4, 0.02), (1920, 1080, 2, 0.02), (1920, 1080, 4, 0.02), (640, 480, 4, 0.1)]


def place(job):
    (width, height, space_constant, tolerance), seed = job
    with tempfile.TemporaryDirectory() as folder:
        amacrine.Retina(space_constant=space_constant, tolerance=tolerance).generate(folder, width, height)
        return amacrine.synth(folder, seed=seed)


if __name__ == "__main__":
    heading("Frame", "L", "Tolerance", "MHz, seeds 1 to 3", "Frames/s", "LUTs", "Flip-flops", "Block RAMs")
    with ThreadPoolExecutor(2) as pool:
        results = pool.map(place, [(core, seed) for core in CORES for seed in (1, 2, 3)])
        for width, height, *parameters in CORES:
            first, *_ = runs = [next(results) for _ in range(3)]
            clocks = ", ".join(f"{run.fmax_mhz:.0f}" for run in runs)
            row(
                f"{width}×{height}",
                *parameters,
                clocks,
                f"{first.frames_per_second:.0f}",
                first.luts,
                first.ffs,
                first.brams,
            )
    print(f"\n{first.tools}")
