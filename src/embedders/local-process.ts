// The process that runs a local model, one job at a time. It ends when its parent does.

import { createRequire } from "node:module";
import { availableParallelism } from "node:os";
import { messageOf } from "../core/failure.ts";

export interface Job {
  folder: string;
  model: string;
  precision: string;
  pooling: string;
  texts: string[];
}
export type Answer = { vectors: Float32Array[] } | { error: string };

type Extractor = (text: string, options: { pooling: string }) => Promise<{ data: ArrayLike<number> }>;
interface Transformers {
  pipeline(task: "feature-extraction", model: string, options: object): Promise<Extractor>;
}

const PACKAGE = "@huggingface/transformers";

/** Looks beside the config too, since toolkernel itself may be installed globally or run by npx. */
function findTransformers(folder: string): Transformers {
  const require = createRequire(import.meta.url);
  let path: string;
  try {
    path = require.resolve(PACKAGE, { paths: [folder, import.meta.dirname] });
  } catch {
    throw new Error(`${PACKAGE} is not installed. Run: npm install --ignore-scripts ${PACKAGE}@4`);
  }
  return require(path);
}

let extract: Extractor | undefined;

async function work({ folder, model, precision, pooling, texts }: Job): Promise<Answer> {
  try {
    // The runtime would otherwise spin on every core, the gateway's included.
    const session_options = { intraOpNumThreads: Math.ceil(availableParallelism() / 2) };
    extract ??= await findTransformers(folder).pipeline("feature-extraction", model, {
      dtype: precision,
      session_options,
    });
    // One at a time: a batch is padded to its longest text, which on a CPU costs more than batching saves.
    const vectors: Float32Array[] = [];
    for (const text of texts) vectors.push(Float32Array.from((await extract(text, { pooling })).data));
    return { vectors };
  } catch (thrown) {
    return { error: messageOf(thrown) };
  }
}

process.on("message", async (job: Job) => process.send?.(await work(job)));
process.on("disconnect", () => process.exit());
