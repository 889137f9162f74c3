// English function words, and the pieces that contractions leave behind. Particles that tell actions apart
// (on, off, up, down, out, all) are left out on purpose.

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
