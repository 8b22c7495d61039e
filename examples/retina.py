"""A photograph through the retina's three backends, and then a 1080p core in build/retina."""

import numpy as np
from skimage.data import astronaut

import amacrine

retina = amacrine.Retina(space_constant=4)
exact = retina.run(astronaut(), backend="float")
golden = retina.run(astronaut())
hardware = retina.run(astronaut(), backend="rtl")

print(f"fixed differs from float by {np.abs(golden - exact).max():.4f} at most")
assert np.array_equal(hardware, golden)

core = retina.generate("build/retina", width=1920, height=1080)
print(f"{core.verilog} holds the module {core.top}")
