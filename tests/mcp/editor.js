// The official client of the Agent Client Protocol. It starts the agent that its arguments name, sends each request or
// notification that comes as a line on stdin, and prints all that comes back. A line with `choose` answers a question.
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { PassThrough, Readable, Writable } from "node:stream";
import { client, methods, ndJsonStream } from "@agentclientprotocol/sdk";

const [command, ...args] = process.argv.slice(2);
const agent = spawn(command, args, { stdio: ["pipe", "pipe", "inherit"] });
// The SDK closes its input as it ends, while the agent may still write.
const output = agent.stdout.pipe(new PassThrough());
const print = (line) => console.log(JSON.stringify(line));
const questions = [];

await client({ name: "test" })
  .onRequest(methods.client.session.requestPermission, ({ params }) => {
    print({ asked: params });
    return new Promise((answer) => questions.push(answer));
  })
  .onNotification(methods.client.session.update, ({ params }) => print({ update: params.update }))
  .connectWith(ndJsonStream(Writable.toWeb(agent.stdin), Readable.toWeb(output)), async (connection) => {
    for await (const line of createInterface({ input: process.stdin })) {
      const { id, method, params, choose } = JSON.parse(line);
      if (choose === undefined && id === undefined) await connection.notify(method, params);
      else if (choose === null) questions.shift()({ outcome: { outcome: "cancelled" } });
      else if (choose) questions.shift()({ outcome: { outcome: "selected", optionId: choose } });
      else
        connection.request(method, params).then(
          (answer) => print({ answered: id, answer }),
          (error) => print({ answered: id, answer: { failed: error.message, data: error.data } }),
        );
    }
  });
agent.stdin.end();
agent.stdout.unpipe().resume();
