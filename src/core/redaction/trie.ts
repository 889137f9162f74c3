// Many texts, filed by their beginnings, so that finding the one at a place costs its length and not their number.

interface Branch {
  /** The characters that lead here from the branch above. */
  label: string;
  isEnd: boolean;
  below: Map<number, Branch> | undefined;
}

export class Trie {
  readonly #root: Branch = { label: "", isEnd: false, below: undefined };

  add(text: string): void {
    let branch = this.#root;
    for (let at = 0; at < text.length; at += branch.label.length) {
      branch.below ??= new Map();
      const next = branch.below.get(text.charCodeAt(at)) ?? { label: text.slice(at), isEnd: false, below: undefined };
      branch.below.set(text.charCodeAt(at), next);
      const { label } = next;
      let shared = text.startsWith(label, at) ? label.length : 1;
      while (shared < label.length && label.charCodeAt(shared) === text.charCodeAt(at + shared)) shared++;
      if (shared < label.length) {
        const rest = { ...next, label: label.slice(shared) };
        next.label = label.slice(0, shared);
        next.isEnd = false;
        next.below = new Map<number, Branch>().set(label.charCodeAt(shared), rest);
      }
      branch = next;
    }
    branch.isEnd = true;
  }

  /** Where the longest of them that starts at `start` ends; -1 when none starts there. */
  endOfLongest(text: string, start: number): number {
    let end = -1;
    let at = start;
    let branch = this.#root.below?.get(text.charCodeAt(at));
    while (branch && text.startsWith(branch.label, at)) {
      at += branch.label.length;
      if (branch.isEnd) end = at;
      branch = branch.below?.get(text.charCodeAt(at));
    }
    return end;
  }
}
