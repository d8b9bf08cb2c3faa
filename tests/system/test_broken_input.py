"""Broken input gets exit status 2, one message that names the cause, and no result."""

import forms
import h5py
import hdf5plugin
import numpy as np
import pytest
from forms import DATA, ENERGY, GEOMETRY, write
from program import DETECTOR, TRANSLATION


@pytest.fixture
def refused(program, small):
    def check(source, settings, *words):
        message = program.refusal(source, {**small.brief, **settings})
        for word in words:
            assert word in message
        assert "; " in message  # the remedy follows the cause

    return check


def with_one(array, index, value):
    changed = array.astype(float)
    changed[index] = value
    return changed


EDITS = {
    "micrometres as metres": (lambda s: {TRANSLATION: s.xyz_m * 1e6}, "unit"),
    "metres as millimetres": (lambda s: {TRANSLATION: s.xyz_m * 1e-3}, "unit"),
    "windows apart": (lambda s: {TRANSLATION: s.xyz_m * 30}, "do not overlap"),
    "positions alike": (lambda s: {TRANSLATION: s.xyz_m * 0 + 1}, "all alike"),
    "one stray position": (lambda s: {TRANSLATION: with_one(s.xyz_m, 77, 1.0)}, "77"),
    "a NaN position": (lambda s: {TRANSLATION: with_one(s.xyz_m, 9, np.nan)}, "frame 9"),
    "no positions": (lambda s: {TRANSLATION: None}, "input.positions.file"),
    "positions never written": (lambda s: {TRANSLATION: {"shape": (144, 3), "dtype": "f8"}}, "never written"),
    "a blank frame": (lambda s: {DATA: with_one(s.frames, 101, 0)}, "frame 101 has no valid counts"),
    "frames never written": (lambda s: {DATA: {"shape": s.frames.shape, "dtype": "u4"}}, "never written"),
    "complex frames": (lambda s: {DATA: s.frames.astype("c8")}, "real-valued"),
    "no frames": (lambda s: {DATA: s.frames[:0]}, "no frames"),
    "huge frames": (lambda s: {DATA: {"shape": (9, 10**6, 10**6), "dtype": "u4", "chunks": (1, 9, 9)}}, "limits"),
    "endless frames": (lambda s: {DATA: {"shape": (10**12, 32, 32), "dtype": "u4", "chunks": (1, 9, 9)}}, "limits"),
    "a loop of links": (lambda s: {DATA: h5py.SoftLink("/entry_1/data_1/data")}, "links"),
    "distance of zero": (lambda s: {f"{DETECTOR}/distance": 0}, "geometry.distance_m"),
    "distance in bare millimetres": (lambda s: {f"{DETECTOR}/distance": 1800}, "geometry.distance_m"),
    "energy as text": (lambda s: {ENERGY: "high"}, "geometry.energy_ev"),
    "mask of another shape": (lambda s: {f"{DETECTOR}/mask": np.zeros((32, 31))}, "(32, 31)"),
    "everything masked": (lambda s: {f"{DETECTOR}/mask": np.ones((32, 32))}, "mask"),
    "a dead monitor": (lambda s: {"entry_1/data_1/monitor": with_one(np.ones(144), 5, 0)}, "frame 5"),
    "a short monitor": (lambda s: {"entry_1/data_1/monitor": np.ones(143)}, "143"),
    "a flat basis": (lambda s: {f"{DETECTOR}/basis_vectors": np.ones((2, 3))}, "basis_vectors"),
}


@pytest.mark.parametrize("name", EDITS)
def test_a_broken_dataset(refused, program, small, name):
    edit, words = EDITS[name]
    source = small.edited(program, edit(small))
    refused(source, {}, source.name, words)


@pytest.mark.parametrize(
    "settings",
    [
        {"input.bin": 3},
        {"input.exclude": [144]},
        {"input.range": [200, 300]},
        {"input.frames": "no"},
    ],
    ids=str,
)
def test_a_setting_that_the_scan_does_not_allow(refused, small, settings):
    refused(small.path, settings, *settings)


def test_files_that_are_not_whole_hdf5(refused, program, small):
    for content in (b"", b"x,y\n", small.path.read_bytes()[:300_000]):
        (path := program.path()).write_bytes(content)
        refused(path, {}, path.name)


@pytest.mark.parametrize("storage", [{}, hdf5plugin.Bitshuffle(), {"fletcher32": True}], ids=["raw", "own", "hdf5"])
def test_an_unwritten_chunk_is_not_zeros(refused, program, small, storage):
    source = small.edited(program, {DATA: {"shape": (144, 32, 32), "dtype": "u4", "chunks": (1, 16, 32), **storage}})
    with h5py.File(source, "a") as file:
        file[DATA][:143] = small.frames[:143]
        file[DATA][143, :16] = small.frames[143, :16]
    refused(source, {}, "frame 143", "never written")


def test_a_damaged_bitshuffle_chunk(refused, program, small):
    source, settings = forms.eiger(program, small)
    with h5py.File(forms.data_file(source, 2), "a") as file:
        data = file["entry/data/data"].id
        data.write_direct_chunk((3, 0, 0), data.read_direct_chunk((3, 0, 0))[1][:-40])
    refused(source, settings, "data_000002", "frame 51")


def test_a_missing_filter_is_named(program, small):
    source = small.edited(program, {DATA: {"data": small.frames, "compression": 32001, "allow_unknown_filter": True}})
    assert "32001" in program.refusal(source, small.brief, env={"HDF5_PLUGIN_PATH": "/nonexistent"})


@pytest.mark.parametrize("virtual", [False, True])
def test_a_lost_data_file_is_not_replaced_by_a_namesake_in_the_working_directory(refused, program, small, virtual):
    source, settings = forms.eiger(program, small, virtual=virtual)
    (elsewhere := program.folder / "elsewhere").mkdir()
    for path in (source, forms.data_file(source, 1), forms.data_file(source, 3)):
        path.rename(elsewhere / path.name)
    refused(elsewhere / source.name, settings, "data_000002", "missing")


@pytest.mark.parametrize("virtual", [False, True])
def test_a_series_that_stopped_early_is_solved_once_the_range_says_so(refused, program, small, virtual):
    source, settings = forms.eiger(program, small, virtual=virtual)
    forms.data_file(source, 3).unlink()
    refused(source, settings, "96", "input.range")
    assert program.reconstruct(source, {**small.brief, **settings, "input.range": [0, 96]}).summary["frames"] == 96


@pytest.mark.parametrize("virtual", [False, True])
@pytest.mark.parametrize("length", [0, 5000])
def test_a_cut_data_file_spoils_only_the_frames_from_there_on(refused, program, small, virtual, length):
    source, settings = forms.eiger(program, small, virtual=virtual)
    forms.data_file(source, 2).write_bytes(forms.data_file(source, 2).read_bytes()[:length])
    refused(source, settings, "data_000002", "48", "input.range")
    assert program.reconstruct(source, {**small.brief, **settings, "input.range": [0, 48]}).summary["frames"] == 48


@pytest.mark.parametrize("lost", [1, 2])
def test_a_gap_in_the_numbers_of_the_links_is_a_hole(refused, program, small, lost):
    source, settings = forms.eiger(program, small)
    with h5py.File(source, "a") as file:
        del file[f"entry/data/data_{lost:06}"]
    refused(source, {**settings, "input.range": [0, 96]}, f"before /entry/data/data_{lost + 1:06}")


def test_a_virtual_source_that_is_too_short(refused, program, small):
    source, settings = forms.eiger(program, small, virtual=True)
    with h5py.File(forms.data_file(source, 3), "a") as file:
        file["entry/data/data"].resize(40, axis=0)
    refused(source, settings, "frame 136", "data_000003")


def test_a_lost_module(refused, program, small):
    source, _ = forms.modules(program, small, np.s_[10:12])
    (lost := min(program.folder.glob("*_half.h5"))).unlink()
    refused(source, {}, lost.name)


def test_what_is_ambiguous_is_never_guessed(refused, program, small):
    def table(head):
        return forms.table(program, small, head)

    refused(small.path, {"input.positions.file": table("x,y")["input.positions.file"]}, "input.positions.unit")
    refused(small.path, table(""), "input.positions.x", "no line of names")
    refused(small.path, table("set_x,read_x"), "columns 0 and 1")
    refused(small.path, {**table("x,y"), "input.positions.x": "z"}, '"z"', "x, y")
    two_stacks = write(program.path(".h5"), {"a": small.frames, "b": small.frames, "xy": small.xyz_m})
    refused(two_stacks, GEOMETRY, "input.frames", "/a, /b")
    refused(two_stacks, {**GEOMETRY, "input.frames": "a", "input.positions.dataset": "xy"}, "which columns")
    two_channels = {"entry/data/data": np.stack([small.frames] * 2, 1), f"{forms.EIGER}/threshold_1_channel/x": 0}
    refused(write(program.path(".h5"), two_channels), {}, "input.channel")


def test_blank_frames_can_be_ignored(program, small):
    source = small.edited(program, {DATA: with_one(small.frames, 70, 0)})
    ignoring = program.reconstruct(source, {**small.start, "input.blank_frames": "ignore"})
    assert ignoring.summary["misfit"] < 1.2 * program.reconstruct(small.path, small.start).summary["misfit"]
