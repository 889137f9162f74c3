export { createKernel, loadKernel } from "./app/kernel.ts";
export type { LogLine } from "./app/log.ts";
export type { Kernel, KernelConfig, KernelOptions, Principal, Tenant } from "./app/types.ts";
export { type Definition, defineOperator, type Schema, type SignaturesOf } from "./core/define.ts";
export { ConfigError, Failure, type FailureOptions, type Problem, Rejection, RequestError } from "./core/failure.ts";
export type { JournalEntry, JournalEvent, JournalFilter, JournalPage } from "./core/journal.ts";
export type { Contract, Listing, RunContext } from "./core/operator.ts";
export type { CallError, ErrorCode, Failed, Ok, Outcome, Pending, Progress, Refused, Unknown } from "./core/outcome.ts";
export { type Chat, type ChatOptions, openChat } from "./faces/chat/chat.ts";
export type { ChatEnd, ChatEvent, ChatItem } from "./faces/chat/events.ts";
export type { WidgetView } from "./faces/widgets/view.ts";
export type {
  Agent,
  Alert,
  Approval,
  BudgetUse,
  CallOptions,
  Explanation,
  Space,
  Usage,
  Worker,
} from "./kernel/api.ts";
export type { SpawnOptions } from "./kernel/settings.ts";
export type { RunView, StepView } from "./plans/run.ts";
export type { Login, Secrets } from "./secrets/credentials.ts";
export type { LoginOptions } from "./secrets/oauth/login.ts";
export type { IssuedToken, Tokens } from "./secrets/tokens.ts";
export {
  type ChainDefinition,
  defineChain,
  defineSkill,
  operatorNamed,
  type SkillDefinition,
} from "./skills/builder.ts";
export { expression, type Mapping, orValue, type Reference, type Value } from "./skills/references.ts";
export type { DatasetRows } from "./sources/dataset/source.ts";
