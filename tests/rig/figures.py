"""Reads values off the charts that a browser has drawn, by their axes, as a person would."""

import re
from typing import Any

from browser import Browser

FACTORS = {"W": 1, "kW": 1e3, "MW": 1e6, "µs": 1e-6, "ms": 1e-3, "s": 1, "min": 60, "h": 3600,
           "d": 86400, "%": 1, "°C": 1, "MiB": 2**20, "GiB": 2**30, "g/kWh": 1, "€/kWh": 1}

CHARTS = """[...document.querySelectorAll('.chart')].map(chart => {
  const all = (from, selector) => [...from.querySelectorAll(selector)];
  const box = element => element.getBoundingClientRect();
  const last = all(chart.closest('figure'), '.chart:not(.bare)').find(
      other => other == chart || chart.compareDocumentPosition(other) & 4);
  const shift = box(chart.querySelector('svg')).x - box(last.querySelector('svg')).x;
  return {
    section: chart.closest('section').querySelector('h2').textContent,
    row: chart.closest('.panels')?.querySelector('h3').textContent,
    title: chart.querySelector('.title, div').textContent,
    texts: all(chart, 'text').map(text => text.textContent),
    x_title: last.querySelector('.x text:not(.tick)').textContent,
    x_ticks: all(last, '.x .tick').map(t => [box(t.previousSibling).x + shift, +t.textContent]),
    y_ticks: all(chart, '.y .tick').map(t => [box(t.previousSibling).y, +t.textContent]),
    gaps: all(chart, '.gap').map(gap => [box(gap).left, box(gap).right]),
    paths: all(chart, 'path').map(path => {
      const {a, d, e, f} = path.getScreenCTM();
      return {classes: [...path.classList], d: path.getAttribute('d'), to_screen: [a, d, e, f]};
    })};
})"""

# Pairs of visible texts that touch, and texts that leave the page.
COLLISIONS = """(() => {
  const texts = [...document.querySelectorAll('svg text, figure h3, figcaption')]
      .map(text => [text.textContent, text.getBoundingClientRect()]).filter(([, a]) => a.width);
  const width = document.documentElement.clientWidth, found = [];
  texts.forEach(([text, a], i) => {
    if (a.left < 0 || a.right > width) found.push([text]);
    for (const [other, b] of texts.slice(0, i))
      if (a.left < b.right && b.left < a.right && a.top + 2 < b.bottom && b.top + 2 < a.bottom)
        found.push([text, other]);
  });
  return document.documentElement.scrollWidth > width ? [['too wide'], ...found] : found;
})()"""


def on_axis(pixel: float, ticks: list[list[float]], title: str) -> float:
    (first_px, first), (last_px, last) = ticks[0], ticks[-1]
    factor = FACTORS[title[title.rindex("(") + 1:-1]]
    return factor * (first + (last - first) * (pixel - first_px) / (last_px - first_px))


class Chart:
    def __init__(self, drawn: Any) -> None:
        self.drawn = drawn
        self.section, self.title, self.texts = drawn["section"], drawn["title"], drawn["texts"]
        self.row = drawn.get("row")

    def seconds(self, pixel: float) -> float:
        return on_axis(pixel, self.drawn["x_ticks"], self.drawn["x_title"])

    def gaps(self) -> list[list[float]]:
        return [[self.seconds(pixel) for pixel in gap] for gap in self.drawn["gaps"]]

    def value(self, pixel: float, height: float) -> float:
        """A region's strip has no scale, and gives the part of its 14 units that is filled."""
        ticks = self.drawn["y_ticks"]
        return on_axis(pixel, ticks, self.title) if ticks else 1 - height / 14

    def steps(self, kind: str) -> list[list[tuple[float, float, float]]]:
        """The upper edge of each path of that class, as painted, in (from, to, value)."""
        paths = []
        for path in self.drawn["paths"]:
            if kind not in path["classes"]:
                continue
            x_scale, y_scale, left, top = path["to_screen"]
            steps, x, y = [], 0, 0
            for verb, first, second in re.findall(r"([MHhv])(-?\d+) ?(\d*)", path["d"]):
                before = x
                x = int(first) if verb in "MH" else x + int(first) * (verb == "h")
                y = int(second) if verb == "M" else y + int(first) * (verb == "v")
                if verb in "Hh" and x > before:
                    steps.append((self.seconds(left + before * x_scale),
                                  self.seconds(left + x * x_scale),
                                  self.value(top + y * y_scale, y)))
            paths.append(steps)
        return paths

    def areas(self) -> list[float]:
        """Each layer's integral over time, from the bottom of the stack."""
        tops = [sum((to - start) * value for start, to, value in steps)
                for steps in reversed(self.steps("area"))]
        return [top - below for top, below in zip(tops, [0.0, *tops])]

    def at(self, seconds: float, kind: str = "line", path: int = 0) -> float:
        return next(value for start, to, value in self.steps(kind)[path] if start <= seconds < to)

    def highest(self, kind: str) -> tuple[float, float, float]:
        return max((step for steps in self.steps(kind) for step in steps), key=lambda s: s[2])


def find_chart(browser: Browser, section: str, title: str, row: str = "") -> Chart:
    found = [chart for chart in map(Chart, browser(CHARTS)) if chart.section == section
             and chart.title.startswith(title) and (not row or chart.row == row)]
    assert len(found) == 1, f"{len(found)} charts of {title} in {section}"
    return found[0]
