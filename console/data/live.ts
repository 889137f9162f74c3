// Keeps what is on screen current, at a cost to the gateway that does not grow with its traffic: once a second the
// console asks only whether the journal has moved, and if so reads again the one page that it shows.

import { useEffect, useRef, useState } from "preact/hooks";
import { messageOf } from "../../src/core/failure.ts";
import { deeds, get, getAll } from "./api.ts";
import { cell } from "./cell.ts";

const AIMING_MS = 1500;
const BEAT_MS = 1000;
const HIDDEN_BEAT_MS = 10_000;

/** A new value at each beat. */
export const pulse = cell({ cursor: -1 });

/** Returns a function that stops it. */
export function followJournal(): () => void {
  let last = 0;
  let asking = false;
  const timer = setInterval(beat, BEAT_MS);
  async function beat() {
    if (asking || (document.hidden && Date.now() - last < HIDDEN_BEAT_MS)) return;
    asking = true;
    last = Date.now();
    await get<{ cursor: number }>("v1/changes").then(
      ({ cursor }) => pulse.set({ cursor }),
      () => {},
    );
    asking = false;
  }
  return () => clearInterval(timer);
}

let aimedAt = 0;

/** A list holds still for a moment after the pointer has moved over it, so that a click finds what it was aimed at. */
export function aim(): void {
  aimedAt = Date.now();
}
export const isAiming = () => Date.now() - aimedAt < AIMING_MS;

export interface Freshness {
  /** Reads it again whenever the journal has moved. */
  live?: boolean;
  /** And anyway this often. */
  everyMs?: number;
  /** While this says so, it stays as it is. */
  held?: () => boolean;
}

export interface Loaded<Value> {
  value?: Value | undefined;
  error?: string | undefined;
}

function useRead<Value>(read: (path: string) => Promise<Value>, path: string | undefined, freshness: Freshness) {
  const [state, setState] = useState<Loaded<Value> & { path?: string }>({});
  const latest = useRef(freshness);
  latest.current = freshness;
  useEffect(() => {
    if (path === undefined) return undefined;
    let [asked, answered, askedAt, seen] = [0, 0, 0, 0];
    const load = async () => {
      const turn = ++asked;
      [askedAt, seen] = [Date.now(), pulse.get().cursor];
      const loaded: Loaded<Value> = await read(path).then(
        (value) => ({ value }),
        (thrown) => ({ error: messageOf(thrown) }),
      );
      if (turn !== asked) return;
      answered = turn;
      // What was last read stays on screen beside an error.
      setState((before) => ({ path, value: before.path === path ? before.value : undefined, ...loaded }));
    };
    const stopBeats = pulse.listen(({ cursor }) => {
      const { live, everyMs = 5000, held } = latest.current;
      if (answered === asked && !held?.() && ((live && cursor !== seen) || Date.now() - askedAt >= everyMs)) load();
    });
    const stopDeeds = deeds.listen(load);
    load();
    return () => {
      asked++;
      stopBeats();
      stopDeeds();
    };
  }, [path, read]);
  return (state.path === path ? state : {}) as Loaded<Value>;
}

/** The answer to a GET. With no path it asks nothing. */
export const useAnswer = <Answer>(path: string | undefined, freshness: Freshness = {}) =>
  useRead(get<Answer>, path, freshness);

/** The whole of a list. */
export const useList = <Item>(path: string | undefined, freshness: Freshness = {}) =>
  useRead(getAll<Item>, path, freshness);

/** For what changes only with the config. */
export const SELDOM: Freshness = { everyMs: 60_000 };
