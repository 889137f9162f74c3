import * as z from "zod";
import { webUrl } from "../../core/units.ts";

const host = z
  .string()
  .regex(/^[\w*.-]+$/, "expected a host name with no scheme or port, such as tools.example.com or *.example.com");
const origin = z
  .string()
  .regex(/^[a-z][a-z\d+.-]*:\/\/[^/\s]+\/?$/i, "expected an origin with no path, such as https://app.example.com");

export const httpSettings = z
  .strictObject({
    allowedHosts: z.array(host).default([]).describe("Names, beside localhost, under which the server answers."),
    allowedOrigins: z.array(origin).default([]).describe("Other sites whose pages may call it from a browser."),
    publicUrl: webUrl.optional().describe("Where callers reach it, when that is through a proxy."),
  })
  .prefault({});
