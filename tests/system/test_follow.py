"""A scan is solved while it is written."""

import signal
import subprocess
import sys
import time

import forms
import numpy as np
import pytest
from program import Program, Result, Scan, steps


@pytest.fixture(scope="module")
def long(tmp_path_factory):
    return Scan.simulated(Program(tmp_path_factory.mktemp("long")), "--frames", 675, "--size", 32)


class Detector:
    """Of an Eiger's three files, the first has come."""

    def __init__(self, program, scan):
        self.program = program
        self.master, settings = forms.eiger(program, scan)
        self.settings = {**settings, **scan.start, **steps(dm=20, ml=20), "partition.subsets": 9, "input.follow_s": 60}
        self.later = [forms.data_file(self.master, k) for k in (2, 3)]
        self.whole = program.reconstruct(self.master, self.settings)
        for part in self.later:
            part.rename(part.with_suffix(".later"))

    def start(self, ranks=1):
        words = ["reconstruct", "-i", self.master, "-o", "live.cxi"]
        command = self.program.command(*words, settings=self.settings, ranks=ranks)
        job = subprocess.Popen(command, cwd=self.program.folder, stderr=subprocess.PIPE, text=True)
        while not list(self.program.folder.glob("live.*checkpoint/*.answer")):
            assert job.poll() is None, job.stderr.read()
            time.sleep(0.02)
        return job

    def finish(self):
        for part in self.later:
            part.with_suffix(".later").rename(part)


@pytest.mark.parametrize("ranks", [1, 2])
def test_subsets_are_solved_as_their_frames_come(program, long, ranks):
    detector = Detector(program, long)
    detector.later[0].with_suffix(".later").rename(detector.later.pop(0))
    job = detector.start(ranks)
    detector.finish()
    job.communicate()
    result = Result(program.folder / "live.cxi")
    assert result.same_bits(detector.whole)
    assert result.summary["warnings"] == detector.whole.summary["warnings"]


def test_a_job_that_waits_can_be_stopped_and_resumed(program, long):
    detector = Detector(program, long)
    detector.later[0].with_suffix(".later").rename(detector.later.pop(0))
    job = detector.start()
    job.send_signal(signal.SIGUSR1)
    job.communicate()
    assert job.returncode == 75
    detector.finish()
    program.run("reconstruct", "-i", detector.master, "-o", "live.cxi", settings=detector.settings)
    result = Result(program.folder / "live.cxi")
    assert result.summary["resumed"]
    assert result.same_bits(detector.whole)


@pytest.mark.parametrize(("ranks", "mode"), [(1, "stitch"), (2, "stitch"), (2, "coupled")])
def test_a_scan_that_stops_early_gives_what_came(program, long, ranks, mode):
    detector = Detector(program, long)
    settings = {**detector.settings, "input.follow_s": 0.3, "partition.mode": mode, "partition.subsets": "auto"}
    result = program.reconstruct(detector.master, settings, ranks=ranks)
    assert "the first 225 of its 675 frames" in " ".join(result.summary["warnings"])
    assert np.isfinite(result.positions_px[:, 0]).sum() == 225
    assert result.summary["misfit"] < 0.002


def test_a_swmr_file_is_followed_from_before_it_exists(program, long):
    np.save(frames := program.path(".npy"), long.frames)
    script = """import h5py, numpy, sys, time
time.sleep(0.5)
with h5py.File(sys.argv[2], "w", libver="latest") as file:
    data = file.create_dataset("data", (0, 32, 32), "u4", chunks=(1, 32, 32), maxshape=(None, 32, 32))
    file.swmr_mode = True
    for part in numpy.split(numpy.load(sys.argv[1]), 27):
        data.resize(len(data) + 25, 0)
        data[-25:] = part
        data.flush()
        time.sleep(0.05)"""
    settings = {**long.brief, **forms.GEOMETRY, **forms.table(program, long), "input.follow_s": 60}
    with subprocess.Popen([sys.executable, "-c", script, frames, source := program.path(".h5")]):
        result = program.reconstruct(source, settings)
    assert result.same_bits(program.reconstruct(frames, settings))


def test_a_series_waits_for_new_scans(program, small):
    command = program.command("series", "scan_*.cxi", "-o", "out", "--wait", 2, settings=small.brief)
    with subprocess.Popen(command, cwd=program.folder, stdout=subprocess.PIPE, text=True) as series:
        for name in ("scan_1.cxi", "scan_2.cxi"):
            (program.folder / name).symlink_to(small.path)
            while series.poll() is None and not (program.folder / "out" / name).exists():
                time.sleep(0.02)
        assert series.stdout.read().count("done") == 2


def test_frames_of_a_dataset_that_was_sized_beforehand_are_waited_for(program, long):
    frames = np.where(np.arange(675)[:, None, None] < 310, long.frames, 0)
    settings = {**long.brief, **forms.GEOMETRY, **forms.table(program, long), "input.follow_s": 0.2}
    result = program.reconstruct(forms.write(program.path(".h5"), {"data": frames}), settings)
    assert "the first 310 of its 675 frames" in " ".join(result.summary["warnings"])


def test_positions_that_come_with_the_frames_are_waited_for(program, long):
    def write_line(k):
        part = np.s_[225 * k : 225 * k + 225]
        values = {"data": long.frames[part], "ppX": long.xyz_m[part, 0], "ppY": long.xyz_m[part, 1]}
        forms.write(program.path(".h5"), values).rename(program.folder / f"line_{k}.h5")

    write_line(0)
    settings = {**long.brief, **forms.GEOMETRY, "input.follow_s": 2}
    command = program.command("reconstruct", "line_*.h5", settings=settings)
    with subprocess.Popen(command, cwd=program.folder, stderr=subprocess.PIPE, text=True) as job:
        assert any("not known beforehand" in line for line in job.stderr)
        write_line(1)
        job.communicate()
    assert Result(program.folder / "line_result.cxi").summary["frames"] == 450
