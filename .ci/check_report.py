"""Fails unless CTest's JUnit report shows that each test of the list ran, and names no test that the list lacks."""

import sys
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree


def failures(listed: Path, report: Path) -> Iterator[str]:
    rows = [line.partition("#")[0].split() for line in listed.read_text().splitlines()]
    may_skip = {row[0]: row[1:] == ["may-skip"] for row in rows if row}
    cases = {case.attrib["name"]: case for case in ElementTree.parse(report).iter("testcase")}
    for name in sorted(cases.keys() - may_skip.keys()):
        yield f"{name} is not named in {listed}; add it there"
    for name, optional in may_skip.items():
        case = cases.get(name)
        if case is None:
            yield f"{name} is missing from the build"
        elif case.get("status") != "run" and not (optional and case.get("status") == "notrun"):
            yield f"{name} must run and pass, but did not:\n{case.findtext('system-out', '')}"


if __name__ == "__main__":
    sys.exit("\n".join(f"error: {failure}" for failure in failures(*map(Path, sys.argv[1:]))) or 0)
