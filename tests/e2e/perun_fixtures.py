"""What the tests of perun's files share."""

import pytest

import captures

SAMPLES = ["binary/sleep", "mpi_rounds/mpi_app", "regions/regions", "single/single"]


@pytest.fixture
def needs_hdf5(jobwatt):
    if not (jobwatt.build / "bin/jobwatt-hdf5").exists():
        pytest.skip("built without libhdf5")


@pytest.fixture(params=SAMPLES)
def sample(request, tmp_path):
    """The path of one of perun's own files, less its suffix."""
    captures.unpack("perun.tar.gz", "perun", tmp_path / "samples")
    return tmp_path / "samples" / request.param
