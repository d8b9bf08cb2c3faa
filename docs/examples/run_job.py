"""Runs a job, follows its progress, and loads the result.

python3 run_job.py ptycho-dm reconstruct job.json
python3 run_job.py mpirun --bind-to none -n 4 ptycho-dm reconstruct job.json
"""

import json
import subprocess
import sys
from typing import Any

import h5py

STOPPED = 75  # with a checkpoint, from which the same command resumes


def follow(command: list[str]) -> dict[str, Any]:
    """Runs the command once, and returns its last event."""
    event: dict[str, Any] = {}
    with subprocess.Popen([*command, "--json"], stdout=subprocess.PIPE, encoding="utf-8") as process:
        for line in process.stdout or []:
            if not line.startswith("{"):
                continue  # a launcher's own words
            event = json.loads(line)
            if event["event"] == "progress":
                print(f"{event['activity']}: {event['share']:.0%}", flush=True)
    if "status" not in event:
        return {"status": process.returncode or 1, "messages": ["it was killed or aborted; see its standard error"]}
    return event


def run_job(command: list[str], most_runs: int = 10) -> dict[str, Any]:
    """Returns the `done` event. Raises a RuntimeError if the job fails."""
    for _ in range(most_runs):
        last = follow(command)
        if last["status"] != STOPPED:
            break
    if last["status"] != 0:
        raise RuntimeError(f"the job ended with status {last['status']}: " + "\n".join(last["messages"]))
    return last


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    try:
        done = run_job(sys.argv[1:])
    except (OSError, RuntimeError) as error:
        sys.exit(str(error))
    with h5py.File(done["result"]) as file:
        sample = file["entry_1/object/data"][()]
        probe = file["entry_1/probe/data"][()]
    print(f"object {sample.shape}, probe {probe.shape}, misfit {done['summary']['misfit']:.3g}")


if __name__ == "__main__":
    main()
