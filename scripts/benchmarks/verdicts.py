"""Solves seeded scans with no setting, each set up rightly and wrongly, and counts the verdicts that mislead."""

import argparse
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
from measures import object_error
from program import TRANSLATION, Program, Result, Scan

SCANS = [
    "",
    "--photons 3e4",
    "--before-focus --photons 1e7",
    "--flux-noise 0.1 --motor-error 0.5",
    "--modes 0.8 0.2 --photons 3e5",
    "--background 0.03 --before-focus",
    "--wander 0.08",
]


def wrong_set_ups(program: Program, scan: Scan) -> dict[str, tuple[Path, dict[str, object]]]:
    fixed = {"solver.refine_positions": False}
    settings: dict[str, dict[str, object]] = {
        "an axis reversed": {"input.positions.scale": [-1, 1]},
        "axes swapped, defocus stated": {"input.positions.swap": True, **scan.start},
        "turned by 5 degrees": {"input.positions.rotation_deg": 5, **fixed},
        "turned by 40 degrees": {"input.positions.rotation_deg": 40},
        "turned by 90 degrees": {"input.transpose": True, "input.flip_rows": True},
        "distance 15% long": {"geometry.distance_m": 2.07, **scan.start},
        "distance 10% short, no refinement": {"geometry.distance_m": 1.62, **fixed},
        "x 20% short": {"input.positions.scale": [0.8, 1]},
        "defocus of the wrong sign": {"probe.defocus_m": -scan.defocus_m},
        "defocus far too small": {"probe.defocus_m": scan.defocus_m / 20},
        "positions twice too large": {"input.positions.scale": 2},
    }
    recorded = {"positions a frame late": np.roll(scan.xyz_m, 1, axis=0), "positions 8% too large": 1.08 * scan.xyz_m}
    return {name: (scan.path, one) for name, one in settings.items()} | {
        name: (scan.edited(program, {TRANSLATION: xyz_m}), {}) for name, xyz_m in recorded.items()
    }


def attempt(program: Program, scan: Scan, source: Path, settings: dict[str, object]) -> tuple[str, float]:
    try:
        result: Result = program.reconstruct(source, settings)
    except AssertionError:
        return "refused", np.inf
    return result.summary["verdict"], object_error(result, scan)


def main(pairs: int, first_seed: int) -> None:
    counts: Counter[str] = Counter()
    print("| Scan | Error | Verdict | Wrong set-up | Error | Verdict |\n|---|---|---|---|---|---|")
    for seed in range(first_seed, first_seed + pairs):
        with tempfile.TemporaryDirectory() as folder:
            program, flags = Program(Path(folder)), SCANS[seed % len(SCANS)]
            scan = Scan.simulated(program, "--frames", 324, "--subpixel", "--seed", seed, *flags.split())
            set_ups = list(wrong_set_ups(program, scan).items())
            name, set_up = set_ups[seed % len(set_ups)]
            right, error = attempt(program, scan, scan.path, {})
            wrong, wrong_error = attempt(program, scan, *set_up)
        print(f"| {flags} | {error:.4f} | {right} | {name} | {wrong_error:.4f} | {wrong} |", flush=True)
        counts[f"right set-ups called {right}"] += 1
        counts[
            f"wrong set-ups with {'over' if wrong_error > 3 * error else 'at most'} 3 x the error called {wrong}"
        ] += 1
    print("\n" + "\n".join(f"{count} {kind}" for kind, count in sorted(counts.items())))


if __name__ == "__main__":
    parser = argparse.ArgumentParser("scripts/bench verdicts", description=__doc__)
    parser.add_argument("--pairs", type=int, default=26)
    parser.add_argument("--first-seed", type=int, default=301)
    options = parser.parse_args()
    main(options.pairs, options.first_seed)
