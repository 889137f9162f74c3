// Doing something: one click, with a reason for the journal, and a word on what came of it.

import { useState } from "preact/hooks";
import { messageOf } from "../../src/core/failure.ts";
import { cell } from "../data/cell.ts";
import { Problem } from "./layout.tsx";

export const toast = cell<{ text: string; href?: string | undefined } | undefined>(undefined);

export function useDeed() {
  const [state, setState] = useState<{ busy: boolean; error?: string }>({ busy: false });
  const run = async (deed: () => Promise<unknown>) => {
    setState({ busy: true });
    await deed().then(
      () => setState({ busy: false }),
      (thrown) => setState({ busy: false, error: messageOf(thrown) }),
    );
  };
  return { ...state, run };
}

export interface Option {
  label: string;
  look?: "primary" | "danger";
  /** What to say once it is done. */
  done: string;
  run(reason: string | undefined): Promise<unknown>;
}

/** It is no form, so Enter in the reason decides nothing. */
export function Decision({ options, href }: { options: (Option | false)[]; href?: string }) {
  const [reason, setReason] = useState("");
  const { busy, error, run } = useDeed();
  const choose = (option: Option) =>
    run(async () => {
      await option.run(reason.trim() || undefined);
      setReason("");
      toast.set({ text: option.done, href });
    });
  return (
    <>
      <div class="row decision">
        <input
          aria-label="Reason"
          placeholder="Reason (optional)"
          maxLength={2000}
          value={reason}
          onInput={(event) => setReason(event.currentTarget.value)}
        />
        {options.map(
          (option) =>
            option && (
              <button
                key={option.label}
                type="button"
                class={option.look}
                disabled={busy}
                // The second click of a double click would land on whatever has taken this one's place.
                onClick={({ detail }) => detail <= 1 && choose(option)}
              >
                {option.label}
              </button>
            ),
        )}
      </div>
      <Problem>{error}</Problem>
    </>
  );
}
