"""Runs on several ranks, killed at random moments."""

import random
import signal
import time

import pytest
from program import Program, Result, Scan, steps
from running import Job, same_result

MODES = {
    "stitch": {"partition.subsets": 4, "partition.joint_rounds": 1},
    "coupled": {"partition.mode": "coupled"},
}


@pytest.fixture(scope="module")
def scan(tmp_path_factory):
    flags = "--frames", 200, "--size", 32, "--subpixel", "--motor-error", 0.3
    return Scan.simulated(Program(tmp_path_factory.mktemp("kills")), *flags)


def long_enough_to_save(program, scan, settings):
    """Settings whose run lasts a second or more, its result and its time. A brief solve rightly skips its saves."""
    times = 1
    while True:
        settings = {**settings, **steps(dm=45 * times, raar=15 * times, ml=25 * times)}
        result, _ = Job(program, scan.path, settings).finish(ranks=2)
        whole_s = sum(result.summary["timings_s"].values())
        if whole_s >= 1:
            return settings, result, whole_s
        times *= 2


@pytest.mark.parametrize("mode", MODES)
def test_after_20_kills_every_run_that_ends_has_the_unbroken_bits(program, scan, mode, monkeypatch):
    monkeypatch.setenv("OMPI_MCA_mpi_yield_when_idle", "1")  # other tests may be using the cores
    settings = {**scan.start, **MODES[mode], "probe.modes": 2, "solver.refine_positions": True, "checkpoint.every_s": 0}
    settings, unbroken, whole_s = long_enough_to_save(program, scan, settings)
    dice = random.Random(8)
    kills, carried_on = 0, 0

    def ranks():
        return dice.choice([2, 3]) if mode == "stitch" else 2

    while kills < 20:
        job = Job(program, scan.path, settings)
        for _ in range(min(4, 20 - kills)):
            with job.running(ranks()) as process:
                job.wait_for(job.says("frames of"))
                time.sleep(dice.uniform(0, 0.5) * whole_s)
                job.send(signal.SIGKILL, dice.choice([None, 0, 1]))
            carried_on += "resumes after iteration" in job.log.read_text()
            kills += process.returncode != 0
            if job.output.exists():
                break
        if not job.output.exists() or (job.folder / "plan").exists():
            job.finish(ranks=ranks())
        assert same_result(Result(job.output), unbroken)
        assert not list(program.folder.glob("*.part"))
    assert carried_on > 0
