"""scripts/profile, with stand-ins for the profilers that print their arguments."""

import os
import subprocess
from pathlib import Path

import pytest
from program import MPIRUN

PROFILE = Path(__file__).parents[2] / "scripts/profile"


def profile(folder, tool, *launcher, status=0):
    stand_in = folder / tool
    stand_in.write_text(f'#!/bin/sh\necho "$(printf "%s|" "$@")"\nexit {status}\n')
    stand_in.chmod(0o755)
    env = {**os.environ, "PATH": f"{folder}:{os.environ['PATH']}", "PTYCHO_PROFILER": tool, "SLURM_PROCID": "7"}
    command = [*launcher, PROFILE, folder / "traces", "ptycho-dm", "a scan.cxi"]
    return subprocess.run(command, env=env, capture_output=True, text=True, timeout=60, check=False)


@pytest.mark.parametrize(("tool", "ranges"), [("nsys", "nvtx"), ("rocprof", "roctx"), ("rocprofv3", "marker")])
def test_a_profiler_gets_the_command_whole_and_its_status_is_kept(tmp_path, tool, ranges):
    done = profile(tmp_path, tool, status=5)
    assert done.returncode == 5
    assert done.stdout.endswith("|ptycho-dm|a scan.cxi|\n")
    assert ranges in done.stdout
    assert "rank-7" in done.stdout
    assert (tmp_path / "traces").is_dir()


def test_each_rank_has_a_trace_of_its_own(tmp_path):
    done = profile(tmp_path, "nsys", MPIRUN, "-n", "2")
    assert [done.stdout.count(f"traces/rank-{rank}|") for rank in (0, 1)] == [1, 1]


def test_an_unknown_profiler_is_refused(tmp_path):
    done = profile(tmp_path, "other")
    assert (done.returncode, done.stdout) == (3, "")
    assert "no profiler was found" in done.stderr
