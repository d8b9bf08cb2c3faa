"""Prints the object's error on simulated scans, against the number of subsets and against the dose."""

import argparse
import json
import tempfile
from pathlib import Path

from measures import object_error
from program import Program, Scan

USUAL_PHOTONS = 1e6


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "scripts/bench quality", description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("--size", type=int, default=64, help="pixels along a frame")
    parser.add_argument("--frames", type=int, default=4096, help="of the scan that is cut into subsets")
    parser.add_argument("--subsets", type=int, nargs="*", default=[1, 4, 16, 64], help="for that scan")
    parser.add_argument("--photons", type=float, nargs="*", default=[1e4, 1e5, 1e6, 1e7, 1e8], help="per frame")
    parser.add_argument("--dose-frames", type=int, default=1024, help="of the scans at those doses")
    parser.add_argument("--dose-subsets", type=int, nargs="*", default=[1, 4], help="for those scans")
    parser.add_argument("--settings", type=json.loads, default={}, help='JSON, such as {"device.backend": "cuda"}')
    return parser.parse_args()


def print_rows(options: argparse.Namespace, frames: int, photons: float, subset_counts: list[int]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        program = Program(Path(folder))
        scan = Scan.simulated(program, "--frames", frames, "--size", options.size, "--photons", photons)
        for subsets in subset_counts:
            result = program.reconstruct(scan.path, {**options.settings, "partition.subsets": subsets})
            solved = sum(map(len, result.subsets)) / frames
            cost = f"{solved:.2f} | {result.summary['iterations']}"
            print(f"| {frames} | {photons:.0e} | {subsets} | {object_error(result, scan):.4f} | {cost} |", flush=True)


def main(options: argparse.Namespace) -> None:
    print("| Frames | Photons per frame | Subsets | Object error | Frames solved / scan's | Iterations |")
    print("|---|---|---|---|---|---|", flush=True)
    print_rows(options, options.frames, USUAL_PHOTONS, options.subsets)
    for photons in options.photons:
        print_rows(options, options.dose_frames, photons, options.dose_subsets)


if __name__ == "__main__":
    main(parse_arguments())
