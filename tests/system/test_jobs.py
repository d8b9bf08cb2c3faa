"""Ranks, job files, results, progress and refusals."""

import json
import os
import pty
import resource
import signal
import subprocess

import h5py
import pytest
from program import DETECTOR, TRANSLATION, Result, steps


def test_neither_ranks_nor_threads_nor_the_reader_change_a_bit(program, small):
    settings = {**small.brief, "partition.subsets": 4}
    first = program.reconstruct(small.path, settings)
    for ranks, reader, threads in [(2, "each", 1), (3, "root", 1), (1, "root", 3), (5, "each", 1)]:
        other = program.reconstruct(
            small.path, {**settings, "input.read_on": reader, "device.threads": threads}, ranks=ranks
        )
        assert other.same_bits(first)
        assert other.summary["misfit"] == first.summary["misfit"]
        assert other.summary["ranks"] == ranks


@pytest.mark.parametrize("backend", ["opencl", pytest.param("cuda", marks=pytest.mark.may_skip)])
def test_a_gpu_rank_beside_a_cpu_rank_gives_the_cpu_result(program, small, backend):
    trial = program.command("bench", "--size=8", "--frames=1", settings={"device.backend": backend})
    if subprocess.run(trial, capture_output=True, check=False).returncode == 3:
        pytest.skip(f"no {backend} device")
    settings = {**small.brief, "partition.subsets": 2}
    mixed = program.reconstruct(
        small.path, {**settings, "device.backend": ["cpu", backend], "device.speed": 1}, ranks=2
    )
    assert mixed.summary["backend"] == f"cpu+{backend}"
    assert all(device["busy_s"] > 0 for device in mixed.summary["devices"])
    assert mixed.difference(program.reconstruct(small.path, settings)) < 1e-3


def test_the_saved_settings_give_the_same_result_on_other_ranks(program, small):
    first = program.reconstruct(small.path, small.brief, ranks=2)
    job = program.path(".json")
    job.write_text(json.dumps(first.config))
    program.run("reconstruct", job, "--output", "again.cxi")
    assert Result(program.folder / "again.cxi").same_bits(first)


def test_a_name_is_only_ever_text(program, small):
    name = "{} %s $(touch x) \"a'\n.cxi"
    done = program.run("reconstruct", "-i", small.path, "-o", name, settings=small.brief, ranks=2)
    assert Result(program.folder / name).config["output"]["file"] == str(program.folder / name)
    assert "\n.cxi" not in done.stderr
    assert done.stdout == ""


def test_the_result_has_its_picture_and_its_version(program, small):
    result = program.reconstruct(small.path, small.brief)
    assert result.path.with_suffix(".png").read_bytes().startswith(b"\x89PNG")
    with h5py.File(result.path) as file:
        assert file["entry_1/process_1/format_version"][()] == 1
        assert file["entry_1/process_1/error"].shape == (6,)
        assert file["entry_1/object/illumination"].shape == result.object.shape


def test_an_earlier_result_is_replaced_only_on_request_and_only_by_a_whole_one(program, small):
    output = program.reconstruct(small.path, {**small.start, **steps(dm=2)}).path
    earlier, files = output.read_bytes(), set(program.folder.iterdir())
    words = ["reconstruct", "-i", small.path, "-o", output]
    assert "output.overwrite" in program.run(*words, settings=small.brief, status=2).stderr
    settings = {**small.brief, "output.overwrite": True}

    def fill_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000))

    command = program.command(*words, settings=settings)
    full = subprocess.run(command, preexec_fn=fill_disk, capture_output=True, text=True, check=False)
    assert full.returncode == 1
    assert "could not be written" in full.stderr
    assert set(program.folder.iterdir()) == files
    assert output.read_bytes() == earlier

    program.run(*words, settings=settings)
    assert Result(output).summary["iterations"] == 6


def test_the_input_is_never_the_output(program, small):
    copy = small.edited(program, {})
    program.run("reconstruct", "-i", copy, "-o", copy, settings={**small.brief, "output.overwrite": True}, status=2)
    assert copy.read_bytes() == small.path.read_bytes()


def test_progress_is_a_bar_on_a_terminal_and_plain_lines_in_a_log(program, small):
    settings = {**small.start, **steps(dm=3000), "output.overwrite": True, "device.threads": 1}
    words = ["reconstruct", "-i", small.path, "-o", program.path()]
    command = program.command(*words, settings=settings)
    log = subprocess.run(command, capture_output=True, check=True).stderr
    assert b" left\n" in log
    assert b"\r" not in log

    screen, terminal = pty.openpty()
    with subprocess.Popen(command, stderr=terminal) as job:
        os.close(terminal)
        shown = b""
        while b" left" not in shown:
            shown += os.read(screen, 4096)
        job.kill()
    os.close(screen)
    assert b"\r\x1b[K[" in shown
    assert b".] solving wave 1 of 1" in shown


@pytest.mark.parametrize(
    ("settings", "status", "words"),
    [
        ({"probe.mdoes": 2}, 2, "probe.modes"),
        ({"device.backend": ["cpu", "cpu"]}, 2, "3 ranks"),
        ({"partition.subsets": 100}, 2, "partition.subsets"),
        ({"device.memory_limit": ["1GiB", 20_000, "1GiB"]}, 3, "memory"),
        ({"device.backend": ["cpu", "cpu", "cuda"], "device.ids": [99]}, 3, "cuda"),
    ],
)
def test_bad_settings_get_one_message_from_three_ranks(program, small, settings, status, words):
    assert words in program.refusal(small.path, {**small.brief, **settings}, status, ranks=3)


def test_missing_and_disagreeing_input_gets_one_message(program, small):
    assert "absent.cxi" in program.refusal("absent.cxi", small.brief, ranks=2)
    no_distance = small.edited(program, {f"{DETECTOR}/distance": None})
    assert "geometry.distance_m" in program.refusal(no_distance, small.brief, ranks=2)
    message = program.refusal(small.edited(program, {TRANSLATION: small.xyz_m[:100]}), small.brief, ranks=2)
    assert "100" in message
    assert "144" in message


@pytest.mark.parametrize("reader", ["each", "root"])
def test_a_frame_that_fails_in_mid_run_ends_every_rank(program, small, reader):
    storage = {"data": small.frames, "chunks": (1, 32, 32), "compression": "gzip"}
    source = small.edited(program, {f"{DETECTOR}/data": storage})
    with h5py.File(source, "a") as file:
        file[f"{DETECTOR}/data"].id.write_direct_chunk((143, 0, 0), b"damage")
    settings = {**small.brief, "partition.subsets": 6, "input.read_on": reader}
    assert "frame 143" in program.refusal(source, settings, may_keep_work=True, ranks=3)


def test_bench_sets_an_iteration_beside_an_fft_pair(program):
    report = json.loads(program.run("bench", "--json", "--size", "16", "--frames", "20", settings={}).stdout)
    assert [row["subpixel"] for row in report["results"]] == [False, True]
    for row in report["results"]:
        assert row["fft_pairs"] == pytest.approx(row["iteration_s"] / row["fft_pair_s"])
