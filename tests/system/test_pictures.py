"""Is the picture right? Photon noise alone allows an object error of about 0.012 on these scans."""

import numpy as np
import pytest
from measures import misfit, object_error
from program import DETECTOR, Scan, steps


@pytest.mark.parametrize("flags", [[], ["--subpixel", "--before-focus"]])
def test_a_scan_too_large_for_its_ranks_is_solved_in_waves_and_stitched(program, flags):
    scan = Scan.simulated(program, "--frames", "576", *flags)
    most = 210
    memory = int(2.5 * most * 8 * 64**2)
    result = program.reconstruct(scan.path, {**scan.start, "device.memory_limit": memory}, ranks=2)
    assert result.summary["waves"] >= 2
    assert len({len(subset) for subset in result.subsets}) == 1
    assert 576 / len(result.subsets) < len(result.subsets[0]) <= most
    for device in result.summary["devices"]:
        assert 0 < device["peak_bytes"] <= device["planned_bytes"] <= memory
    assert object_error(result, scan) < 0.02
    assert result.summary["misfit"] == pytest.approx(misfit(result, scan.frames), rel=1e-3)
    assert np.allclose(result.positions_px, scan.positions_px, atol=1e-6)


def test_junk_under_the_mask_does_no_harm(program):
    scan = Scan.simulated(program, "--frames", "400")
    mask = np.zeros((64, 64), "u4")
    mask[29:31] = 0x200
    source = scan.edited(program, {f"{DETECTOR}/mask": mask, f"{DETECTOR}/data": np.where(mask, 10**7, scan.frames)})
    assert object_error(program.reconstruct(source, scan.start), scan) < 0.025


@pytest.mark.parametrize("subsets", [1, 3])
def test_several_modes_reproduce_the_frames_and_come_strongest_first(program, small, subsets):
    settings = {**small.start, **steps(dm=60, ap=30), "probe.modes": 3, "partition.subsets": subsets}
    result = program.reconstruct(small.path, settings)
    powers = np.sum(np.abs(result.probe) ** 2, axis=(1, 2))
    assert powers[0] > 0.95 * powers.sum()
    assert powers[1] >= powers[2]
    assert result.summary["misfit"] == pytest.approx(misfit(result, small.frames), rel=1e-3)
    assert result.summary["misfit"] < 0.005
