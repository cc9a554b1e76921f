"""The dashboards' series, as colour-blind readers see them."""

import itertools
import math
import re

import pytest

from conftest import ROOT

# On linear RGB, from Machado, Oliveira and Fernandes (2009), at full severity.
VISIONS = {
    "usual": [(1, 0, 0), (0, 1, 0), (0, 0, 1)],
    "protanopia": [(0.152, 1.053, -0.205), (0.115, 0.786, 0.099), (-0.004, -0.048, 1.052)],
    "deuteranopia": [(0.367, 0.861, -0.228), (0.280, 0.673, 0.047), (-0.012, 0.043, 0.969)],
    "tritanopia": [(1.256, -0.077, -0.179), (-0.078, 0.931, 0.148), (0.005, 0.691, 0.304)],
}
TO_XYZ = [(0.434, 0.376, 0.190), (0.213, 0.715, 0.072), (0.018, 0.109, 0.873)]  # white is 1, 1, 1

pytestmark = pytest.mark.once


def times(matrix, vector):
    return [min(1, max(0, sum(a * b for a, b in zip(row, vector)))) for row in matrix]


def cielab(colour, vision):
    parts = [byte / 255 for byte in bytes.fromhex(colour)]
    linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in parts]
    x, y, z = (t ** (1 / 3) if t > 0.008856 else 7.787 * t + 16 / 116
               for t in times(TO_XYZ, times(VISIONS[vision], linear)))
    return 116 * y - 16, 500 * (x - y), 200 * (y - z)


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_any_two_series_can_be_told_apart(theme):
    css = (ROOT / "web/src/style/base.css").read_text("utf-8")
    css = css.split('[data-theme="dark"]')[0] if theme == "light" else css
    colours = dict(re.findall(r"--(series-\d|rest): #(\w{6});", css))
    assert len(colours) == 7
    for vision, (one, other) in itertools.product(VISIONS, itertools.combinations(colours, 2)):
        apart = math.dist(cielab(colours[one], vision), cielab(colours[other], vision))
        assert apart > 20, (vision, one, other)
