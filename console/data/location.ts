// Everything that is on screen is named in the address, after the #, so that any view can be shared as a link.

import { cell } from "./cell.ts";
import { signIn } from "./session.ts";

export type Query = Record<string, string | number | undefined>;

export interface Place {
  page: string;
  /** The call or operator that is open. */
  item: string | undefined;
  query: Record<string, string>;
}

export function withQuery(path: string, query: Query = {}): string {
  const given = Object.entries(query).flatMap(([name, value]) => (value ? [[name, String(value)]] : []));
  return given.length > 0 ? `${path}?${new URLSearchParams(given)}` : path;
}

/** For a name or an id in a path. Dots are refused by themselves, since a browser would follow them upward. */
export const segment = (text: string) => (/^\.+$/.test(text) ? "_" : encodeURIComponent(text.toWellFormed()));

export const link = (page: string, item?: string, query?: Query) =>
  withQuery(`#/${page}${item ? `/${segment(item)}` : ""}`, query);

function read(): Place {
  // A sign-in link's token is taken out of the address before it can be shared.
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token) {
    history.replaceState(null, "", "#/");
    signIn(token);
  }
  const [, page, item = "", query] = /^#\/([^/?]*)\/?([^?]*)\??(.*)$/.exec(location.hash) ?? [];
  return {
    page: page || "inbox",
    item: new URLSearchParams(`item=${item}`).get("item") || undefined,
    query: Object.fromEntries(new URLSearchParams(query)),
  };
}

export const place = cell(read());
addEventListener("hashchange", () => place.set(read()));

/** Changes some of the address's query, without a new entry in the history. */
export function amend(changes: Query): void {
  const { page, item, query } = place.get();
  history.replaceState(null, "", link(page, item, { ...query, ...changes }));
  place.set(read());
}
