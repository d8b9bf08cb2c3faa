"""Results become images that can be measured."""

import json
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
import tifffile
from measures import moved
from program import DETECTOR, Program, steps


@pytest.fixture(scope="module")
def solved(tmp_path_factory, small):
    program = Program(tmp_path_factory.mktemp("solved"))
    source = small.edited(program, {"entry_1/sample_1/rotation_angle": 0.5}, {"entry_1/sample_1/rotation_angle": "rad"})
    return program.reconstruct(source, {**small.start, **steps(dm=40, ml=60)})


def export(program, *words):
    report = json.loads(program.run("export", *words, "--output", "out", "--json", "--overwrite").stdout)
    return report, *(tifffile.imread(program.folder / f"out/{name}.tif") for name in ("phase", "amplitude"))


def with_object(program, result, values, light=None):
    path = shutil.copy(result.path, program.path())
    with h5py.File(path, "a") as file:
        for name, value in {"data": values.astype("c8"), "illumination": light}.items():
            if value is not None:
                del file[f"entry_1/object/{name}"]
                file[f"entry_1/object/{name}"] = value
    return path


def bump(shape, width):
    y, x = np.indices(shape)
    return np.exp(-((y - shape[0] / 2) ** 2 + (x - shape[1] / 2) ** 2) / width**2), 0.3 * y - 0.2 * x + 1


@pytest.mark.parametrize("air", [(), ("--air", "14,14,6,30")])
def test_the_phase_comes_out_flat_and_unwrapped_with_its_pixel_size(program, solved, air):
    shape, ramp = bump(solved.object.shape, 5)
    path = with_object(program, solved, 2 * (1 - 0.3 * shape) * np.exp(1j * (ramp - 8 * shape)))
    report, phase, amplitude = export(program, path, *air)
    row, column, rows, columns = report["region_px"]
    assert 30 < rows < len(shape) - 10
    truth = shape[row : row + rows, column : column + columns]
    assert np.nanmax(abs(phase + 8 * truth)) < 0.03
    assert np.nanmax(abs(amplitude - 1 + 0.3 * truth)) < 0.01
    with tifffile.TiffFile(program.folder / "out/phase.tif") as file:
        tags = file.pages[0].tags
        assert tags["ResolutionUnit"].value == tifffile.RESUNIT.CENTIMETER
        assert 0.01 / np.divide(*tags["XResolution"].value) == pytest.approx(solved.dataset("object/x_pixel_size"))


def test_an_object_of_several_bands_has_no_step(program, solved):
    shape, ramp = bump((2200, 1000), 200)
    path = with_object(program, solved, np.exp(1j * (ramp - 40 * np.roll(shape, 900, 0))), np.ones(shape.shape, "f4"))
    assert abs(export(program, path)[1] + 40 * np.roll(shape, 900, 0)).max() < 0.05


def test_a_stack_is_aligned_and_has_its_angles(program, solved):
    other = with_object(program, solved, moved(solved.object, 2.5, -3))
    report, phase, _ = export(program, solved.path, other)
    assert report["pages"][1]["shift_px"] == pytest.approx([-2.5, 3], abs=0.15)
    with h5py.File(program.folder / "out/stack.nx") as file:
        assert file["phase/definition"][()] == b"NXtomo"
        assert np.array_equal(file["phase/data/data"], phase, equal_nan=True)
        assert file["phase/sample/rotation_angle"][()] == pytest.approx([np.degrees(0.5)] * 2)
        assert file["amplitude/instrument/beam/incident_energy"][()] == pytest.approx([9, 9])
    report = export(program, solved.path, other, "--align", "positions", "--angles", "10,2")[0]
    assert [(page["shift_px"], page["angle_deg"]) for page in report["pages"]] == [([0, 0], 10), ([0, 0], 12)]


def test_a_stack_has_one_pixel_and_keeps_absorption(program, small, solved):
    darker = small.edited(program, {f"{DETECTOR}/data": small.frames // 4})
    coarse = program.reconstruct(
        darker, {"probe.file": solved.path, "input.crop": 24, "input.center_px": [16, 16], **steps(ml=80)}
    )
    amplitude = export(program, solved.path, coarse.path, "--scale", "beam")[2]
    assert np.nanmean(amplitude[1]) / np.nanmean(amplitude[0]) == pytest.approx(0.5, rel=0.03)
    assert np.nanmedian(abs(2 * amplitude[1] - amplitude[0])) < 0.03


def test_only_an_earlier_export_is_replaced(program):
    released = Path(__file__).parents[1] / "released/result-1.cxi"
    assert np.isfinite(export(program, released)[1]).mean() > 0.5
    assert "--overwrite" in program.run("export", released, "-o", "out", status=2).stderr
    tifffile.imwrite(program.folder / "out/phase.tif", np.zeros((4, 4)))
    assert "never replaced" in program.run("export", released, "-o", "out", "--overwrite", status=2).stderr


def test_the_focus_is_reported_and_inspect_describes_a_result(program, small, solved):
    report = json.loads(program.run("inspect", solved.path, "--json").stdout)
    assert report["probe_defocus_m"] == pytest.approx(small.defocus_m, rel=0.1)
    light, at = abs(solved.probe[0]) ** 2 / np.sum(abs(solved.probe) ** 2), np.indices((32, 32))
    radius_m = np.hypot(*(at - np.sum(at * light, (1, 2), keepdims=True))) * report["pixel_m"][0]
    assert light[2 * radius_m <= report["probe_width_m"]].sum() == pytest.approx(0.9, abs=0.01)
    assert "verdict           good" in program.run("inspect", solved.path).stdout


@pytest.mark.parametrize("writer", ["numpy", "ptypy", "pynx", "ptychodus"])
def test_other_programs_arrays_are_starts(program, small, solved, writer):
    probe, obj, pixel_m = solved.probe, solved.object, solved.dataset("object/x_pixel_size")
    files = dict.fromkeys(("probe.file", "object.file"), program.path(".h5"))
    with h5py.File(files["probe.file"], "w") as file:
        if writer == "numpy":
            for key, array in zip(files, (probe[0].astype("c16"), obj), strict=True):
                np.save(path := program.path(".npy"), array)
                files[key] = path
        elif writer == "ptypy":
            file.update({"content/probe/S00/data": probe, "content/obj/S00/data": obj[None]})
            file["content/probe/S00/_psize"] = [pixel_m, pixel_m]
        elif writer == "pynx":
            file.update({"entry_1/probe/data": probe[:, ::-1], "entry_1/object/data": obj[::-1]})
            file["entry_1/program_name"] = "PyNX 2024.1"
        else:
            file.update({"probe": probe[None], "object": obj[None]})
    result = program.reconstruct(small.path, {**files, "probe.update": False, **steps(ap=1)})
    assert np.allclose(result.probe, probe)
    assert result.summary["misfit"] < 1.2 * solved.summary["misfit"]


def test_an_unclear_array_is_asked_for(program, small, solved):
    with h5py.File(path := program.path(".h5"), "w") as file:
        file.update({"a": solved.probe, "b": solved.probe})
    assert "set probe.dataset to one of /a, /b" in program.refusal(small.path, {"probe.file": path})
