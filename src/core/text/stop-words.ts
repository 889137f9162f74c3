// English function words, and the pieces that contractions leave behind. Particles that tell actions apart
// (on, off, up, down, out, all) are left out on purpose.

import { stem } from "porter2";

const STOP_WORDS = new Set(
  `a an the this that these those some any each every such other another own same
  i me my mine myself we our ours ourselves you your yours yourself he him his himself she her hers herself
  it its itself they them their theirs themselves something anything someone anyone
  what which who whom whose when where why how whether
  am is are was were be been being have has had having do does did doing
  can could shall should will would might must cannot
  s t d m ll re ve don doesn didn isn aren wasn weren hasn haven couldn shouldn wouldn
  and or but nor so if then than because as while although though also too very just really quite
  of at by for with about against between into through during to from in within upon
  here there again once more most much many few both only not no please`.split(/\s+/),
);

export const isStopWord = (word: string) => STOP_WORDS.has(word);

/** Everyday words that frame a request, whatever it is about. A small catalog makes them look rare, and so telling. */
const EVERYDAY_TERMS = new Set(
  `hi hello hey thanks thank kindly okay ok yes sure
  want need like wish hope try help assist let tell know think wonder ask say mean seem
  get give take make go come put keep look see show find use provide offer include allow enable
  able possible available interested curious good great best better nice well new different various specific particular
  certain several lot little bit kind sort way thing information info detail regarding related based according
  now currently already still even ever always often usually actually especially maybe perhaps
  all one over under before after around along among across without out up us may however etc`
    .split(/\s+/)
    .map((word) => stem(word)),
);

export const isEverydayTerm = (term: string) => EVERYDAY_TERMS.has(term);
