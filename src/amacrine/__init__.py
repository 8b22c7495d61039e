"""Early-vision neural networks as FPGA cores that can be trusted bit for bit."""

from amacrine.demonstration import demo
from amacrine.images import read_image
from amacrine.models.errors import AmacrineError, CheckError, InputError, ToolError
from amacrine.reproduction import reproduce
from amacrine.synthesis import synth
from amacrine.system import System
from amacrine.systems import list_systems, verify
from amacrine.systems.retina import Retina
from amacrine.systems.stereo import Stereo

__all__ = [
    "AmacrineError",
    "CheckError",
    "InputError",
    "Retina",
    "Stereo",
    "System",
    "ToolError",
    "demo",
    "list_systems",
    "read_image",
    "reproduce",
    "synth",
    "verify",
]
