"""The source archive of ./dev package. test_packages.py builds from it."""

import os
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

from conftest import ROOT

pytestmark = pytest.mark.once


def package(source, folder, **options):
    return subprocess.run([source / "tools/package.sh", folder], capture_output=True,
                          encoding="utf-8", timeout=900, **options)


def archive_of(source, folder, **options):
    done = package(source, folder, **options)
    assert done.returncode == 0, done.stderr
    return Path(done.stdout.strip())


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    if not shutil.which("npm") and not (ROOT / "web/prebuilt").exists():
        pytest.skip("needs npm")
    return archive_of(ROOT, tmp_path_factory.mktemp("archive"))


@pytest.fixture
def unpacked(archive, tmp_path):
    subprocess.run(["tar", "-xf", archive, "-C", tmp_path], check=True)
    return tmp_path / archive.name.removesuffix(".tar.gz")


def test_it_carries_the_dashboards_with_their_licences(unpacked):
    assert (unpacked / "web/prebuilt/app.js").stat().st_size > 50_000
    licences = (unpacked / "web/prebuilt/licenses.txt").read_text()
    assert "Jason Miller" in licences and "Leon Sorokin" in licences  # Preact and uPlot
    assert licences.count("Permission is hereby granted") == 2


def test_it_has_nothing_of_the_machine_that_made_it(archive):
    with tarfile.open(archive) as tar:
        members = tar.getmembers()
    assert len({(each.uid, each.gid, each.uname, each.mtime) for each in members}) == 1
    assert {each.mode for each in members if not each.issym()} == {0o644, 0o755}
    assert not {".git", "node_modules", "build", "__pycache__"} & {
        part for each in members for part in each.name.split("/")}


def test_it_is_made_again_byte_for_byte(archive, unpacked, tmp_path):
    """From itself, at another time and place, and with the dashboards built anew."""
    if shutil.which("npm"):
        shutil.rmtree(unpacked / "web/prebuilt")
    (unpacked / "build").mkdir()
    (unpacked / "build/log").touch()
    subprocess.run(["chmod", "-R", "go=", unpacked], check=True)
    again = archive_of(unpacked, tmp_path / "again", umask=0o077, env={**os.environ, "TZ": "JST-9"})
    assert again.read_bytes() == archive.read_bytes()


@pytest.mark.parametrize("name", ["debian/changelog", "jobwatt.spec"])
def test_a_version_that_was_not_raised_everywhere_is_refused(unpacked, tmp_path, name):
    path = unpacked / "packaging" / name
    path.write_text(path.read_text().replace(unpacked.name.removeprefix("jobwatt-"), "0.0.1"))
    done = package(unpacked, tmp_path / "out")
    assert done.returncode == 1 and name in done.stderr
    assert not list((tmp_path / "out").iterdir())
