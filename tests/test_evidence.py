"""A small case of each of the long checks in evidence/, and that each can fail."""

import re
from dataclasses import replace

import formal
import mutation
import netlist
import pytest
import soak
from subjects import SIZE, SMALL, design_and_model

from amacrine import CheckError, Retina

TINY = Retina(space_constant=0.25, tolerance=0.5, pixel_bits=8)


@pytest.mark.parametrize("claim", formal.PROOFS)
def test_the_shell_is_proved(claim):
    assert formal.prove(*formal.PROOFS[claim]) == "PASS"


@pytest.mark.parametrize(
    ("properties", "pattern", "replacement"),
    [
        ("RULES", r"\(m_axis_tready\)", "(1'b1)"),
        ("RULES", r"\.axil__bready\(s_axil_bready\)", ".axil__bready(1'b1)"),
        ("BEATS", r"(= level\w* <) 3'h6;", r"\1= 6'h3f;"),
    ],
    ids=["ignored back-pressure", "an answer that does not wait", "a FIFO that overflows"],
)
def test_a_faulty_shell_is_disproved(properties, pattern, replacement):
    def edit(verilog):
        changed, count = re.subn(pattern, replacement, verilog)
        assert count
        return changed

    assert formal.prove(lambda: formal.line_core(7), properties, 3, edit) == "FAIL"


def test_the_bench_passes_on_a_netlist():
    found = netlist.outcomes(TINY)
    assert len(found) >= 10
    assert all(each.passed for each in found)


def test_the_bench_catches_the_mutants_that_the_soak_exposes():
    exposed, missed = mutation.trial(TINY, 12)
    assert exposed >= 6
    assert not missed


def test_a_soak_is_exact_and_would_notice_otherwise():
    assert soak.soak(SMALL["pca"], SIZE, 10**6)[1] > 100
    design, model = design_and_model(SMALL["pca"])
    with pytest.raises(CheckError, match="wrong"):
        soak.play(design, soak.planned(design, replace(model, weights=model.weights // 2), 0))
