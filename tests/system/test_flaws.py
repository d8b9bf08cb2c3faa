"""Bad pixels and frames, and frames that are no counts."""

import numpy as np
import pytest
from measures import object_error
from program import DETECTOR, Program, Scan, steps

FRAMES = f"{DETECTOR}/data"
BAD_FRAMES = [48, 49, 50, 96]
BAD_PIXELS = sorted([[3, 5], [16, 15], *([row, 18] for row in range(32))])


@pytest.fixture(scope="module")
def flawed(tmp_path_factory):
    return Scan.simulated(Program(tmp_path_factory.mktemp("flawed")), "--frames", 144, "--size", 32, "--flaws")


def said(result):
    return " ".join(result.summary["warnings"])


@pytest.mark.parametrize("ranks", [1, 2])
def test_flaws_are_named_listed_and_left_out(program, flawed, ranks):
    result = program.reconstruct(flawed.path, {**flawed.start, "input.read_on": "root"}, ranks=ranks)
    assert result.dataset("left_out/frames").tolist() == BAD_FRAMES
    assert result.dataset("left_out/pixels").tolist() == BAD_PIXELS
    assert np.flatnonzero(np.isnan(result.positions_px[:, 0])).tolist() == BAD_FRAMES
    assert all(part in said(result) for part in ("[3, 5]", "module gap", "(48, 49, 50)", "(96)", "input.flaws=keep"))
    assert object_error(result, flawed) < 0.02


def test_inspect_finds_the_same_by_the_input_s_numbers(program, flawed):
    report = program.inspect(flawed.path, {"input.exclude": [0, 1]})
    assert (report["bad_frames"], report["bad_pixels"]) == (BAD_FRAMES, BAD_PIXELS)
    assert len(report["warnings"]) == 4


def test_a_setting_keeps_them_in(program, flawed):
    kept, left = (
        program.reconstruct(flawed.path, {**flawed.brief, "input.flaws": word}) for word in ("keep", "leave_out")
    )
    assert "kept in" in said(kept)
    assert np.isfinite(kept.positions_px).all()
    assert kept.summary["misfit"] > 2 * left.summary["misfit"]


@pytest.mark.parametrize("flags", ["--opaque 0.4", "--membrane 0.8", "--photons 300", "--photons 1e9", "--patches"])
def test_a_sound_scan_has_none(program, flags):
    report = program.inspect(Scan.simulated(program, "--frames", 256, "--size", 32, *flags.split()).path, {})
    assert (report["bad_frames"], report["bad_pixels"], report["warnings"]) == ([], [], [])


def test_a_beam_dump_of_several_lines_is_found(program, small):
    frames = small.frames.copy()
    frames[40:90] = np.random.default_rng(1).poisson(0.01, frames[40:90].shape)
    assert program.inspect(small.edited(program, {FRAMES: frames}), {})["bad_frames"] == list(range(40, 90))


def test_neither_a_hot_pixel_nor_a_frame_of_noise_moves_the_beam(program, small):
    frames = np.pad(small.frames, ((0, 0), (10, 30), (24, 6)))
    frames[:, 60, 3], frames[0] = 10**6, 10**5
    assert program.inspect(small.edited(program, {FRAMES: frames}), {"input.crop": 32})["center_px"] == [26, 40]


def test_ml_copes_with_normalised_frames(program, small):
    settings = {**small.start, **steps(dm=30, ml=60)}
    frames = np.random.default_rng(1).binomial(small.frames, 0.05)
    counted = program.reconstruct(small.edited(program, {FRAMES: frames}), settings)
    scaled = program.reconstruct(small.edited(program, {FRAMES: (frames / frames.max()).astype("f4")}), settings)
    assert "not photon counts" in said(scaled)
    assert object_error(scaled, small) == pytest.approx(object_error(counted, small), rel=0.05)


def test_amplitudes_get_a_word(program, small):
    source = small.edited(program, {FRAMES: np.sqrt(small.frames)})
    assert "square roots" in " ".join(program.inspect(source, {})["warnings"])


def test_a_fixed_probe_of_far_too_many_photons_gets_a_word(program, small):
    bright = program.reconstruct(small.edited(program, {FRAMES: small.frames * 1000}), small.brief)
    result = program.reconstruct(small.path, {"probe.file": bright.path, "probe.update": False, **steps(ap=9)})
    assert "times the photons" in said(result)
