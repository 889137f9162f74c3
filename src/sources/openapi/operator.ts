// One operation as an operator. A large document has a thousand, of which an agent uses a few, so each makes its
// schemas when they are first read and its request writer at its first call.

import { checkAside } from "../../core/contract/aside.ts";
import { unusable } from "../../core/failure.ts";
import type { JsonObject } from "../../core/json.ts";
import type { Checked, Contract, Hints, Operator, Result, RunContext } from "../../core/operator.ts";
import type { OperatorSettings } from "../../core/settings.ts";
import { bodyWriter } from "./call/body.ts";
import { call, isUndescribed, type Route } from "./call/caller.ts";
import type { Channel } from "./call/conversation.ts";
import { pathWriter } from "./call/path.ts";
import { requestWriter } from "./call/request.ts";
import type { Document } from "./document/document.ts";
import type { Definitions } from "./import/definitions.ts";
import { type Input, inputOf, type Reserved } from "./import/input.ts";
import { readOperation } from "./import/operation.ts";
import type { Entry } from "./import/outline.ts";
import { type Output, outputOf } from "./import/output.ts";
import type { OpenApiSettings } from "./settings.ts";

/** What the operators of one source share. */
export interface Api {
  settings: OpenApiSettings;

  revision: string;
  reserved: Reserved;
  /** Undefined when the service's address is not known. */
  channel: Channel | undefined;
  notFoundAdvice: string | undefined;
  /** Fills in the secrets that a base URL may hold. */
  expand(template: string): string;
  schemas(): { document: Document; inputs: Definitions; outputs: Definitions };
}

export const NO_ADDRESS = "The document does not say where the service is. Set baseUrl.";

const HINTS: Record<string, Hints> = {
  GET: { readOnlyHint: true },
  HEAD: { readOnlyHint: true },
  DELETE: { destructiveHint: true },
};

/** Its schemas are its own enumerable properties, so it can be spread and serialised like any other contract. */
class LazyContract implements Contract {
  static readonly #schemas: PropertyDescriptorMap = {
    input: {
      enumerable: true,
      get(this: LazyContract) {
        return this.#operator.input.schema;
      },
    },
    output: {
      enumerable: true,
      get(this: LazyContract) {
        return this.#operator.output.shown;
      },
    },
  };

  readonly description: string;
  readonly hints: Hints | undefined;
  declare readonly input: JsonObject;
  readonly #operator: OpenApiOperator;

  constructor(operator: OpenApiOperator, { description, method }: Entry) {
    this.#operator = operator;
    this.description = description;
    this.hints = HINTS[method];
    Object.defineProperties(this, LazyContract.#schemas);
  }
}

export class OpenApiOperator implements Operator {
  readonly name: string;
  readonly revision: string;
  readonly contract: Contract;
  readonly settings: OperatorSettings | undefined;
  readonly #entry: Entry;
  readonly #baseUrl: string | undefined;
  readonly #api: Api;
  #input: Input | undefined;
  #output: Output | undefined;
  #route: (Route & { base: string | undefined }) | undefined;

  constructor(entry: Entry, baseUrl: string | undefined, api: Api) {
    this.#entry = entry;
    this.#baseUrl = baseUrl;
    this.#api = api;
    this.name = entry.name;
    this.revision = api.revision;
    this.settings = entry.deprecated ? { status: "deprecated" } : undefined;
    this.contract = new LazyContract(this, entry);
  }

  get input(): Input {
    if (this.#input) return this.#input;
    const { document, inputs } = this.#api.schemas();
    const { method, path } = this.#entry;
    this.#input = inputOf(path, readOperation(document, method, path), inputs, this.#api.reserved);
    return this.#input;
  }

  get output(): Output {
    if (this.#output) return this.#output;
    const { document, outputs } = this.#api.schemas();
    this.#output = outputOf(document, this.#entry.method, this.#entry.path, outputs);
    return this.#output;
  }

  readonly validateOutput = (value: unknown): Checked | Promise<Checked> => {
    const { whole } = this.output;
    return !whole || isUndescribed(value) ? { value } : checkAside(whole, value);
  };

  readonly run = async (input: unknown, context: RunContext): Promise<Result> => {
    const base = this.#baseUrl?.includes("${") ? this.#api.expand(this.#baseUrl) : this.#baseUrl;
    if (!this.#route || this.#route.base !== base) this.#route = { ...this.#prepare(base), base };
    return call(this.#route, input as JsonObject, context);
  };

  #prepare(base: string | undefined): Route {
    const { settings, channel, reserved, notFoundAdvice } = this.#api;
    if (!channel || !base) throw unusable(NO_ADDRESS);
    const { document, inputs } = this.#api.schemas();
    const { input, output } = this;
    const { method, path } = this.#entry;
    const write = requestWriter({
      method,
      base: new URL(base),
      accept: output.accept,
      input,
      reserved,
      path: pathWriter(path, input.arguments, document.pathsWith(method), settings.allowSlashes ?? []),
      body: bodyWriter(input, inputs),
    });
    return { channel, write, output, notFoundAdvice, jobTimeoutMs: settings.jobTimeout };
  }
}
