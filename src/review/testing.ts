// `toolkernel/testing`: what `toolkernel check`, `test` and `accept` do, for a user's own tests and scripts.

export { type ExampleOptions, exampleOf } from "../core/contract/example.ts";
export { toJUnit } from "./boundary/junit.ts";
export {
  type BoundaryCase,
  type BoundaryOptions,
  boundaryCases,
  boundaryTests,
  type CaseResult,
} from "./boundary/plan.ts";
export { type Acceptance, type AcceptOptions, acceptChanges, type ContractChange, contractChanges } from "./changes.ts";
export { type Finding, type ReviewOptions, review } from "./review.ts";
