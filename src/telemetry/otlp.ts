// Spans from `serve`, which has no program around it to set an SDK up. The SDK is an optional peer, and reads the
// standard OTEL_* variables itself.

import type { Tracing } from "../kernel/api.ts";
import { openTelemetry } from "./spans.ts";

const PEERS =
  "@opentelemetry/sdk-trace-node@2 @opentelemetry/resources@2 @opentelemetry/exporter-trace-otlp-proto@0.223";

/** `close` sends what is left. `warn` hears of spans that could not be sent. */
export async function exportSpans(
  version: string,
  warn: (message: string) => void,
): Promise<{ tracing: Tracing; close(): Promise<void> }> {
  const [{ diag, DiagLogLevel }, sdk, resources, { OTLPTraceExporter }] = await Promise.all([
    import("@opentelemetry/api"),
    import("@opentelemetry/sdk-trace-node"),
    import("@opentelemetry/resources"),
    import("@opentelemetry/exporter-trace-otlp-proto"),
  ]).catch((cause) => {
    if (cause?.code !== "ERR_MODULE_NOT_FOUND") throw cause;
    throw new Error(`Exporting spans needs the OpenTelemetry SDK. Beside toolkernel, run: npm install ${PEERS}`, {
      cause,
    });
  });
  const quiet = () => {};
  diag.setLogger({ error: warn, warn, info: quiet, debug: quiet, verbose: quiet }, DiagLogLevel.WARN);
  const provider = new sdk.NodeTracerProvider({
    resource: resources
      .defaultResource()
      .merge(resources.resourceFromAttributes({ "service.name": "toolkernel", "service.version": version }))
      .merge(resources.detectResources({ detectors: [resources.envDetector] })),
    spanProcessors: [new sdk.BatchSpanProcessor(new OTLPTraceExporter())],
  });
  // Here every call is given its parent outright, so the cost of following asynchronous contexts is spared.
  provider.register({ contextManager: null });
  return { tracing: openTelemetry(), close: () => provider.shutdown().catch((error) => warn(String(error))) };
}
