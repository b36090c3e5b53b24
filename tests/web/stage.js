// The test kit's laptop, SSH host and scripted model, driven from Node.

import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, existsSync, mkdirSync, readFileSync } from "node:fs";
import { delimiter, dirname, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";

export const target = process.env.CARGO_TARGET_DIR ?? resolve(import.meta.dirname, "../../target");
export const PROJECT = "devbox:~/project";

/** Three pixels by two. */
export const PICTURE =
  "iVBORw0KGgoAAAANSUhEUgAAAAMAAAACCAIAAAASFvFNAAAAEElEQVR4nGP4z8AAQQxwFgBB0gX7h/C5SAAAAABJRU5ErkJggg==";

export const onPath = (name) => process.env.PATH.split(delimiter).map((folder) => join(folder, name));

export const launchOptions = {
  executablePath:
    process.env.CHROMIUM ?? ["chromium", "chromium-browser", "google-chrome"].flatMap(onPath).find(existsSync),
  args: ["--disable-gpu", "--disable-quic"],
};

export const say = (text) => ({ text });
export const call = (name, input) => ({ calls: [[name, input]] });
export const bash = (command) => call("bash", { command });
export const write = (path, content) => call("write", { path, content });

/** A repository with one commit of what is there. */
export const COMMIT_ALL = `git config --global user.name Tester; git config --global user.email tester@example.com
git init -qb main; git add -A; git commit -qm first --allow-empty`;

/** Writes a phase's artifact, and ends the phase. */
export function finish(phase, content) {
  const [path, next] = {
    research: ["_research.md", "plan"],
    plan: ["_plan.md", "execute"],
    execute: ["_summary.md", "verify"],
  }[phase];
  return { calls: [...write(path, content).calls, ["transition", { phase: next, artifact: path }]] };
}

/** What one real install left. Uploading and unpacking it again would cost more than most tests do. */
let agent;

export class Stage {
  static async start(options = {}) {
    const stage = new Stage();
    stage.program = `${target}/debug/mework`;
    stage.process = spawn(`${target}/debug/stage`, [stage.program, JSON.stringify(options)], {
      stdio: ["pipe", "pipe", "inherit"],
    });
    stage.lines = createInterface({ input: stage.process.stdout })[Symbol.asyncIterator]();
    return Object.assign(stage, JSON.parse((await stage.lines.next()).value));
  }

  /** Fails if a vendor would have rejected a request, or the controller panicked. */
  async end() {
    const exited = once(this.process, "exit");
    this.process.stdin.end();
    const [code] = await exited;
    if (code !== 0) throw new Error("the stage found a fault; see its output");
  }

  async order(name, argument = null) {
    this.process.stdin.write(`${JSON.stringify([name, argument])}\n`);
    return JSON.parse((await this.lines.next()).value);
  }

  async replies(...replies) {
    for (const reply of replies) await this.order("reply", reply);
  }

  async lastRequest() {
    return (await this.order("requests")).at(-1);
  }

  async mework(...words) {
    const { stdout } = await promisify(execFile)(this.program, words, {
      env: this.variables,
      cwd: this.variables.HOME,
    });
    return stdout.trim();
  }

  async json(...words) {
    return JSON.parse(await this.mework(...words, "--json"));
  }

  /** On the host, in `~/project`. */
  async sh(script, { input, encoding = "utf8" } = {}) {
    const [program, ...words] = this.enterHost;
    const running = promisify(execFile)(program, [...words, "sh", "-ec", `cd project; ${script}`], {
      encoding,
      maxBuffer: 1e8,
    });
    running.child.stdin.end(input);
    return (await running).stdout;
  }

  async installAgent() {
    if (agent) {
      const { path, input } = agent;
      return this.sh(`umask 077; mkdir -p $(dirname ${path}); cat >${path}; chmod 700 ${path}`, { input });
    }
    const path = JSON.parse(await this.mework("connect", "devbox", "--json")).agent;
    agent = { path, input: await this.sh(`cat ${path}`, { encoding: "buffer" }) };
  }

  /** On the laptop, below its home. */
  append(path, text, mode = 0o644) {
    const file = join(this.variables.HOME, path);
    mkdirSync(dirname(file), { recursive: true });
    appendFileSync(file, text, { mode });
  }

  read(path) {
    return readFileSync(join(this.variables.HOME, path), "utf8");
  }

  /** `lab/m` and `lab/other` take tools in mid-conversation, and `lab/fixed` doesn't. */
  async furnish() {
    await this.order("addHost", "devbox");
    await this.installAgent();
    this.append(".mework/config.toml", 'default_model = "lab/m"\n');
    await this.order("addModel");
    const more = "[providers.lab.models.other]\nmid_conversation_tools = true\n[providers.lab.models.fixed]\n";
    this.append(".mework/config.toml", `context_window = 200000\nmid_conversation_tools = true\n${more}`);
  }
}
