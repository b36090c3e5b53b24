import { createServer } from "node:http";
import { userInfo } from "node:os";

// A second port, and an answer over Vite's WebSocket.
const backend = {
  name: "backend",
  configureServer({ ws }) {
    ws.on("hello", (_, client) => client.send("greeting", "hello over a WebSocket"));
    createServer((request, response) => {
      const { name, mood } = Object.fromEntries(new URLSearchParams(request.url.slice(1)));
      response.setHeader("content-type", "text/plain; charset=utf-8");
      response.setHeader("access-control-allow-origin", "*");
      response.end(`${userInfo().username} thanks ${name} (${mood})`);
    }).listen(4100, "localhost");
  },
};

export default { plugins: [backend] };
