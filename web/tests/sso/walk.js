// Signs in and out through Apache, which tests/e2e/test_sso.py has started. Job 1 is u1001's.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { chromium } from "playwright-core";
import { PATIENCE_MS, button, settled } from "../harness.js";
import { startProvider } from "./provider.js";

const settings = JSON.parse(process.argv[2]);
const { site } = settings;

/** As the page itself would ask. */
function ask(page, path, options = {}) {
  return page.evaluate(
    async ([url, init]) => {
      const answer = await fetch(url, init);
      return { status: answer.status, ...(await answer.json().catch(() => ({}))) };
    },
    [`${site}/api/v1/${path}`, options],
  );
}

async function signIn(page, address, user) {
  await page.goto(address);
  await page.getByLabel("Login").fill(user);
  await button(page, "Go on").click();
  await page.waitForURL((url) => url.href.startsWith(`${site}/?`));
  await settled(page);
}

async function walk(context) {
  const page = await context.newPage();
  await signIn(page, `${site}?page=job&id=1`, "u1001");
  assert.equal(page.url(), `${site}/?page=job&id=1`);
  assert.match(await page.locator("main").textContent(), /first-job/);

  const headers = { "X-Remote-User": "u1009", "X-Sign-Out-Url": "/elsewhere" };
  const me = await ask(page, "me", { headers });
  assert.deepEqual([me.user, me.role, me.signed_in_by], ["u1001", "user", "proxy"]);
  assert.equal((await ask(page, "jobs/2", { headers })).status, 404);
  const write = { method: "POST", headers: { "Content-Type": "application/json" }, body: "{}" };
  assert.equal((await ask(page, "sign-in-links", write)).status, 403);

  const cookies = await context.cookies(`${site}/`);
  const session = cookies.find((each) => each.name === "mod_auth_openidc_session");
  assert.ok(session.httpOnly && session.secure && session.sameSite !== "None");
  assert.equal(session.path, new URL(`${site}/`).pathname);

  await page.goto(`${site}/?page=summary`);
  const saving = page.waitForEvent("download");
  await page.evaluate(() => location.assign("api/v1/jobs.csv"));
  const list = readFileSync(await (await saving).path(), "utf8");
  assert.ok(list.includes("first-job") && !list.includes("second-job"));

  await button(page, "Sign out").click();
  await button(page, "End the session").click();
  await page.getByRole("heading", { name: "You have signed out" }).waitFor();
  const again = { headers: { Cookie: `${session.name}=${session.value}` } };
  assert.equal((await context.request.get(`${site}/api/v1/me`, again)).status(), 401);

  await signIn(page, `${site}/?page=cluster`, "u1009");
  assert.equal((await ask(page, "me")).role, "admin");
}

const provider = await startProvider(settings);
const browser = await chromium.launch({
  executablePath: settings.chromium,
  args: ["--disable-gpu", "--disable-quic"],
});
try {
  const context = await browser.newContext({ ignoreHTTPSErrors: true });
  context.setDefaultTimeout(PATIENCE_MS);
  await walk(context);
} finally {
  await browser.close();
  provider.close();
  provider.closeAllConnections();
}
