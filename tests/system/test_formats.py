"""The same measurement in another form gives the same result."""

import itertools

import forms
import h5py
import hdf5plugin
import numpy as np
import pytest
from forms import DATA, EIGER, ENERGY, GEOMETRY, PADDING, PIXEL_M, write
from program import DETECTOR, TRANSLATION, Program

GAP = np.s_[10:12]
MASK = np.zeros((32, 32), "u4")
MASK[:, GAP] = 1
NO_PLUGINS = {"HDF5_PLUGIN_PATH": "/nonexistent"}


class Judge:
    def __init__(self, program, scan, expected):
        self.program, self.scan, self.expected = program, scan, expected

    def solve(self, source, settings=None, **options):
        return self.program.reconstruct(source, {**self.scan.brief, **(settings or {})}, **options)

    def same(self, source, settings=None, *, masked=False, **options):
        result = self.solve(source, settings, **options)
        assert result.difference(self.expected[masked]) < 1e-3
        return result

    def edit(self, changes, units=None):
        return self.scan.edited(self.program, changes, units)


@pytest.fixture(scope="module")
def expected(tmp_path_factory, small):
    program = Program(tmp_path_factory.mktemp("expected"))
    sources = [small.path, small.edited(program, {f"{DETECTOR}/mask": MASK})]
    clean, masked = (program.reconstruct(source, small.brief) for source in sources)
    assert masked.difference(clean) > 0.01
    return clean, masked


@pytest.fixture
def judge(program, small, expected):
    return Judge(program, small, expected)


@pytest.mark.parametrize("virtual", [False, True])
@pytest.mark.parametrize("compression", [hdf5plugin.Bitshuffle(), hdf5plugin.LZ4()], ids=["bitshuffle", "lz4"])
def test_an_eiger_series_needs_no_plugin(judge, program, small, virtual, compression):
    mask = np.pad(MASK * 0x1000, PADDING[1:]) | 1 << 31  # bad by the NeXus bits, though not by CXI's; and interpolated
    where = "threshold_1_channel" if virtual else "detectorSpecific"
    extra = {f"{EIGER}/{where}/pixel_mask": {"data": mask.astype("u4"), "chunks": (20, 20), **compression}}
    judge.same(
        *forms.eiger(program, small, virtual=virtual, compression=compression, extra=extra), masked=True, env=NO_PLUGINS
    )


def test_other_ranks_prepare_frames_as_rank_0_does(judge, program, small):
    source, settings = forms.eiger(program, small)
    settings |= {"partition.subsets": 2, "input.flip_rows": True, "input.bin": 2}
    assert judge.solve(source, settings, ranks=2).same_bits(judge.solve(source, settings))


def test_an_eiger_flat_field_is_applied_only_if_it_has_not_been(judge, program, small):
    flat = np.random.default_rng(1).uniform(0.5, 2, (32, 32))
    stored = {f"{EIGER}/detectorSpecific/flatfield": np.pad(flat, PADDING[1:])}
    judge.same(*forms.eiger(program, small, extra={**stored, f"{EIGER}/flatfield_applied": True}))
    judge.same(*forms.eiger(program, small, small.frames / flat, extra={**stored, f"{EIGER}/flatfield_applied": False}))


def test_counts_above_the_cutoff_are_invalid(judge, program, small):
    cutoff = {f"{EIGER}/detectorSpecific/countrate_correction_count_cutoff": 10**6}
    judge.same(*forms.eiger(program, small, np.where(MASK, 10**6 + 1, small.frames), extra=cutoff), masked=True)


def test_nxcxi_takes_the_photon_energy_and_a_raster(judge, program, small):
    judge.same(*forms.nxcxi(program, small))


def test_ptyd_chunks_join_in_numeric_order_and_positive_weights_are_good(judge, program, small):
    judge.same(*forms.ptyd(program, small))
    judge.same(*forms.ptyd(program, small, 1 - MASK), masked=True)
    judge.same(*forms.ptyd(program, small, np.broadcast_to(1.0 - MASK, small.frames.shape)), masked=True)


def test_the_gap_between_a_virtual_detectors_modules_is_not_zeros(judge, program, small):
    judge.same(*forms.modules(program, small, GAP), masked=True)


def test_plain_hdf5_is_found_or_named(judge, program, small):
    x, y = small.xyz_m[:, :2].T.reshape(2, 12, 12) * 1e9
    source = write(program.path(".h5"), {"a/images": small.frames.reshape(12, 12, 32, 32), "pos_x": x, "pos_y": y})
    judge.same(source, {**GEOMETRY, "input.positions.unit": "nm"})
    write(source, {"b/other": small.frames * 0, "b/yx": small.xyz_m[:, 1::-1]}, {"b/yx": "metres"})
    named = {"input.frames": "a/images", "input.positions": {"dataset": "b/yx", "x": 1, "y": 0}}
    judge.same(source, {**GEOMETRY, **named})


def test_cxi_as_pynx_writes_it(judge, small):
    judge.same(judge.edit({TRANSLATION: small.xyz_m.T.astype("f4"), "entry_1/data_1/monitor": np.ones(144)}))


def test_units_are_honoured_and_a_guess_is_reported(judge, small):
    distance = f"{DETECTOR}/distance"
    changes = {TRANSLATION: small.xyz_m * 1e6 + 5000, ENERGY: 9.0, distance: np.full(144, 1800.0)}
    result = judge.same(judge.edit(changes, {TRANSLATION: "\N{MICRO SIGN}m", distance: "mm"}))
    assert "taken as keV" in result.summary["warnings"][0]


@pytest.mark.parametrize(("transpose", "flip_rows", "flip_columns"), list(itertools.product([False, True], repeat=3)))
def test_frames_are_turned_by_the_settings_or_by_the_basis(judge, small, transpose, flip_rows, flip_columns):
    frames = forms.turned(small.frames, transpose, flip_rows, flip_columns)
    settings = {"input.transpose": transpose, "input.flip_rows": flip_rows, "input.flip_columns": flip_columns}
    judge.same(judge.edit({DATA: frames}), settings)
    basis = np.array([[0, 1 if flip_rows else -1, 0], [1 if flip_columns else -1, 0, 0]])[:: -1 if transpose else 1]
    judge.same(judge.edit({DATA: frames, f"{DETECTOR}/basis_vectors": PIXEL_M * (basis.T if flip_rows else basis)}))


def test_scan_axes_are_swapped_scaled_and_turned_in_that_order(judge, small):
    angle = np.radians(30)
    turn = np.array([[np.cos(angle), -np.sin(angle), 0], [np.sin(angle), np.cos(angle), 0], [0, 0, 1]])
    stored = (small.xyz_m @ turn / [2, -1, 1])[:, [1, 0, 2]]
    judge.same(
        judge.edit({TRANSLATION: stored}), {"input.positions": {"swap": True, "scale": [2, -1], "rotation_deg": 30}}
    )
    rolled = np.array([[0, -PIXEL_M, 0], [-PIXEL_M, 0, 0]]) @ turn.T
    judge.same(judge.edit({TRANSLATION: small.xyz_m @ turn.T, f"{DETECTOR}/basis_vectors": rolled}))


@pytest.mark.parametrize(
    ("dtype", "marker"), [("u2", 65534), (">u4", 2**32 - 1), ("i4", -1), ("f4", np.nan), ("f8", np.inf)]
)
def test_markers_are_invalid(judge, small, dtype, marker):
    frames = small.frames.astype(dtype)
    frames[..., GAP] = marker
    judge.same(judge.edit({DATA: frames}), masked=True)


def test_a_marker_counts_for_its_own_frame_only(judge, small):
    bad = np.random.default_rng(2).random(small.frames.shape) < 0.02
    by_marker = judge.solve(judge.edit({DATA: np.where(bad, 2**32 - 1, small.frames).astype("u4")}))
    assert by_marker.same_bits(judge.solve(judge.edit({f"{DETECTOR}/mask": bad})))
    assert not by_marker.same_bits(judge.solve(judge.edit({f"{DETECTOR}/mask": bad.any(0)})))


def test_a_mask_from_another_file_has_that_files_bits(judge, program, small):
    signal = {f"{DETECTOR}/mask": MASK * 4096.0}
    judge.same(small.path, {"input.mask.file": judge.edit(signal)})
    judge.same(small.path, {"input.mask.file": write(program.path(".h5"), {"m": MASK * 0x1000})}, masked=True)
    judge.same(
        small.path, {"input.mask": {"file": write(program.path(".h5"), {"m": MASK == 0}), "invert": True}}, masked=True
    )
    judge.same(judge.edit({f"{DETECTOR}/mask": MASK}), {"input.mask": False})


def test_dark_flat_and_monitor_are_undone(judge, program, small):
    rng = np.random.default_rng(3)
    dark, gain, flux = rng.uniform(0, 9, (4, 32, 32)), rng.uniform(0.5, 2, (32, 32)), rng.uniform(1, 3, 144)
    frames = small.frames * gain * (flux / flux.mean())[:, None, None] + dark.mean(0).astype("f4")
    own = {f"{DETECTOR}/data_dark": dark, f"{DETECTOR}/qe_mask": gain, "entry_1/data_1/monitor": flux}
    judge.same(judge.edit({DATA: frames, **own}))
    other = write(program.path(".h5"), {"dark": dark, "flat": 1 / gain})
    np.savetxt(monitor := program.path(".txt"), np.column_stack([np.arange(144), flux]), header="frame I0")
    settings = {f"input.{name}": {"file": other, "dataset": name} for name in ("dark", "flat")}
    judge.same(judge.edit({DATA: frames}), {**settings, "input.monitor": {"file": monitor, "dataset": "i0"}})


def test_binning_adds_pixels_and_widens_them(judge, small):
    fine = {DATA: np.kron(small.frames, [[0.1, 0.2], [0.3, 0.4]])}
    judge.same(judge.edit(fine), {"input.bin": 2, "geometry.detector_pixel_m": PIXEL_M / 2})


def test_the_beam_is_found_by_its_centre_of_mass(judge, small):
    result = judge.same(judge.edit({DATA: np.pad(small.frames, PADDING)}), {"input.crop": 32})
    assert result.config["input"]["center_px"] == list(forms.BEAM)


def test_dropped_frames_keep_their_numbers(judge, small):
    frames, xyz = np.repeat(small.frames, 2, axis=0), np.repeat(small.xyz_m, 2, axis=0)
    frames[::2], xyz[::2] = 0, np.nan
    stray = {DATA: np.concatenate([frames, frames[:2] * 0]), TRANSLATION: np.concatenate([xyz, xyz[:2] + 1])}
    result = judge.same(judge.edit(stray), {"input.range": [1, None, 2], "input.exclude": [289]})
    assert (
        list(np.flatnonzero(np.isfinite(result.positions_px[:, 0])))
        == list(range(1, 288, 2))
        == list(result.subsets[0])
    )


def test_a_fly_scans_rows_are_averaged(judge, program, small):
    rows = [(j + 1, y + d, x - d) for j, (x, y, _) in enumerate(small.xyz_m * 1e9) for d in (-30, 10, 20)]
    np.savetxt(path := program.path(".csv"), rows, delimiter=",")
    judge.same(small.path, {"input.positions": {"file": path, "x": 2, "y": 1, "trigger": 0, "unit": "nm"}})


def test_spare_triggers_need_the_first_one_named(judge, program, small):
    np.savetxt(path := program.path(".txt"), np.column_stack([np.arange(150), np.pad(small.xyz_m, ((1, 5), (0, 0)))]))
    settings = {"input.positions": {"file": path, "x": 1, "y": 2, "trigger": 0, "unit": "m"}}
    assert "first_trigger" in program.refusal(small.path, {**settings, "input.range": [0, 144]})
    judge.same(small.path, {**settings, "input.positions.first_trigger": 1})


def test_frame_numbers_out_of_order_are_pointed_out(judge, program, small):
    rows = np.column_stack([np.arange(144), small.xyz_m[:, :2]])[::-1]
    np.savetxt(path := program.path(".txt"), rows, header="frame x_m y_m")
    assert "input.positions.trigger" in program.inspect(small.path, {"input.positions.file": path})["warnings"][0]
    judge.same(small.path, {"input.positions.file": path, "input.positions.trigger": "frame"})


def test_an_oblong_raster_may_have_one_position_per_line(program, small):
    axes = {"x_nm": np.arange(16) * 300, "y_nm": np.arange(9) * 400}
    source = write(program.path(".h5"), {"entry_0000/images": small.frames.reshape(9, 16, 32, 32), **axes})
    result = program.reconstruct(source, {**small.brief, **GEOMETRY, "input.positions": {"x": "x_nm", "y": "y_nm"}})
    pixel_nm = 1e9 * forms.WAVELENGTH_M * forms.DISTANCE_M / (32 * PIXEL_M)
    assert result.positions_px[2 * 16 + 3] * pixel_nm == pytest.approx([800, 900])


def test_a_whole_dark_series_is_averaged_over_its_valid_values(judge, program, small):
    dark = np.repeat([1, 2, 6], 48)[:, None, None] * np.ones((32, 32), "u4")
    dark[[0, 50, 100], 16, 16] = 2**32 - 1
    source, settings = forms.eiger(program, small, small.frames + 3)
    judge.same(source, {**settings, "input.dark.file": forms.eiger(program, small, dark.astype("u4"))[0]})


def test_a_unit_in_a_columns_name_is_enough(judge, program, small):
    path = forms.table(program, small, "X [um],Y [um]")["input.positions.file"]
    judge.same(small.path, {"input.positions.file": path})


@pytest.mark.parametrize("seed", range(24))
def test_any_storage_crop_and_binning_give_numpys_counts(program, seed):
    rng = np.random.default_rng(seed)
    shape = (*rng.integers(1, 5, rng.integers(1, 3)), *rng.integers(13, 60, 2))
    frames = rng.integers(0, 100, shape).astype(rng.choice(["u1", "<u2", ">u2", "u4", ">i4", "i8", "f2", "f4", ">f8"]))
    storages = [{}, {"compression": "gzip"}, {"compression": "gzip", "shuffle": True}, {"fletcher32": True}]
    storages += [
        hdf5plugin.LZ4(nbytes=256),
        hdf5plugin.Bitshuffle(nelems=64),
        {**hdf5plugin.Bitshuffle(), "fletcher32": True},
    ]
    storage = {"chunks": tuple(rng.integers(1, n + 1) for n in shape), **storages[seed % 7]} if seed % 8 else {}
    source = write(program.path(".h5"), {"frames": {"data": frames, **storage}})

    binning = rng.integers(1, 4)
    crop = [binning * rng.integers(4, n // binning + 1) for n in shape[-2:]]
    corner = [rng.integers(0, n - size + 1) for n, size in zip(shape[-2:], crop, strict=True)]
    centre = [int(start + size // 2) for start, size in zip(corner, crop, strict=True)]
    settings = {"input.crop": [int(n) for n in crop], "input.center_px": centre, "input.bin": int(binning)}
    report = program.inspect(source, {**settings, "input.range": [0, None, 2], "device.threads": 3}, env=NO_PLUGINS)
    kept = frames.reshape(-1, *shape[-2:])[::2, corner[0] : corner[0] + crop[0], corner[1] : corner[1] + crop[1]]
    assert report["frame_shape"] == [n // binning for n in crop]
    assert (report["frames"], report["masked_pixels"], report["total_counts"]) == (len(kept), 0, kept.sum(dtype=float))


def test_a_chunk_whose_filter_was_skipped_is_read_as_it_is(judge, small):
    source = judge.edit({DATA: {"data": small.frames, "chunks": (1, 32, 32), **hdf5plugin.Bitshuffle()}})
    with h5py.File(source, "a") as file:
        file[DATA].id.write_direct_chunk((5, 0, 0), small.frames[5].tobytes(), filter_mask=1)
    judge.same(source)
