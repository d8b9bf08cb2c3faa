"""--version, and how the build finds the commit that it names."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def git(folder: Path, *words: str) -> str:
    settings = ["-c", "user.name=test", "-c", "user.email=", "-c", "commit.gpgsign=false"]
    return subprocess.check_output(["git", *settings, *words], cwd=folder, text=True).strip()


def commit_all(folder: Path) -> str:
    git(folder, "init", "--quiet")
    git(folder, "add", "--all")
    git(folder, "commit", "--quiet", "--allow-empty", "--message=All")
    return git(folder, "rev-parse", "HEAD")


def found_commit(source: Path, output: Path) -> str:
    script = ROOT / "cmake/WriteCommit.cmake"
    subprocess.run(["cmake", f"-Dsource={source}", f"-Doutput={output}", "-P", script], check=True)
    return output.read_text().split('"')[1]


@pytest.fixture
def source(tmp_path: Path) -> Path:
    if not (shutil.which("git") and shutil.which("cmake")):
        pytest.skip("git or cmake is missing")
    tree = tmp_path / "outer/a tree"
    for folder in ("cmake", "lib"):
        (tree / folder).mkdir(parents=True)
    shutil.copy(ROOT / ".gitattributes", tree)
    (tree / "cmake/archived-commit.txt").write_text("$Format:%H$\n")
    (tree / "lib/old.cpp").write_text("")
    return tree


def test_the_version_names_the_release_the_commit_and_the_back_ends(program) -> None:
    form = r"ptycho-dm \d+\.\d+\.\d+\ncommit: ([0-9a-f]{40,}(-dirty)?|unknown)\nback ends: (\w+, )*cpu\n"
    assert re.fullmatch(form, program.run("--version").stdout)


def test_the_file_is_rewritten_only_for_a_new_commit(source: Path, tmp_path: Path) -> None:
    output, first = tmp_path / "commit.cpp", commit_all(source)
    assert found_commit(source, output) == first
    written = output.stat().st_mtime_ns
    (source / "result.cxi").write_text("")
    assert found_commit(source, output) == first
    assert output.stat().st_mtime_ns == written
    second = commit_all(source)
    assert found_commit(source, output) == second != first


@pytest.mark.parametrize("name", ["old.cpp", "new.cpp"])
def test_a_changed_or_added_source_is_marked(source: Path, tmp_path: Path, name: str) -> None:
    commit = commit_all(source)
    (source / "lib" / name).write_text("int x;\n")
    assert found_commit(source, tmp_path / "commit.cpp") == f"{commit}-dirty"


def test_an_enclosing_repository_is_not_asked(source: Path, tmp_path: Path) -> None:
    commit_all(source.parent)
    assert found_commit(source, tmp_path / "commit.cpp") == "unknown"


def test_an_archive_keeps_its_commit_even_in_another_repository(source: Path, tmp_path: Path) -> None:
    commit, unpacked = commit_all(source), tmp_path / "unpacked"
    git(source, "archive", f"--output={tmp_path / 'source.tar'}", "HEAD")
    shutil.unpack_archive(tmp_path / "source.tar", unpacked)
    assert commit_all(unpacked) != commit
    assert found_commit(unpacked, tmp_path / "commit.cpp") == commit
