// The official TypeScript client, as a stubborn agent: node retrying_client.mjs NODE_MODULES CALL COMMAND...
import { createRequire } from "node:module";

const [modules, call, command, ...args] = process.argv.slice(2);
const require = createRequire(`${modules}/`);
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");

for (let starts = 0; starts < 3; starts++) {
  const client = new Client({ name: "stubborn", version: "1" });
  try {
    await client.connect(new StdioClientTransport({ command, args, env: process.env, stderr: "ignore" }));
    await client.listTools(); // so that it checks results against their schemas
    let text;
    do text = JSON.stringify(await client.callTool(JSON.parse(call)));
    while (text.includes("Call this tool again"));
    console.log(text);
    break;
  } catch (error) {
    if (!/Connection closed|Not connected|EPIPE/.test(error.message)) throw error;
  } finally {
    await client.close();
  }
}
