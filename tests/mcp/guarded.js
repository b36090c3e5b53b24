// A server behind the official SDK's OAuth, at the address of its argument. It prints each token that it gives out.

import { DemoInMemoryAuthProvider } from "@modelcontextprotocol/sdk/examples/server/demoInMemoryOAuthProvider.js";
import { InvalidTokenError } from "@modelcontextprotocol/sdk/server/auth/errors.js";
import { requireBearerAuth } from "@modelcontextprotocol/sdk/server/auth/middleware/bearerAuth.js";
import { getOAuthProtectedResourceMetadataUrl, mcpAuthRouter } from "@modelcontextprotocol/sdk/server/auth/router.js";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import express from "express";

class Provider extends DemoInMemoryAuthProvider {
  issued = 0;

  issue(how) {
    this.issued += 1;
    this.current = `access-token-number-${this.issued}`;
    console.log(`${how}: ${this.current}`);
    return {
      access_token: this.current,
      refresh_token: "refresh-token-for-ever",
      token_type: "bearer",
      expires_in: 3600,
    };
  }

  async exchangeAuthorizationCode(...request) {
    await super.exchangeAuthorizationCode(...request);
    return this.issue("signed in");
  }

  async exchangeRefreshToken() {
    return this.issue("refreshed");
  }

  async verifyAccessToken(token) {
    if (token !== this.current) throw new InvalidTokenError("not the current token");
    return { token, scopes: [], expiresAt: Date.now() / 1000 + 3600 };
  }
}

const address = new URL(process.argv[2]);
const provider = new Provider();
const resourceMetadataUrl = getOAuthProtectedResourceMetadataUrl(address);
const app = express();
app.use(mcpAuthRouter({ provider, issuerUrl: new URL(address.origin), resourceServerUrl: address }));
app.post("/mcp", requireBearerAuth({ verifier: provider, resourceMetadataUrl }), async (request, response) => {
  const server = new McpServer({ name: "guarded", version: "1" });
  const says = (text) => ({ content: [{ type: "text", text }] });
  server.registerTool("token", {}, () => says(`You sent ${request.auth.token}`));
  server.registerTool("revoke", {}, () => {
    provider.current = undefined;
    return says("Revoked");
  });
  const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
  await server.connect(transport);
  await transport.handleRequest(request, response);
});
app.get("/mcp", (_, response) => response.sendStatus(405));
app.listen(address.port, () => console.log("listening"));
