"""The Spack recipe."""

import ast
import json
import re
import shutil
import subprocess

import pytest

import main_job
from conftest import ROOT

REPO = ROOT / "packaging/spack/spack_repo/jobwatt"


@pytest.mark.once
def test_the_recipe_has_a_variant_for_each_part():
    recipe = (REPO / "packages/jobwatt/package.py").read_text()
    variants = set(re.findall(r'\bvariant\("(\w+)"', recipe))
    passed_on = ast.literal_eval(re.search(r"parts = (\(.*?\))", recipe, re.S)[1])
    parts = " ".join(re.findall(r"^set\((?:parts|server_extras) (.*)\)",
                                (ROOT / "cmake/Parts.cmake").read_text(), re.M))
    assert variants == set(passed_on) == set(parts.replace("-", "_").split())


@pytest.mark.full
def test_spack_installs_it(jobwatt, tmp_path):
    if not shutil.which("spack"):
        pytest.skip("spack is not on PATH")

    def spack(*arguments):
        done = subprocess.run(["spack", "--env-dir", tmp_path, *arguments], capture_output=True,
                              encoding="utf-8")
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()

    # Everything else is the system's, so that Spack downloads no source.
    system = {spec.split("@")[0]: {"buildable": False,
                                   "externals": [{"spec": spec, "prefix": "/usr"}]}
              for spec in ("json-c@0.14", "libinih@master")}
    (tmp_path / "spack.yaml").write_text(json.dumps({"spack": {
        "repos": {"jobwatt": str(REPO)}, "packages": system, "view": False,
        "specs": ["jobwatt@main~python~hdf5~stacks~client"],
        "develop": {"jobwatt": {"spec": "jobwatt@main", "path": str(tmp_path / "source")}},
        "config": {"install_tree": {"root": str(tmp_path / "installed")}}}}))
    shutil.copytree(ROOT, tmp_path / "source",
                    ignore=shutil.ignore_patterns("build", "build-*", ".git", "node_modules"))
    spack("external", "find", "--not-buildable", "cmake", "gmake")
    spack("audit", "packages", "jobwatt")
    spack("install")
    jobwatt.program = spack("location", "--install-dir", "jobwatt") + "/bin/jobwatt"
    main_job.measure(jobwatt)
