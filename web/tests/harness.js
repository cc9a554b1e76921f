// What the browser tests share. tests/e2e/test_dashboards.py starts the demo, and names each case.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

export const SERVER = process.env.DEMO_URL;
export const PATIENCE_MS = 60_000;
export const cases = new Map();

// As tests/rig/demo_history.py has them.
export const JOBS = {
  profiled: 8001,
  wide: 8002,
  hostile: 8003,
  modelled: 8004,
  unseen: 8005,
  foreign: 8006,
  live: 9001,
};
export const HOSTILE_NAME = "<img src=x onerror=alert(1)>";

/** `options` are those of a Playwright context. */
export function test(name, run, options = {}) {
  cases.set(name, { run, options });
}

export async function api(who, path, body) {
  const token = readFileSync(join(process.env.DEMO_DATA, `${who}.token`), "utf8").trim();
  const response = await fetch(`${SERVER}/api/v1/${path}`, {
    method: body ? "POST" : "GET",
    headers: { Authorization: `Bearer ${token}`, "Content-Type": "application/json" },
    body: JSON.stringify(body),
  });
  assert.equal(response.status, 200, path);
  return response.json();
}

/** Tries until the check passes, as a page fills in its own time. */
export async function eventually(check) {
  for (const deadline = Date.now() + PATIENCE_MS; ; await sleep(40)) {
    try {
      return await check();
    } catch (failure) {
      if (Date.now() > deadline) throw failure;
    }
  }
}

/**
 * Gives a function that moves the page's clock on. It waits for the answers in flight first, since
 * the page gives up on those after a minute of its own time.
 */
export async function takeClock(page) {
  const inFlight = new Set();
  page.on("request", (request) => inFlight.add(request));
  for (const end of ["requestfinished", "requestfailed"])
    page.on(end, (request) => inFlight.delete(request));
  await page.clock.install();
  return async (ms) => {
    await eventually(() => assert.equal(inFlight.size, 0));
    await page.clock.fastForward(ms);
  };
}

export async function settled(page) {
  await page.waitForFunction(
    () => document.querySelector("h1") && !document.querySelector("[aria-busy=true]"),
  );
}

export async function open(page, who, query = "") {
  const { secret } = await api(who, "sign-in-links", {});
  const answer = await page.request.post(`${SERVER}/api/v1/sign-in`, { data: { secret } });
  assert.equal(answer.status(), 200);
  await page.goto(`${SERVER}/${query}`);
  await settled(page);
}

export const section = (page, name) => page.getByRole("region", { name, exact: true });
export const group = (place, name) => place.getByRole("group", { name, exact: true });
export const button = (place, name) => place.getByRole("button", { name, exact: true });
export const select = (page, name) => page.getByRole("combobox", { name, exact: true });
export const chart = (page, name) => page.getByRole("figure", { name, exact: true });
export const headline = (place, name) => group(place, name).locator(".value").textContent();
export const parameter = (page, name) => new URL(page.url()).searchParams.get(name);

/** The labelled values within, by their labels. */
export async function facts(place) {
  const pairs = await place
    .locator("dl > div")
    .evaluateAll((all) => all.map((pair) => [...pair.children].map((each) => each.textContent)));
  return Object.fromEntries(pairs);
}

/** A table's rows, each by column title. */
export function rows(page, name) {
  return page.getByRole("table", { name, exact: true }).evaluate((table) => {
    const [titles, ...cells] = [...table.rows].map((row) =>
      [...row.cells].map((cell) => cell.textContent.trim()),
    );
    return cells.map((row) => Object.fromEntries(titles.map((title, i) => [title, row[i]])));
  });
}

/** A chart's values at the cursor, by line. */
export async function readings(figure) {
  const pairs = await figure
    .locator(".legend li")
    .evaluateAll((all) =>
      all.map((item) => [
        item.querySelector(".name").textContent,
        item.querySelector(".reading")?.textContent,
      ]),
    );
  return Object.fromEntries(pairs);
}

/** Puts the cursor on a chart's nth value, counted from 0. */
export async function pointAt(figure, index) {
  const canvas = figure.getByRole("application");
  await canvas.press("Home");
  for (let left = index; left > 0; left -= left >= 10 ? 10 : 1)
    await canvas.press(left >= 10 ? "Shift+ArrowRight" : "ArrowRight");
}

// In the API's units. Written out, so that a wrong factor in the pages cannot be repeated here.
const SIZES = {
  mWh: 3.6,
  Wh: 3600,
  kWh: 3.6e6,
  MWh: 3.6e9,
  W: 1,
  kW: 1e3,
  mg: 1e-3,
  g: 1,
  kg: 1e3,
  t: 1e6,
  "g/h": 1,
  "kg/h": 1e3,
  B: 1,
  KiB: 2 ** 10,
  MiB: 2 ** 20,
  GiB: 2 ** 30,
  TiB: 2 ** 40,
  PiB: 2 ** 50,
  "kB/s": 1e3,
  "MB/s": 1e6,
  "GB/s": 1e9,
  h: 3600,
  "%": 1,
  "°C": 1,
  GHz: 1,
  EUR: 1,
  "": 1,
};

/** The text must be the value, but for rounding and the `slack` that running jobs need. */
export function shows(text, value, slack = 0) {
  if (value === null) return assert.equal(text, "unknown");
  const [, whole, decimals = "", unit] =
    /^≈?([\d,]+)(?:\.(\d+))?\s?(.*?)†?$/.exec(text) ?? assert.fail(`"${text}" is no number`);
  const shown = Number(`${whole.replaceAll(",", "")}.${decimals}`) * SIZES[unit];
  const rounding = (unit === "%" && value > 99 ? 1 : 0.5001) * 10 ** -decimals.length * SIZES[unit];
  assert.ok(Math.abs(shown - value) <= rounding + slack * value, `"${text}" is not ${value}`);
}

/** The tiles and gauges of a sum or a job. */
export async function showsTotals(place, figures, slack = 0) {
  await group(place, "Energy").waitFor();
  const energy = await facts(group(place, "Energy"));
  const carbon = await facts(group(place, "Emissions, CO₂e"));
  shows(await headline(place, "Energy"), figures.energy_j.total, slack);
  shows(await headline(place, "Emissions, CO₂e"), figures.co2e_g, slack);
  shows(energy.Host, figures.host_energy_j, slack);
  shows(energy["With PUE"], 1.2 * figures.energy_j.total, slack);
  shows(carbon.Host, figures.host_co2e_g, slack);
  shows(carbon.Cost, figures.cost, slack);
  shows(await headline(place, "CPU"), figures.cpu_util_pct, slack);
  shows(await headline(place, "Memory"), figures.mem_used_pct, slack);
  if (!figures.allocated_gpu_s) return assert.equal(await headline(place, "GPU"), "no GPUs");
  shows(energy.GPU, figures.energy_j.gpu, slack);
  shows(carbon.GPU, figures.gpu_co2e_g, slack);
  shows(await headline(place, "GPU"), figures.gpu_util_pct, slack);
  shows(await headline(place, "GPU memory"), figures.gpu_mem_used_pct, slack);
}
