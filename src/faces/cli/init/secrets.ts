// Takes the secrets out of a server's settings. A harmless value that is moved costs a line in .env, and a secret
// that is left ends up in version control, so environment variables and headers stay only when they are plainly
// harmless. Arguments are the other way round, since most are what the server is.

import { existsSync } from "node:fs";
import { CREDENTIAL_NAMES, looksRandom, mayHoldCredential } from "../../../core/redaction/credentials.ts";

/** Keeps `value` under a name like `wanted`, and gives the reference to write in its place. */
type Keep = (wanted: string, value: string) => string;

const SECRET_NAME = CREDENTIAL_NAMES.imported;
const REFERENCE = /(\$\{\w+\})/;
const URL_START = /^[a-z][a-z\d+.:-]{0,40}:\/\/\S+$/i;
const PATH = /^(~|\.{1,2}|[A-Za-z]:)?[\\/]|^\.{1,2}$/;
const PLAIN = /^(?:[\d.:]{0,15}|[A-Za-z][A-Za-z ,*/._-]{0,40}(?:-\d)?)$/;

/** Moves the text out, apart from a leading scheme such as Bearer and the references that it already holds. */
function move(name: string, text: string, keep: Keep): string {
  const [, scheme = "", rest = ""] = /^((?:Bearer|Basic|Token) +)?(.*)$/is.exec(text) ?? [];
  const stays = (part: string) => REFERENCE.test(part) || /^[\s:]*$/.test(part);
  return (
    scheme +
    rest
      .split(REFERENCE)
      .map((part) => (stays(part) ? part : keep(name, part)))
      .join("")
  );
}

export function hideInUrl(url: string, keep: Keep): string {
  const pair = (whole: string, start: string, name: string, value: string) =>
    SECRET_NAME.test(name) || looksRandom(value) ? `${start}${name}=${move(name, value, keep)}` : whole;
  return url
    .replace(/(:\/\/[^/:@]*:)(?!\d+[/?])(.*)@/, (_, user, password) => `${user}${move("password", password, keep)}@`)
    .replace(/(:\/\/)([^/:@]+)@/, (whole, start, user) =>
      looksRandom(user) ? `${start}${move("token", user, keep)}@` : whole,
    )
    .replace(/([?&;#])([^=&;#]+)=([^&;#]*)/g, pair)
    .replace(/(?<=[^/]\/)[^/?#]+/g, (segment) => (looksRandom(segment) ? move("url_token", segment, keep) : segment));
}

/** The value of an environment variable or a header. */
export function hideInValue(name: string, value: string, keep: Keep): string {
  if (/^(true|false|yes|no|on|off|0|1)$/i.test(value)) return value;
  if (SECRET_NAME.test(name) && !(PATH.test(value) && existsSync(value))) return move(name, value, keep);
  if (URL_START.test(value)) return hideInUrl(value, keep);
  const literal = value
    .split(REFERENCE)
    .filter((part) => !REFERENCE.test(part))
    .join("");
  const harmless = PATH.test(literal) || (PLAIN.test(literal) && !mayHoldCredential(literal));
  return harmless ? value : move(name, value, keep);
}

/** An argument of a command, which the one before it may name. */
export function hideInArgument(argument: string, before: string | undefined, keep: Keep): string {
  const header = /^(--headers?|-H)$/.test(before ?? "") && /^([\w-]+)(: *)(.*)$/s.exec(argument);
  if (header) return `${header[1]}${header[2]}${hideInValue(header[1] as string, header[3] as string, keep)}`;
  const flag = /^--?([\w.-]+)$/.exec(before ?? "")?.[1];
  if (flag && SECRET_NAME.test(flag) && !argument.startsWith("--")) return hideInValue(flag, argument, keep);
  // -p is a port, a package or a password.
  if (flag === "p" && !/^[\d.:]+$|^[-@]|mcp/.test(argument)) return move("password", argument, keep);
  if (URL_START.test(argument)) return hideInUrl(argument, keep);
  const [, start, name, value = ""] = /^(-{0,2}([\w.-]+)=)(.*)$/s.exec(argument) ?? [];
  if (name)
    return start + (SECRET_NAME.test(name) ? hideInValue(name, value, keep) : hideInArgument(value, undefined, keep));
  if (PATH.test(argument) && (existsSync(argument) || !argument.includes("="))) return argument;
  return mayHoldCredential(argument) ? move(`${flag ?? ""}_secret`, argument, keep) : argument;
}
