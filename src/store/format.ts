// A store's format is the number of migrations that it has had. A release must not touch one that it does not know.

export function knownFormat(format: number, newest: number): number {
  if (format <= newest) return format;
  throw new Error(
    `a newer toolkernel wrote it (format ${format}; this release reads up to ${newest}). Upgrade toolkernel`,
  );
}
