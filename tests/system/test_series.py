"""Many scans by one command."""

import json
import os
import shutil
import signal
import subprocess

import forms
import pytest
from program import Result


@pytest.fixture
def scans(program, small):
    def copies(*names):
        for name in names:
            (program.folder / name).parent.mkdir(exist_ok=True)
            shutil.copy(small.path, program.folder / name)

    return copies


def states(table):
    return [tuple(line.split()[1:3]) for line in table.splitlines()[1:]]


def errors(done):
    return [line for line in done.stderr.splitlines() if line.startswith("error:")]


def test_a_series_goes_on_past_bad_scans_and_skips_finished_ones(program, small, scans):
    scans("s1.cxi", "s9.cxi", "s10.cxi", "s11.cxi")
    (program.folder / "s2.cxi").write_text("cut short")
    (program.folder / "s11_out.cxi").write_text("no result")
    words = ["series", "s?.cxi", "s1?.cxi", "-o", "{folder}/{name}_out.cxi"]
    first = program.run(*words, settings=small.brief, ranks=2, status=2)
    names = ["s1.cxi", "s2.cxi", "s9.cxi", "s10.cxi", "s11.cxi"]
    assert states(first.stdout) == list(zip(names, ["done", "failed", "done", "done", "failed"], strict=True))
    assert len(errors(first)) == 3
    assert "s11_out.cxi is in the way" in first.stdout

    scans("s2.cxi")
    (program.folder / "s11_out.cxi").unlink()
    second = program.run("series", "s*", *words[3:], settings=small.brief)
    assert states(second.stdout) == list(zip(names, ["skipped", "done", "skipped", "skipped", "done"], strict=True))

    scans("other/s1.cxi")
    assert "another scan" in program.run("series", "other/*", "-o", "{name}_out.cxi", status=2).stdout


def test_a_restarted_series_carries_the_same_probe(program, small, scans):
    scans("a1.cxi", "a3.cxi")
    lens = {"probe.aperture": {"size_m": 1e-4, "focal_length_m": 0.15}}
    words, settings = ["series", "--carry-probe", "a1.cxi", "gone.cxi", "a3.cxi", "-o", "out"], small.start | lens
    program.run(*words, settings=settings, status=2)
    unbroken = Result(program.folder / "out/a3.cxi")
    assert unbroken.config["probe"]["file"] == str(program.folder / "out/a1.cxi")
    assert not unbroken.same_bits(Result(program.folder / "out/a1.cxi"))
    unbroken.path.unlink()
    assert states(program.run(*words, settings=settings, status=2).stdout)[0] == ("a1.cxi", "skipped")
    assert Result(unbroken.path).same_bits(unbroken)


def test_an_array_task_takes_its_scan_from_a_list_and_its_side_file_by_name(program, small):
    master, settings = forms.eiger(program, small)
    master.rename(program.folder / "run_007_master.h5")
    settings["input.positions.file"].rename(program.folder / "pos_007.csv")
    jobs = program.folder / "jobs [1]"
    jobs.mkdir()
    settings |= small.brief | {"input.positions.file": "{folder}/pos_{number}.csv", "device.backend": "cpu"}
    (jobs / "job.json").write_text(json.dumps(settings | {"output.file": "out"}))
    (jobs / "scans.txt").write_bytes(b"\xef\xbb\xbf# day 1\r\nmissing_1.h5\r\n\r\n ../*_master.h5  # good\r\n")
    words = ["series", jobs / "job.json", "--list", jobs / "scans.txt"]
    table = program.run(*words, "--index", "1").stdout
    assert states(table) == [("run_007_master.h5", "done")]
    assert Result(jobs / "out/run_007.cxi").config["input"]["positions"]["file"] == str(program.folder / "pos_007.csv")
    last = json.loads(program.run(*words, "--dry-run", "--json").stdout.splitlines()[-1])
    assert [scan["state"] for scan in last["scans"]] == ["waiting", "skipped"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["*/a.cxi", "-o", "out"], "{parent}_{name}"),
        (["x/a.cxi", "-o", "x"], "would be the scan"),
        (["x/*", "-o", "one.cxi"], "for every scan"),
        (["x/*", "-o", "{nmae}"], "unknown placeholder"),
        (["z/*", "-o", "out"], "no file matches"),
        (["x/*", "-o", "out", "--index", "2"], "from 0 to 1"),
        (["x/*", "-o", "out", "--index", "0", "--carry-probe"], "probe.file"),
        (["x/*", "-o", "out", "--set", "output.overwrite=true"], "output.overwrite=false"),
        (["x/*", "-o", "out", "--set", "input.mask.file=none.h5"], "none.h5"),
        (["x/*", "-o", "out", "--set", 'device.backend=["cpu","cpu"]'], "device.backend"),
    ],
)
def test_a_common_mistake_is_one_error_before_any_solve(program, scans, words, cause):
    scans("x/a.cxi", "x/b.cxi", "y/a.cxi")
    done = program.run("series", *words, status=2)
    assert [cause in line for line in errors(done)] == [True]
    assert not done.stdout


def test_a_stop_ends_the_series_with_the_table_so_far(program, small, scans):
    def with_a_signal_pending():
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
        os.kill(os.getpid(), signal.SIGUSR1)

    scans("a.cxi", "b.cxi")
    words = ["series", "?.cxi", "-o", "out", "--json"]
    first = program.run(*words, "--index", "0", settings=small.brief)
    events = [json.loads(line)["event"] for line in first.stdout.splitlines()]
    assert [one for one in events if one.startswith("s")] == ["start", "series", "scan_start", "scan_end"]
    command = program.command(*words, settings=small.brief)
    done = subprocess.run(command, cwd=program.folder, capture_output=True, preexec_fn=with_a_signal_pending)
    last = json.loads(done.stdout.splitlines()[-1])
    assert (done.returncode, last["event"], last["status"]) == (75, "stopped", 75)
    assert [scan["state"] for scan in last["scans"]] == ["skipped", "waiting"]
    assert last["scans"][0]["misfit"] == Result(program.folder / "out/a.cxi").summary["misfit"]
