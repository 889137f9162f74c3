// Characters that a tool could use to hide text from a person, on a terminal or in the console.

/** Control characters other than tab and newline, and the ones that reorder or hide text. */
export const HIDDEN = /[^\P{Cc}\t\n]|[\u061c\u200b\u200e\u200f\u2028-\u202e\u2066-\u2069\u{e0000}-\u{e007f}]/gu;

/** The same JSON, with hidden characters as escapes: whoever approves arguments must see all of them. */
export function visibleJson(json: string, hidden = HIDDEN): string {
  const escaped = (unit: string) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return json.replace(hidden, (found) => found.split("").map(escaped).join(""));
}
