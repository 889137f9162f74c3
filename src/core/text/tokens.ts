// One rule for what tool definitions cost a model, so that the figure in an import's log and the one in `list` agree.

const CHARACTERS_PER_TOKEN = 4;
const FRAME = JSON.stringify({ name: "", description: "", input: 0 }).length - 1;

/** `inputSize` is the length of the input schema's JSON. It is not rounded, so that many can be added up. */
export const toolTokens = (name: string, description: string, inputSize: number): number =>
  (FRAME + name.length + Buffer.byteLength(description) + inputSize) / CHARACTERS_PER_TOKEN;
