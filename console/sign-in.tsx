import { useState } from "preact/hooks";
import { signIn } from "./data/session.ts";
import { Problem } from "./parts/layout.tsx";

export const Brand = () => (
  <span class="brand">
    <img src="console/icon.svg" alt="" width={26} height={26} /> toolkernel
  </span>
);

export function SignIn({ notice }: { notice: string | undefined }) {
  const [mistake, setMistake] = useState<string>();
  const submit = (form: HTMLFormElement) => {
    const given = new FormData(form);
    const token = String(given.get("token"))
      .trim()
      .replace(/^Bearer\s+/i, "");
    if (/^[!-~]+$/.test(token)) signIn(token, given.has("remember"));
    else setMistake("A token has no spaces, and only plain letters, digits and marks.");
  };
  return (
    <main class="sign-in">
      <form
        class="card"
        onSubmit={(event) => {
          event.preventDefault();
          submit(event.currentTarget);
        }}
      >
        <Brand />
        <h1>Sign in</h1>
        <Problem>{mistake ?? notice}</Problem>
        <label class="field">
          An admin's token
          <input name="token" type="password" autocomplete="current-password" required />
        </label>
        <label class="row">
          <input name="remember" type="checkbox" /> Stay signed in on this device
        </label>
        <button type="submit" class="primary">
          Sign in
        </button>
        <small class="dim">
          <code>toolkernel init</code> puts one in <code>.env</code>. <code>toolkernel token create --admin NAME</code>{" "}
          makes another, for an admin that the config names under <code>admins</code>.
        </small>
      </form>
    </main>
  );
}
