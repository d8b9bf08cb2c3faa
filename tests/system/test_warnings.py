"""Every warning, of any rank and at any stage, is in the log, the JSON lines, the summary and the report."""

import html
import json

import numpy as np
from program import DETECTOR, Result, steps
from running import Job


def everywhere(job, **options):
    done = job.program.run(*job.words(), "--json", settings=job.settings, **options)
    logged = {line.removeprefix("warning: ") for line in done.stderr.splitlines() if line.startswith("warning: ")}
    events = [json.loads(line) for line in done.stdout.splitlines()]
    assert {event["message"] for event in events if event["event"] == "warning"} == logged
    assert sorted(Result(job.output).summary["warnings"]) == sorted(logged)
    report = html.unescape(job.output.with_suffix(".html").read_text())
    assert [warning for warning in logged if warning not in report] == []
    return "\n".join(logged)


def test_warnings_of_the_beam_and_the_plan_reach_all_four(program, small):
    scan = small.edited(program, {f"{DETECTOR}/data": np.roll(small.frames, 4, axis=1)})
    warnings = everywhere(Job(program, scan, {**steps(dm=10), "partition.subsets": 1}), ranks=2)
    assert "off centre" in warnings
    assert "get no subset" in warnings


def test_another_ranks_warning_reaches_all_four_and_so_do_those_of_a_stopped_run(program, small):
    scan = small.edited(program, {f"{DETECTOR}/data": np.roll(small.frames, 4, axis=1)})
    job = Job(program, scan, {**small.start, **steps(dm=1500), "partition.mode": "coupled", "checkpoint.every_s": 0})
    job.stop(job.has("coupled-1.state"), ranks=2)
    (job.folder / "coupled-1.state").write_bytes(b"damaged")
    warnings = everywhere(job, ranks=2)
    assert "coupled-1.state is damaged" in warnings
    assert "off centre" in warnings
