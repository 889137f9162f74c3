// Where a dataset's rows come from, and how it is known that they have changed.

import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import { stat } from "node:fs/promises";
import { messageOf } from "../../core/failure.ts";
import type { Origin } from "./engine.ts";

export interface Edition extends Origin {
  /** The same for the same data. */
  version: string;
}

export interface Feed {
  present(): Promise<Edition>;
  /** Returns a function that stops watching. */
  watch(onChange: () => void): () => void;
}

const POLL_MS = 250;

/** It is polled, because change events are lost on network drives and when an editor replaces the file. */
export function fileFeed(path: string): Feed {
  const look = () =>
    stat(path).then(
      ({ ino, size, mtimeMs, ctimeMs }) => [ino, size, mtimeMs, ctimeMs].join(),
      () => "absent",
    );
  let read: string | undefined;
  return {
    async present() {
      const seen = await look();
      read = seen;
      const content = createHash("sha256");
      try {
        for await (const bytes of createReadStream(path, { highWaterMark: 1 << 18 })) content.update(bytes);
      } catch (error) {
        throw new Error(
          seen === "absent" ? `There is no file ${path}.` : `${path} cannot be read: ${messageOf(error)}`,
        );
      }
      return {
        version: content.digest("hex"),
        file: async () => path,
        async verify() {
          if ((await look()) !== seen) throw new Error("The file changed while it was being read.");
        },
      };
    },
    watch(onChange) {
      let before: string | undefined;
      const timer = setInterval(async () => {
        const now = await look();
        // A file that is still being written is left alone.
        if (now === before && now !== read) {
          read = now;
          onChange();
        }
        before = now;
      }, POLL_MS).unref();
      return () => clearInterval(timer);
    },
  };
}
