"""device.fft, and what bench reports of each path."""

import json

import pytest
from program import Result


def test_the_path_taken_is_logged_and_saved_as_one_word(program, small):
    done = program.run("reconstruct", "-i", small.path, "-o", "auto.cxi", settings=small.brief, ranks=2)
    result = Result(program.folder / "auto.cxi")
    path = result.config["device"]["fft"]
    assert path in ("fused", "library")
    assert [device["fft"] for device in result.summary["devices"]] == [path, path]
    assert f"FFT path: {path}" in done.stderr

    pinned = program.reconstruct(small.path, {**small.brief, "device.fft": ["library", "auto"]}, ranks=2)
    assert [device["fft"] for device in pinned.summary["devices"]] == ["library", path]
    assert pinned.config["device"]["fft"] == ("library" if path == "library" else ["library", "fused"])
    assert pinned.difference(result) < 1e-3


@pytest.mark.parametrize(("value", "words"), [("fused", "no fused path"), (["auto", "auto"], "one per rank")])
def test_a_path_that_cannot_be_taken_is_refused(program, small, value, words):
    error = program.refusal(small.path, {**small.brief, "input.crop": 30, "device.fft": value})
    assert "device.fft" in error
    assert words in error


def test_bench_reports_a_shared_device_once_for_each_mode_count(program):
    words = ["bench", "--json", "--size", "12", "--frames", "4", "--modes", "1", "2"]
    report = json.loads(program.run(*words, settings={"solver.subpixel": False}, ranks=2).stdout)
    (device,) = report["devices"]
    assert device["results"] == report["results"]
    assert [(row["modes"], row["fft"]) for row in report["results"]] == [(1, "library"), (2, "library")]
    # Each mode's complex exit wave is read and written by its own update, and read by the probe's. The amplitudes are
    # read once, as floats.
    for row, counted in zip(report["results"], [3 * 8 + 4, 2 * 3 * 8 + 4], strict=True):
        assert row["bytes_per_pixel"] == counted
        frame_s = row["modes"] * row["iteration_s"]
        assert row["frames_per_s"] == pytest.approx(1 / frame_s)
        assert row["bandwidth_share"] * device["copy_bytes_per_s"] * frame_s == pytest.approx(counted * 12 * 12)
