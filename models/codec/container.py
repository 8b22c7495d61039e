"""The .amz file: a header, the range coder's words, and a checksum."""

import struct
import zlib
from dataclasses import astuple, dataclass
from typing import Self

from amacrine.models.errors import InputError
from amacrine.models.pca.parameters import INPUTS
from amacrine.models.pixels import MAX_PIXELS, TOO_LARGE

MAGIC, FORMAT_VERSION = b"AMZ", 1
# The finest step gives back the very pixels, or next to it.
FINEST_STEP, COARSEST_STEP = 0.25, 2.0**22

_FIELDS = struct.Struct("<IIBBBfH")
_START, _CHECKSUM = len(MAGIC) + 1, 4
# The words are padded to one for this many samples, so that a few bytes cannot claim a vast image.
_SAMPLES_A_WORD = 1 << 14


@dataclass(frozen=True)
class Header:
    width: int
    height: int
    channels: int
    bits: int
    neurons: int
    step: float
    # Against the original, in hundredths of a dB.
    psnr: int

    def file(self, words: bytes) -> bytes:
        content = (
            MAGIC + bytes([FORMAT_VERSION]) + _FIELDS.pack(*astuple(self)) + words.ljust(self._least, b"\0")
        )
        return content + zlib.crc32(content).to_bytes(_CHECKSUM, "little")

    @classmethod
    def read(cls, content: bytes) -> tuple[Self, bytes]:
        """The header and the words, once the file has been found whole and plausible."""
        if not content or not MAGIC.startswith(content[: len(MAGIC)]):
            raise InputError("not an .amz file; give one that `amacrine compress` wrote")
        body, words = content[:-_CHECKSUM], content[_START + _FIELDS.size : -_CHECKSUM]
        if len(body) < _START + _FIELDS.size or zlib.crc32(body) != int.from_bytes(
            content[-_CHECKSUM:], "little"
        ):
            raise InputError("the file is cut short or damaged, as its checksum is wrong; copy it again")
        if (version := content[len(MAGIC)]) != FORMAT_VERSION:
            raise InputError(
                f"its format is version {version}, and this release reads {FORMAT_VERSION}; upgrade amacrine"
            )
        header = cls(*_FIELDS.unpack_from(content, _START))
        claim = f"the file claims an image of {header.width}×{header.height}"
        if header.width * header.height > MAX_PIXELS:
            raise InputError(f"{claim}; {TOO_LARGE}")
        if len(words) < header._least or not header.width * header.height:
            raise InputError(f"{claim}, which its {len(content)} bytes cannot hold; compress the image again")
        sound = header.channels in (1, 3) and 8 <= header.bits <= 16 and header.neurons <= INPUTS
        if not sound or len(words) % 4 or not FINEST_STEP <= header.step <= COARSEST_STEP:
            raise InputError("the file's header is impossible; compress the image again")
        return header, words

    @property
    def white(self) -> int:
        return (1 << self.bits) - 1

    @property
    def _least(self) -> int:
        return 4 * (self.width * self.height * self.channels // _SAMPLES_A_WORD)
