// Watches a release build answer a prompt, and lists the functions that it ran. See scripts/startup-functions.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { bash, COMMIT_ALL, call, PROJECT, Stage, say, write } from "./stage.js";

const [program, list] = process.argv.slice(2);
const symbols = execFileSync("nm", ["--defined-only", "-j", program], { encoding: "utf8", maxBuffer: 1e9 });
const own = new Set(symbols.split("\n"));

/** A name's hash changes with the compiler, so it is cut off. The standard library's names begin with theirs. */
function functionsIn(profile) {
  const names = [...readFileSync(profile, "utf8").matchAll(/^fn=([^'\n]+)/gm)].map(([, name]) => name);
  const lasting = names.filter((name) => own.has(name) && !name.startsWith("_R"));
  return lasting.map((name) => name.replace(/(17h)[0-9a-f]{16}E.*|\.\d+$/, "$1")).sort();
}

async function trace(protocol, workspace, replies) {
  const stage = await Stage.start({ protocol });
  const options = { env: stage.variables, cwd: stage.variables.HOME };
  const profile = (name) => `${options.cwd}/${name}.profile`;
  const watched = (name) => [
    ...["--quiet", "--tool=callgrind", "--demangle=no", "--compress-strings=no"],
    ...[`--callgrind-out-file=${profile(name)}`, program],
  ];
  await stage.order("addHost", "devbox");
  await stage.order("addModel");
  await stage.sh(COMMIT_ALL);
  execFileSync("git", ["init", "--quiet", "project"], options);
  await stage.replies(...replies);

  const exited = once(spawn("valgrind", [...watched("controller"), "controller"], options), "exit");
  while (!existsSync(`${options.cwd}/.mework/data/controller.json`)) await setTimeout(100);
  execFileSync("valgrind", [...watched("client"), "run", "-w", workspace, "--security", "full", "hi"], options);
  execFileSync(program, ["shutdown"], options);
  await exited;
  const functions = { client: functionsIn(profile("client")), controller: functionsIn(profile("controller")) };
  await stage.end();
  return functions;
}

const plain = await trace("responses", "project", [say("Hello.")]);
const remote = await trace("anthropic", PROJECT, [
  write("a", "a"),
  call("read", { path: "a" }),
  bash("ls"),
  say("Done."),
]);
const listed = new Set();
function onlyNew(names) {
  const fresh = [...new Set(names)].filter((name) => !listed.has(name));
  for (const name of fresh) listed.add(name);
  return `${fresh.join("\n")}\n`;
}
// Each group stays together, so a client maps little of what only a controller runs.
writeFileSync(list, [plain.client, plain.controller, remote.client, remote.controller].map(onlyNew).join("\n"));
