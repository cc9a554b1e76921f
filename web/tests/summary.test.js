import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import {
  JOBS,
  api,
  button,
  chart,
  eventually,
  facts,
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
  test,
} from "./harness.js";

const ids = (list) => list.map((row) => row.id ?? row.Job.split(" ")[0]);
const listed = async (page) => ids(await rows(page, "Jobs"));

test("the summary gives the user's and the project's totals", async (page) => {
  await open(page, "u1001", "?account=abc@h100");
  const own = await api("u1001", "usage?account=abc@h100&user=u1001");
  const all = await api("u1001", "usage?account=abc@h100");
  assert.ok(own.total.energy_j.total < 0.9 * all.total.energy_j.total);
  await showsTotals(section(page, "Your usage"), own.total);
  await showsTotals(section(page, "Project usage"), all.total);
  shows(await headline(section(page, "Project usage"), "Jobs started"), all.total.jobs);
  assert.equal(await select(page, "Period").inputValue(), "90d");
  assert.match(
    await page.getByRole("contentinfo").textContent(),
    /cooling.*(fabric|network).*storage/is,
  );
});

test("selectors change the figures, and the address holds them", async (page) => {
  await open(page, "u1001");
  const offered = await select(page, "Account").locator("option").allTextContents();
  assert.deepEqual(offered, ["All my accounts", "abc@a100", "abc@cpu", "abc@h100", "abc@v100"]);
  const day = new Date(Date.now() - 2 * 86400e3).toISOString().slice(0, 10);
  await select(page, "Account").selectOption("abc@v100");
  await select(page, "Emission factor").selectOption("fixed");
  await select(page, "Period").selectOption("dates");
  await page.getByLabel("First day").fill(day);
  await page.getByLabel("Last day").fill(day);
  const from = Date.parse(day) / 1000;
  const { total } = await api(
    "u1001",
    `usage?account=abc@v100&provider=fixed&from=${from}&to=${from + 86400}`,
  );
  const project = section(page, "Project usage");
  await eventually(() => showsTotals(project, total));
  await page.reload();
  await settled(page);
  await showsTotals(project, total);
  shows(await headline(project, "Emissions, CO₂e"), (total.energy_j.total / 3.6e6) * 1.2 * 60);
  await page.goBack();
  await eventually(async () => assert.equal(await select(page, "Period").inputValue(), "90d"));
});

test("sections and providers explain themselves", async (page) => {
  await open(page, "u1001");
  await button(page, "Explain: the providers").click();
  for (const { explanation } of (await api("u1001", "providers")).providers)
    await page.getByText(explanation).waitFor();
  await button(page, "Explain: Your usage").click();
  await section(page, "Your usage").getByText("Energy with PUE, times").waitFor();
});

test(
  "the breakdown is by member and by the reader's own days",
  async (page) => {
    await open(page, "u1001", "?account=abc@h100&period=30d");
    const members = await api("u1001", "usage?account=abc@h100&group=user&sort=energy");
    const table = await rows(page, "By member");
    assert.deepEqual(
      table.map((row) => row.Member),
      members.rows.map((row) => row.user),
    );
    for (const [i, row] of members.rows.entries()) {
      shows(table[i].Energy, row.energy_j.total);
      shows(table[i]["CO₂e"], row.co2e_g);
      shows(table[i]["Of energy"], (100 * row.energy_j.total) / members.total.energy_j.total);
    }
    await button(page, "Emissions").click();
    const figure = chart(page, "Emissions per day");
    await pointAt(figure, 28);
    const from = Date.parse(`${await figure.locator(".when").textContent()}T00:00+05:30`) / 1000;
    const day = await api(
      "u1001",
      `usage?account=abc@h100&group=user&from=${from}&to=${from + 86400}`,
    );
    const shown = await readings(figure);
    assert.ok(day.total.co2e_g > 0);
    shows(shown.Total, day.total.co2e_g);
    for (const row of day.rows) shows(shown[row.user], row.co2e_g);
  },
  { timezoneId: "Asia/Kolkata" },
);

test("the job list sorts and pages", async (page) => {
  await open(page, "u1002", "?account=abc@h100&whose=all&columns=all");
  await button(page.getByRole("table", { name: "Jobs", exact: true }), "Energy").click();
  const { jobs } = await api("u1002", "jobs?account=abc@h100&sort=energy&all_providers=true");
  assert.ok(jobs.length > 15);
  await eventually(async () => assert.deepEqual(await listed(page), ids(jobs.slice(0, 15))));
  for (const [i, row] of (await rows(page, "Jobs")).entries()) {
    shows(row.Energy, jobs[i].energy_j.total);
    shows(row["GPU energy"], jobs[i].energy_j.gpu);
    shows(row.GPU, jobs[i].gpu_util_pct);
    shows(row["CO₂e, country"], jobs[i].co2e_g_by_provider.country);
    assert.equal(row.Start, jobs[i].start.slice(0, 16).replace("T", " "));
  }
  await button(section(page, "Jobs"), "Next").click();
  await eventually(async () => assert.deepEqual(await listed(page), ids(jobs.slice(15, 30))));
  await button(section(page, "Jobs"), "Previous").click();
  await eventually(async () => assert.deepEqual(await listed(page), ids(jobs.slice(0, 15))));
  for (const [title, by] of [
    ["CO₂e", (job) => job.co2e_g],
    ["GPU", (job) => job.gpu_util_pct],
    ["Id", (job) => Number(job.id)],
  ]) {
    await button(page.getByRole("table", { name: "Jobs", exact: true }), title).click();
    const highest = [...jobs].sort((a, b) => by(b) - by(a)).slice(0, 15);
    await eventually(async () => assert.deepEqual(await listed(page), ids(highest)));
  }
});

test("the job list is searched, and has running and very short jobs", async (page) => {
  await open(page, "u1001");
  const all = await rows(page, "Jobs");
  assert.equal(all.find((row) => row.Job.startsWith(JOBS.hostile)).Elapsed, "2 s");
  await button(page, "Running").click();
  await eventually(async () => assert.deepEqual(await listed(page), [String(JOBS.live)]));
  await button(page, "Running").click();
  await page.getByRole("searchbox").fill("thousand");
  await eventually(async () => assert.deepEqual(await listed(page), [String(JOBS.wide)]));
  assert.equal(parameter(page, "search"), "thousand");
  await page.getByRole("searchbox").fill("nothing like it");
  await page.getByText("No job matches “nothing like it”").waitFor();
});

test("the CSV has all pages of the list", async (page) => {
  await open(page, "u1002", "?account=abc@h100&whose=all&sort=energy");
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    page.getByRole("link", { name: "Export CSV" }).click(),
  ]);
  const [titles, ...lines] = (await readFile(await download.path(), "utf8"))
    .trim()
    .split(/\r?\n/)
    .map((line) => line.split(","));
  const { jobs } = await api("u1002", "jobs?account=abc@h100&sort=energy");
  assert.deepEqual(
    lines.map((cells) => cells[titles.indexOf("id")]),
    ids(jobs),
  );
});

test("modelled, partly covered and unknown figures are marked", async (page) => {
  await open(page, "u1001", "?account=abc@cpu");
  const all = await rows(page, "Jobs");
  const row = (id) => all.find((each) => each.Job.startsWith(id));
  assert.match(row(JOBS.modelled).Energy, /^≈.*†$/);
  assert.match(row(JOBS.modelled)["CO₂e"], /^≈.*†$/);
  assert.doesNotMatch(row(JOBS.hostile).Energy, /[≈†]/);
  assert.equal(row(JOBS.unseen).CPU, "unknown");
  assert.match(await headline(section(page, "Your usage"), "Energy"), /^≈.*†$/);
  assert.match(
    await section(page, "Your usage").textContent(),
    /Modelled, not measured: [\d.]+% of the energy.*Coverage is 99/,
  );
});

test("waste is ranked", async (page) => {
  const ranking = await eventually(async () => {
    const answer = await api("u1001", "waste?account=abc@cpu");
    assert.ok(!answer.pending && answer.rows.length > 0);
    return answer;
  });
  await open(page, "u1001", "?account=abc@cpu");
  const [first] = await rows(page, "Waste");
  assert.equal(first.Cause, ranking.rows[0].title);
  shows(first["At stake"], ranking.rows[0].energy_j);
  assert.equal(
    (await rows(page, "Most wasteful jobs"))[0]["Worst jobs"].split(" ")[0],
    ranking.worst[0].id,
  );
  shows((await facts(section(page, "Waste")))["At stake in all"], ranking.total.energy_j);
});
