"""The page beside a result, and the attributes that viewers open a result by."""

import base64
import os
import struct
import zlib
from collections import defaultdict
from html.parser import HTMLParser

import h5py
import numpy as np
import pytest
from program import DETECTOR, Program, Result, steps


class Page(HTMLParser):
    """The elements and the text of each section, by its id."""

    def __init__(self, path):
        super().__init__()
        self.section = "top"
        self.elements, self.text = defaultdict(list), defaultdict(str)
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        if tag == "section":
            self.section = dict(attrs)["id"]
        self.elements[self.section].append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text[self.section] += data + "|"

    def find(self, tag, section=None):
        lists = [self.elements[section]] if section else self.elements.values()
        return [attrs for elements in lists for name, attrs in elements if name == tag]


def pixels(uri):
    """Of an RGB PNG whose rows are not filtered."""
    data = base64.b64decode(uri.removeprefix("data:image/png;base64,"), validate=True)
    width, height = struct.unpack(">II", data[16:24])
    at, stream = 8, b""
    while at < len(data):
        length, kind = struct.unpack(">I4s", data[at : at + 8])
        stream += data[at + 8 : at + 8 + length] if kind == b"IDAT" else b""
        at += length + 12
    return np.frombuffer(zlib.decompress(stream), "u1").reshape(height, -1)[:, 1:].reshape(height, width, 3)


@pytest.fixture(scope="module")
def stitched(tmp_path_factory, small):
    settings = {"probe.modes": 2, "partition.subsets": 3, "solver.refine_positions": True, **steps(dm=20, ap=10)}
    return Program(tmp_path_factory.mktemp("stitched")).reconstruct(small.path, {**small.start, **settings}, ranks=2)


def test_the_page_needs_no_other_file_and_shows_what_the_result_holds(stitched):
    page, summary = Page(stitched.path.with_suffix(".html")), stitched.summary
    links = [attrs[key] for one in page.elements.values() for _, attrs in one for key in {"src", "href"} & set(attrs)]
    assert len(links) == 9
    assert all(link.startswith("data:image/png;base64,") for link in links)

    amplitude, phase, _ = (pixels(image["src"])[..., 0] for image in page.find("img", "pictures"))
    scanned = stitched.object[14:-14, 14:-14]
    for shown, held in [(amplitude, np.abs(scanned)), (phase, np.angle(scanned))]:
        assert np.corrcoef(shown.ravel(), held.ravel())[0, 1] > 0.95  # the grey scale clips the extremes

    mean = [point.split(",") for point in page.find("polyline", "error")[-1]["points"].split()]
    assert np.corrcoef(np.array(mean, float)[:, 1], np.log(stitched.dataset("process_1/error")))[0, 1] < -0.9999
    assert len(page.find("polyline", "subsets")) == len(stitched.dataset("overlaps/subsets")) > 0
    assert f"|{summary['worst_disagreement']:.3g}|" in page.text["subsets"]
    assert f"|{summary['misfit']:.3g}|" in page.text["top"]
    assert len(page.find("img", "corrections")) == 1
    assert all(f"|{phase}|" in page.text["timings"] for phase in summary["timings_s"])
    assert page.text["timings"].count("|cpu: ") == 2
    assert "|probe.modes|2|" in page.text["settings"]


def test_names_and_warnings_stay_text(program, small):
    name = '<script>&"'
    source = small.edited(program, {f"{DETECTOR}/data": None, name: small.frames})
    source = source.rename(program.folder / f"{name}.h5")
    settings = {**small.start, **steps(dm=1), "input.frames": f"/{name}"}
    program.run("reconstruct", "-i", source, "-o", f"{name}.cxi", settings=settings)
    page = Page(program.folder / f"{name}.html")
    assert not page.find("script")
    assert f"|{name}.cxi|" in page.text["top"]
    assert name in page.text["input"]
    warnings = Result(program.folder / f"{name}.cxi").summary["warnings"]
    assert warnings
    assert all(warning in page.text["warnings"] for warning in warnings)
    assert "not refined" in page.text["corrections"]


def test_a_page_replaces_nothing_but_an_earlier_page(program, small):
    result, theirs, ours = (program.folder / f"a{ending}.html" for ending in ("", ".report", ".report-2"))
    theirs.write_text("<!DOCTYPE html>\nmy notes")
    for iterations in (1, 2):
        settings = {**small.start, **steps(dm=iterations), "output.overwrite": True}
        done = program.run("reconstruct", "-i", small.path, "-o", result, settings=settings)
        assert f"wrote {ours}" in done.stderr
        assert Result(result).summary["iterations"] == iterations
        assert f"|iterations|{iterations}|" in Page(ours).text["top"]
    assert theirs.read_text() == "<!DOCTYPE html>\nmy notes"
    assert set(program.folder.glob("*.html*")) == {result, theirs, ours}


def test_a_page_that_cannot_be_written_is_only_a_warning(program, small):
    # The scan has the page's usual name, and the next one is too long while it is written aside.
    stem = "n" * (os.pathconf(program.folder, "PC_NAME_MAX") - len(".cxi.writing.part"))
    source = small.edited(program, {}).rename(program.folder / f"{stem}.html")
    settings = {**small.brief, "checkpoint.enabled": False}
    done = program.run("reconstruct", "-i", source, "-o", f"{stem}.cxi", settings=settings)
    assert "the result is whole, but has no report" in done.stderr
    assert source.read_bytes() == small.path.read_bytes()
    assert {path.suffix for path in program.folder.iterdir()} == {".html", ".cxi", ".png"}


def test_nexus_defaults_lead_to_the_object_on_axes_in_metres(stitched):
    with h5py.File(stitched.path) as file:
        entry = file[file.attrs["default"]]
        plot = entry[entry.attrs["default"]]
        assert [group.attrs["NX_class"] for group in (file, entry, plot)] == ["NXroot", "NXentry", "NXdata"]
        assert plot[plot.attrs["signal"]] == entry["object/data"]
        for name, axes in [("object", "yx"), ("data_1", "yx"), ("probe", ".yx")]:
            group = entry[name]
            assert list(group.attrs["axes"]) == list(axes)
            assert group["data"].attrs["interpretation"] == "image"
            for axis in "yx":
                assert group[axis].shape == (group["data"].shape[group.attrs[f"{axis}_indices"]],)
                assert group[axis].attrs["units"] == "m"
                assert np.allclose(np.diff(group[axis]), plot[f"{axis}_pixel_size"][()], atol=0)
        assert (plot["y"][0], plot["x"][0]) == (plot["y_origin"][()], plot["x_origin"][()])
        assert entry["probe/y"][16] == entry["probe/x"][16] == 0
        names = []
        file.visit(names.append)
        assert all("NX_class" in file[name].attrs for name in names if isinstance(file[name], h5py.Group))
