// What looks like a credential, by its name or by itself. The config loader, connections, the journal and `init` all
// ask here. They differ only in what a false alarm costs, so each wider test takes in the whole of the narrower one.

/** Words that mean a credential wherever they stand. */
const CERTAIN =
  "pass(?:word|wd|phrase)|secret|token|credentials?|(?:api|private|access)[-_]?key|authorization|cookie|cvv|cvc";
/** Words that mean one in a setting. In data they often do not: `issue_key`, `pass`, `signature`. */
const LIKELY = `${CERTAIN}|passw|bearer|signature|(?:^|[^a-z])(?:pat|pass|pwd?|dsn|auth|sig|(?<!idempotency.)key)$`;
const POSSIBLE = `${CERTAIN}|bearer|signature|key|pass|pwd|auth|session|dsn|(?<![a-z])(?:pat|sig|pw)(?![a-z])`;

export const CREDENTIAL_NAMES = {
  /** A field of an input or a result, which the journal masks. */
  field: new RegExp(CERTAIN, "i"),
  /** A variable, a flag or a parameter. Its value is cut out of every result. */
  setting: new RegExp(LIKELY, "i"),
  /** As a setting, and it is not sent for an agent that has a credential of its own. */
  header: new RegExp(`${LIKELY}|auth|(?<!idempotency.)key$`, "i"),
  /** Anything that `init` finds. A false alarm costs one line in .env. */
  imported: new RegExp(POSSIBLE, "i"),
};

const PLAIN_NAME =
  /(?:^|_)(?:dir|folder|path|file|root|home|host|port|region|zone|url|env|id|name|user|username|email|model|version|level|mode|repo|org|project|bucket|tz|lang)$/i;
const PLACE = /^(?:[/~]|\.{1,2}[/\\]|[A-Za-z]:[/\\])/;
/** How well-known services begin their keys. */
const ISSUED = /\b(?:sk|pk|rk|gh[pousr]|glpat|xox[a-z]|ntn|pplx|tvly|hf)[-_][\w-]{12}/i;
const UUID = /[\da-f]{8}(?:-[\da-f]{4}){3}-/i;
/** A credential inside a longer text: a connection string, JSON, or a line for a shell. */
const EMBEDDED = new RegExp(
  String.raw`(?:${POSSIBLE})\w{0,20}(?:[\\"']{0,4} ?(?:=|:[ \\"'])| +\S)|(?:://[^/@\s]{1,500}|^\w+:[^/@\s]+)@(?!sha256|latest|[\d^~]+[\d.]{0,4}$)`,
  "i",
);

const isMixed = (run: string) => (/\d/.test(run) && /[a-z]/i.test(run)) || (run.match(/[a-z][A-Z]/g)?.length ?? 0) > 4;
const hasRandomRun = (text: string) => text.split(/[^A-Za-z\d]/).some((run) => run.length >= 16 && isMixed(run));
/** Its looks leave no doubt, whatever it is called. */
const isIssuedKey = (text: string) => /^[\w-]+$/.test(text) && text.search(ISSUED) === 0 && hasRandomRun(text);

export function looksRandom(text: string): boolean {
  const rest = text.replace(/\$\{\w+\}|sha256:\w+/g, "");
  return ISSUED.test(rest) || UUID.test(rest) || hasRandomRun(rest);
}

/** Whether it is a credential, or has one inside, as far as its looks tell. */
export const mayHoldCredential = (text: string) => looksRandom(text) || EMBEDDED.test(text);

const isCredential = (name: string, value: string) =>
  (CREDENTIAL_NAMES.setting.test(name) && name !== "PWD") || isIssuedKey(value);

export function credentialsInUrl(text: string): string[] {
  const url = text.includes("://") ? URL.parse(text) : null;
  if (!url) return [];
  const given = [["", url.username] as const, ...url.searchParams];
  const found = given.flatMap(([name, value]) => (isCredential(name, value) ? value : []));
  return [url.password, new URLSearchParams(`p=${url.password.replaceAll("+", "%2B")}`).get("p") ?? "", ...found];
}

/** The credentials in a setting. One that is `keptApart`, in a variable, counts unless it is plainly something else. */
export function credentialsInSetting(name: string, value: string, keptApart: boolean): string[] {
  // Base64 may start with a slash too, but has no dots or folders' names.
  if (PLACE.test(value) && !/^[A-Za-z0-9+/]{32,}={0,2}$/.test(value)) return [];
  if (/^[a-z][a-z0-9+.-]*:\/\//i.test(value)) return /webhook/i.test(name) ? [value] : credentialsInUrl(value);
  const opaque = /^\S{12,}$/.test(value) && (/[\d_-]/.test(value) || looksRandom(value));
  return isCredential(name, value) || (keptApart && opaque && !PLAIN_NAME.test(name)) ? [value] : [];
}

/** A service may echo any part of a credential by itself, without the scheme or the cookie's name. */
export function credentialsInHeader(name: string, value: string): string[] {
  if (name === "cookie") return value.split(";").map((pair) => pair.slice(pair.indexOf("=") + 1));
  const token = value.replace(/^[A-Za-z-]+ +/, "");
  if (!CREDENTIAL_NAMES.header.test(name) && !isIssuedKey(token)) return [];
  if (!/^basic /i.test(value)) return [token];
  const [, user = "", password = ""] = /^([^:]*):(.*)$/s.exec(Buffer.from(token, "base64").toString()) ?? [];
  // Some services take their key as the user name, with a blank or a single letter for the password.
  return [token, password.length > 1 ? password : user];
}
