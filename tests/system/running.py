"""A job that is stopped, killed and started again."""

import os
import signal
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from program import Result

# Open MPI would otherwise wait a second or two for ranks that have already gone.
NO_GRACE = {"OMPI_MCA_odls_base_sigkill_timeout": "0", "PRTE_MCA_odls_base_sigkill_timeout": "0"}


class Job:
    command = ("reconstruct",)

    def __init__(self, program, source, settings):
        self.program, self.source, self.settings = program, source, {"device.threads": 1, **settings}
        self.output = program.path()
        self.folder = Path(f"{self.output}.checkpoint")
        self.log = program.path(".log")

    def words(self):
        return *self.command, "-i", self.source, "-o", self.output

    @contextmanager
    def running(self, ranks=1, env=None):
        command = self.program.command(*self.words(), settings=self.settings, ranks=ranks)
        environment = {**os.environ, **NO_GRACE, **(env or {})}
        with self.log.open("w") as log, subprocess.Popen(command, stderr=log, env=environment) as self.process:
            self.alone = ranks == 1
            try:
                yield self.process
                self.process.wait(120)
            finally:
                if self.process.poll() is None:
                    self.send(signal.SIGKILL)

    def send(self, number, rank=None):
        """Sends it to one rank or to all, and returns how many were there to get it."""
        pid, sent = self.process.pid, 0
        with suppress(OSError):
            children = (path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children"))
            pids = [pid] if self.alone else sorted(map(int, " ".join(children).split()))
            for target in pids if rank is None else pids[rank : rank + 1]:
                os.kill(target, number)
                sent += 1
        return sent

    def wait_for(self, condition):
        deadline = time.monotonic() + 120
        while not condition():
            assert self.process.poll() is None, self.log.read_text()
            assert time.monotonic() < deadline, self.log.read_text()
            time.sleep(0.002)

    def says(self, words):
        return lambda: words in self.log.read_text()

    def has(self, pattern, count=1):
        return lambda: len(list(self.folder.glob(pattern))) >= count

    def stop(self, when, number=signal.SIGUSR1, ranks=1, rank=0):
        with self.running(ranks) as process:
            self.wait_for(when)
            self.send(number, rank)
        assert process.returncode == 75, self.log.read_text()
        assert "error:" not in self.log.read_text()
        assert not self.output.exists()

    def run(self, changes=None, **options):
        return self.program.run(*self.words(), settings={**self.settings, **(changes or {})}, **options).stderr

    def finish(self, changes=None, **options):
        log = self.run(changes, **options)
        assert not self.folder.exists()
        return Result(self.output), log


def same_result(one, other):
    names = ["positions_px", "process_1/error", "object/illumination"]
    return (
        one.same_bits(other)
        and all((one.dataset(name) == other.dataset(name)).all() for name in names)
        and one.summary["misfit"] == other.summary["misfit"]
    )
