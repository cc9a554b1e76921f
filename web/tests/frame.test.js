// What holds for all pages.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer, request } from "node:http";
import { gzipSync } from "node:zlib";
import {
  JOBS,
  SERVER,
  api,
  button,
  chart,
  eventually,
  headline,
  open,
  readings,
  section,
  select,
  settled,
  shows,
  takeClock,
  test,
} from "./harness.js";

const PAGES = [
  "",
  `?page=job&id=${JOBS.profiled}`,
  `?page=job&id=${JOBS.hostile}`,
  "?page=cluster",
];

test("the demo's link signs in once, and there is a sign-out", async (page) => {
  await page.goto(process.env.DEMO_LINK);
  await button(page, "Sign in").click();
  await section(page, "Your usage").waitFor();
  assert.equal(page.url(), `${SERVER}/`);
  await button(page, "Sign out").click();
  await page.getByText("jobwatt web").waitFor();
  await page.goto(process.env.DEMO_LINK);
  await button(page, "Sign in").click();
  assert.match(await page.getByRole("alert").textContent(), /^Could not sign in/);
});

test("the script is under 150 kB compressed", async () => {
  const script = await (await fetch(`${SERVER}/app.js`)).text();
  assert.match(script, /Job summary/);
  assert.ok(gzipSync(script).length < 150_000);
});

test("the pages work under a path prefix", async (page) => {
  const strays = [];
  const proxy = createServer((asked, answer) => {
    const path = /^\/site\/energy(\/.*)/.exec(asked.url)?.[1] ?? (strays.push(asked.url), "/stray");
    const passed = request(
      SERVER + path,
      { method: asked.method, headers: asked.headers },
      (given) => given.pipe(answer.writeHead(given.statusCode, given.headers)),
    );
    asked.pipe(passed);
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  try {
    const home = `http://127.0.0.1:${proxy.address().port}/site/energy/`;
    await page.goto(`${home}#sign-in=${(await api("u1001", "sign-in-links", {})).secret}`);
    await button(page, "Sign in").click();
    await section(page, "Jobs").getByRole("link", { name: "train-llm" }).click();
    await page.reload();
    await chart(page, "GPU power").waitFor();
    await page.getByRole("link", { name: "Job summary" }).click();
    assert.equal(page.url(), home);
    assert.deepEqual(strays, []);
  } finally {
    proxy.close();
    proxy.closeAllConnections();
  }
});

test("the keyboard alone leads to a job and along its charts", async (page) => {
  const tabTo = async (target) => {
    await target.waitFor();
    for (
      let left = 100;
      !(await target.evaluate((element) => element === document.activeElement));
      left--
    ) {
      assert.ok(left > 0, "Tab never reaches it");
      await page.keyboard.press("Tab");
    }
    assert.notEqual(
      await target.evaluate((element) => getComputedStyle(element).outlineStyle),
      "none",
    );
  };
  await open(page, "u1001");
  await tabTo(page.getByRole("searchbox"));
  await page.keyboard.type("train-llm");
  await page.getByText("1 job", { exact: true }).waitFor();
  await tabTo(section(page, "Jobs").getByRole("link", { name: "train-llm" }));
  await page.keyboard.press("Enter");
  await tabTo(chart(page, "Total power").getByRole("application"));
  await page.keyboard.press("ArrowRight");
  assert.match((await readings(chart(page, "Total power"))).Total, /W$/);
});

test(
  "every page fits a phone",
  async (page) => {
    for (const query of PAGES) {
      await open(page, "admin", query);
      const tooWide = await page.evaluate(
        () =>
          [document.documentElement, ...document.querySelectorAll(".card, .masthead")].filter(
            (each) => each.scrollWidth > Math.min(360, each.clientWidth),
          ).length,
      );
      assert.equal(tooWide, 0, query);
    }
  },
  { viewport: { width: 360, height: 740 }, hasTouch: true },
);

test(
  "on a tablet the job list shows the energy without scrolling",
  async (page) => {
    await open(page, "u1001");
    const list = page.getByRole("table", { name: "Jobs", exact: true });
    const { x, width } = await button(list, "CO₂e").boundingBox();
    assert.ok(x + width < 900);
    await button(page, "All columns").click();
    await button(list, "GPU mem.").waitFor();
  },
  { viewport: { width: 900, height: 1200 } },
);

test(
  "the theme follows the system until the reader chooses",
  async (page) => {
    const isDark = () =>
      page.evaluate(() => Number(/\d+/.exec(getComputedStyle(document.body).backgroundColor)) < 64);
    await open(page, "u1001");
    assert.ok(await isDark());
    await button(page, "Use the light theme").click();
    await page.reload();
    await settled(page);
    assert.ok(!(await isDark()));
  },
  { colorScheme: "dark" },
);

test("loading, empty and failed sections say what is going on", async (page) => {
  await open(page, "u1001", "?account=abc@h100&period=dates&from=2020-01-01&to=2020-01-31");
  const own = section(page, "Your usage");
  await own.getByText("No job of u1001 ran in abc@h100 in this period.").waitFor();
  const held = [];
  await page.route("**/usage?*", (route) => held.push(route));
  await page.goto(`${SERVER}/?account=abc@h100`);
  await own.getByText("Loading the totals…").waitFor();
  await eventually(async () => {
    for (const route of held.splice(0))
      await route.fulfill({ status: 503, json: { error: "the disk is full" } });
    assert.match(await own.textContent(), /The disk is full\./);
  });
  await page.unrouteAll();
  await button(own, "Try again").click();
  shows(
    await headline(own, "Energy"),
    (await api("u1001", "usage?account=abc@h100&mine=true")).total.energy_j.total,
  );
  await page.getByRole("combobox", { name: "Period" }).selectOption("dates");
  await page.getByLabel("Last day").fill("2001-01-01");
  await page.getByText("a last day that is not before it").waitFor();
});

test("a failed refresh keeps the figures, and a failed choice does not", async (page) => {
  const leap = await takeClock(page);
  await open(page, "u1001", "?account=abc@h100&refresh=1m");
  const own = section(page, "Your usage");
  await page.route("**/api/**", (route) => route.abort());
  // The page sets its timer after drawing, so on a slow machine the first leap can come too early.
  const refreshUntil = (text) =>
    eventually(async () => {
      await leap(60_000);
      await own.getByText(text).waitFor({ timeout: 5000 });
    });
  await refreshUntil(/The server does not answer\. These figures are from \d\d:\d\d/);
  assert.match(await headline(own, "Energy"), /kWh/);
  await select(page, "Account").selectOption("abc@cpu");
  await own.getByText("The server does not answer.", { exact: true }).waitFor();
  assert.doesNotMatch(await own.textContent(), /Wh/);
  await page.unrouteAll();
  await page.context().clearCookies();
  await refreshUntil("You are no longer signed in.");
});
