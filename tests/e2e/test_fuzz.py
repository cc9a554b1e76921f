"""Every seed and past finding, through its fuzz target. See docs/contributing.md."""

import subprocess
from pathlib import Path

import pytest

FUZZ = Path(__file__).resolve().parents[1] / "fuzz"
SEEDS = sorted(FUZZ.glob("seeds/*/*"))


def squeezed(text):
    return " ".join(text.split())


@pytest.mark.parametrize("seed", SEEDS, ids=lambda seed: f"{seed.parent.name}-{seed.name}")
def test_a_seed_gives_what_it_expects(jobwatt, seed):
    program = jobwatt.build / "fuzz" / seed.parent.name
    parts = [jobwatt.build / f"bin/jobwatt-{part}" for part in ("agent", "server", "stacks")]
    if not program.exists() and not all(part.exists() for part in parts):
        pytest.skip("its part of jobwatt was left out of the build")
    done = subprocess.run([program, seed], env={**jobwatt.env, "TMPDIR": str(jobwatt.folder)},
                          capture_output=True, encoding="utf-8", errors="replace", timeout=60)
    assert done.returncode == 0 and not done.stderr, done.stderr
    expected = seed.read_text("utf-8").split("\n-- expect --\n")[1].splitlines()
    assert expected
    said = squeezed(done.stdout)
    assert [line for line in expected if squeezed(line) not in said] == [], done.stdout


def test_every_target_has_seeds():
    assert {source.stem for source in FUZZ.glob("*.c")} == {seed.parent.name for seed in SEEDS}
