"""The HTML report, as real Chromium draws it."""

import json
import re
import shutil
import subprocess

import pytest
from pytest import approx

from figures import find_chart
from page_fixtures import assert_sound, show
from recordings import rounds, write_run
from sizes import GIB

DAY = 86400
# Between the drawing's own rounding, to a thousandth of its height, and that of the pixels.
CLOSE = 0.006


def tiles(browser):
    return dict(browser("[...document.querySelectorAll('.tiles div')].map("
                        "tile => [tile.children[0].innerText, tile.children[1].innerText])"))


def gpus(count, watts=300):
    return [(index, watts, (10 + index) * GIB, 90 - 10 * index, 60 + index)
            for index in range(count)]


def test_the_wall_model_is_a_line_over_the_stack(jobwatt, browser):
    """The model takes no notice of the DRAM, and one host ends early."""
    (jobwatt.folder / "m").write_text(
        "jobwatt_model=1\nconstant_w=300\nslope=1.2\ncomponents=cpu gpu")
    folder = write_run(jobwatt, "run", dict(host="a", seconds=1000), dict(host="b", seconds=600),
                       watts=200, dram=100, gpu=gpus(1), level=[(0, 400, 0.5)])
    assert "dashed line is the modelled power" in show(jobwatt, browser, folder, "--model", "m")
    power = find_chart(browser, "Power", "Power")
    assert [power.at(t) for t in (200, 500, 800)] == approx([1200, 1800, 900], rel=CLOSE)
    assert sum(power.areas()) == approx(600 * 1200, rel=CLOSE) and "At the wall" in power.texts


def test_tables_leave_out_what_was_never_measured(jobwatt, browser):
    show(jobwatt, browser, write_run(jobwatt, "run", dict(host="a"), dict(host="b", dram=10)))
    assert browser("[...document.querySelectorAll('th')].map(th => th.innerText)") == [
        "Host", "Runtime", "Energy", "CPU power", "DRAM power"]


def test_the_stack_holds_each_components_energy(jobwatt, browser):
    folder = write_run(jobwatt, "run", dict(seconds=1000, watts=200, dram=100, gpu=gpus(2),
                                            node=1200, level=[(0, 400, 0.5)]))
    show(jobwatt, browser, folder, "--carbon-intensity", 300, "--price", 3, "--pue", 1.5)
    power = find_chart(browser, "Power", "Power")
    assert power.areas() == approx([160e3, 80e3, 480e3, 240e3], abs=CLOSE * 960e3 / 4)
    assert (power.at(200, "area"), power.at(700, "area")) == approx((600, 1200), rel=CLOSE)
    assert {"CPU", "DRAM", "GPU", "Rest of node", "peak 1.20 kW"} <= set(power.texts)
    assert tiles(browser) == {"Energy": "960 kJ", "Runtime": "0:16:40", "Mean power": "960 W",
                              "Facility energy": "1.44 MJ", "CO₂e": "120 g", "Cost": "1.20 €"}

    for index in (0, 1):
        drawn = [find_chart(browser, "GPUs", title, f"gpu{index}").at(700)
                 for title in ("Utilisation", "Memory", "Temperature", "Power")]
        assert drawn == approx([90 - 10 * index, (10 + index) * GIB, 60 + index, 300], rel=0.02)


def test_a_window_is_drawn_from_its_own_start(jobwatt, browser):
    folder = write_run(jobwatt, "run", dict(seconds=100, level=[(0, 40, 0.5)]))
    show(jobwatt, browser, folder, "--from", 1700000030, "--to", 1700000050)
    power = find_chart(browser, "Power", "Power")
    assert power.areas() == approx([1500], rel=CLOSE)
    assert (power.at(9, "area"), power.at(11, "area")) == approx((50, 100), rel=CLOSE)


def test_a_day_keeps_a_peak_of_one_sample_and_a_million_calls(jobwatt, browser):
    folder = write_run(jobwatt, "run", dict(
        seconds=DAY, watts=200, gpu=gpus(8), cpu_extra=[(50000, 50001, 700)],
        gpu_extra=[(50002, 50003, 50)],  # in the same step, but not at the same moment
        calls=[(36000, 36000.01, 0.04, 10**6, "step")], region=[(7200, 7200.000001, "once")]))
    assert "1000000" in show(jobwatt, browser, folder)
    power = find_chart(browser, "Power", "Power")
    start, end, watts = power.highest("peaks")
    assert watts == approx(3300, rel=CLOSE) and 49700 < start < end < 50300
    assert "peak 3.30 kW" in power.texts
    assert power.areas() == approx([200 * DAY, 2400 * DAY], abs=CLOSE * 2600 * DAY / 4)
    assert find_chart(browser, "GPUs", "Power", "gpu7").highest("range")[2] == approx(350, rel=0.02)

    (steps,) = find_chart(browser, "Regions", "step").steps("area")
    assert (steps[0][0], steps[-1][1]) == approx((36000, 76000), abs=300)
    assert find_chart(browser, "Regions", "step").at(50000, "area") == approx(0.25, abs=0.05)
    ((once,),) = find_chart(browser, "Regions", "once").steps("area")
    assert once[:2] == approx((7200, 7200), abs=300)


def shade_at(browser, figure, across, down):
    """The middle of the scale's band for the cell at those parts of the map's width and height."""
    return browser(f"""(() => {{
      const figure = [...document.querySelectorAll('figure')].find(
          f => f.querySelector('.shade') && f.innerText.includes({json.dumps(figure)}));
      const {{width, height}} = figure.querySelector('.data').viewBox.baseVal;
      const point = new DOMPoint({across} * width, {down} * height);
      const path = [...figure.querySelectorAll('.shade')].find(p => p.isPointInStroke(point));
      if (!path) return null;
      const bands = [...figure.querySelectorAll('.scale rect')].map(r => getComputedStyle(r).fill);
      const ticks = [...figure.querySelectorAll('.scale .tick')].map(t => +t.textContent);
      const part = (bands.indexOf(getComputedStyle(path).stroke) + 0.5) / bands.length;
      return ticks[0] + part * (ticks.at(-1) - ticks[0]);
    }})()""")


def test_a_thousand_hosts_keep_the_odd_ones_visible(jobwatt, browser):
    hosts = [dict(host=f"n{n}") for n in range(1000)]
    hosts[500].update(watts=100)
    hosts[800].update(seconds=DAY / 2, running=1)
    hosts[900].update(cpu_extra=[(36000, 36600, 400)])
    folder = write_run(jobwatt, "run", *hosts, seconds=DAY, period=600, watts=400)
    text = show(jobwatt, browser, folder)
    assert "INCOMPLETE" in text and "the peak was on n900" in text
    joules = (998.5 * 400 + 100) * DAY + 400 * 600
    assert find_chart(browser, "Power", "Power").areas() == approx([joules], rel=CLOSE)
    assert "peak 800 W" in find_chart(browser, "Hosts", "Power").texts
    assert shade_at(browser, "1000 hosts", 0.3, 0.5) == approx(100, abs=60)
    assert shade_at(browser, "1000 hosts", 0.3, 0.8) == approx(400, abs=60)
    assert shade_at(browser, "1000 hosts", 0.7, 0.8) is None


def test_noise_in_every_chart_stays_under_the_limit(jobwatt, browser):
    calls = [(n, n + 50 + 10 * n, 611 + n, 100, f"region {n}") for n in range(30)]
    folder = write_run(jobwatt, "run", *[dict(host=f"n{n}") for n in range(170)], seconds=DAY,
                       period=600, dram=50, gpu=gpus(1), node=9000, busy=1, memory=GIB, noise=1,
                       calls=calls)
    text = show(jobwatt, browser, folder)
    assert "the 16 longest of 30 regions" in text and text.count("for 170 GPUs") == 4


def test_hosts_lie_where_they_ran_and_rounds_follow_each_other(jobwatt, browser):
    folder = write_run(jobwatt, "run", *rounds(100, 200, host="a", watts=100),
                       dict(host="b", rounds=2, start=50, seconds=50, watts=300))
    text = show(jobwatt, browser, folder)
    power = find_chart(browser, "Power", "Power")
    assert [power.at(s, "area") for s in (25, 75, 200)] == approx([100, 400, 100], abs=2)
    assert power.areas() == approx([45000], rel=CLOSE)
    assert {"a", "b"} <= set(find_chart(browser, "Hosts", "Power").texts)
    overlay = find_chart(browser, "Rounds", "Power")
    assert [steps[-1][1] for steps in overlay.steps("line")] == approx([200, 100], abs=1)
    assert "Over 2 rounds" in text


def test_rounds_are_compared_as_bars(jobwatt, browser):
    runs = rounds(10, 20, 40, 30, 5)
    runs[4].update(status=1)
    text = show(jobwatt, browser, write_run(jobwatt, "run", *runs))
    widths = browser("[...document.querySelector('.rows').querySelectorAll('rect.area')].map("
                     "bar => bar.getBoundingClientRect().width)")
    assert [width / widths[0] for width in widths] == approx([1, 2, 4, 3, 0.5], rel=CLOSE)
    mean = browser("document.querySelector('.mark').getBoundingClientRect().x - "
                   "document.querySelector('.rows rect.area').getBoundingClientRect().x")
    assert mean / widths[0] == approx(2.5, rel=CLOSE) and "Round 5 *" in text


def test_gaps_and_models_are_marked(jobwatt, browser):
    text = show(jobwatt, browser, write_run(jobwatt, "gap", dict(seconds=100, reset=[(40, 60)])))
    power = find_chart(browser, "Power", "Power")
    assert power.gaps() == [approx([40, 61], abs=0.5)] and "No readings" in power.texts
    assert power.areas() == approx([10000], rel=CLOSE) and "its counter was reset" in text

    folder = write_run(jobwatt, "model", dict(seconds=100, watts=0, rated=100, busy=1, memory=GIB,
                                              gpu=gpus(1), level=[(0, 50, 0)]))
    assert "Modelled, not measured" in show(jobwatt, browser, folder)
    power = find_chart(browser, "Power", "Power")
    assert power.texts.count("modelled") == 2 and tiles(browser)["Energy"].startswith("~")
    assert [power.at(s, "area", -1) for s in (25, 75)] == approx([21, 100], abs=1)
    assert find_chart(browser, "Host", "CPU utilisation").at(75) == approx(100, abs=1)


@pytest.mark.parametrize("seconds, period, unit", [(0.003, 1, "ms"), (7 * DAY, 60, "d")])
def test_runs_of_any_length_get_an_axis(jobwatt, browser, seconds, period, unit):
    show(jobwatt, browser, write_run(jobwatt, "run", dict(seconds=seconds, period=period)))
    power = find_chart(browser, "Power", "Power")
    assert f"Time ({unit})" in power.texts and power.areas() == approx([100 * seconds], rel=CLOSE)


@pytest.mark.parametrize("seconds", [0, 10])
def test_without_meters_nothing_is_drawn_as_zero(jobwatt, browser, seconds):
    folder = write_run(jobwatt, "run", *rounds(seconds, seconds, watts=0, region=[(0, 0, "r")]))
    assert "No power was measured" in show(jobwatt, browser, folder)
    assert [tiles(browser)[name] for name in ("Energy", "CO₂e", "Cost")] == ["unknown"] * 3


def test_a_power_log_keeps_its_highest_row(jobwatt, browser):
    log = jobwatt.folder / "log.csv"
    log.write_text("time,cpu_w,gpu_w\n" + "".join(
        f"{1700000000 + s},100,{900 if s == 12345 else 300}\n" for s in range(20001)))
    show(jobwatt, browser, log)
    power = find_chart(browser, "Power", "Power")
    assert power.highest("peaks") == approx((12345, 12345, 1000), rel=CLOSE)
    assert power.areas() == approx([2e6, 6e6], rel=CLOSE)


def test_series_of_factors_are_drawn(jobwatt, browser):
    series = jobwatt.folder / "series.csv"
    series.write_text("time,value\n1700000000,100\n1700003600,500\n")
    folder = write_run(jobwatt, "run", dict(seconds=3 * 3600, period=60))
    show(jobwatt, browser, folder, "--carbon-file", series, "--price-file", series,
         "--price-unit", "/kWh")
    for title, fixed in (("Carbon intensity", 472.94), ("Price", 0.25)):
        chart = find_chart(browser, "Footprint", title)
        drawn = [chart.at(1800, path=1), chart.at(5400, path=1), chart.at(9000, path=0)]
        assert drawn == approx([100, 500, fixed], abs=6) and "Fixed value" in chart.texts


def test_wall_energy_is_shown_with_its_model(jobwatt, browser):
    model = jobwatt.folder / f"{'long' * 50}.ini"  # the text report breaks it over three lines
    model.write_text("jobwatt_model = 1\nconstant_w = 50\nslope = 1.5\ncomponents = cpu\n")
    text = show(jobwatt, browser, write_run(jobwatt, "run", {}), "--model", model.name)
    assert (tiles(browser)["Energy"], tiles(browser)["Wall energy"]) == ("1.00 kJ", "~2.00 kJ")
    assert model.name in text


def test_names_stay_text(jobwatt, browser):
    name = "</title></svg><b title='\"'>&amp;</b><!--"
    hosts = [dict(host=f"{name}{n}", running=1) for n in range(6)]
    for count in (2, 6):
        folder = write_run(jobwatt, f"run{count}", *hosts[:count], app=name, id=name, gpu=gpus(1),
                           region=[(1, 2, name)])
        text = show(jobwatt, browser, folder, "--currency", "<b>")
        assert browser("document.title") == f"{name}, run {name}"
        assert browser("document.querySelectorAll('b').length") == 0
        assert find_chart(browser, "Regions", name) and f"{name}1 gpu0" in text
        assert count > 2 or f"{name}1" in browser("document.querySelector('.key').innerText")
        assert text.rstrip().splitlines()[-1].startswith("Made by jobwatt")


def test_run_saves_the_page(jobwatt, browser, node):
    with node:
        done = jobwatt("run", *node.flags, "--format", "html", "--", "sh", "-c", "sleep 0.3 # <b>")
    assert done.returncode == 0 and "<svg" not in done.stderr
    (page,) = jobwatt.results.glob("*/*/report.html")
    assert_sound(browser, page)
    assert "sleep 0.3 # <b>" in browser("document.querySelector('code').innerText")
    drawn = sum(find_chart(browser, "Power", "Power").areas())
    assert drawn == approx(jobwatt.report()["energy_j"]["total"], rel=2 * CLOSE)


def lightness(browser, selector, part):
    colour = browser(f"getComputedStyle(document.querySelector('{selector}')).{part}")
    red, green, blue = map(int, re.findall(r"\d+", colour))
    return (0.3 * red + 0.59 * green + 0.11 * blue) / 255


@pytest.mark.parametrize("dark, media", [(False, "screen"), (True, "screen"), (True, "print")])
def test_colours_suit_the_medium_and_differ_in_grey(jobwatt, browser, dark, media):
    show(jobwatt, browser, write_run(jobwatt, "run", dict(dram=50, gpu=gpus(1), node=600)))
    browser.emulate(dark=dark, media=media)
    paper = lightness(browser, "body", "backgroundColor")
    assert (paper < 0.5) == (dark and media == "screen")
    assert abs(lightness(browser, ".tick", "fill") - paper) > 0.5
    greys = sorted([paper] + [lightness(browser, f"path.area.c{n}", "fill") for n in range(4)])
    assert min(b - a for a, b in zip(greys, greys[1:])) > 0.1


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="pdftotext is not installed")
def test_printing_keeps_each_figure_with_its_caption(jobwatt, browser):
    show(jobwatt, browser, write_run(jobwatt, "run", dict(gpu=gpus(8), busy=1, memory=GIB)))
    pages = subprocess.run(["pdftotext", "-", "-"], input=browser.pdf(), capture_output=True,
                           check=True).stdout.decode().split("\f")
    (page,) = [page for page in pages if "Each GPU" in page]
    assert "Utilisation (%)" in page and "gpu7" in page and page != pages[0]
