// A Map for what comes and goes with each call. When V8 resizes a Map, the old table keeps its entries and points to
// the new one. Once one table has grown old, that chain holds every later call, result and all, until a full
// collection. Here a table holds only a box, which is emptied when its entry goes.

export class ChurnMap<Key, Value> {
  readonly #boxes = new Map<Key, { value: Value | undefined }>();

  get size(): number {
    return this.#boxes.size;
  }

  has(key: Key): boolean {
    return this.#boxes.has(key);
  }

  get(key: Key): Value | undefined {
    return this.#boxes.get(key)?.value;
  }

  set(key: Key, value: Value): void {
    this.#boxes.set(key, { value });
  }

  delete(key: Key): void {
    const box = this.#boxes.get(key);
    if (box) box.value = undefined;
    this.#boxes.delete(key);
  }

  /** A copy, so entries may come and go while it is read. */
  values(): Value[] {
    return Array.from(this.#boxes.values(), (box) => box.value as Value);
  }
}
