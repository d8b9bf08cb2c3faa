"""How many threads a rank takes, and where they may run."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from program import Scan, steps

CORES = sorted(os.sched_getaffinity(0))


@pytest.fixture(autouse=True)
def _no_openmp_settings(monkeypatch):
    for name in ("OMP_NUM_THREADS", "OMP_PLACES", "OMP_PROC_BIND"):
        monkeypatch.delenv(name, raising=False)


def threads(program, env, settings=None, ranks=1):
    done = program.run("devices", "--json", settings=settings or {}, env=env, ranks=ranks)
    return [rank["threads"] for rank in json.loads(done.stdout)["ranks"]]


def test_binding_costs_no_thread_unless_it_names_fewer_cores(program):
    free = threads(program, {})
    assert threads(program, {"OMP_PROC_BIND": "spread"}) == threads(program, {"OMP_PLACES": "cores"}) == free
    assert threads(program, {"OMP_PLACES": f"{{{CORES[-1]}}}"}) == [1]


def test_omp_num_threads_is_taken_unless_the_job_states_its_own(program):
    assert threads(program, {"OMP_NUM_THREADS": "3,2"}, ranks=2) == [3, 3]
    assert threads(program, {"OMP_NUM_THREADS": "3"}, {"device.threads": 5}) == [5]
    assert threads(program, {"OMP_NUM_THREADS": "many"}) == threads(program, {})


def test_the_threads_of_a_bound_solve_may_run_on_all_its_cores(program, small):
    settings = {**small.start, **steps(dm=20_000), "device.threads": 2}
    command = program.command("reconstruct", "-i", small.path, "-o", program.path(), settings=settings)
    with subprocess.Popen(
        command, env={**os.environ, "OMP_PROC_BIND": "close"}, stderr=subprocess.PIPE, text=True
    ) as run:
        try:
            assert any("%" in line and " left" in line for line in run.stderr)
            for task in Path(f"/proc/{run.pid}/task").iterdir():
                assert sorted(os.sched_getaffinity(int(task.name))) == CORES
        finally:
            run.kill()


@pytest.mark.parametrize("path", ["fused", "library"])
def test_many_threads_change_no_bit(program, path):
    scan = Scan.simulated(program, "--frames", 1024, "--size", 32)
    one, *others = (
        program.reconstruct(scan.path, {**scan.brief, "device.fft": path, "device.threads": count})
        for count in (1, 11, 64)
    )
    assert all(other.same_bits(one) for other in others)
