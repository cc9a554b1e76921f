// Writes the dashboards' files to the folder that is named: npm run build -- FOLDER
import { copyFile, readFile, writeFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import process from "node:process";
import { build } from "esbuild";

if (process.argv.length !== 3) {
  process.stderr.write("Usage: npm run build -- FOLDER\n");
  process.exit(2);
}
const outdir = resolve(process.env.INIT_CWD ?? ".", process.argv[2]);

const { metafile } = await build({
  entryPoints: { app: "src/main.tsx" },
  outdir,
  bundle: true,
  minify: true,
  metafile: true,
  format: "iife",
  target: ["chrome111", "firefox128", "safari17.4"],
  logLevel: "warning",
});
for (const name of ["index.html", "icon.svg"])
  await copyFile(join("src", name), join(outdir, name));

// The bundled libraries' licences ask to be passed on with them.
const libraries = Object.keys(metafile.inputs).flatMap(
  (path) => path.match(/.*node_modules\/(?:@[^/]+\/)?[^/]+/) ?? [],
);
const notices = [];
for (const folder of new Set(libraries.sort())) {
  const { name, version } = JSON.parse(await readFile(join(folder, "package.json"), "utf8"));
  notices.push(`${name} ${version}\n\n${await readFile(join(folder, "LICENSE"), "utf8")}`);
}
await writeFile(join(outdir, "licenses.txt"), notices.join("\n\n"));
