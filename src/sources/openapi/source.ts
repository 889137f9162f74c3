// An OpenAPI document as a source. Starting does only what the catalog needs; sizing the import and writing the
// cache come after, so that they hold up no one.

import { setImmediate as nextTurn } from "node:timers/promises";
import { backoff } from "../../core/clock.ts";
import { ConfigError, messageOf } from "../../core/failure.ts";
import { mapPaced } from "../../core/pace.ts";
import type { Source, SourceHost } from "../../core/source.ts";
import { toolTokens } from "../../core/text/tokens.ts";
import { baseUrlOf, ownServerOf, reservedOf, serviceOf } from "./access.ts";
import { Transport } from "./call/transport.ts";
import { digestOf } from "./document/bundle.ts";
import { type Files, localFiles, remoteFiles, Unusable } from "./document/files.ts";
import { type Import, importDocument } from "./import/cache.ts";
import { Definitions } from "./import/definitions.ts";
import { type Api, NO_ADDRESS, OpenApiOperator } from "./operator.ts";
import type { OpenApiSettings } from "./settings.ts";
import { documentFile } from "./settings.ts";

/** Past this many tokens, a list of tools crowds out the work in most models' context. */
const LARGE = 20_000;

function operatorsOf(imported: Import, home: URL, settings: OpenApiSettings, host: SourceHost, transport: Transport) {
  const { outline } = imported;
  const baseUrl = baseUrlOf(outline, settings, home);
  const ownServers = new Map(
    outline.entries.filter(({ server }) => server).map((entry) => [entry, ownServerOf(entry, outline, settings, home)]),
  );
  const url = baseUrl ?? [...ownServers.values()].flatMap((own) => (own && "url" in own ? own.url : []))[0];
  const reserved = reservedOf(outline, settings);
  const documented = outline.server && new URL(outline.server.url).pathname;
  const lacksPath = documented && documented !== "/" && settings.baseUrl && new URL(settings.baseUrl).pathname === "/";
  let schemas: ReturnType<Api["schemas"]> | undefined;
  const api: Api = {
    settings,

    reserved,
    expand: (template) => host.credentials.expand(template),
    revision: digestOf(imported.revision + [...reserved]),
    notFoundAdvice: lacksPath
      ? `(The document's server ends in ${documented}, and the source's baseUrl does not.)`
      : undefined,
    channel:
      url === undefined
        ? undefined
        : {
            transport,
            connection: host.credentials.connect(settings, serviceOf(url, outline, settings, home)),
            maxBytes: host.maxReplyBytes,
            scrub: (text) => host.credentials.scrub(text),
            redirectOrigins: (settings.redirectOrigins ?? []).map((origin) => new URL(origin).origin),
          },
    schemas() {
      const document = imported.document();
      schemas ??= {
        document,
        inputs: new Definitions(document, "input"),
        outputs: new Definitions(document, "output"),
      };
      return schemas;
    },
  };
  const operators: OpenApiOperator[] = [];
  const withheld = [...outline.withheld];
  for (const entry of outline.entries) {
    const own = ownServers.get(entry);
    if (own && "reason" in own) withheld.push({ name: entry.name, reason: own.reason });
    else operators.push(new OpenApiOperator(entry, own?.url ?? baseUrl, api));
  }
  return { operators, withheld, isReachable: url !== undefined };
}

async function tokensOf(source: string, operators: OpenApiOperator[]): Promise<number> {
  const sizes = await mapPaced(operators, ({ name, contract, input }) =>
    toolTokens(`${source}_${name}`, contract.description, input.size),
  );
  return Math.ceil(sizes.reduce((sum, size) => sum + size, 0));
}

export function openOpenApiSource(settings: OpenApiSettings, host: SourceHost): Source {
  const transport = new Transport();
  const file = documentFile(settings, host.folder);
  const isRemote = file === undefined;
  const shown = isRemote ? settings.openapi.replace(/\?.*|(?<=\/\/)[^/]*@/g, "") : settings.openapi;
  let stopWaiting: (() => void) | undefined;
  let finishing: Promise<void> | undefined;

  function openFiles(): Promise<Files> {
    if (file !== undefined) return localFiles(file, (part) => host.dependOn(part));
    const { baseUrl } = settings;
    return remoteFiles(host.credentials.expand(settings.openapi), transport, (origin) =>
      baseUrl && new URL(baseUrl).origin === origin
        ? host.credentials.connect(settings, { url: baseUrl }).authorize()
        : undefined,
    );
  }

  async function finish(imported: Import, operators: OpenApiOperator[]): Promise<void> {
    await nextTurn();
    const tokens = imported.tokens ?? (await tokensOf(host.name, operators));
    const cost = `${host.name}: ${operators.length} operators, about ${tokens} tokens to list.`;
    const fields = { source: host.name, operators: operators.length, tokens };
    if (tokens <= LARGE || !imported.save) host.log.info(cost, fields);
    else
      host.log.warn(
        `${cost} Cut that with the source's include or exclude (tags, paths, methods, operations), by granting fewer, or by having agents search.`,
        fields,
      );
    await imported.save?.(tokens);
  }

  async function load(): Promise<void> {
    const files = await openFiles();
    const imported = await importDocument(files, settings, host.cacheFolder);
    if (transport.isClosed) return;
    const { operators, withheld, isReachable } = operatorsOf(imported, files.url, settings, host, transport);
    await host.offer(operators, withheld);
    host.setHealth(isReachable ? { state: "up" } : { state: "degraded", reason: NO_ADDRESS });
    finishing = finish(imported, operators).catch((error) =>
      host.log.debug(`${host.name}: the import was not cached: ${messageOf(error)}`),
    );
  }

  /** A server may mend its document, so only a file's faults, and the settings', stop the start. */
  async function attempt(count: number): Promise<void> {
    try {
      await load();
    } catch (error) {
      if (transport.isClosed) return;
      if (count === 1 && error instanceof ConfigError) throw error;
      const reason = `Cannot import ${shown}: ${messageOf(error)}.`;
      if (!isRemote && error instanceof Unusable) throw new ConfigError([{ path: ["openapi"], message: reason }]);
      host.setHealth({ state: "degraded", reason });
      if (!isRemote) return;
      const again = () => {
        stopWaiting?.();
        void attempt(count + 1);
      };
      const timer = setTimeout(again, backoff(count, 500, 60_000)).unref();
      const stopListening = host.credentials.onChange(again);
      stopWaiting = () => {
        clearTimeout(timer);
        stopListening();
      };
    }
  }

  return {
    start: () => attempt(1),
    async close() {
      stopWaiting?.();
      await Promise.all([transport.close(), finishing]);
    },
  };
}
