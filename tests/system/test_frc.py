"""The resolution by Fourier ring correlation, and the halves that it needs."""

import json
import shutil

import h5py
import numpy as np
import pytest
from program import Program, Result, Scan, steps

OBJECT = "entry_1/object/"


@pytest.fixture(scope="module")
def halves(tmp_path_factory):
    """The report and the two results of a scan that is dim enough for the noise to set its resolution."""
    program = Program(tmp_path_factory.mktemp("halves"))
    scan = Scan.simulated(program, "--frames", "625", "--size", "32", "--photons", "2e4")
    job = program.folder / "job.json"
    job.write_text(json.dumps({"input": {"file": str(scan.path)}}))
    settings = {**scan.start, **steps(dm=40, ap=20), "partition.subsets": 1}
    done = program.run("frc", "--halves", job, "-o", "name.cxi", "--json", settings=settings, ranks=2)
    return json.loads(done.stdout), program.folder / "name-even.cxi", program.folder / "name-odd.cxi"


def edited(program, source, **changes):
    """A copy of a result in which each of the object's named datasets has gone through a function."""
    path = shutil.copy(source, program.path())
    with h5py.File(path, "a") as file:
        for name, change in changes.items():
            file[OBJECT + name][...] = change(file[OBJECT + name][()])
    return path


def correlated(program, first, second):
    return json.loads(program.run("frc", first, second, "--json", "--png", program.path(".png")).stdout)


def test_the_halves_are_the_even_and_the_odd_frames_and_have_a_plot(halves):
    report, even, odd = halves
    for start, path in enumerate((even, odd)):
        assert np.array_equal(np.sort(Result(path).subsets[0]), np.arange(start, 625, 2))
    assert Result(odd).config["input"]["half"] == "odd"
    assert Result(odd).config["output"]["file"] == str(odd)
    assert report["limit"] == "threshold"
    assert 1 < report["resolution_m"] / report["pixel_m"][0] < 4
    assert even.with_name("name-frc.png").read_bytes().startswith(b"\x89PNG")


def test_two_results_give_the_same_as_their_halves_did(program, halves):
    report, even, odd = halves
    assert correlated(program, even, odd) == report
    assert "half-period" in program.run("frc", even, odd).stdout
    assert even.with_name("name-even-frc.png").exists()


def test_results_are_placed_by_their_origins_whatever_their_ramp_and_factor(program, halves):
    report, even, odd = halves
    rows, columns = np.indices(Result(odd).object.shape)
    moved = edited(
        program,
        odd,
        data=lambda values: np.roll(values, (5, -6), (0, 1)) * 3j * np.exp(0.2j * rows - 0.1j * columns),
        illumination=lambda values: np.roll(values, (5, -6), (0, 1)),
        y_origin=lambda origin: origin - 5 * report["pixel_m"][0],
        x_origin=lambda origin: origin + 6 * report["pixel_m"][1],
    )
    again = correlated(program, even, moved)
    assert again["shift_px"] == pytest.approx(report["shift_px"], abs=0.02)
    assert again["resolution_m"] == pytest.approx(report["resolution_m"], rel=0.02)


def test_a_curve_that_never_crosses_or_never_starts_is_called_so(program, halves):
    _, even, odd = halves
    same = correlated(program, even, even)
    assert (same["limit"], same["resolution_m"]) == ("pixel", pytest.approx(same["pixel_m"][0]))
    blank = correlated(program, even, edited(program, odd, data=np.zeros_like))
    assert (blank["limit"], blank["resolution_m"]) == ("unrelated", None)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"x_pixel_size": lambda size: size * 1.01}, "different pixels"),
        ({"y_origin": lambda origin: origin + 1e6}, "do not overlap"),
        ({"illumination": np.zeros_like}, "do not overlap"),
    ],
)
def test_results_that_cannot_be_compared_are_refused(program, halves, changes, words):
    _, even, odd = halves
    assert words in program.run("frc", edited(program, odd, **changes), even, status=2).stderr
    assert not list(program.folder.glob("*.png*"))


def test_wrong_arguments_are_refused(program, halves):
    _, even, odd = halves
    assert "end it in .png" in program.run("frc", even, odd, "--png", odd, status=2).stderr
    assert "two results" in program.run("frc", even, status=2).stderr
    assert "--halves" in program.run("frc", even, odd, "-o", "x.cxi", status=2).stderr
    assert "output.file" in program.run("frc", "--halves", "-i", even, status=2).stderr


def test_a_taken_name_is_refused_before_the_first_solve(program, small):
    (program.folder / "name-odd.cxi").write_text("earlier")
    done = program.run("frc", "--halves", "-i", small.path, "-o", "name.cxi", settings=small.brief, status=2)
    assert "name-odd.cxi already exists" in done.stderr
    assert [path.name for path in program.folder.iterdir()] == ["name-odd.cxi"]


def test_a_half_is_taken_after_the_range_and_the_exclusions(program, small):
    settings = {**small.brief, "input.range": [10, 140, 1], "input.exclude": [11], "input.half": "odd"}
    positions_px = program.reconstruct(small.path, settings).positions_px
    assert np.array_equal(np.flatnonzero(np.isfinite(positions_px[:, 0])), np.arange(12, 140, 2))
