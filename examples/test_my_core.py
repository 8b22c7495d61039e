"""The cocotb bench in your own pytest suite, on a core folder and on your own images."""

import sys

import pytest
from skimage.data import coins

import amacrine


@pytest.fixture
def folder(tmp_path):
    """In your project this is the folder that you keep under version control."""
    return amacrine.Retina(space_constant=0.5, tolerance=0.1).generate(tmp_path, width=64, height=48).folder


def test_the_core_is_exact_on_my_images(folder):
    found = amacrine.verify(folder, sim="icarus", images=[coins()[:48, :64]])
    assert found.passed, [str(each) for each in found.results if not each.passed]


if __name__ == "__main__":
    sys.exit(pytest.main([__file__, "-q", "-p", "no:cacheprovider"]))
