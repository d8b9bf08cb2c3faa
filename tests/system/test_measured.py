"""Measured scans, which the project does not ship. PTYCHO_TEST_DATA names a folder that has them."""

import json
import os
from pathlib import Path

import pytest

pytestmark = pytest.mark.may_skip


@pytest.fixture
def star():
    """The Siemens star from the Velociprobe of the Advanced Photon Source, as CXI."""
    path = Path(os.environ.get("PTYCHO_TEST_DATA", "")).absolute() / "siemens-star.cxi"
    if not path.exists():
        pytest.skip("PTYCHO_TEST_DATA does not name a folder with siemens-star.cxi")
    return path


def test_the_star_needs_no_setting(program, star):
    assert program.reconstruct(star, {}).summary["misfit"] < 0.013


def test_a_sparse_part_of_the_star_is_not_taken_for_a_small_spot(program, star):
    done = program.run("orient", "--json", "--input", star, settings={"input.range": [0, None, 3]})
    best = json.loads(done.stdout)["orientations"][0]["settings"]
    assert best.pop("probe.defocus_m") == pytest.approx(1.07e-3, rel=0.15)
    assert not any(best.values())
