import type { Agent, Space } from "../kernel/api.ts";

export type Tenant = Space & {
  folder: string;
  log: import("../core/log.ts").Log;
  config: import("../kernel/settings.ts").KernelSettings;
};
export type Principal = { role: "agent"; space: Tenant; agent: Agent } | { role: "admin"; space: Tenant; name: string };
export type Kernel = Tenant & {
  space(name: string): Tenant;
  spaces(): Tenant[];
  authenticate(token: string): Principal | undefined | Promise<Principal | undefined>;
  files: string[];
  reload(): Promise<void>;
  close(): Promise<void>;
};
export interface KernelOptions {
  env?: Record<string, string | undefined>;
  log?: (line: { level: string; message: string }) => void;
  jobs?: boolean;
  sources?: "all" | "none" | ((name: string) => boolean);
  lenient?: boolean;
}

export async function loadKernel(path: string, options: KernelOptions): Promise<Kernel> {
  return (await import(new URL("../app/kernel.js", import.meta.url).href)).loadKernel(path, options);
}
