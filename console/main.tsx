// The web console: a client of the public REST API, for admins.

import { render } from "preact";
import { useEffect } from "preact/hooks";
import { useAnswer } from "./data/live.ts";
import { session, signOut } from "./data/session.ts";
import type { Me } from "./data/types.ts";
import { onShortcut } from "./keyboard.ts";
import { Shell } from "./shell.tsx";
import { SignIn } from "./sign-in.tsx";

function SignedIn() {
  const { value: me, error } = useAnswer<Me>("v1/me", { everyMs: Number.POSITIVE_INFINITY });
  useEffect(() => {
    if (me?.role === "agent") signOut("That is an agent's token. The console needs an admin's.");
  }, [me]);
  return me?.role === "admin" ? <Shell me={me} /> : error ? <SignIn notice={error} /> : null;
}

function Console() {
  const now = session.use();
  // Each sign-in starts afresh, so that nothing of one Space is left on screen in another.
  return now.token ? <SignedIn key={now} /> : <SignIn notice={now.notice} />;
}

addEventListener("keydown", onShortcut);
render(<Console />, document.body);
