"""Totals as Python values, with no wrapper. Run as: python3 measure.py"""

import jobwatt

with jobwatt.measure(name="sort", period=0.05, country="FR") as m:
    with jobwatt.region("sort"):
        sorted(str(number) for number in range(500_000))

print(m)
print("joules:", m.energy_j, m.components)
print("regions:", m.regions)
print("readings:", len(m.series["value"]))  # or pandas.DataFrame(m.series)
