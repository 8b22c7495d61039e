"""Each command as one call of the Python API, and its answer for programs and for people."""

import argparse
import time
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import amacrine
from amacrine.compression import Compression, Decompression
from amacrine.learning import Learner
from amacrine.models.errors import InputError
from amacrine.models.parameters import flag
from amacrine.system import System
from amacrine.systems import SYSTEMS

MAPS = {
    name: f"{system.name}: also write {about}"
    for system in SYSTEMS.values()
    for name, about in system.maps.items()
}


@dataclass(frozen=True)
class Answer:
    """What a verb found, for programs and for people."""

    facts: dict[str, Any]
    lines: list[str]


def demo(options: argparse.Namespace) -> Answer:
    found = amacrine.demo(options.output)
    lines = [_verdict(held, check) for check, held in found.checks.items()]
    return Answer(
        asdict(found), [*lines, *(f"Core: {core}" for core in found.cores), f"Report: {found.report}"]
    )


def list_(options: argparse.Namespace) -> Answer:
    systems, lines = amacrine.list_systems(), []
    for name, system in systems.items():
        lines += [f"{name}: {system['summary']}", f"  backends: {', '.join(system['backends'])}"]
        lines += [f"  {flag(each):20}{described(about)}" for each, about in system["parameters"].items()]
    return Answer({"systems": systems}, lines)


def run(options: argparse.Namespace) -> Answer:
    maps = {name: file for name in MAPS if (file := getattr(options, name)) is not None}
    found = _system(options).simulate(*options.inputs, backend=options.backend, output=options.output, **maps)
    height, width = found.result.shape[:2]
    facts = {
        name: value
        for name, value in vars(found).items()
        if name not in ("result", "maps") and value is not None
    }
    facts |= {name: Path(file).absolute() for name, file in maps.items()}
    facts |= {
        "system": options.system,
        "output": Path(options.output).absolute(),
        "width": width,
        "height": height,
    }
    cycles = f", {found.cycles:,} cycles" if found.cycles else ""
    shares = {name: 100 * float(flag.mean()) for name, flag in found.flagged.flags.items()}
    lines = [f"{options.output}: {width}×{height} from {found.backend} in {found.seconds:.2f} s{cycles}"]
    lines += [f"  {name}: {share:.1f}% of pixels" for name, share in shares.items()]
    return Answer(facts | {f"{name}_percent": share for name, share in shares.items()}, lines)


def train(options: argparse.Namespace) -> Answer:
    system, start = _system(options), time.perf_counter()
    if not isinstance(system, Learner):
        learners = (name for name, kind in SYSTEMS.items() if issubclass(kind, Learner))
        raise InputError(f"{system.name} has nothing to learn; train one of {', '.join(learners)}")
    trained = system.train(*options.inputs, backend=options.backend, output=options.output)
    seconds, path = time.perf_counter() - start, Path(options.output).absolute()
    facts = {
        "system": system.name,
        "output": path,
        "parameters": trained.weights.parameters,
        "seconds": seconds,
    }
    return Answer(facts, [f"{options.output}: weights for {system.name}, learned in {seconds:.2f} s"])


def compress(options: argparse.Namespace) -> Answer:
    found = amacrine.compress(options.image, options.output, **options.parameters)
    return _coded(options, found, {"bytes": len(found.content)})


def decompress(options: argparse.Namespace) -> Answer:
    found = amacrine.decompress(options.file, options.output)
    return _coded(options, found, {"width": found.image.shape[1], "height": found.image.shape[0]})


def _coded(options: argparse.Namespace, found: Compression | Decompression, facts: dict[str, Any]) -> Answer:
    facts |= {
        "output": Path(options.output).absolute(),
        "bpp": found.bpp,
        "psnr": found.psnr,
        "seconds": found.seconds,
    }
    return Answer(
        facts,
        [f"{options.output}: {found.bpp:.3f} bits a pixel, {found.psnr:.2f} dB, in {found.seconds:.2f} s"],
    )


def generate(options: argparse.Namespace) -> Answer:
    core = _system(options).generate(options.output, name=options.name, **_size(options))
    lines = [f"{core.verilog}: module {core.top}, for frames of up to {core.width}×{core.height}"]
    for port, fields in core.formats.items():
        places = (f"{name} {each['format']} from bit {each['offset']}" for name, each in fields.items())
        lines.append(f"  {port}: {', '.join(places)}")
    return Answer(
        asdict(core),
        [
            *lines,
            f"  latency: {core.latency['lines']} lines and {core.latency['cycles']} cycles",
            f"  about {core.estimated_brams} block RAMs of 18 kbit",
        ],
    )


def verify(options: argparse.Namespace) -> Answer:
    manner = {"sim": options.sim, "seed": options.seed, "output": options.output, "images": options.images}
    given = options.parameters | _size(options)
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
    return Answer(
        asdict(found),
        [
            *lines,
            f"{good} of {found.tests} tests passed on {found.verilog}",
            f"JUnit XML and logs: {found.output}",
        ],
    )


def compare(options: argparse.Namespace) -> Answer:
    truth = {"truth": options.truth, "truth_scale": options.truth_scale}
    found, lines = _system(options).compare(*options.inputs, output=options.output, **truth), []
    for each in found.inputs:
        lines.append(f"{each.name}: largest error {each.max_error:.5f}, RMS {each.rms_error:.5f}")
        lines += [f"  {name}: {scores}" for name, scores in each.described().items()]
    return Answer(asdict(found), [*lines, f"Report: {found.report}"])


def reproduce(options: argparse.Namespace) -> Answer:
    found = amacrine.reproduce(options.experiment, output=options.output, seed=options.seed)
    lines = [_verdict(claim.passed, str(claim)) for claim in found.claims]
    return Answer(asdict(found), [*lines, f"Report: {found.report}"])


def synth(options: argparse.Namespace) -> Answer:
    found = amacrine.synth(options.folder, options.device, seed=options.seed, output=options.output)
    tools = ", ".join(f"{name} {version}" for name, version in found.tools.items())
    lines = [
        f"{found.device} ({found.part}), with {tools}",
        f"  {found.luts} LUTs, {found.ffs} flip-flops, {found.brams} block RAMs, {found.dsps} multipliers",
    ]
    if path := found.critical_path:
        lines += [
            f"  {found.fmax_mhz} MHz and {found.frames_per_second} frames/s, with seed {found.seed}",
            f"  critical path, {path.logic_ns} ns in logic and {path.routing_ns} in routing:",
            f"    {path.start} to {path.end}",
        ]
    return Answer(asdict(found), lines)


def _verdict(held: bool, check: str) -> str:
    return f"{'passed' if held else 'FAILED'}  {check}"


def described(parameter: dict[str, Any]) -> str:
    default = "" if parameter["default"] is None else f"; default {parameter['default']}"
    return f"{parameter['help']} ({parameter['allowed']}{default})"


def _size(options: argparse.Namespace) -> dict[str, Any]:
    return {side: value for side in ("width", "height") if (value := getattr(options, side)) is not None}


def _system(options: argparse.Namespace) -> System[Any]:
    return SYSTEMS[options.system](**options.parameters)
