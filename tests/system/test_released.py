"""What a release offered is still there, and what it stored is still read. tests/released/README.md has the samples."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from offered import offered
from program import Result

RELEASED = Path(__file__).parents[1] / "released"


def test_no_command_flag_key_result_path_or_json_member_of_a_release_has_gone(program):
    promised = {name for file in RELEASED.glob("names-*.txt") for name in file.read_text().splitlines()}
    assert {"flag reconstruct --input", "key probe.modes", "path /entry_1/object/data"} <= promised
    assert sorted(promised - offered(program)) == []


@pytest.mark.parametrize(
    ("sample", "ranks", "subset", "saved", "alike", "tolerance"),
    [
        # Hundreds of iterations amplify rounding: on another processor, the release itself ends 0.11 and 0.08 away.
        ("checkpoint-1", 1, 1, 151, 3, 0.2),
        ("checkpoint-1-coupled", 2, 0, 27, 3, 0.02),
        ("checkpoint-1-default", 1, 1, 143, 1, 0.2),
        ("checkpoint-2", 1, 1, 77, 3, 0.05),
    ],
)
def test_a_stored_checkpoint_resumes_to_the_result_of_its_release(
    program, sample, ranks, subset, saved, alike, tolerance
):
    folder = shutil.copytree(RELEASED, program.folder / "released") / sample
    log = program.run("reconstruct", folder / "job.json", ranks=ranks).stderr
    assert "damaged" not in log
    assert f"after iteration {saved}\n" in log
    resumed, expected = Result(folder / "result.cxi"), Result(folder / "expected.cxi")
    assert resumed.summary["resumed"]

    found, wanted = (result.dataset(f"subsets/{subset}/error") for result in (resumed, expected))
    assert found[:saved] == pytest.approx(wanted[:saved], rel=1e-6)
    # These iterations follow from every array of the state, and from the place in the schedule. Within ml
    # only the first can agree so closely, as 0.1.0 updated the probe in a second pass.
    assert found[saved : saved + alike] == pytest.approx(wanted[saved : saved + alike], rel=1e-4)
    assert resumed.summary["misfit"] <= (1 + tolerance) * expected.summary["misfit"]
    assert resumed.difference(expected) < tolerance
    assert np.std(resumed.positions_px - expected.positions_px, axis=0).max() < 3 * tolerance
