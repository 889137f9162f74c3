import { randomBytes } from "node:crypto";

/** Tests encrypt with a key of their own, so that they never read or make the one in the user's config folder. */
export default function setup() {
  process.env.TOOLKERNEL_KEY = randomBytes(32).toString("base64");
}
