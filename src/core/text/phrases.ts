// The small turns of phrase that messages share.

/** Its first `length` characters, with a mark where there were more. Scrub first: half of a secret is not recognised. */
export const cut = (text: string, length: number) =>
  text.length > length ? `${text.slice(0, length).toWellFormed()}…` : text;

export const sentence = (text: string) => (/[.!?]\s*$/.test(text) ? text : `${text}.`);

export const withArticle = (noun: string) => `${/^[aeiou]/.test(noun) ? "an" : "a"} ${noun}`;
