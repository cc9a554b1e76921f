"""Showing summaries, and comparing two."""

from __future__ import annotations

import html
import json
import tempfile
from pathlib import Path
from typing import Any, Iterable, Sequence

from ._summary import PathLike, Summary, call

PLAIN_PAGE = ('<!DOCTYPE html><html lang="en"><meta charset="utf-8"><title>{title}</title><style>'
              ":root{{color-scheme:light dark}}body{{font:15px/1.45 Helvetica,Arial,sans-serif;"
              "max-width:960px;margin:24px auto;padding:0 16px}}table{{border-collapse:collapse;"
              "width:100%;font-size:13px}}th{{border-bottom:1px solid}}th,td{{padding:3px 8px;"
              "text-align:right}}.l{{text-align:left}}.table,pre{{overflow-x:auto}}</style>"
              "<main><h1>{title}</h1></main></html>\n")


def _table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    def line(tag: str, cells: Sequence[object]) -> str:
        opening = [f"<{tag}>" if i else f'<{tag} class="l">' for i in range(len(cells))]
        return "<tr>" + "".join(a + html.escape(str(cell)) for a, cell in zip(opening, cells))
    lines = [line("th", headings), *(line("td", row) for row in rows)]
    return '<div class="table"><table>' + "\n".join(lines) + "</table></div>"


def _save(page: str, addition: str, path: PathLike) -> None:
    head, end, tail = page.rpartition("</main>")
    Path(path).absolute().parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(head + addition + end + tail, encoding="utf-8")


def _important_rows(summary: Summary) -> list[list[object]]:
    return [[number, metric["metric_name"],
             *(metric["diffs"].get(iface, "-") for iface in summary["non_zero_per_iface"])]
            for number, metric in summary["important_metrics"].items()]


def dump(summary: Summary) -> None:
    """Prints jobwatt's report, and then the summary in net-prof's tables."""
    print(summary.get("jobwatt", {}).get("text", ""))
    counts = summary["non_zero_per_iface"]
    print(f"Total non-zero diffs: {summary['total_non_zero']}\n\nNon-zero diffs by interface:")
    for iface, count in counts.items():
        print(f"  Interface {iface:<2}: {count}")
    line = "{:<6}{:<12}{:<30}{:>12}".format
    for iface, rows in summary["top20_per_iface"].items():
        print(f"\nTop 20 diffs for Interface {iface}:")
        print(line("Rank", "Metric ID", "Metric Name", "Difference") + "\n" + "-" * 60)
        for rank, row in enumerate(rows, start=1):
            print(line(rank, row["metric_id"], row["metric_name"], row["diff"]))
        left = max(0, counts[iface] - len(rows))
        print(f"Total non-zero diffs not shown in Interface {iface}: {left}")
    line = ("{:<15} {:<40}" + " {:<15}" * len(counts)).format
    heading = line("Metric ID", "Metric Name", *(f"Iface{iface}" for iface in counts))
    print(f"\nImportant Metrics (diffs by interface):\n{heading}\n{'-' * len(heading)}")
    for cells in _important_rows(summary):
        print(line(*cells))


def dump_html(summary: Summary, output_file: PathLike) -> None:
    """Writes jobwatt's report and net-prof's tables as one file, with its charts inside."""
    counts = summary["non_zero_per_iface"]
    parts = [f"<section><h2>The summary's tables</h2><p>Total non-zero diffs: "
             f"{html.escape(str(summary['total_non_zero']))}. Interface 1 is cxi0. Here a gauge's "
             f"change and idle cycles count too.</p>",
             _table(["Important metric", "ID", *(f"Interface {iface}" for iface in counts)],
                    ([name, number, *rest] for number, name, *rest in _important_rows(summary)))]
    for iface, rows in summary["top20_per_iface"].items():
        title = html.escape(f"Interface {iface}: the top 20 of {counts[iface]} non-zero diffs")
        table = _table(["Metric", "ID", "Difference"],
                       ([row["metric_name"], row["metric_id"], row["diff"]] for row in rows))
        parts.append(f"<details><summary>{title}</summary>{table}</details>")
    page = summary.get("jobwatt", {}).get("html") or PLAIN_PAGE.format(title="Network")
    _save(page, "\n".join(parts) + "</section>\n", output_file)
    print(f"Wrote the report to {output_file}")


def _in_ids_of(summary: Summary, names: dict[int, str]) -> dict[tuple[int, int], int]:
    """Ids follow the names that a snapshot has, so another summary's are matched by name.

    Names that are new are added.
    """
    ids = {name: number for number, name in names.items()}
    moved = {}
    for number, name in summary.get("metric_names", {}).items():
        if name not in ids:
            ids[name] = number if number not in names else max(names) + 1
            names[ids[name]] = name
        moved[number] = ids[name]
    return {(iface, moved.get(number, number)): diff
            for (iface, number), diff in summary["full_diffs"].items()}


def _figures(summaries: Sequence[Summary], labels: Sequence[str]) -> str:
    if not all("jobwatt" in summary for summary in summaries):
        return ""
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, name) for name in "ab"]
        for path, summary in zip(paths, summaries):
            path.write_text(summary["jobwatt"]["json"], encoding="utf-8")
        tables = call("compare", "--format=text", "--", *paths).partition("\n\n")[2]
    lines = []
    for side, label, summary in zip(["Before", "After"], labels, summaries):
        report = json.loads(summary["jobwatt"]["json"])
        seconds = report["elapsed_s"]
        lines.append(f"{side}: {label}" + (f", over {seconds:.2f} s" if seconds else ""))
        lines += [f"  Warning: {warning}" for warning in report["warnings"]]
    # The program's own warnings name the temporary files.
    text = "\n".join([*lines, "", tables.partition("Warning: ")[0]])
    return f"<h2>Figures</h2><pre>{html.escape(text)}</pre>"


def compare(summary_a: Summary, summary_b: Summary, output_file: PathLike, *,
            label_a: str = "Test A", label_b: str = "Test B", min_diff: int = 1) -> dict[str, Any]:
    """Sets two summaries side by side in an HTML file. What only one of them has is left out."""
    for key in "full_diffs", "non_zero_per_iface":
        if key not in summary_a or key not in summary_b:
            raise ValueError(f"compare() takes what summarize() returns, but {key!r} is missing")
    names = dict(summary_a.get("metric_names", {}))
    old, new = summary_a["full_diffs"], _in_ids_of(summary_b, names)
    changed = {key: dict(old=old[key], new=new[key], delta=new[key] - old[key])
               for key in old if key in new and abs(new[key] - old[key]) >= min_diff}
    counts_a, counts_b = summary_a["non_zero_per_iface"], summary_b["non_zero_per_iface"]
    deltas = {iface: counts_b[iface] - count for iface, count in counts_a.items()
              if iface in counts_b}
    ranked = sorted(changed.items(), key=lambda item: -abs(int(item[1]["delta"])))
    parts = [
        _figures([summary_a, summary_b], [label_a, label_b]), "<h2>Non-zero diffs</h2>",
        _table(["Interface", label_a, label_b, "Change"],
               ([iface, counts_a[iface], counts_b[iface], f"{delta:+}"]
                for iface, delta in deltas.items())),
        f"<h2>Diffs that changed by {html.escape(str(min_diff))} or more</h2>",
        _table(["Metric", "ID", "Interface", label_a, label_b, "Change"],
               ([names.get(number, "-"), number, iface, one["old"], one["new"], f"{one['delta']:+}"]
                for (iface, number), one in ranked))]
    _save(PLAIN_PAGE.format(title=html.escape(f"{label_a} and {label_b}")), "\n".join(parts),
          output_file)
    print(f"Wrote the comparison to {output_file}")
    return dict(delta_non_zero_per_iface=deltas, changed_metrics=changed)
