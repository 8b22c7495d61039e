"""The `compress` and `decompress` verbs."""

import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from amacrine.files import PathLike
from amacrine.images import Image, blaming, read_array, reading, write_image
from amacrine.models.errors import InputError
from amacrine.models.parameters import parameter, spelled
from amacrine.models.pca.parameters import INPUTS
from amacrine.models.pixels import PixelParameters, grey
from amacrine.outputs import staged_outputs
from amacrine.sim import progress

SUFFIX = ".amz"
IMAGE_FORMATS = (".png", ".tiff", ".tif", ".pnm", ".npy")


@dataclass(frozen=True, kw_only=True)
class CodecParameters(PixelParameters):
    bpp: float | None = parameter(None, float, 1e-4, 1e4, "the most bits a pixel, over the whole file")
    psnr: float | None = parameter(None, float, 1, 200, "instead, the least PSNR in dB")
    neurons: int = parameter(8, int, 0, INPUTS, "the vectors that are learned; the rest come from the DCT")

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.bpp is None) == (self.psnr is None):
            raise InputError(f"give either {spelled('bpp')} or {spelled('psnr')}")


@dataclass(frozen=True)
class Compression:
    """An .amz file's bytes, and their figures. `psnr` is over all channels, and is 200 for an exact copy."""

    content: bytes
    bpp: float
    psnr: float
    seconds: float


@dataclass(frozen=True)
class Decompression:
    """A grey or RGB image in uint8 or uint16. `psnr` is what the encoder measured."""

    image: NDArray[Any]
    bpp: float
    psnr: float
    seconds: float


def compress(image: Image, output: PathLike | None = None, **parameters: float | None) -> Compression:
    """Code a grey or colour image, to either `bpp` or `psnr`. See `CodecParameters`."""
    from amacrine.models.codec.coding import encode

    settings = CodecParameters.from_values(parameters)
    with staged_outputs({} if output is None else {"file": output}, [image], (SUFFIX,)) as files:
        array, start = read_array(image), time.perf_counter()
        with blaming(image), progress.step("Compressing", slow=False) as report:
            light = grey(array)
            is_colour = array.ndim == 3 and array.shape[2] >= 3
            settings = settings.fitted_to(light)
            planes = [grey(array[..., channel]) for channel in range(3)] if is_colour else [light]
            samples, bits = np.dstack([settings.codes(each) for each in planes]), settings.pixel_format.bits
            content, psnr = encode(samples, bits, settings.neurons, settings.bpp, settings.psnr, report)
        for file in files.values():
            file.write_bytes(content)
    return Compression(content, 8 * len(content) / light.size, psnr, time.perf_counter() - start)


def decompress(source: PathLike | bytes, output: PathLike | None = None) -> Decompression:
    """Decode an .amz file, or its bytes. Every machine gives the same pixels."""
    from amacrine.models.codec.coding import decode

    names = [] if isinstance(source, bytes) else [source]
    with staged_outputs({} if output is None else {"image": output}, names, IMAGE_FORMATS) as files:
        with reading(*names):
            content = source if isinstance(source, bytes) else Path(source).read_bytes()
            start = time.perf_counter()
            header, samples = decode(content)
        image, seconds = samples if header.channels > 1 else samples[..., 0], time.perf_counter() - start
        for file in files.values():
            write_image(file, image)
    return Decompression(image, 8 * len(content) / (header.width * header.height), header.psnr / 100, seconds)
