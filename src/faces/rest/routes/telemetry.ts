// What leaves for other systems, and is not JSON: metrics, and the journal as a file.

import { pipeline } from "node:stream/promises";
import * as z from "zod";
import { EXPORT_TYPES, exportJournal } from "../../../telemetry/export.ts";
import { METRICS_TYPE, metricsText } from "../../../telemetry/metrics.ts";
import { exportFormat, journalFilter } from "../../parameters.ts";
import { route } from "../route.ts";

const PRIVATE = { "cache-control": "no-store", "x-content-type-options": "nosniff" };

export const telemetryRoutes = [
  route({
    id: "getMetrics",
    method: "GET",
    path: "/metrics",
    role: "admin",
    summary: "Read the Space's metrics, in Prometheus's text format",
    media: ["text/plain"],
    answer: z.void(),
    async handle({ space, outgoing }) {
      const text = await metricsText(space);
      outgoing.writeHead(200, { ...PRIVATE, "content-type": METRICS_TYPE }).end(text);
    },
  }),
  route({
    id: "exportCalls",
    method: "GET",
    path: "/v1/export",
    role: "admin",
    summary: "Stream the journal, oldest first, as JSON Lines or CSV",
    query: journalFilter.omit({ order: true, limit: true }).extend({ format: exportFormat.default("jsonl") }),
    media: Object.values(EXPORT_TYPES),
    answer: z.void(),
    async handle({ space, query: { format, ...filter }, outgoing }) {
      outgoing.writeHead(200, {
        ...PRIVATE,
        "content-type": `${EXPORT_TYPES[format]}; charset=utf-8`,
        "content-disposition": `attachment; filename="journal.${format}"`,
      });
      // A failure breaks the connection, so that part of the journal cannot pass for all of it.
      await pipeline(exportJournal(space, format, filter), outgoing).catch((thrown) => {
        if (thrown?.code !== "ERR_STREAM_PREMATURE_CLOSE") throw thrown;
      });
    },
  }),
];
