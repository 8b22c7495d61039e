"""The command line. Each verb is one call of the Python API; flags come from the systems' parameters."""

import argparse
import gc
import json
import os
import signal
import sys
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NoReturn

import amacrine
from amacrine.demonstration import DEFAULT_FOLDER
from amacrine.models.errors import AmacrineError, CheckError, InputError
from amacrine.models.parameters import flag
from amacrine.models.pixels import MAX_PIXELS
from amacrine.reproduction import EXPERIMENTS
from amacrine.synthesis import DEFAULT_DEVICE, DEVICES
from amacrine.system import BACKENDS, DEFAULT_HEIGHT, DEFAULT_WIDTH, SEED, System
from amacrine.systems import SYSTEMS
from amacrine.truth import TRUTH_SCALE

_MAPS = {
    name: f"{system.name}: also write {about}"
    for system in SYSTEMS.values()
    for name, about in system.maps.items()
}
_EXITS = "Exit codes: 0 done, 1 a check failed, 2 bad input or usage."


@dataclass(frozen=True)
class _Answer:
    """What a verb found, for programs and for people."""

    facts: dict[str, Any]
    lines: list[str]


def main(arguments: Sequence[str] | None = None) -> int:
    # OpenCV reads both as it loads. It then refuses a huge image from its header, and prints nothing.
    os.environ.setdefault("OPENCV_IO_MAX_IMAGE_PIXELS", str(MAX_PIXELS))
    os.environ.setdefault("OPENCV_LOG_LEVEL", "OFF")
    # Importing Numba or Amaranth makes a great many objects, and next to no garbage.
    gc.set_threshold(100_000)
    for stop in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(stop) == signal.SIG_DFL:
            signal.signal(stop, signal.default_int_handler)
    options = argparse.Namespace(json=False)
    try:
        answer = _parser().parse_args(arguments, options).verb(options)
    except CheckError as error:
        print(f"amacrine: {error}", file=sys.stderr)
        answer = _Answer({"passed": False, "error": str(error)}, [])
    except (AmacrineError, OSError) as error:
        print(f"amacrine: {error}", file=sys.stderr)
        return 2
    except MemoryError:
        print("amacrine: out of memory; use a smaller image", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("amacrine: interrupted", file=sys.stderr)
        return 128 + signal.SIGINT
    for line in [json.dumps(answer.facts, default=str)] if options.json else answer.lines:
        print(line.encode(sys.stdout.encoding, "replace").decode(sys.stdout.encoding))
    return 0 if answer.facts.get("passed", True) else 1


def _demo(options: argparse.Namespace) -> _Answer:
    demo = amacrine.demo(options.output)
    lines = [_verdict(held, check) for check, held in demo.checks.items()]
    return _Answer(
        asdict(demo), [*lines, *(f"Core: {core}" for core in demo.cores), f"Report: {demo.report}"]
    )


def _list(options: argparse.Namespace) -> _Answer:
    systems, lines = amacrine.list_systems(), []
    for name, system in systems.items():
        lines += [f"{name}: {system['summary']}", f"  backends: {', '.join(system['backends'])}"]
        lines += [f"  {flag(each):20}{_described(about)}" for each, about in system["parameters"].items()]
    return _Answer({"systems": systems}, lines)


def _run(options: argparse.Namespace) -> _Answer:
    maps = {name: file for name in _MAPS if (file := getattr(options, name)) is not None}
    run = _system(options).simulate(*options.inputs, backend=options.backend, output=options.output, **maps)
    height, width = run.result.shape[:2]
    facts = {
        name: value
        for name, value in vars(run).items()
        if name not in ("result", "maps") and value is not None
    }
    facts |= {name: Path(file).absolute() for name, file in maps.items()}
    facts |= {
        "system": options.system,
        "output": Path(options.output).absolute(),
        "width": width,
        "height": height,
    }
    cycles = f", {run.cycles:,} cycles" if run.cycles else ""
    shares = {name: 100 * float(flag.mean()) for name, flag in run.flagged.flags.items()}
    lines = [f"{options.output}: {width}×{height} from {run.backend} in {run.seconds:.2f} s{cycles}"]
    lines += [f"  {name}: {share:.1f}% of pixels" for name, share in shares.items()]
    return _Answer(facts | {f"{name}_percent": share for name, share in shares.items()}, lines)


def _generate(options: argparse.Namespace) -> _Answer:
    core = _system(options).generate(options.output, name=options.name, **_size(options))
    lines = [f"{core.verilog}: module {core.top}, for frames of up to {core.width}×{core.height}"]
    for port, fields in core.formats.items():
        places = (f"{name} {each['format']} from bit {each['offset']}" for name, each in fields.items())
        lines.append(f"  {port}: {', '.join(places)}")
    return _Answer(
        asdict(core),
        [*lines, f"  latency: {core.latency['lines']} lines and {core.latency['cycles']} cycles"],
    )


def _verify(options: argparse.Namespace) -> _Answer:
    manner = {"sim": options.sim, "seed": options.seed, "output": options.output}
    given = _parameters(options) | _size(options)
    # A core folder that is named after its system wins, unless flags ask for a fresh core.
    if options.system in SYSTEMS and (given or not Path(options.system, "core.json").exists()):
        found = _system(options).verify(**_size(options), **manner)
    elif not Path(options.system).exists():
        raise InputError(f"{options.system} is neither a core folder nor a system ({', '.join(SYSTEMS)})")
    elif given:
        raise InputError(f"a core folder has its own {flag(next(iter(given)))}; leave that flag out")
    else:
        found = amacrine.verify(options.system, **manner)
    lines = [_verdict(outcome.passed, str(outcome)) for outcome in found.results]
    lines += [f"Waveform: {waveform}" for waveform in found.waveforms]
    good = sum(outcome.passed for outcome in found.results)
    return _Answer(
        asdict(found),
        [
            *lines,
            f"{good} of {found.tests} tests passed on {found.verilog}",
            f"JUnit XML and logs: {found.output}",
        ],
    )


def _compare(options: argparse.Namespace) -> _Answer:
    from amacrine.comparison import described

    truth = {"truth": options.truth, "truth_scale": options.truth_scale}
    found, lines = _system(options).compare(*options.inputs, output=options.output, **truth), []
    for each in found.inputs:
        lines.append(f"{each.name}: largest error {each.max_error:.5f}, RMS {each.rms_error:.5f}")
        lines += [f"  {backend} against truth: {described(scores)}" for backend, scores in each.truth.items()]
    return _Answer(asdict(found), [*lines, f"Report: {found.report}"])


def _reproduce(options: argparse.Namespace) -> _Answer:
    found = amacrine.reproduce(options.experiment, output=options.output, seed=options.seed)
    lines = [_verdict(claim.passed, str(claim)) for claim in found.claims]
    return _Answer(asdict(found), [*lines, f"Report: {found.report}"])


def _synth(options: argparse.Namespace) -> _Answer:
    found = amacrine.synth(options.folder, options.device, seed=options.seed, output=options.output)
    lines = [
        f"{found.device}: {found.fmax_mhz} MHz, {found.frames_per_second} frames/s",
        f"  {found.luts} LUTs, {found.ffs} flip-flops, {found.brams} block RAMs, {found.dsps} multipliers",
    ]
    return _Answer(asdict(found), lines)


def _verdict(held: bool, check: str) -> str:
    return f"{'passed' if held else 'FAILED'}  {check}"


def _described(parameter: dict[str, Any]) -> str:
    default = "" if parameter["default"] is None else f"; default {parameter['default']}"
    return f"{parameter['help']} ({parameter['allowed']}{default})"


def _parameters(options: argparse.Namespace) -> dict[str, Any]:
    names = {name for system in SYSTEMS.values() for name in system.parameter_type.declared()}
    return {name: value for name, value in vars(options).items() if name in names and value is not None}


def _size(options: argparse.Namespace) -> dict[str, Any]:
    return {side: value for side in ("width", "height") if (value := getattr(options, side)) is not None}


def _system(options: argparse.Namespace) -> System[Any]:
    return SYSTEMS[options.system](**_parameters(options))


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see `{self.prog} --help`")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="amacrine", description=amacrine.__doc__, epilog=f"Start with `amacrine demo`. {_EXITS}"
    )
    verbs = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def verb(
        action: Callable[[argparse.Namespace], _Answer], summary: str, example: str
    ) -> argparse.ArgumentParser:
        name = action.__name__.lstrip("_")
        epilog = f"Example: amacrine {name} {example}"
        each = verbs.add_parser(name, help=summary, description=summary, epilog=epilog, allow_abbrev=False)
        each.add_argument("--json", action="store_true", help="print one JSON object, and nothing else")
        each.set_defaults(verb=action)
        return each

    demo = verb(_demo, "take real images through every backend, and verify a core", "-o demo")
    _add_output(
        demo, "DIR", f"where report.html and the cores go (default {DEFAULT_FOLDER})", default=DEFAULT_FOLDER
    )

    verb(_list, "show the systems, their backends and their parameters", "--json")

    run = verb(_run, "simulate a system on an image", "retina photo.jpg -o contrast.png --backend rtl")
    _add_system(run, inputs=True)
    _add_output(run, "FILE", "the numbers as .npy, .pfm or .tiff, or a picture as .png", required=True)
    run.add_argument(
        "--backend", choices=BACKENDS, help="mathematics, golden model or Verilog (default fixed)"
    )

    for name, about in _MAPS.items():
        run.add_argument(flag(name), metavar="FILE", help=about)

    generate = verb(
        _generate, "write a core's Verilog into a folder", "retina -o core --width 1920 --height 1080"
    )
    _add_system(generate, size=True)
    _add_output(generate, "DIR", "the core folder", required=True)
    generate.add_argument("--name", help="the top module, and prefix of all others (default amacrine_SYSTEM)")

    verify = verb(
        _verify, "run the cocotb bench on a fresh core, or on the Verilog in a folder", "core --sim icarus"
    )
    _add_system(verify, size=True, or_folder=True)
    _add_output(verify, "DIR", "where JUnit XML, logs and waveforms go (default: the cache)")
    verify.add_argument("--sim", choices=("verilator", "icarus"), help="one simulator alone (default both)")
    verify.add_argument("--seed", type=int, default=0, help=f"{SEED.help} (default 0)")

    compare = verb(_compare, "measure the fixed model against the float one", "retina a.png b.png -o errors")
    _add_system(compare, inputs=True)
    _add_output(compare, "DIR", "where report.html goes", required=True)
    compare.add_argument("--truth", metavar="FILE", action="append", help="ground truth, once for each input")
    compare.add_argument("--truth-scale", type=float, metavar="N", help=TRUTH_SCALE.help)

    reproduce = verb(_reproduce, "repeat published experiments, and check their claims", "marr -o marr")
    reproduce.add_argument(
        "experiment", metavar="EXPERIMENT", nargs="?", help=f"{', '.join(EXPERIMENTS)}; by default all"
    )
    _add_output(reproduce, "DIR", "where report.html and the pictures go", required=True)
    reproduce.add_argument("--seed", type=int, default=0, help=f"{SEED.help} (default 0)")

    synth = verb(
        _synth, "synthesise, place and route a core with Yosys and nextpnr", "core --device ecp5-45f"
    )
    synth.add_argument("folder", metavar="DIR", help="a core folder")
    _add_output(synth, "DIR", "where to keep the tools' logs")
    synth.add_argument(
        "--device", type=str.lower, choices=DEVICES, default=DEFAULT_DEVICE, help="(default %(default)s)"
    )
    synth.add_argument("--seed", type=int, default=1, help="the seed of the placement (default 1)")
    return parser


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
        parser.add_argument(
            "inputs", metavar="INPUT", nargs="+", help="PNG, JPEG, TIFF, BMP, PNM, PFM or .npy"
        )
    if size:
        for side, default in (("width", DEFAULT_WIDTH), ("height", DEFAULT_HEIGHT)):
            parser.add_argument(
                flag(side), type=int, metavar="N", help=f"of the largest frame (default {default})"
            )
    added = set()
    for name, about in amacrine.list_systems().items():
        group = parser.add_argument_group(f"parameters of {name}")
        for parameter, (_, bounds) in SYSTEMS[name].parameter_type.declared().items():
            if parameter not in added:
                added.add(parameter)
                help = _described(about["parameters"][parameter])
                group.add_argument(
                    flag(parameter),
                    type=bounds.kind,
                    metavar="NAME" if bounds.kind is str else "N",
                    help=help,
                )
