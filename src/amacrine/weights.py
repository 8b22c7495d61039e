"""Weights, and their files: safetensors, with one entry of metadata that says what they are for."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from amacrine.files import PathLike, staged
from amacrine.images import reading
from amacrine.models.errors import InputError

FORMAT_VERSION = 1
SUFFIX = ".safetensors"
# One entry, as safetensors writes several in no fixed order.
_KEY = "amacrine"


@dataclass(frozen=True)
class Weights:
    """Named arrays for one system, and the values of those of its parameters that they depend on."""

    system: str
    parameters: dict[str, Any]
    tensors: dict[str, NDArray[Any]]

    @classmethod
    def read(cls, path: PathLike) -> Self:
        import safetensors

        with reading(path):
            try:
                # For the system's own words on a missing file or a folder.
                Path(path).open("rb").close()
                with safetensors.safe_open(os.fspath(path), "np") as file:
                    about = json.loads((file.metadata() or {})[_KEY])
                    if (version := about["format_version"]) != FORMAT_VERSION:
                        raise InputError(
                            f"its format_version is {version!r}, and this release reads {FORMAT_VERSION}; "
                            "upgrade amacrine"
                        )
                    names = file.keys()
                    return cls(
                        str(about["system"]),
                        dict(about["parameters"]),
                        {name: file.get_tensor(name) for name in names},
                    )
            except safetensors.SafetensorError as error:
                raise InputError(
                    f"not a whole safetensors file ({error}); copy it again, or train again"
                ) from None
            except InputError:
                raise
            except (KeyError, TypeError, ValueError):
                raise InputError(
                    "these weights are not amacrine's; give a file that `amacrine train` wrote"
                ) from None

    def content(self) -> bytes:
        import safetensors.numpy

        about = {"format_version": FORMAT_VERSION, "system": self.system, "parameters": self.parameters}
        tensors = {name: np.array(tensor, order="C") for name, tensor in self.tensors.items()}
        return safetensors.numpy.save(tensors, {_KEY: json.dumps(about)})

    def save(self, path: PathLike) -> None:
        with staged(Path(path).parent, [Path(path).name]) as folder:
            (folder / Path(path).name).write_bytes(self.content())
