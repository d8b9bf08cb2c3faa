"""Pictures of scans with partial coherence, motor errors, few photons and empty or bad parts."""

import dataclasses

import h5py
import numpy as np
import pytest
from measures import misfit, object_error
from program import DETECTOR, Program, Result, Scan, steps

FOUR = {"partition.subsets": 4}


class OneThread(Program):
    """These scans are too small to gain from threads, which would only wait for each other on a busy machine."""

    def command(self, *words, settings=None, ranks=1):
        return super().command(*words, settings=settings and {**settings, "device.threads": 1}, ranks=ranks)


@pytest.fixture
def program(tmp_path):
    return OneThread(tmp_path)


def simulated(program, *flags, frames=400):
    return Scan.simulated(program, "--frames", frames, "--size", "32", *flags)


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return simulated(Program(tmp_path_factory.mktemp("plain")))


def test_three_modes_keep_their_powers_through_four_subsets(program):
    scan = simulated(program, "--modes", "0.7", "0.2", "0.1", frames=196)
    result = program.reconstruct(scan.path, {**scan.start, **FOUR, "probe.modes": 3})
    modes = result.probe.reshape(3, -1).astype(complex)
    shares = modes.conj() @ modes.T / np.linalg.norm(modes) ** 2
    reported = result.dataset("probe/mode_powers")
    assert shares == pytest.approx(np.diag(reported), abs=1e-4)
    assert result.summary["mode_powers"] == pytest.approx(reported)
    assert reported == pytest.approx([0.7, 0.2, 0.1], abs=0.02)
    assert object_error(result, scan) < 0.03


def test_subpixel_shifts_beat_whole_pixels(program):
    scan = simulated(program, "--subpixel", "--photons", "1e7", frames=144)  # so that noise does not hide the gain
    fine = program.reconstruct(scan.path, scan.start)
    coarse = program.reconstruct(scan.path, {**scan.start, "solver.subpixel": False})
    assert fine.config["solver"]["subpixel"] is True
    assert fine.summary["misfit"] < coarse.summary["misfit"] / 2
    assert object_error(fine, scan) < object_error(coarse, scan) / 1.5


def test_refinement_finds_the_motor_errors_through_four_subsets(program):
    scan = simulated(program, "--subpixel", "--motor-error", "0.7", frames=196)
    result = program.reconstruct(scan.path, {**scan.start, **FOUR, "solver.refine_positions": True})
    assert np.std(result.positions_px - scan.positions_px, axis=0).max() < 0.15
    assert result.summary["misfit"] == pytest.approx(misfit(result, scan.frames), rel=0.02)

    corrections_px = result.dataset("corrections_px")
    recorded_px = scan.xyz_m[:, 1::-1] / result.dataset("object/x_pixel_size")
    assert np.ptp(result.positions_px - corrections_px - recorded_px, axis=0).max() < 1e-3
    assert result.summary["correction_px"] == pytest.approx(np.sqrt(np.mean(corrections_px**2)))

    gaps_px = result.dataset("overlaps/positions_px")
    assert len(gaps_px) >= 4
    assert 0 < gaps_px.max() < 0.2


@pytest.mark.parametrize(
    "counts",
    [
        {"raar": 93},
        {"ml": 207},
        {"dm": 61, "ml": 33},
        {"raar": 55, "ap": 12, "ml": 31},
        {"ml": 7, "ap": 3, "raar": 25, "dm": 64},
    ],
    ids="-".join,
)
def test_stated_steps_converge_in_any_order_and_run_exactly_their_counts(program, small, counts):
    result = program.reconstruct(small.path, {**small.start, **steps(**counts)})
    assert result.summary["iterations"] == len(result.dataset("process_1/error")) == sum(counts.values())
    assert result.summary["misfit"] < 1e-3
    assert object_error(result, small) < 0.03


@pytest.mark.parametrize("subsets", [1, 4])
def test_the_probe_support_and_the_amplitude_bounds_hold_in_the_result(program, small, subsets):
    settings = {**small.start, **steps(dm=40, ml=20), "partition.subsets": subsets}
    free = program.reconstruct(small.path, settings)
    radius_px = np.hypot(*np.indices((32, 32)) - 16)
    assert np.all(free.probe[:, radius_px > 14.5] != 0)
    assert np.abs(free.object).min() < 0.8 < 1 < np.abs(free.object).max()

    limits = {"probe.support_m": 29 * free.dataset("object/x_pixel_size"), "object.amplitude": [0.8, 1]}
    held = program.reconstruct(small.path, {**settings, **limits})
    assert np.array_equal(held.probe[0] != 0, radius_px < 14.5)
    assert np.abs(held.object).min() > 0.8 - 1e-6
    assert np.abs(held.object).max() < 1 + 1e-6
    assert object_error(held, small) < 0.15


@pytest.mark.parametrize(("photons", "most_error"), [("1e4", 0.1), ("1e8", 0.005)])
def test_the_default_steps_suit_any_dose(program, photons, most_error):
    scan = simulated(program, "--photons", photons, frames=196)
    result = program.reconstruct(scan.path, scan.start)
    assert object_error(result, scan) < most_error
    assert result.summary["warnings"] == []


def test_the_default_steps_stop_once_they_have_converged(program, small):
    first = program.reconstruct(small.path, small.start)
    assert first.summary["iterations"] < 350  # half of the most that they may take
    start = {"probe.file": first.path, "object.file": first.path}
    longer = program.reconstruct(small.path, {**start, **steps(ml=300)})
    assert longer.summary["misfit"] == pytest.approx(first.summary["misfit"], rel=0.05)


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_solve_that_overflows_fails_and_writes_nothing(program, small, ranks):
    frames = small.frames.astype(np.float32)
    frames[70, 3:6, 3:6] = 3e38
    source = small.edited(program, {f"{DETECTOR}/data": frames})
    settings = {**small.brief, "partition.subsets": ranks, "input.flaws": "keep"}
    assert "non-finite" in program.refusal(source, settings, 1, ranks=ranks)


def test_a_solve_that_fits_worse_than_no_sample_fails_and_writes_nothing(program, small):
    settings = {**small.start, "probe.update": False, "object.amplitude": [3, 4]}
    assert "diverged" in program.refusal(small.path, settings, 1)


def test_subsets_over_bare_membrane_give_a_good_picture_and_no_warning(program):
    scan = simulated(program, "--membrane", "0.7", frames=576)
    result = program.reconstruct(scan.path, {**scan.start, "partition.subsets": 6})
    # The beam is some 13 pixels wide.
    assert min(scan.positions_px[frames, 1].max() for frames in result.subsets) < 0.7 * scan.positions_px.max() - 7
    assert object_error(result, scan) < 0.03
    assert result.summary["warnings"] == []


@pytest.mark.parametrize("subsets", [1, 4])
def test_a_scan_in_two_patches_gives_a_good_picture_of_each(program, subsets):
    scan = simulated(program, "--patches")
    result = program.reconstruct(scan.path, {**scan.start, "partition.subsets": subsets})
    columns = np.sort(scan.positions_px[:, 1]).astype(int)
    # Nothing ties the phase of one patch to the other's.
    for patch in np.s_[:, : columns[199] + 32], np.s_[:, columns[200] :]:
        part = Result(result.path)
        part.object = result.object[patch]
        assert object_error(part, dataclasses.replace(scan, object=scan.object[patch])) < 0.03
    assert result.summary["warnings"] == []


def test_a_subset_of_shuffled_frames_is_solved_again_and_named_in_a_warning(program, plain):
    subsets = program.reconstruct(plain.path, {**plain.brief, **FOUR}).subsets
    own = np.setdiff1d(subsets[2], np.concatenate(subsets[:2] + subsets[3:]))
    frames = plain.frames.copy()
    frames[own] = frames[np.random.default_rng(1).permutation(own)]
    source, output = plain.edited(program, {f"{DETECTOR}/data": frames}), program.path()
    done = program.run("reconstruct", "-i", source, "-o", output, settings={**plain.start, **FOUR})
    summary = Result(output).summary
    assert summary["solved_again"] == [2]
    assert "not to be trusted in subset 2," in done.stderr
    assert any("subset 2," in warning for warning in summary["warnings"])


def test_the_default_steps_give_the_same_bits_on_one_rank_and_on_three(program):
    scan = simulated(program, "--subpixel", "--motor-error", "0.3", frames=144)
    settings = {**scan.start, **FOUR, "solver.refine_positions": True}
    one, three = (program.reconstruct(scan.path, settings, ranks=ranks) for ranks in (1, 3))
    assert three.same_bits(one)
    assert np.array_equal(three.positions_px, one.positions_px)
    assert three.summary["misfit"] == one.summary["misfit"]


def test_sixteen_subsets_are_not_much_worse_than_one(program, plain):
    one, sixteen = (program.reconstruct(plain.path, {**plain.start, "partition.subsets": n}) for n in (1, 16))
    assert object_error(sixteen, plain) < 1.5 * object_error(one, plain)
    assert sixteen.summary["warnings"] == []

    pairs, disagreement = (sixteen.dataset(f"overlaps/{name}") for name in ("subsets", "disagreement"))
    assert set(pairs.ravel()) == set(range(16))
    assert 0 < disagreement.max() == sixteen.summary["worst_disagreement"] < 0.05
    with h5py.File(one.path) as file:
        assert not {"overlaps", "corrections_px"} & set(file["entry_1"])


def test_a_probe_narrower_than_the_step_is_warned_of(program, small):
    focused = {**steps(ap=2), "probe.defocus_m": 0, "probe.support_m": 2e-7}
    warnings = program.reconstruct(small.path, focused).summary["warnings"]
    assert any("hardly overlap" in warning for warning in warnings)
    assert not any(
        "hardly overlap" in text for text in program.reconstruct(small.path, small.brief).summary["warnings"]
    )
