// The formats that are checked. Each is read generously: to refuse a value that the tool would take is worse than
// to let the tool refuse it. Any other format is a note for the reader.

import { createRequire } from "node:module";
import { isIPv4, isIPv6 } from "node:net";

const require = createRequire(import.meta.url);

function calendar(name: "date" | "iso-time" | "iso-date-time") {
  let validate: ((text: string) => boolean) | undefined;
  return (text: string): boolean => {
    validate ??= require("ajv-formats/dist/formats.js").fullFormats[name].validate;
    return text.length < 64 && Boolean(validate?.(text));
  };
}

export const FORMATS: Record<string, { test(text: string): boolean; example: string }> = {
  date: { test: calendar("date"), example: "2030-01-31" },
  time: { test: calendar("iso-time"), example: "09:30:00Z" },
  "date-time": { test: calendar("iso-date-time"), example: "2030-01-31T09:30:00Z" },
  email: { test: (text) => /^[^\s@]+@[^\s@]+$/.test(text), example: "name@example.com" },
  uri: { test: (text) => /^[a-z][a-z0-9+.-]*:/i.test(text), example: "https://example.com/page" },
  uuid: {
    test: (text) => /^(urn:uuid:)?[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i.test(text),
    example: "123e4567-e89b-42d3-a456-426614174000",
  },
  ipv4: { test: isIPv4, example: "192.0.2.1" },
  ipv6: { test: isIPv6, example: "2001:db8::1" },
};

export const formats = Object.fromEntries(Object.entries(FORMATS).map(([name, { test }]) => [name, test]));
