"""Writes the Eiger series that `scripts/bench reading` reads: a bright disc with a halo, and photon noise."""

import sys
from pathlib import Path

import h5py
import hdf5plugin
import numpy as np

SHAPE = (1028, 1062)
BEAM = (500, 540)
FRAMES = 1000
DISTINCT = 20  # compressed once each, then stored again and again


def main(master_path: Path) -> None:
    rng = np.random.default_rng(1)
    rows, columns = np.indices(SHAPE)
    expected = 0.02 + 300 / (1 + (np.hypot(rows - BEAM[0], columns - BEAM[1]) / 50) ** 4)
    data_path = master_path.with_name("scan_data_000001.h5")
    with h5py.File(data_path, "w") as file:
        data = file.create_dataset(
            "entry/data/data", (FRAMES, *SHAPE), "u4", chunks=(1, *SHAPE), **hdf5plugin.Bitshuffle()
        )
        for j in range(DISTINCT):
            data[j] = rng.poisson(expected)
        for j in range(DISTINCT, FRAMES):
            data.id.write_direct_chunk((j, 0, 0), data.id.read_direct_chunk((j % DISTINCT, 0, 0))[1])
    with h5py.File(master_path, "w") as file:
        file["entry/data/data_000001"] = h5py.ExternalLink(data_path.name, "/entry/data/data")
        file["entry/instrument/detector/beam_center_y"], file["entry/instrument/detector/beam_center_x"] = BEAM


if __name__ == "__main__":
    main(Path(sys.argv[1]))
