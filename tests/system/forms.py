"""One scan, written as detectors and other programs write it. Each function returns a path and its settings."""

import h5py
import hdf5plugin
import numpy as np
from program import DETECTOR, TRANSLATION

ENERGY_EV, DISTANCE_M, PIXEL_M = 9000.0, 1.8, 75e-6  # as `ptycho-dm simulate` has them
WAVELENGTH_M = 1.239841984e-6 / ENERGY_EV
GEOMETRY = {"geometry.energy_ev": ENERGY_EV, "geometry.distance_m": DISTANCE_M, "geometry.detector_pixel_m": PIXEL_M}
ENERGY = "entry_1/instrument_1/source_1/energy"
DATA = f"{DETECTOR}/data"
EIGER = "entry/instrument/detector"
PADDING = ((0, 0), (3, 10), (9, 2))
BEAM = (19, 25)  # in the padded frames


def write(path, datasets, units=None):
    with h5py.File(path, "a") as file:
        for name, value in datasets.items():
            if isinstance(value, dict):
                file.create_dataset(name, **value)
            elif isinstance(value, h5py.VirtualLayout):
                file.create_virtual_dataset(name, value)
            else:
                file[name] = value
        for name, unit in (units or {}).items():
            file[name].attrs["units"] = unit
    return path


def turned(frames, transpose=False, flip_rows=False, flip_columns=False):
    """Stored so that these settings turn them back. Flips are about the beam, pixel n // 2."""
    for axis in [axis for axis, flip in ((-2, flip_rows), (-1, flip_columns)) if flip]:
        frames = np.roll(np.flip(frames, axis), 1 - frames.shape[axis] % 2, axis)
    return frames.swapaxes(-2, -1) if transpose else frames


def table(program, scan, head="x,y"):
    path = program.path(".csv")
    np.savetxt(path, scan.xyz_m[:, :2] * 1e6, delimiter=",", header=head, comments="")
    return {"input.positions.file": path, "input.positions.unit": "um"}


def eiger(program, scan, frames=None, *, virtual=False, compression=None, extra=None):
    """The frames, padded, in three data files. The virtual layout has an axis of channels."""
    frames = np.pad(scan.frames if frames is None else frames, PADDING)
    master = program.path("_master.h5")
    datasets = {
        f"{EIGER}/x_pixel_size": PIXEL_M,
        f"{EIGER}/y_pixel_size": PIXEL_M,
        f"{EIGER}/detector_distance": DISTANCE_M,
        f"{EIGER}/beam_center_y": BEAM[0],
        f"{EIGER}/beam_center_x": BEAM[1],
        "entry/instrument/beam/incident_wavelength": WAVELENGTH_M * 1e10,
    }
    layout = h5py.VirtualLayout((len(frames), 1, *frames.shape[1:]), frames.dtype)
    for k, part in enumerate(np.split(frames, 3)):
        path = data_file(master, k + 1)
        storage = {"data": part, "chunks": (1, *part.shape[1:]), **(compression or hdf5plugin.Bitshuffle())}
        write(path, {"entry/data/data": storage})
        if virtual:
            layout[k * len(part) : (k + 1) * len(part), 0] = h5py.VirtualSource(
                path.name, "entry/data/data", part.shape
            )
        else:
            datasets[f"entry/data/data_{k + 1:06}"] = h5py.ExternalLink(path.name, "/entry/data/data")
    if virtual:
        datasets |= {"entry/data/data": layout, "entry/data/channel": ["threshold_1"]}
    return write(master, datasets | (extra or {})), {"input.crop": 32, **table(program, scan)}


def data_file(master, number):
    return master.with_name(master.name.replace("master", f"data_{number:06}"))


def modules(program, scan, gap):
    """A virtual dataset that joins two halves of a detector, with nothing mapped between them."""
    layout = h5py.VirtualLayout(scan.frames.shape, scan.frames.dtype)
    for columns in (np.s_[: gap.start], np.s_[gap.stop :]):
        half = scan.frames[..., columns]
        layout[:, :, columns] = h5py.VirtualSource(
            write(program.path("_half.h5"), {"half": half}).name, "half", half.shape
        )
    return write(scan.edited(program, {DATA: None}), {DATA: layout}), {}


def nxcxi(program, scan):
    beam = "entry_1/instrument_1/beam_1/energy"
    motors = {
        f"entry_1/sample_1/transformations/{n}": scan.xyz_m[:, i].reshape(12, 12) * 1e3 for i, n in enumerate("xy")
    }
    changes = {
        "entry_1/definition": np.array([b"NXcxi_ptycho"]),
        ENERGY: 3.0,
        beam: ENERGY_EV / 1000,
        DATA: scan.frames.reshape(12, 12, 32, 32),
        TRANSLATION: None,
        **motors,
    }
    return scan.edited(program, changes, {ENERGY: "GeV", beam: "keV", **dict.fromkeys(motors, "mm")}), {}


def ptyd(program, scan, weights=()):
    datasets = {
        "meta/energy": ENERGY_EV / 1000,
        "meta/distance": DISTANCE_M,
        "meta/psize": [PIXEL_M] * 2,
        "meta/center": 0,
    }
    for k in range(12):  # more than ten, so that the order has to be numeric
        part = np.s_[12 * k : 12 * k + 12]
        datasets |= {
            f"chunks/{k}/data": scan.frames[part],
            f"chunks/{k}/positions": scan.xyz_m[part, 1::-1],
            f"chunks/{k}/weights": weights[part] if np.ndim(weights) == 3 else weights,
        }
    path = write(program.path(".ptyd"), datasets)
    with h5py.File(path, "a") as file:
        file["meta/center"].attrs["type"] = "None"
    return path, {"input.crop": 32, "input.center_px": [16, 16]}
