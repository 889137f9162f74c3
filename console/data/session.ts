// The admin's token. It travels only in the Authorization header, so no other site can make a request with it, and it
// is kept for this tab alone unless the person asks for more.

import { cell } from "./cell.ts";

const KEY = "toolkernel.token";

export const session = cell<{ token?: string | undefined; notice?: string | undefined }>({
  token: sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY) ?? undefined,
});

export function signIn(token: string, remember = false): void {
  (remember ? localStorage : sessionStorage).setItem(KEY, token);
  session.set({ token });
}

export function signOut(notice?: string): void {
  for (const storage of [sessionStorage, localStorage]) storage.removeItem(KEY);
  session.set({ notice });
}
