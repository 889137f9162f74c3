// Text that a regular expression matches, for the patterns that schemas really use. Lookaround and backreferences
// are ignored, so the caller checks the result.

const CANDIDATES = [..."abcxyzABCXYZ0123456789_-. /:@+#,=é日"].concat(
  Array.from({ length: 95 }, (_, index) => String.fromCharCode(32 + index)),
);
const ATOM = /\[(?:\\.|[^\]\\])*\]|\\[pP]\{[^}]*\}|\\u[0-9a-fA-F]{4}|\\x[0-9a-fA-F]{2}|\\.|./suy;
const GROUP = /\((\?(?:<?[=!]|P?<\w+>|[a-z]*:?))?/y;
const REPEAT = /(?:([*+?])|\{(\d+)(,?)(\d*)\})\??/y;
const LONGEST = 10_000;

function characterFor(atom: string, random: () => number): string {
  if (/^(?:[$^]|\\[AbBZz1-9])$/.test(atom)) return "";
  if (!/^[[\\.]/.test(atom) || /^\\[\W_]$/.test(atom)) return atom.replace(/^\\/, "");
  try {
    const regExp = new RegExp(atom, /\\[pP]\{/.test(atom) ? "u" : "");
    const fitting = [...CANDIDATES, ...atom].filter((char) => regExp.test(char));
    return fitting[Math.floor(random() * Math.min(fitting.length, 16))] ?? "";
  } catch {
    return "";
  }
}

/** An open-ended repeat is taken about `stretch` more times than it must be. */
export function textMatching(pattern: string, random: () => number, stretch: number): string {
  let at = 0;
  const take = (token: RegExp) => {
    token.lastIndex = at;
    const found = token.exec(pattern);
    if (found) at = token.lastIndex;
    return found;
  };

  function piece(): string {
    const group = take(GROUP);
    let text = group ? choices() : characterFor(take(ATOM)?.[0] ?? "", random);
    if (group) at++;
    if (/[=!]$/.test(group?.[1] ?? "")) text = "";
    const [repeat, sign, from, comma, to] = take(REPEAT) ?? [];
    if (!repeat) return text;
    const least = sign ? Number(sign === "+") : Number(from);
    const most = sign === "?" ? 1 : sign || (comma && !to) ? Infinity : Number(to || from);
    const times = Math.min(most, least + (group ? Math.round(random()) : stretch));
    return text.repeat(Math.min(times, LONGEST / (text.length || 1)));
  }

  function choices(): string {
    const options = [""];
    while (at < pattern.length && pattern[at] !== ")") {
      if (pattern[at] === "|") {
        at++;
        options.push("");
      } else options[options.length - 1] += piece();
    }
    return options[Math.floor(random() * options.length)] ?? "";
  }

  return choices();
}
