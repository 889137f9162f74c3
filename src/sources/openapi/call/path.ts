// Fills in an operation's path. Encoding is not enough to keep a call on its own route: many servers and proxies
// decode before they route, and a plain word can be another operation's path. Such values are refused.

import { unescape as percentDecode } from "node:querystring";
import type { JsonObject } from "../../../core/json.ts";
import { type Argument, VARIABLE } from "../import/input.ts";
import { inline, percentEncode, unsendable } from "./styles.ts";

const SLASH = /%(25)*(2F|5C)/i;
const DOTS = /(^|\/|%(25)*(2F|5C))(\.|%(25)+2E){1,2}($|\/|;|%(25)*(2F|5C|3B|00))/i;

/** Some documents tell operations apart by a fragment, or fix a query, in the path. */
const routeOf = (template: string) => template.replace(/[?#].*/, "");
const encodeLiteral = (text: string) => text.replace(/[^!-~]+/gu, percentEncode);
const weights = (route: string) =>
  route.split("/").map((segment) => (segment.includes("{") ? segment.replace(VARIABLE, "").length : Infinity));

/** Routers try fixed text before a variable, from the left. */
function outranks(other: number[], own: number[]): boolean {
  const at = other.findIndex((weight, place) => weight !== own[place]);
  return at >= 0 && (other[at] as number) > (own[at] ?? -1);
}

/** Whether a segment fits a template's, in which each variable stands for at least one character. */
function fitsSegment(literals: string[], segment: string): boolean {
  const [first = "", ...rest] = literals;
  const last = rest.pop();
  if (last === undefined) return segment === first;
  let from = first.length;
  for (const literal of rest) {
    const at = segment.indexOf(literal, from + 1);
    if (at < 0) return false;
    from = at + literal.length;
  }
  return segment.startsWith(first) && segment.length - last.length > from && segment.endsWith(last);
}

function rivalsOf(own: string, templates: string[], spans: boolean) {
  const segments = own.toLowerCase().split("/");
  const ownWeights = weights(own);
  return templates
    .map((template) => ({
      template,
      parts: routeOf(template)
        .toLowerCase()
        .replace(/(.)\/$/, "$1")
        .split("/"),
    }))
    .filter(({ parts }) => (spans ? parts.length >= segments.length : parts.length === segments.length))
    .filter(({ parts }) => outranks(weights(parts.join("/")), ownWeights))
    .filter(
      ({ parts }) =>
        spans || parts.every((part, at) => part === segments[at] || `${part}${segments[at]}`.includes("{")),
    )
    .map(({ template, parts }) => ({ template, segments: parts.map((part) => part.split(/\{[^{}]+\}/)) }));
}

/** `templates` are the paths of all the document's operations with the same method, imported or not. */
export function pathWriter(template: string, list: Argument[], templates: string[], allowSlashes: string[]) {
  const pieces: (string | Argument)[] = [];
  const text = template.replace(/#.*/, "");
  let from = 0;
  for (const found of text.matchAll(VARIABLE)) {
    const argument = list.find((one) => one.in === "path" && one.name === found[2]) as Argument;
    pieces.push(encodeLiteral(text.slice(from, found.index)), argument);
    from = found.index + found[0].length;
  }
  const end = encodeLiteral(text.slice(from));
  if (pieces.length === 0) return () => end;
  const mayHoldSlash = (one: Argument) => one.spansSegments || one.showsSlash || allowSlashes.includes(one.name);
  const spans = list.some((one) => one.in === "path" && mayHoldSlash(one));
  const rivals = rivalsOf(routeOf(template).replace(/(.)\/$/, "$1"), templates, spans);

  return (input: JsonObject): string => {
    let path = "";
    for (const piece of pieces) {
      if (typeof piece === "string") {
        path += piece;
        continue;
      }
      const value = inline(piece.name, input[piece.key] ?? "", piece, percentEncode);
      if (value === "") throw unsendable(`${piece.key} is part of the path, and cannot be empty.`);
      if (DOTS.test(value))
        throw unsendable(`${piece.key} is part of the path, and cannot be or hold the segment "." or "..".`);
      if (!mayHoldSlash(piece) && SLASH.test(value)) {
        throw unsendable(
          `${piece.key} is one segment of the path, and cannot hold a slash. If this service expects one there, an admin can list ${piece.name} in the source's allowSlashes.`,
        );
      }
      path += piece.spansSegments ? spread(value, path, piece.key) : value;
    }
    path += end;
    if (rivals.length === 0) return path;
    const reached = decodeSegments(routeOf(path));
    const rival = rivals.find(
      ({ segments }) =>
        segments.length === reached.length &&
        segments.every((literals, at) => fitsSegment(literals, reached[at] as string)),
    );
    if (rival) throw unsendable(`These arguments would reach ${rival.template}, which is another operation.`);
    return path;
  };
}

/** A value that is several segments keeps its slashes, but adds no empty segment. */
function spread(value: string, before: string, key: string): string {
  const segments = value.replaceAll("%2F", "/");
  const kept = before.endsWith("/") ? segments.replace(/^\/+/, "") : segments;
  if (kept === "") throw unsendable(`${key} is part of the path, and cannot be empty.`);
  return kept;
}

const decodeSegments = (path: string) =>
  percentDecode(path)
    .toLowerCase()
    .split(/[/\\]+/)
    .filter((segment, at) => at === 0 || segment !== "");
