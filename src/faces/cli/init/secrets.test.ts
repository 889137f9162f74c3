import { expect, test } from "vitest";
import { hideInArgument, hideInValue } from "./secrets.ts";

const keep = () => "${X}";
const RANDOM = "a1B2c3D4e5F6g7H8i9J0";

test.each([
  ["--api-key", "hunter2", "${X}"],
  ["-p", "hunter2", "${X}"],
  ["-e", "DB_PASSWORD=hunter2", "DB_PASSWORD=${X}"],
  ["-H", "X-Api-Key: hunter2", "X-Api-Key: ${X}"],
  ["--header", "Authorization:Bearer hunter2", "Authorization:Bearer ${X}"],
  ["--config", '{"apiKey":"hunter2"}', "${X}"],
  ["--config", '"{\\"apiKey\\":\\"hunter2\\"}"', "${X}"],
  ["-c", "TOKEN=hunter2 npx server", "TOKEN=${X}"],
  ["-c", "npx server --token hunter2", "${X}"],
  ["run", "Server=db;User Id=sa;Password=hunter2", "Server=${X}"],
  ["run", "--url=mysql://root:p@ss@db/shop", "--url=mysql://root:${X}@db/shop"],
  ["run", "postgres://app:a/b#c@db/shop", "postgres://app:${X}@db/shop"],
  ["run", "app:hunter2@tcp(db:3306)/shop", "${X}"],
  [
    "run",
    `https://mcp.example/s/${RANDOM}/sse?profile=work&api_key=k`,
    "https://mcp.example/s/${X}/sse?profile=work&api_key=${X}",
  ],
  ["run", RANDOM, "${X}"],
  ["run", "sk-live-abcdefghijklmnop", "${X}"],
])("after %s, the secret in %s is moved", (before, argument, left) => {
  expect(hideInArgument(argument, before, keep)).toBe(left);
});

test.each([
  ["-y", "@modelcontextprotocol/server-filesystem@2026.8.31"],
  ["-y", "@auth0/auth0-mcp-server"],
  ["-e", "GITHUB_PERSONAL_ACCESS_TOKEN"],
  ["GITHUB_TOKEN", "ghcr.io/github/github-mcp-server"],
  ["-p", "8080:80"],
  ["--no-auth", "."],
  ["run", "C:\\Users\\me\\Key Documents"],
  ["run", "https://mcp.example:8443/@team/mcp?readonly=true"],
  ["--token", "${TOKEN}"],
])("after %s, %s stays", (before, argument) => {
  expect(hideInArgument(argument, before, keep)).toBe(argument);
});

test.each([
  ["NODE_ENV", "production", "production"],
  ["AWS_REGION", "us-east-1", "us-east-1"],
  ["Accept", "application/json", "application/json"],
  ["AUTH_ENABLED", "true", "true"],
  ["DB_PASS", "letmein", "${X}"],
  ["AWS_SECRET", "/wJalrXUtnFEMI", "${X}"],
  ["SLACK_BOT", "x0x-12ab", "${X}"],
  ["Authorization", "Basic ${USER}:letmein", "Basic ${USER}${X}"],
])("%s=%s is written as %s", (name, value, left) => {
  expect(hideInValue(name, value, keep)).toBe(left);
});
