"""Unlike ranks, staging, and memory that runs out."""

import json
import resource
import subprocess

import numpy as np
import pytest
from program import Program, Result, Scan, steps


@pytest.fixture(scope="module")
def scan(tmp_path_factory):
    return Scan.simulated(Program(tmp_path_factory.mktemp("waves")), "--frames", 900, "--size", 32)


def holding(frames):
    return int(2.5 * frames * 8 * 32**2)


def test_unlike_ranks_get_subsets_of_their_own_size_and_the_saved_settings_repeat_them(program, scan):
    settings = {**scan.brief, "device.memory_limit": [holding(400), holding(150)]}
    first = program.reconstruct(scan.path, settings, ranks=2)
    sizes = sorted(map(len, first.subsets))
    assert sizes[0] <= 150 < sizes[-1] <= 400
    for device in first.summary["devices"]:
        assert 0 < device["peak_bytes"] <= device["planned_bytes"] <= device["memory_bytes"]
        assert 0 < device["busy_share"] <= 1

    job = program.path(".json")
    job.write_text(json.dumps(first.config))
    program.run("reconstruct", job, "--output", "again.cxi", ranks=2)
    assert Result(program.folder / "again.cxi").same_bits(first)


def test_the_next_subset_is_staged_only_where_there_is_room_and_changes_no_bit(program, scan):
    settings = {**scan.start, **steps(dm=100), "partition.subsets": 4, "device.threads": 1}
    one = max(subset["device_bytes"] for subset in program.inspect(scan.path, settings)["plan"]["subsets"])
    roomy = program.reconstruct(scan.path, settings)
    limit = 3 * one // 2  # a CPU rank keeps a quarter of it for tiles and pictures
    tight = program.reconstruct(scan.path, {**settings, "device.memory_limit": limit, "partition.memory_divisor": 1})
    assert tight.summary["devices"][0]["peak_bytes"] <= one < roomy.summary["devices"][0]["peak_bytes"]
    assert tight.same_bits(roomy)


def test_a_rank_that_runs_out_of_memory_gets_smaller_subsets(program):
    scan = Scan.simulated(program, "--frames", 900, "--size", 64)
    settings = {**scan.start, **steps(dm=1), "probe.modes": 32, "device.threads": 1}  # 900 MiB of exit waves

    def run(*words, **options):
        return subprocess.run(
            program.command(*words, **options),
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (880 << 20, 880 << 20)),
            capture_output=True,
            text=True,
            check=False,
        )

    if run("--version").returncode != 0:
        pytest.skip("the program cannot start under a memory limit, as with the address sanitizer")
    output = program.path()
    done = run("reconstruct", "-i", scan.path, "-o", output, settings=settings)
    assert done.returncode == 0, done.stderr
    summary = Result(output).summary
    assert summary["subsets"] > 1
    assert any("ran out of memory" in warning for warning in summary["warnings"])


def test_answers_that_outgrow_rank_0s_memory_change_no_bit_and_leave_no_file(program, scan):
    settings = {**scan.brief, "partition.subsets": 12, "partition.joint_rounds": 1, "solver.refine_positions": True}
    settings["device.threads"] = 1
    limit = holding(200)
    roomy = program.reconstruct(scan.path, settings)
    tight = program.reconstruct(scan.path, {**settings, "device.memory_limit": limit}, ranks=2)
    pixels = sum(np.prod(np.ptp(scan.positions_px[frames], axis=0) + 32) for frames in tight.subsets)
    assert 12 * pixels > limit / 16  # the share that one round's answers may take
    assert tight.same_bits(roomy)
    assert (tight.positions_px == roomy.positions_px).all()
    assert not list(program.folder.glob(".*"))
    assert tight.summary["mode"] == "stitch"
    assert all(device["peak_host_bytes"] > 0 and not device["streamed"] for device in tight.summary["devices"])
