"""The main job, with figures that are known exactly, for builds other than the usual one."""

from pytest import approx

from node import Node, RAPL_RANGE, acts


def measure(jobwatt, pause=0.15):
    """Runs it with jobwatt.program, checks the report, and returns it.

    The package's counter wraps, the memory's passes 32 bits, and the region's name is not ASCII.
    """
    node = Node(jobwatt.folder / "node")
    package = node.rapl("0", "package-0", start=RAPL_RANGE - 3_000_000)
    dram = node.rapl("0:0", "dram", start=2**32 - 1)
    mark = f"'{jobwatt.program}' mark %s 'étape 1'"
    report = jobwatt.measure(node, "--name", "job", *acts(
        {package: RAPL_RANGE - 1_000_000}, mark % "begin",
        {package: 4_000_000, dram: 2**32 + 999_999}, mark % "end", pause=pause))
    assert report["energy_j"] == {"total": approx(8), "cpu": approx(7), "dram": approx(1),
                                  "gpu": None, "other": None}
    assert report["basis"]["cpu"] == "counter" and report["complete"]
    assert "8.00 J" in report["text"]
    [region] = report["regions"]
    assert (region["name"], region["calls"], region["energy_j"]) == ("étape 1", 1, approx(6))
    return report
