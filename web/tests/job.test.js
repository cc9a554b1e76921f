import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import {
  HOSTILE_NAME,
  JOBS,
  api,
  button,
  chart,
  eventually,
  facts,
  group,
  headline,
  open,
  parameter,
  pointAt,
  readings,
  rows,
  section,
  select,
  settled,
  shows,
  showsTotals,
  takeClock,
  test,
} from "./harness.js";

const openJob = (page, id, more = "") => open(page, "u1001", `?page=job&id=${id}${more}`);
const when = (figure) => figure.locator(".when").textContent();

test("a job is one click away, with its figures, steps and GPUs", async (page) => {
  await open(page, "u1001", "?provider=country");
  await section(page, "Jobs")
    .getByRole("link", { name: `${JOBS.profiled} train-llm` })
    .click();
  const job = await api("u1001", `jobs/${JOBS.profiled}?provider=country`);
  const overview = section(page, "Overview");
  await showsTotals(overview, job);
  shows(await headline(overview, "Peak GPU memory"), job.gpu_mem_peak_bytes);
  shows(await headline(overview, "Peak memory"), job.mem_peak_bytes);
  shows(await headline(overview, "Mean power"), job.power_w);
  assert.deepEqual(await facts(group(overview, "Coverage")), {
    Basis: "energy counter",
    Source: "node agents",
  });
  assert.equal((await facts(group(overview, "Mean power"))).Elapsed, "2 h 02 min");
  await settled(page);
  const steps = await rows(page, "Steps");
  assert.deepEqual(
    steps.map((step) => step.Name),
    ["setup", "main"],
  );
  job.steps.forEach((step, i) => shows(steps[i].Energy, step.energy_j.total));
  const gpus = await rows(page, "GPUs");
  assert.equal(gpus.length, 4);
  job.hosts[0].gpus.forEach((gpu, i) => shows(gpus[i].Hottest, gpu.temp_max_c));
  const network = await api("u1001", `jobs/${JOBS.profiled}/network`);
  shows((await facts(section(page, "Network")))["Sent in all"], network.tx_bytes);
});

test("a job's charts share a cursor, and give the curves' values", async (page) => {
  await openJob(page, JOBS.profiled);
  const { curves } = await api("u1001", `jobs/${JOBS.profiled}/curves?step=30&network=true`);
  curves.push(...(await api("u1001", `jobs/${JOBS.profiled}/curves?step=30&profile=true`)).curves);
  const at = (of, device) =>
    curves.find((curve) => curve.of === of && curve.device === device).values[20];
  await pointAt(chart(page, "Host power"), 20);
  for (const [title, line, value] of [
    ["Busy CPUs", "h2", at("util", null) / 100],
    ["Busy CPUs", "Allocated", 32],
    ["Memory", "h2", at("memory", null)],
    ["Host power", "h2", at("power", null)],
    ["GPU utilisation", "gpu1", at("util", "gpu1")],
    ["GPU memory", "gpu2", at("memory", "gpu2")],
    ["GPU power", "gpu3", at("power", "gpu3")],
    ["GPU temperature", "gpu0", at("temperature", "gpu0")],
    ["Sent", "ib0", at("tx", "ib0")],
    ["Received", "ib0", at("rx", "ib0")],
    ["SM activity", "gpu1", at("sm_pct", "gpu1")],
    [
      "Total power",
      "Total",
      [null, "gpu0", "gpu1", "gpu2", "gpu3"].reduce((sum, device) => sum + at("power", device), 0),
    ],
  ])
    shows((await readings(chart(page, title)))[line], value);
  const before = await when(chart(page, "Sent"));
  await chart(page, "GPU power").getByRole("application").hover();
  await eventually(async () => assert.ok((await when(chart(page, "Sent"))) > before));
});

test("dragging zooms every chart, and the GPU selector leaves one", async (page) => {
  await openJob(page, JOBS.profiled);
  const canvas = chart(page, "Total power").getByRole("application");
  await canvas.hover({ position: { x: 600, y: 60 } });
  await page.mouse.down();
  await canvas.hover({ position: { x: 800, y: 60 } });
  await page.mouse.up();
  const [from, to] = parameter(page, "zoom").split("-").map(Number);
  assert.ok(to - from > 900 && to - from < 1500, "a sixth of two hours");
  await select(page, "GPU").selectOption("gpu2");
  const figure = chart(page, "GPU power");
  await eventually(async () => assert.deepEqual(Object.keys(await readings(figure)), ["gpu2"]));
  await page.mouse.move(0, 0); // or scrolling would move the shared cursor too
  await eventually(async () => {
    await pointAt(figure, 0);
    assert.ok(Math.abs(Date.parse(`${await when(figure)}Z`) / 1000 - from) <= 30);
  });
  await button(page, "Whole job").click();
  assert.equal(parameter(page, "zoom"), null);
  await button(page, "Zoom in").click();
  assert.equal(
    parameter(page, "zoom")
      .split("-")
      .reduce((first, last) => last - first),
    7320 / 2,
  );
});

test("a thousand nodes are a band with its outliers", async (page) => {
  await openJob(page, JOBS.wide);
  const { bands } = await api("u1001", `jobs/${JOBS.wide}/bands?points=300`);
  const band = bands.find((each) => each.of === "power");
  const figure = chart(page, "Host power");
  await pointAt(figure, 20);
  const shown = await readings(figure);
  assert.deepEqual(Object.keys(shown), [
    "All 1,000 nodes",
    "Middle 80%",
    "Median",
    "w0137",
    "w0712",
  ]);
  shows(shown.Median, band.median[20]);
  shows(shown.w0137, band.min[20]);
  shows(shown["All 1,000 nodes"].split(" – ")[1], band.max[20]);
  shows((await readings(chart(page, "Total power"))).Host, band.sum[20]);
  await button(section(page, "Nodes"), "Energy").click();
  await button(section(page, "Nodes"), "Energy").click();
  assert.equal((await rows(page, "Nodes"))[0].Node, "w0137");
  await select(page, "Node").selectOption("w0712");
  await eventually(async () => assert.deepEqual(Object.keys(await readings(figure)), ["w0712"]));
});

test("a running job is followed", async (page) => {
  const leap = await takeClock(page);
  await openJob(page, JOBS.live);
  assert.equal(await select(page, "Refresh").inputValue(), "10s");
  const figure = chart(page, "Total power");
  const look = async () => {
    await leap(10_000);
    await figure.getByRole("application").press("End", { timeout: 1000 });
    return [await when(figure), await headline(section(page, "Overview"), "Energy")];
  };
  const before = await eventually(look);
  await eventually(async () => {
    const now = await look();
    assert.ok(now[0] > before[0] && now[1] !== before[1]);
  });
});

test("a job with a failed sensor, and one that no agent saw, say so", async (page) => {
  await openJob(page, JOBS.modelled);
  assert.equal((await facts(group(page, "Coverage"))).Basis, "modelled");
  assert.equal(await headline(page, "Coverage"), "90%");
  assert.match(await chart(page, "Host power").textContent(), /≈ modelled/);
  assert.match((await rows(page, "Steps"))[1].Energy, /^≈.*†$/);
  const { advice } = await api("u1001", `jobs/${JOBS.modelled}`);
  const first = section(page, "Advice").getByRole("listitem").first();
  shows((await facts(first))["At stake"], advice[0].energy_j);
  const words = await first.locator("p").textContent();
  assert.ok(words.startsWith(advice[0].text.split(" At stake")[0]), words);
  assert.ok(words.includes(advice[0].option.split(" ")[0]) && !words.includes("kWh"), words);
  await section(page, "Not profiled").getByText("JOBWATT_PROFILE=stacks").waitFor();
  await openJob(page, JOBS.unseen);
  await page.getByText("No agent reported this job").waitFor();
  assert.equal(await headline(page, "Peak memory"), "unknown");
});

test("a profiled job has its means and a flame graph", async (page) => {
  await openJob(page, JOBS.profiled);
  const profile = await api("u1001", `jobs/${JOBS.profiled}/profile`);
  shows(
    (await facts(group(section(page, "CPU profile"), "Means")))["Instructions per cycle"],
    profile.cpu.ipc,
  );
  const gpu = await facts(group(section(page, "GPU profile"), "Means"));
  shows(gpu.Tensor, profile.gpu.tensor_pct);
  shows(gpu.FP64, null);
  shows((await rows(page, "File systems"))[0].Read, profile.mounts[0].read_bytes);
  await pointAt(chart(page, "Page cache"), 100);
  const only = async (name) => Object.values(await readings(chart(page, name)))[0];
  shows(await only("Page cache"), 0.25 * 0.8 * 2 ** 37, 0.001);
  assert.deepEqual(Object.keys(await readings(chart(page, "Packets sent"))), ["ib0"]);
  const flame = group(page, "Flame graph");
  const box = flame.getByRole("button", { name: /^decode_batch: .*, 40%$/ });
  const part = async () => (await box.boundingBox()).width / (await flame.boundingBox()).width;
  assert.ok(Math.abs((await part()) - 0.4) < 0.01);
  await box.click();
  await eventually(async () => assert.ok((await part()) > 0.99));
  await button(section(page, "Flame graph"), "Energy").click();
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    button(page, "Export folded stacks").click(),
  ]);
  const lines = (await readFile(await download.path(), "utf8")).trim().split("\n");
  const joules = lines.reduce((sum, line) => sum + line.split(" ").at(-1) / 1e6, 0);
  assert.ok(
    Math.abs(joules / (await api("u1001", `jobs/${JOBS.profiled}`)).energy_j.total - 1) < 1e-3,
  );
});

test("a user cannot open another's job by its address", async (page) => {
  const job = await api("admin", `jobs/${JOBS.foreign}`);
  await openJob(page, JOBS.foreign, `&attempt=${job.attempt}`);
  assert.match(
    await page.getByRole("alert").textContent(),
    /There is no job 8006.* that you may see/,
  );
  assert.doesNotMatch(await page.content(), /confidential|u1004|xyz@cpu/);
  await open(page, "admin", `?page=job&id=${JOBS.foreign}`);
  assert.match(await page.locator("h1").textContent(), /confidential/);
});

test("a job's name shows as text", async (page) => {
  await open(page, "u1001", `?search=${encodeURIComponent(HOSTILE_NAME)}`);
  assert.equal(await page.locator("main img").count(), 0);
  await page.getByRole("link", { name: `${JOBS.hostile} ${HOSTILE_NAME}` }).click();
  await page.getByRole("heading", { name: HOSTILE_NAME }).waitFor();
  await settled(page);
  assert.equal(await page.locator("main img").count(), 0);
});
