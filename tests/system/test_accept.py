"""The one command that accepts a node."""

import os
import subprocess
from pathlib import Path

import pytest
from program import BINARY, MPIRUN

SCRIPT = Path(__file__).parents[2] / "scripts/ptycho-dm-accept"


def accept(program, backend, **env):
    binary = BINARY + ("-double" if backend == "cuda" else "")
    if not Path(binary).exists():
        pytest.skip("the CUDA back end was not built")
    env |= {"PTYCHO_DM": binary, "PTYCHO_MPIRUN": MPIRUN, "TMPDIR": str(program.folder)}
    return subprocess.run(
        [SCRIPT, "--small", backend], env={**os.environ, **env}, capture_output=True, text=True, check=False
    )


@pytest.mark.parametrize("backend", ["cuda", "opencl"])
def test_a_sound_device_passes_every_row(program, backend):
    done = accept(program, backend, CUDA_DOUBLE_DEVICES="1:1024")
    if done.returncode == 3:
        pytest.skip(f"no {backend} device")
    assert done.returncode == 0, done.stdout + done.stderr
    table = done.stdout.splitlines()[-8:]
    assert [row[37:39] for row in table] == ["ok"] * 8
    assert "frames/s" in table[1]
    assert "differs by 0 " in table[-1]
    assert not list(program.folder.glob("ptycho-dm-accept*"))


def test_a_faulty_device_fails_and_its_logs_are_kept(program):
    done = accept(program, "cuda", CUDA_DOUBLE_DEVICES="1:1024", CUDA_DOUBLE_FAIL_LAUNCH="gather_object")
    assert done.returncode == 1
    assert sum("FAILED" in row for row in done.stdout.splitlines()[-8:]) == 7
    assert any("launch failure" in log.read_text() for log in program.folder.glob("ptycho-dm-accept*/*.log"))


def test_a_missing_device_is_no_pass(program):
    assert accept(program, "cuda", CUDA_DOUBLE_DEVICES="").returncode == 3
