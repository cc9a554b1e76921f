#!/usr/bin/env python3
"""Writes src/analysis/country_table.inc from Ember's figures in the npm package @tgwf/co2.

Needs npm, and Debian's iso-codes for names and two-letter codes. The package does not say which
year a figure is for. Its repository does, in data/output/average-intensities.json: look there
when you raise VERSION, and set the years below.
"""

import json
import re
import subprocess
import tarfile
import tempfile
from pathlib import Path

VERSION = "0.19.0"
WORLD_YEAR = 2024
OLDEST_YEAR = 2022

MEMBER = "package/dist/esm/data/average-intensities.min.js"
ISO_CODES = Path("/usr/share/iso-codes/json/iso_3166-1.json")
TABLE = Path(__file__).resolve().parent.parent / "src/analysis/country_table.inc"
NOT_IN_ISO = {"WORLD": ("", "", "World"), "EU": ("EU", "", "European Union"),
              "XKX": ("XK", "XKX", "Kosovo")}


def fetch_intensities() -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["npm", "pack", "--silent", f"@tgwf/co2@{VERSION}"], cwd=folder, check=True,
                       stdout=subprocess.DEVNULL)
        with tarfile.open(next(Path(folder).glob("*.tgz"))) as archive:
            member = archive.extractfile(MEMBER)
            found = member and re.search(r"data = (\{.*?\});", member.read().decode())
    if not found:
        raise SystemExit(f"{MEMBER} does not hold the table that it used to")
    # No way of making electricity is free of emissions over its life, so 0 is a missing figure.
    return {code: float(value) for code, value in json.loads(found[1]).items() if value}


def main() -> None:
    names = dict(NOT_IN_ISO)
    for entry in json.loads(ISO_CODES.read_text(encoding="utf-8"))["3166-1"]:
        names[entry["alpha_3"]] = (entry["alpha_2"], entry["alpha_3"],
                                   entry.get("common_name", entry["name"]))
    intensities = fetch_intensities()
    lines = [
        "/*",
        " * Made by tools/make_country_table.py; do not edit.",
        " * The figures are Ember's yearly electricity data (ember-energy.org), in g CO2e per kWh,",
        f" * as published by the Green Web Foundation in @tgwf/co2 {VERSION} under CC BY-SA 4.0.",
        " */",
        f'#define WORLD_ORIGIN "Ember {WORLD_YEAR}"',
        f'#define COUNTRY_ORIGIN "Ember, latest year of {OLDEST_YEAR}-{WORLD_YEAR}"',
        "",
        "static const struct country countries[] = {",
    ]
    for code in sorted(intensities.keys() & names.keys(), key=lambda code: (code != "WORLD", code)):
        alpha2, alpha3, name = names[code]
        lines.append(f'    {{"{alpha2}", "{alpha3}", "{name}", {intensities[code]:g}}},')
    TABLE.write_text("\n".join([*lines, "};", ""]), encoding="utf-8")


if __name__ == "__main__":
    main()
