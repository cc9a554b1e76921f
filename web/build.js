// Writes the dashboards' files to the folder that is named: npm run build -- FOLDER
import { copyFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import process from "node:process";
import { build } from "esbuild";

if (process.argv.length !== 3) {
  process.stderr.write("Usage: npm run build -- FOLDER\n");
  process.exit(2);
}
const outdir = resolve(process.env.INIT_CWD ?? ".", process.argv[2]);

await build({
  entryPoints: { app: "src/main.tsx" },
  outdir,
  bundle: true,
  minify: true,
  format: "iife",
  target: ["chrome111", "firefox128", "safari17.4"],
  logLevel: "warning",
});
for (const name of ["index.html", "icon.svg"])
  await copyFile(join("src", name), join(outdir, name));
