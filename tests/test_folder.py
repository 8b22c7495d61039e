"""What an FPGA engineer does with a core folder."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from amaranth.sim import Simulator
from programs import run

import amacrine
from amacrine import Autoencoder, InputError, Pca, Retina, Stereo
from amacrine.generation import cached_core
from amacrine.sim import toolchain
from amacrine.sim.beats import framed
from amacrine.sim.native import Simulation
from amacrine.words import golden, input_words

RETINA, STEREO = Retina(space_constant=0.5, tolerance=0.2), Stereo(disparities=7, min_disparity=-3)


def icarus(*files, cwd):
    run(toolchain.ICARUS, "-g2005", *files, cwd=cwd)
    vvp = toolchain.find(toolchain.ICARUS).path.with_name("vvp")
    return subprocess.run([vvp, "a.out"], cwd=cwd, capture_output=True, text=True, timeout=300)


@pytest.mark.parametrize("system", [Pca(neurons=2, result="coefficients"), RETINA], ids=repr)
def test_fusesoc_runs_the_testbench(tmp_path, system):
    system.generate(tmp_path / "core", 30, 10, "eye")
    command = [sys.executable, "-m", "fusesoc.main", "--cores-root", "core", "run", "--target", "sim", "eye"]
    environment = toolchain.find(toolchain.ICARUS).environment | {"XDG_CACHE_HOME": str(tmp_path)}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert (done.returncode, "PASS: eye" in done.stdout) == (0, True), done.stdout + done.stderr


def test_the_testbench_fails_on_one_wrong_bit(tmp_path):
    RETINA.generate(tmp_path, 30, 10, "eye")
    lines = (tmp_path / "tb" / "eye_expected.hex").read_text().split()
    lines[-2] = f"{int(lines[-2], 16) ^ 1:x}"
    (tmp_path / "tb" / "eye_expected.hex").write_text("\n".join(lines))
    done = icarus("eye_tb.v", "../eye.v", cwd=tmp_path / "tb")
    assert (done.returncode, "FAIL: eye" in done.stdout, "PASS" in done.stdout) == (1, True, False)


def test_two_different_cores_run_in_one_design(tmp_path):
    RETINA.generate(tmp_path, 20, 9, "eye")
    STEREO.generate(tmp_path, 24, 8, "eyes")
    (tmp_path / "tb" / "both.v").write_text(
        "module both; eye_tb #(0) a(); eyes_tb #(0) b();"
        "initial wait (a.passed && b.passed) $finish; endmodule"
    )
    done = icarus("both.v", "eye_tb.v", "eyes_tb.v", "../eye.v", "../eyes.v", cwd=tmp_path / "tb")
    assert (done.returncode, done.stdout.count("PASS")) == (0, 2)


def test_headers_compile_together_and_agree_with_the_manifest_and_the_datasheet(tmp_path):
    cores = [STEREO.generate(tmp_path / "a", 24, 8, "eyes"), Pca(neurons=2).generate(tmp_path / "b", 20, 20)]
    lines = [f'#include "{core.folder / core.top}.h"' for core in cores]
    for core in cores:
        sheet = (core.folder / f"{core.top}.md").read_text()
        for name, each in core.registers.items():
            lines.append(f'_Static_assert({core.top.upper()}_{name.upper()}_OFFSET == {each["offset"]}, "");')
            assert f"| {each['offset']:#06x} | `{name}`" in sheet
    facts = "EYES_SUPPORT_RESET == 14 && EYES_MATCHED_SHIFT == 8 && AMACRINE_PCA_WEIGHTS_COUNT == 131"
    (tmp_path / "use.c").write_text("\n".join([*lines, f'_Static_assert({facts}, "");\n']))
    # Verilator needs a compiler, and brings one where the machine has none.
    environment = toolchain.find(toolchain.VERILATOR).environment
    compilers = [file for folder in os.get_exec_path(environment) for file in Path(folder).glob("*gcc")]
    subprocess.run(
        [compilers[0], "-std=c11", "-Wall", "-Werror", "-fsyntax-only", "use.c"], cwd=tmp_path, check=True
    )


def test_every_bus_port_carries_its_interface_attribute(tmp_path):
    core = RETINA.generate(tmp_path, 20, 9)
    found = re.findall(r'X_INTERFACE_INFO = "xilinx.com:\S+ (\w+) (\w+)".* (\w+);', core.verilog.read_text())
    expected = {(*name.rsplit("_", 1), name) for name in core.ports if "_axi" in name}
    assert {(bus, signal.lower(), port) for bus, signal, port in found} == expected | {
        ("aclk", "clk", "aclk"),
        ("aresetn", "rst", "aresetn"),
    }


def test_a_setting_does_not_reach_the_frame_that_is_still_in_the_core(random):
    frame = input_words(STEREO, STEREO.scene(random, 8, 10))
    expected = [framed(golden(STEREO, frame, STEREO.words(), {"support": each})[0]) for each in (1, 25)]
    with Simulation(cached_core(STEREO, 120, 24).design()) as core:
        core.set(frame_width=10, frame_height=8, support=1)
        first, _ = core.stream(framed(frame), 1, 1000)
        core.set(support=25)
        rest, _ = core.stream(framed(frame), 159, 1000)
    np.testing.assert_array_equal(np.concatenate([first, rest]), np.concatenate(expected))
    assert not np.array_equal(*expected)


def test_own_images_are_a_further_test(tmp_path, photograph):
    RETINA.generate(tmp_path, 30, 10)
    found = amacrine.verify(tmp_path, sim="icarus", images=[photograph[:9, :30], photograph[:3, :3] / 255])
    assert (found.passed, found.results[-1].name) == (True, "your_images_are_exact")
    with pytest.raises(InputError, match=r"157×121.*30×10"):
        amacrine.verify(tmp_path, images=[photograph])


def test_a_small_retina_fits_an_ice40(cli, tmp_path):
    Retina(space_constant=1, tolerance=0.1).generate(tmp_path / "core", 320, 240)
    found = cli("synth", "core", "--device", "ice40-up5k", "--json")
    path = found["critical_path"]
    assert found["luts"] <= 5280
    assert 1000 / (path["logic_ns"] + path["routing_ns"]) == pytest.approx(found["fmax_mhz"], rel=0.02)


def test_yosys_counts_a_xilinx_design(cli, tmp_path):
    Autoencoder(neurons=3).generate(tmp_path / "core", 500, 20)
    found = cli("synth", "core", "--device", "xc7", "--json")
    assert (found["dsps"], found["fmax_mhz"]) == (6, None)
    assert found["brams"] * 18432 >= 16 * 500 * (8 + 13)


@pytest.mark.parametrize(
    ("system", "width", "height"),
    [(Pca(neurons=1), 21, 17), (Autoencoder(neurons=1, block=4), 29, 40), (RETINA, 3, 30)],
    ids=repr,
)
def test_a_camera_with_the_datasheets_blanking_is_never_stalled(tmp_path, system, width, height):
    sheet = system.generate(tmp_path, width, height).verilog.with_suffix(".md").read_text()
    line, frame = (int(re.search(rf"\| A {each} \|.*\| (\d+) \|", sheet)[1]) for each in ("line", "frame"))
    core = system.component(width, height)

    async def camera(context):
        context.set(core.o.ready, 1)
        await context.tick().repeat(int(re.search(r"wait (\d+) cycles", sheet)[1]))
        for _ in range(3):
            for y, x in np.ndindex(height, width + line):
                context.set(core.i.valid, x < width)
                context.set(core.i.payload, {"last": x == width - 1, "user": x == y == 0})
                assert context.get(core.i.ready)
                await context.tick()
            context.set(core.i.valid, 0)
            await context.tick().repeat(frame)
        assert not context.get(core.frame_error)

    simulator = Simulator(core)
    simulator.add_clock(1e-8)
    simulator.add_testbench(camera)
    simulator.run()
