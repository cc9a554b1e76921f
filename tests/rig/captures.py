"""Files captured on real machines. They are kept beside the repository, and may be absent."""

import subprocess
from pathlib import Path

import pytest

DATA = Path(__file__).resolve().parents[3] / "shared/data"


def needs(name):
    return pytest.mark.skipif(not (DATA / name).exists(), reason=f"{name} is not here")


def unpack(archive, inner, to):
    """Lays the archive's folder `inner` over `to`, or skips the test."""
    if not (DATA / archive).exists():
        pytest.skip(f"{archive} is not here")
    to.mkdir(parents=True, exist_ok=True)
    subprocess.run(["tar", "xzf", DATA / archive, "-C", to, "--no-same-owner",
                    f"--strip-components={len(Path(inner).parts)}", inner], check=True)
