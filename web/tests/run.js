// Reads a case's name from each line of its input, and answers with a line: null, or the failure.
import assert from "node:assert/strict";
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";
import "./cluster.test.js";
import "./frame.test.js";
import { PATIENCE_MS, cases } from "./harness.js";
import "./job.test.js";
import "./summary.test.js";

const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM,
  args: ["--disable-gpu", "--disable-quic"],
});

/** Whatever else a case checks, no page may throw, break its policy, open a dialog or ask another host. */
async function runCase({ run, options }) {
  const context = await browser.newContext({
    viewport: { width: 1400, height: 900 },
    timezoneId: "UTC",
    ...options,
  });
  const complaints = [];
  try {
    context.setDefaultTimeout(PATIENCE_MS);
    const page = await context.newPage();
    page.on("pageerror", (error) => complaints.push(error.stack));
    page.on(
      "dialog",
      (dialog) => complaints.push(`a dialog: ${dialog.message()}`) && dialog.dismiss(),
    );
    page.on("console", (message) => {
      if (message.type() === "error" && !message.text().startsWith("Failed to load resource"))
        complaints.push(message.text());
    });
    page.on(
      "request",
      (request) => request.url().includes("//127.0.0.1:") || complaints.push(request.url()),
    );
    await run(page);
    assert.deepEqual(complaints, []);
    return null;
  } catch (failure) {
    return [failure.stack, ...complaints].join("\n");
  } finally {
    await context.close();
  }
}

for await (const name of createInterface({ input: process.stdin }))
  console.log(JSON.stringify(await runCase(cases.get(name))));
await browser.close();
