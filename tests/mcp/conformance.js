// The official conformance suite. It imports a function that Node 20 lacks, and that its client scenarios never call.
import { register } from "node:module";

const loader = `export async function load(url, context, next) {
  const loaded = await next(url, context);
  if (url.endsWith("conformance/dist/index.js")) loaded.source = String(loaded.source).replace(/globSync as \\w+,/, "");
  return loaded;
}`;
register(`data:text/javascript,${encodeURIComponent(loader)}`);
await import("./node_modules/@modelcontextprotocol/conformance/dist/index.js");
