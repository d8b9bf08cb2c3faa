"""inspect, orient and the automatic defocus."""

import itertools
import json

import forms
import numpy as np
import pytest
from forms import DATA
from measures import object_error
from program import DETECTOR, TRANSLATION, Scan, steps

KEYS = ("input.transpose", "input.flip_rows", "input.flip_columns")


def test_inspect_reports_the_scan_its_sources_and_the_plan(program, small):
    mask = np.zeros((32, 32), "u4")
    mask[3] = 1
    source = small.edited(program, {f"{DETECTOR}/mask": mask})
    settings = {"geometry.distance_m": 3.6, "device.memory_limit": "1GiB", "device.backend": "cuda"}
    report = program.inspect(source, settings, "--ranks", "2", "--png", "look.png")
    assert (report["frames"], report["frame_shape"], report["masked_pixels"]) == (144, [32, 32], 32)
    assert report["total_counts"] == small.frames[:, mask == 0].sum()
    assert report["pixel_m"] == pytest.approx([forms.WAVELENGTH_M * 3.6 / (32 * forms.PIXEL_M)] * 2)
    assert report["facts"]["distance"][0]["source"] == "geometry.distance_m"
    assert report["facts"]["photon energy"][0]["source"] == "/" + forms.ENERGY
    assert [subset["rank"] for subset in report["plan"]["subsets"]] == [0, 1]
    assert report["warnings"] == []
    assert (program.folder / "look.png").read_bytes().startswith(b"\x89PNG")
    assert "9000 eV" in program.run("inspect", "--input", source, settings={}, ranks=2).stdout


def test_inspect_reports_the_rest_where_geometry_is_missing(program, small):
    report = program.inspect(small.edited(program, {f"{DETECTOR}/distance": None, TRANSLATION: None}), {})
    assert report["plan"] is None
    assert report["total_counts"] == small.frames.sum()
    assert len(report["warnings"]) == 2


def test_inspect_without_counts_reads_no_frame(program, small):
    unwritten = small.edited(program, {DATA: {"shape": (144, 32, 32), "dtype": "u4", "chunks": (1, 32, 32)}})
    report = program.inspect(unwritten, {"input.crop": 24}, "--no-counts")
    assert "total_counts" not in report
    assert report["plan"]["subsets"][0]["frames"] == 144


def test_inspect_warns_of_what_will_spoil_a_reconstruction(program, small):
    frames = np.roll(small.frames, 5, axis=2)
    frames[[4, 9]] = 0
    report = program.inspect(small.edited(program, {DATA: frames, TRANSLATION: small.xyz_m * 4}), {})
    assert report["blank_frames"] == [4, 9]
    for words in ("little overlap", "blank frames", "far off centre"):
        assert any(words in warning for warning in report["warnings"])


@pytest.mark.parametrize("flags", [[], ["--before-focus", "--subpixel"]])
def test_the_defocus_is_found_on_either_side_of_the_focus(program, flags):
    scan = Scan.simulated(program, "--frames", "400", *flags)
    result = program.reconstruct(scan.path, {})
    assert result.config["probe"]["defocus_m"] == pytest.approx(scan.defocus_m, rel=0.35)
    assert object_error(result, scan) < 0.02


def test_the_trials_do_not_depend_on_the_ranks(program, small):
    settings = {**steps(dm=2), "partition.subsets": 2}
    on_three = program.reconstruct(small.path, {**settings, "input.read_on": "root"}, ranks=3)
    assert on_three.same_bits(program.reconstruct(small.path, settings))


@pytest.mark.parametrize("truth", list(itertools.product([False, True], repeat=3)), ids=str)
def test_orient_recovers_each_orientation_up_to_its_twin(program, small, truth):
    source = small.edited(program, {DATA: forms.turned(small.frames, *truth)})
    settings = {"input.transpose": truth[1], "input.flip_rows": truth[2]}  # whatever the job says at first
    report = json.loads(program.run("orient", "--json", "--input", source, settings=settings).stdout)
    assert report["tied_with_best"] == 2
    first_place = {
        tuple(fit["settings"][key] for key in KEYS): np.sign(fit["settings"]["probe.defocus_m"])
        for fit in report["orientations"][:2]
    }
    assert first_place == {truth: 1, (truth[0], not truth[1], not truth[2]): -1}


def test_orient_prints_settings_that_can_be_pasted(program, small):
    source = small.edited(program, {DATA: forms.turned(small.frames, transpose=True)})
    lines = program.run("orient", "--input", source, settings={}, ranks=2).stdout.splitlines()
    flags = next(line for line in lines if "--set" in line).split()
    program.run("reconstruct", "-i", source, "-o", "flags.cxi", *flags, settings=steps(dm=1))
    (job := program.path(".json")).write_text("{" + next(line for line in lines if '"input.' in line) + "}")
    assert "transposed" in program.run("inspect", job, "--input", source, settings={}).stdout


def test_orient_says_when_the_data_tell_nothing(program, small):
    membrane = np.random.default_rng(1).poisson(small.frames.mean(0), small.frames.shape)
    done = program.run("orient", "--input", small.edited(program, {DATA: membrane}), settings={})
    assert "cannot tell the first 4 places apart" in done.stdout


def test_bench_times_the_reader_beside_a_plain_loop(program, small):
    source, settings = forms.eiger(program, small)
    report = json.loads(program.run("bench", "--json", "--input", source, settings=settings).stdout)
    assert report["frames"] == 144
    assert report["speed_up"] == pytest.approx(report["plain_s"] / report["read_s"])


def test_refinement_turns_sub_pixel_shifts_on_and_cannot_go_without(program, small):
    settings = {**small.brief, "solver.refine_positions": True}
    assert program.reconstruct(small.path, settings).config["solver"]["subpixel"] is True
    assert "solver.subpixel" in program.refusal(small.path, {**settings, "solver.subpixel": False})
