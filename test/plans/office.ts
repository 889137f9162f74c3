// An office that offboards people: 30 systems to revoke access to, and a plan for it.

import * as z from "zod";
import { defineOperator, openChat, Rejection } from "../../src/index.ts";
import { openKernel } from "../support/kernel.ts";
import { startModel } from "../support/model-server.ts";

export const NEXT = "toolkernel_next_step";
export const SYSTEMS = Array.from({ length: 30 }, (_, index) => `s${index + 1}`);
export const revoke = (system) => ["access_revoke", { user: "ada", system }];

export const STEPS = [
  { name: "List access", do: "Find their systems with access_list." },
  { name: "Revoke", do: "Revoke each one with access_revoke." },
  { name: "Tell HR", do: "Tell HR with mail_notify." },
];

/** `done` has what the writes really did. */
export function office(plan = {}, agent = {}) {
  const done = [];
  const user = z.string();
  const notify = (name) =>
    defineOperator({
      name,
      description: "Sends a message.",
      input: z.object({ text: z.string() }),
      run({ text }) {
        if (text === "bounce") throw new Error("The mailbox is full.");
        done.push(name);
        return { sent: true };
      },
    });
  const operators = [
    defineOperator({
      name: "access_list",
      description: "Lists a user's systems.",
      effect: "read",
      input: z.object({ user }),
      run: () => ({ systems: SYSTEMS }),
    }),
    defineOperator({
      name: "access_revoke",
      description: "Revokes a user's access to one system.",
      input: z.object({ user, system: z.string() }),
      run({ system }) {
        if (!SYSTEMS.includes(system)) throw new Rejection(`There is no system ${system}.`);
        done.push(system);
        return { revoked: system };
      },
    }),
    notify("mail_notify"),
    notify("mall_notify"),
  ];
  const plans = { offboard: { description: "Use when someone leaves.", steps: STEPS, ...plan } };
  const agents = { it: { allow: ["*"], confirm: "never", ...agent } };
  return { done, config: { operators, plans, agents } };
}

/** The office's built-in agent on a scripted model, with a person who says yes. */
export async function officeChat(script, { plan, agent, config: more, chat: options } = {}) {
  const model = await startModel(script);
  const { done, config } = office(plan, agent);
  const operators = [...config.operators, ...(more?.operators ?? [])];
  const settings = { url: model.url, name: "scripted", ...more?.model };
  const kernel = await openKernel({ ...config, ...more, operators, model: settings });
  return { model, done, kernel, chat: openChat(kernel, { confirm: () => true, ...options }) };
}

export const statesIn = ({ events }) =>
  events.findLast(({ type }) => type === "plan").run.steps.map(({ state }) => state);
