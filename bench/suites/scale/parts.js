// Every part, by the name that follows `scale:`.

export * from "./parts/catalog.js";
export * from "./parts/journal.js";
export * from "./parts/payloads.js";
export * from "./parts/procedures.js";
export * from "./parts/schemas.js";
export * from "./parts/tenants.js";
export * from "./parts/waiting.js";
