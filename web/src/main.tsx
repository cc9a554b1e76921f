import { render } from "preact";
import { App } from "./app";
import { takeSecret } from "./session";
import "./style/base.css";
import "./style/controls.css";
import "./style/figures.css";
import "./style/charts.css";
import { startTheme } from "./theme";

startTheme();
takeSecret();
addEventListener("hashchange", takeSecret);
const root = document.getElementById("app");
if (root) render(<App />, root);
