import { render } from "preact";
import "./style/base.css";

const root = document.getElementById("app");
if (root) render(<h1>jobwatt</h1>, root);
