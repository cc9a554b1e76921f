import assert from "node:assert/strict";
import {
  api,
  chart,
  eventually,
  headline,
  open,
  pointAt,
  readings,
  rows,
  section,
  select,
  shows,
  showsTotals,
  test,
} from "./harness.js";

// Three nodes go on running between the page's question and ours.
const SLACK = 0.002;

async function showsRanking(page, title, group) {
  const { rows: expected } = await api("admin", `usage?group=${group}&sort=energy`);
  const table = await rows(page, `By ${title.toLowerCase()}`);
  assert.deepEqual(
    table.map((row) => row[title]),
    expected.map((row) => row[group]),
  );
  expected.forEach((row, i) => shows(table[i].Energy, row.energy_j.total, SLACK));
}

test("the cluster page gives the meters, partitions, users and projects", async (page) => {
  await open(page, "admin");
  await page.getByRole("link", { name: "Cluster" }).click();
  const meters = section(page, "Metered energy");
  await eventually(async () => {
    const { total } = await api("admin", "books");
    shows(await headline(meters, "Energy"), total.energy_j.total, SLACK);
    shows(await headline(meters, "Jobs"), total.jobs_j, SLACK);
    shows(await headline(meters, "Idle"), total.idle_j, 10 * SLACK);
    shows(await headline(meters, "System"), total.system_j, 10 * SLACK);
  });
  await showsTotals(section(page, "Jobs by partition"), (await api("admin", "usage")).total, SLACK);
  await showsRanking(page, "Partition", "partition");
  await showsRanking(page, "User", "user");
  await showsRanking(page, "Project", "account");
  await page.getByRole("link", { name: "u1002", exact: true }).click();
  await showsTotals(
    section(page, "Usage of u1002"),
    (await api("admin", "usage?user=u1002")).total,
    SLACK,
  );
});

test("the cluster's charts give power and emissions by partition", async (page) => {
  await open(page, "admin", "?page=cluster&period=24h");
  const power = chart(page, "Power by partition");
  await pointAt(power, 40);
  const from = Date.parse(`${await power.locator(".when").textContent()}Z`) / 1000;
  const quarter = `from=${from}&to=${from + 900}`;
  const usage = await api("admin", `usage?group=partition&${quarter}`);
  const [watts, grams] = [
    await readings(power),
    await readings(chart(page, "Emissions by partition")),
  ];
  for (const row of usage.rows) {
    shows(watts[row.partition], row.energy_j.total / 900);
    shows(grams[row.partition], 4 * row.co2e_g);
  }
  shows(watts.Total, usage.total.energy_j.total / 900);
  const uses = await readings(chart(page, "Jobs, idle and system energy per quarter hour"));
  shows(uses.Idle, (await api("admin", `books?${quarter}`)).total.idle_j);
  await select(page, "Partition").selectOption("v100");
  await eventually(async () =>
    assert.deepEqual(Object.keys(await readings(power)), ["v100", "Total"]),
  );
});

test("the cluster's power ends with the last full quarter hour", async (page) => {
  await open(page, "admin", "?page=cluster&period=24h");
  for (const name of ["Power of all nodes", "Power by partition"]) {
    await chart(page, name).getByRole("application").press("End");
    const from = Date.parse(`${await chart(page, name).locator(".when").textContent()}Z`);
    assert.ok(from + 900_000 <= Date.now(), name);
  }
});

test("the last hour's power is by the minute", async (page) => {
  await open(page, "admin", "?page=cluster&period=1h");
  const power = chart(page, "Power of all nodes");
  await pointAt(power, 7);
  const from = Date.parse(`${await power.locator(".when").textContent()}Z`) / 1000;
  assert.equal(from % 900, 7 * 60);
  // The demo's nodes hold their power for a quarter hour, so the books must agree.
  const { total } = await api("admin", `books?from=${from}&to=${from + 60}`);
  const watts = await readings(power);
  shows(watts.Total, total.energy_j.total / 900, SLACK);
  shows(watts.GPU, total.energy_j.gpu / 900, SLACK);
});

test("silent nodes and failed sensors are listed", async (page) => {
  await eventually(async () => assert.ok((await api("admin", "nodes?node=c3")).nodes[0].silent));
  await open(page, "admin", "?page=cluster");
  const table = (await rows(page, "Nodes in trouble")).filter(
    (row) => !row.Node.startsWith("live"),
  );
  assert.deepEqual(
    table.map((row) => [row.Node, row.Trouble, row.Sensors]),
    [
      ["c3", "Silent", ""],
      ["c4", "Sensor fault", "rapl failed: the counter stands still"],
    ],
  );
});

test("a user is offered neither the cluster page nor others' accounts", async (page) => {
  await open(page, "u1001", "?page=cluster");
  assert.equal(await page.getByRole("alert").textContent(), "This page is for admins.");
  assert.equal(await page.getByRole("link", { name: "Cluster" }).count(), 0);
  await open(page, "u1001", "?account=xyz@cpu");
  assert.match(await page.getByRole("alert").textContent(), /not a member of xyz@cpu/);
});
