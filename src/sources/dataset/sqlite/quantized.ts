// A vector index after RaBitQ (Gao and Long, 2024): each vector is centred, rotated at random and kept as one bit a
// dimension. The bits give an estimate of the cosine and a bound on its error, so a search reads only the few whole
// vectors that could still be among the best. Unlike a graph it takes seconds to build, and loses no recall under
// a filter.

import { dot } from "../../../core/text/vectors.ts";

/** How many standard errors above its estimate a vector is assumed to lie, at most. */
const CONFIDENCE = 2;

export interface Codes {
  mean: Float32Array;
  bits: Uint8Array;
  /** Three for each vector: its offset from the mean along the mean, the scale of its bits, and their error. */
  factors: Float32Array;
}

const widthOf = (mean: Float32Array) => Math.max(8, 2 ** Math.ceil(Math.log2(mean.length)));

/** `vector - mean`, turned by sign flips and Hadamard transforms, which spread it evenly over the dimensions. */
function rotate(vector: Float32Array, mean: Float32Array, out: Float32Array): void {
  const width = out.length;
  const scale = 1 / Math.sqrt(width);
  out.fill(0);
  for (let i = 0; i < mean.length; i++) out[i] = (vector[i] as number) - (mean[i] as number);
  let seed = 1;
  for (let round = 0; round < 2; round++) {
    for (let i = 0; i < width; i++) {
      seed = (Math.imul(seed, 1664525) + 1013904223) | 0;
      (out[i] as number) *= seed < 0 ? -scale : scale;
    }
    for (let span = 1; span < width; span *= 2) {
      for (let block = 0; block < width; block += 2 * span) {
        for (let i = block; i < block + span; i++) {
          const a = out[i] as number;
          const b = out[i + span] as number;
          out[i] = a + b;
          out[i + span] = a - b;
        }
      }
    }
  }
}

const MEAN_SAMPLE = 2000;

export function encode(count: number, vectorAt: (place: number) => Float32Array): Codes {
  const mean = new Float32Array(count > 0 ? vectorAt(0).length : 0);
  const sample = Math.min(count, MEAN_SAMPLE);
  for (let taken = 0; taken < sample; taken++) {
    const vector = vectorAt(Math.floor((taken * count) / sample));
    for (let i = 0; i < mean.length; i++) (mean[i] as number) += (vector[i] as number) / sample;
  }
  const width = widthOf(mean);
  const turned = new Float32Array(width);
  const bits = new Uint8Array((count * width) / 8);
  const factors = new Float32Array(count * 3);
  const meanSquared = dot(mean, mean);
  for (let place = 0; place < count; place++) {
    const vector = vectorAt(place);
    rotate(vector, mean, turned);
    let size = 0;
    for (let i = 0; i < width; i++) {
      const value = turned[i] as number;
      size += Math.abs(value);
      (bits[(place * width) / 8 + (i >> 3)] as number) |= Number(value > 0) << (i & 7);
    }
    const squared = dot(turned, turned);
    const scale = size > 0 ? squared / size : 0;
    const error = Math.sqrt(Math.max(0, scale * scale * width - squared) / (width - 1));
    factors.set([dot(vector, mean) - meanSquared, scale, error], place * 3);
  }
  return { mean, bits, factors };
}

/** For each vector, a value that its dot product with `query` is very unlikely to exceed. */
export function upperBounds({ mean, bits, factors }: Codes, query: Float32Array): Float32Array {
  const turned = new Float32Array(widthOf(mean));
  rotate(query, mean, turned);
  // For each byte of a code and each value that it can have: the query's sum, signed by those eight bits.
  const bytes = turned.length / 8;
  const sums = new Float32Array(bytes * 256);
  for (let byte = 0; byte < bytes; byte++) {
    sums[byte * 256] = -turned.subarray(byte * 8, byte * 8 + 8).reduce((sum, value) => sum + value);
    for (let value = 1; value < 256; value++) {
      const bit = 31 - Math.clz32(value);
      sums[byte * 256 + value] =
        (sums[byte * 256 + value - (1 << bit)] as number) + 2 * (turned[byte * 8 + bit] as number);
    }
  }
  const base = dot(query, mean);
  const margin = CONFIDENCE * Math.sqrt(dot(turned, turned));
  const bounds = new Float32Array(factors.length / 3);
  for (let place = 0, at = 0; place < bounds.length; place++) {
    let sum = 0;
    for (let table = 0; table < sums.length; table += 256) sum += sums[table + (bits[at++] as number)] as number;
    const offset = factors[place * 3] as number;
    bounds[place] =
      base + offset + sum * (factors[place * 3 + 1] as number) + margin * (factors[place * 3 + 2] as number);
  }
  return bounds;
}

const BUCKETS = 1024;

/** The places of `bounds` from the highest down, in bands, each with the highest bound that is left. */
export function* descending(bounds: Float32Array): Generator<{ ceiling: number; place: number }> {
  // A cosine lies within ±1 and its bound a little further out, so bands of equal width sort them in one pass.
  const heads = new Int32Array(BUCKETS).fill(-1);
  const next = new Int32Array(bounds.length);
  for (let place = bounds.length - 1; place >= 0; place--) {
    const band = Math.max(0, Math.min(BUCKETS - 1, Math.floor((((bounds[place] as number) + 1) * BUCKETS) / 2)));
    next[place] = heads[band] as number;
    heads[band] = place;
  }
  for (let band = BUCKETS - 1; band >= 0; band--) {
    const ceiling = ((band + 1) * 2) / BUCKETS - 1;
    for (let place = heads[band] as number; place >= 0; place = next[place] as number) yield { ceiling, place };
  }
}
