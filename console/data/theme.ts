// Light or dark: the system's choice, until the person makes another.

import { cell } from "./cell.ts";

const KEY = "toolkernel.theme";
const system = matchMedia("(prefers-color-scheme: dark)");

const systems = () => (system.matches ? "dark" : "light");
export const theme = cell("light");

function apply(): void {
  theme.set(localStorage.getItem(KEY) ?? systems());
  document.documentElement.style.colorScheme = theme.get();
}
system.addEventListener("change", apply);
apply();

export function switchTheme(): void {
  const next = theme.get() === "dark" ? "light" : "dark";
  if (next === systems()) localStorage.removeItem(KEY);
  else localStorage.setItem(KEY, next);
  apply();
}
