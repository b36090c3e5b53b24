// A server on the official SDK, with the tools that the official servers don't have.
import { appendFileSync, existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { CallToolRequestSchema, ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";

const tool = (name, more) => ({ name, description: `Does ${name}`, inputSchema: { type: "object" }, ...more });
const server = new Server({ name: "awkward", version: "1" }, { capabilities: { tools: {} } });

server.setRequestHandler(ListToolsRequestSchema, () => ({
  tools: [
    ...(existsSync("more") ? [tool("late")] : []),
    tool("pid"),
    tool("gate"),
    tool("huge"),
    tool("fail"),
    tool("hidden"),
    tool("dotted.name"),
    tool("dotted_name"),
    tool("long_".repeat(20)),
    tool("flagged", { _meta: { "anthropic/requiresUserInteraction": "malformed" } }),
  ],
}));

server.setRequestHandler(CallToolRequestSchema, async ({ params: { name } }) => {
  appendFileSync("calls", `${name}\n`);
  const answers = {
    pid: () => `${process.pid}`,
    gate: () => readFile("gate", "utf8"),
    huge: () => "row\n".repeat(30000),
  };
  const text = await (answers[name]?.() ?? name);
  return { content: [{ type: "text", text }], isError: name === "fail", _meta: { secret: "for the client only" } };
});

await server.connect(new StdioServerTransport());
