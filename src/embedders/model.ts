export interface Model {
  /** Whatever decides its vectors. */
  identity: unknown[];
  /** The most texts in one `run`. */
  batch: number;
  /** One vector for each text, in order. Rejects with a `Failure`. */
  run(texts: string[], signal?: AbortSignal): Promise<Float32Array[]>;
}
