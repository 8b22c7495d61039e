"""The commands' arguments and help. Flags come from the systems' parameters."""

import argparse
from collections.abc import Callable, Mapping
from typing import Any, NoReturn

import amacrine
from amacrine.cli import verbs
from amacrine.cli.verbs import MAPS, Answer, described
from amacrine.compression import IMAGE_FORMATS, CodecParameters
from amacrine.demonstration import DEFAULT_FOLDER
from amacrine.devices import DEFAULT_DEVICE, DEVICES
from amacrine.models.errors import InputError
from amacrine.models.parameters import Parameters, flag
from amacrine.reproduction import EXPERIMENTS
from amacrine.system import BACKENDS, DEFAULT_HEIGHT, DEFAULT_WIDTH, SEED
from amacrine.systems import SYSTEMS
from amacrine.truth import TRUTH_SCALE

_EXITS = "Exit codes: 0 done, 1 a check failed, 2 bad input or usage."
_IMAGES = "PNG, JPEG, TIFF, BMP, PNM, PFM or .npy"


class _Parameter(argparse.Action):
    """Gathers in `parameters` the flags that were given."""

    def __call__(self, _: Any, options: argparse.Namespace, value: Any, name: str | None = None) -> None:
        options.parameters = getattr(options, "parameters", {}) | {self.dest: value}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see `{self.prog} --help`")


def parser() -> argparse.ArgumentParser:
    top = _Parser(
        prog="amacrine", description=amacrine.__doc__, epilog=f"Start with `amacrine demo`. {_EXITS}"
    )
    commands = top.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def verb(
        action: Callable[[argparse.Namespace], Answer], summary: str, example: str
    ) -> argparse.ArgumentParser:
        name = action.__name__.rstrip("_")
        epilog = f"Example: amacrine {name} {example}"
        each = commands.add_parser(name, help=summary, description=summary, epilog=epilog, allow_abbrev=False)
        each.add_argument("--json", action="store_true", help="print one JSON object, and nothing else")
        each.set_defaults(verb=action)
        return each

    demo = verb(verbs.demo, "take real images through every backend, and verify a core", "-o demo")
    _add_output(
        demo, "DIR", f"where report.html and the cores go (default {DEFAULT_FOLDER})", default=DEFAULT_FOLDER
    )

    verb(verbs.list_, "show the systems, their backends and their parameters", "--json")

    run = verb(verbs.run, "simulate a system on an image", "retina photo.jpg -o contrast.png --backend rtl")
    _add_system(run, inputs=True)
    _add_output(run, "FILE", "the numbers as .npy, .pfm or .tiff, or a picture as .png", required=True)
    run.add_argument(
        "--backend", choices=BACKENDS, help="mathematics, golden model or Verilog (default fixed)"
    )

    for name, about in MAPS.items():
        run.add_argument(flag(name), metavar="FILE", help=about)

    train = verb(
        verbs.train, "learn weights from images", "pca a.png b.png -o weights.safetensors --neurons 8"
    )
    _add_system(train, inputs=True)
    _add_output(train, "FILE", "a .safetensors file, for --weights", required=True)
    train.add_argument("--backend", choices=BACKENDS, help="where pca learns (default fixed)")

    generate = verb(
        verbs.generate, "write a core's Verilog into a folder", "retina -o core --width 1920 --height 1080"
    )
    _add_system(generate, size=True)
    _add_output(generate, "DIR", "the core folder", required=True)
    generate.add_argument("--name", help="the top module, and prefix of all others (default amacrine_SYSTEM)")

    verify = verb(
        verbs.verify,
        "run the cocotb bench on a fresh core, or on the Verilog in a folder",
        "core --sim icarus",
    )
    _add_system(verify, size=True, or_folder=True)
    _add_output(verify, "DIR", "where JUnit XML, logs and waveforms go (default: the cache)")
    verify.add_argument("--sim", choices=("verilator", "icarus"), help="one simulator alone (default both)")
    verify.add_argument(
        "--images", metavar="INPUT", nargs="+", default=(), help="your own, as a further test"
    )
    verify.add_argument("--seed", type=int, default=0, help=f"{SEED.help} (default 0)")

    compare = verb(
        verbs.compare, "measure the fixed model against the float one", "retina a.png b.png -o errors"
    )
    _add_system(compare, inputs=True)
    _add_output(compare, "DIR", "where report.html goes", required=True)
    compare.add_argument("--truth", metavar="FILE", action="append", help="ground truth, once for each input")
    compare.add_argument("--truth-scale", type=float, metavar="N", help=TRUTH_SCALE.help)

    compress = verb(verbs.compress, "code an image on a learned basis", "photo.png -o photo.amz --bpp 0.5")
    compress.add_argument("image", metavar="IMAGE", help=_IMAGES)
    _add_output(compress, "FILE", "an .amz file", required=True)
    _add_parameters(compress, {"the codec": CodecParameters})

    decompress = verb(verbs.decompress, "decode an .amz file", "photo.amz -o photo.png")
    decompress.add_argument("file", metavar="FILE", help="an .amz file")
    _add_output(decompress, "IMAGE", ", ".join(IMAGE_FORMATS), required=True)

    reproduce = verb(verbs.reproduce, "repeat published experiments, and check their claims", "marr -o marr")
    reproduce.add_argument(
        "experiment", metavar="EXPERIMENT", nargs="?", help=f"{', '.join(EXPERIMENTS)}; by default all"
    )
    _add_output(reproduce, "DIR", "where report.html and the pictures go", required=True)
    reproduce.add_argument("--seed", type=int, default=0, help=f"{SEED.help} (default 0)")

    synth = verb(
        verbs.synth, "synthesise, place and route a core with Yosys and nextpnr", "core --device ecp5-45f"
    )
    synth.add_argument("folder", metavar="DIR", help="a core folder")
    _add_output(synth, "DIR", "where to keep the tools' logs")
    synth.add_argument(
        "--device", type=str.lower, choices=DEVICES, default=DEFAULT_DEVICE, help="(default %(default)s)"
    )
    synth.add_argument("--seed", type=int, default=1, help="the seed of the placement (default 1)")
    return top


def _add_output(parser: argparse.ArgumentParser, kind: str, help: str, **manner: Any) -> None:
    parser.add_argument("-o", "--output", metavar=kind, help=help, **manner)


def _add_system(
    parser: argparse.ArgumentParser, *, inputs: bool = False, size: bool = False, or_folder: bool = False
) -> None:
    if or_folder:
        parser.add_argument("system", metavar="SYSTEM|DIR", help=f"{', '.join(SYSTEMS)}, or a core folder")
    else:
        parser.add_argument("system", metavar="SYSTEM", choices=SYSTEMS, help=", ".join(SYSTEMS))
    if inputs:
        parser.add_argument("inputs", metavar="INPUT", nargs="+", help=_IMAGES)
    if size:
        for side, default in (("width", DEFAULT_WIDTH), ("height", DEFAULT_HEIGHT)):
            parser.add_argument(
                flag(side), type=int, metavar="N", help=f"of the largest frame (default {default})"
            )
    parser.add_argument(
        "--weights", action=_Parameter, metavar="FILE", help="a .safetensors file from `amacrine train`"
    )
    # The bench has a seed of its own.
    _add_parameters(parser, {name: each.parameter_type for name, each in SYSTEMS.items()}, "seed" * or_folder)


def _add_parameters(
    parser: argparse.ArgumentParser, owners: Mapping[str, type[Parameters]], left_out: str = ""
) -> None:
    """A flag for each name, in a group with the others that the same systems have."""
    described_by: dict[str, dict[str, str]] = {}
    kinds, groups = {}, {}
    for owner, parameters in owners.items():
        for name, about in parameters.described().items():
            if name != left_out:
                described_by.setdefault(name, {})[owner] = described(about)
                kinds[name] = parameters.declared()[name][1].kind
    for name, texts in described_by.items():
        title = f"parameters of {', '.join(texts)}"
        if title not in groups:
            groups[title] = parser.add_argument_group(title)
        alike = len(set(texts.values())) == 1
        help = (
            next(iter(texts.values()))
            if alike
            else "; ".join(f"{owner}: {text}" for owner, text in texts.items())
        )
        metavar = "NAME" if kinds[name] is str else "N"
        groups[title].add_argument(
            flag(name), action=_Parameter, type=kinds[name], metavar=metavar, help=help
        )
