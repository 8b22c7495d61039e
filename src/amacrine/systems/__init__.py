"""Every system by name, and the verbs that look one up."""

from typing import TYPE_CHECKING, Any

from amacrine.files import PathLike
from amacrine.learning import WEIGHTS_FILE, Learner
from amacrine.models.errors import InputError
from amacrine.system import System
from amacrine.systems.autoencoder import Autoencoder
from amacrine.systems.pca import Pca
from amacrine.systems.retina import Retina
from amacrine.systems.stereo import Stereo

if TYPE_CHECKING:
    from amacrine.verification import Verification

SYSTEMS: dict[str, type[System[Any]]] = {system.name: system for system in (Retina, Stereo, Pca, Autoencoder)}


def list_systems() -> dict[str, dict[str, Any]]:
    """Each system's summary, inputs, unit, backends and parameters."""
    return {
        name: {
            "summary": (system.__doc__ or "").partition("\n")[0],
            "inputs": list(system.inputs),
            "unit": system.unit,
            "backends": list(system.backends),
            "learns": issubclass(system, Learner),
            "parameters": system.parameter_type.described(),
        }
        for name, system in SYSTEMS.items()
    }


def verify(
    folder: PathLike, *, sim: str | None = None, seed: int = 0, output: PathLike | None = None
) -> "Verification":
    """Run the cocotb bench on the Verilog that lies in a core folder, against the model in its core.json."""
    from amacrine.cores import Core
    from amacrine.images import blaming
    from amacrine.verification import verify_core

    core = Core.read(folder)
    with blaming(core.manifest):
        if core.system not in SYSTEMS:
            raise InputError(
                f"there is no system {core.system!r}; upgrade amacrine, or generate the core again"
            )
        kind = SYSTEMS[core.system]
        system = kind(**core.parameters)
    if issubclass(kind, Learner):
        system = kind(core.folder / WEIGHTS_FILE, **core.parameters)
    return verify_core(system, core, sim, seed, output)
