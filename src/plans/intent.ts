// What a person's words say of a turn. It reads English, and errs toward no: a wrong no costs one "continue", and a
// wrong yes lets a runaway turn go on.

const EVERY = /\b(?:all|every|each|everything|everyone|everybody|everywhere|(?:entire|whole) list|in bulk|bulk)\b/gi;
/** "not all of them", "don't revoke everything", "that's all", "first of all" */
const BEFORE =
  /(?:\b(?:not|never|cannot)\b|n['’]t\b)[^.,;:!?]*$|\b(?:that['’]?s|that is|that will be|at|after|above|first of|thanks?(?: you)?|hi|hello|hey|dear)[ ,]+$|y['’]$/i;
/** "all right", "every time", "each other" */
const AFTER =
  /^(?:-|\s+(?:right|good|set|done|is|was|looks?|seems?|i|we|of a sudden|the best|along|other|time|so often|now and|day|night|morning|week|month|year)\b)/i;

const GO_ON =
  /^(?:(?:yes|ok(?:ay)?|sure|please|continue|proceed|resume|go (?:on|ahead)|(?:carry on|keep going)|(?:do|finish) the rest)\b[\s,.!]*){1,4}$/i;

export const saysToGoOn = (message: string) => GO_ON.test(message.trim());

export function asksForAll(request: string): boolean {
  for (const { 0: word, index } of request.matchAll(EVERY)) {
    const end = index + word.length;
    if (!BEFORE.test(request.slice(Math.max(0, index - 60), index)) && !AFTER.test(request.slice(end, end + 20)))
      return true;
  }
  return false;
}
