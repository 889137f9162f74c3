import type { Route } from "./route.ts";
import { approvalRoutes } from "./routes/approvals.ts";
import { callRoutes } from "./routes/calls.ts";
import { chatRoutes } from "./routes/chat.ts";
import { journalRoutes } from "./routes/journal.ts";
import { operatorRoutes } from "./routes/operators.ts";
import { overviewRoutes } from "./routes/overview.ts";
import { reviewRoutes } from "./routes/review.ts";
import { stopRoutes } from "./routes/stops.ts";
import { telemetryRoutes } from "./routes/telemetry.ts";
import { workerRoutes } from "./routes/workers.ts";

/** Every route that needs a token. */
export const routes: readonly Route[] = [
  ...operatorRoutes,
  ...callRoutes,
  ...journalRoutes,
  ...approvalRoutes,
  ...workerRoutes,
  ...stopRoutes,
  ...telemetryRoutes,
  ...overviewRoutes,
  ...reviewRoutes,
  ...chatRoutes,
];
