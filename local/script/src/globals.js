// All that a workflow's script can see, and the three functions by which the controller drives it.

/** @typedef {(previous: unknown, item: unknown, index: number) => unknown} Stage */

const REMOVED = ["performance", "Atomics", "SharedArrayBuffer", "WeakRef", "FinalizationRegistry"];

/** A replayed script must take the same way again. */
function removeChance() {
  /** @returns {never} */
  const refuse = () => {
    throw new Error("a workflow has no clock and no random numbers; pass what it needs in args");
  };
  for (const name of REMOVED) Reflect.deleteProperty(globalThis, name);
  Math.random = refuse;
  Date.now = refuse;
  const dates = new Proxy(Date, {
    apply: refuse,
    construct: (target, given, made) => (given.length === 0 ? refuse() : Reflect.construct(target, given, made)),
  });
  Date.prototype.constructor = dates;
  globalThis.Date = dates;
}

/** @param {unknown} error */
function describe(error) {
  if (!(error instanceof Error)) return asText(error);
  const places = (error.stack ?? "").split("\n").filter((line) => /\bscript:/.test(line));
  return [`${error.name}: ${error.message}`, ...places.slice(0, 5)].join("\n");
}

/** @param {unknown} value */
const asText = (value) => (typeof value === "string" ? value : (JSON.stringify(value) ?? "undefined")).toWellFormed();

export function install() {
  /** @type {Map<number, { resolve: (value: unknown) => void, reject: (error: Error) => void }>} */
  const waiting = new Map();
  /** @type {object[]} */
  const said = [];
  /** @type {object | null} */
  let end = null;
  let steps = 0;
  let spent = 0;

  /** @type {(script: () => Promise<unknown>, args: string, total: number | undefined, maxSteps: number, maxItems: number) => void} */
  const start = (script, args, total, maxSteps, maxItems) => {
    /** @type {<Item>(name: string, items: Item[]) => Item[]} */
    const checked = (name, items) => {
      if (!Array.isArray(items)) throw new TypeError(`${name} takes an array`);
      if (items.length > maxItems) throw new RangeError(`${name} takes at most ${maxItems} items`);
      return items;
    };
    /** @type {(prompt: unknown, options?: object) => Promise<unknown>} */
    const agent = async (prompt, options = {}) => {
      if (typeof prompt !== "string") throw new TypeError("agent takes its prompt as a string");
      if (steps === maxSteps) throw new RangeError(`a workflow has at most ${maxSteps} steps`);
      const step = { options: JSON.parse(JSON.stringify(options)), prompt: asText(prompt), number: ++steps };
      said.push({ step });
      const result = new Promise((resolve, reject) => waiting.set(step.number, { resolve, reject }));
      return await result;
    };
    /** @type {(functions: (() => unknown)[]) => Promise<unknown[]>} */
    const parallel = async (functions) =>
      Promise.all(checked("parallel", functions).map(async (run) => (run instanceof Promise ? run : run())));
    /** @type {(items: unknown[], ...stages: Stage[]) => Promise<unknown[]>} */
    const pipeline = async (items, ...stages) =>
      Promise.all(
        checked("pipeline", items).map(async (item, index) => {
          let value = item;
          for (const stage of stages) value = await stage(value, item, index);
          return value;
        }),
      );
    Object.assign(globalThis, {
      agent,
      parallel,
      pipeline,
      phase: (/** @type {unknown} */ title) => void said.push({ phase: asText(title) }),
      log: (/** @type {unknown} */ text) => void said.push({ log: asText(text) }),
      args: JSON.parse(args),
      budget: { total: total ?? null, spent: () => spent, remaining: () => Math.max((total ?? Infinity) - spent, 0) },
    });
    removeChance();
    script()
      .then((value) => JSON.parse(JSON.stringify(value) ?? "null"))
      .then(
        (value) => ({ Ok: value }),
        (error) => ({ Err: asText(describe(error)) }),
      )
      .then((outcome) => {
        end = outcome;
      });
  };

  /** @type {(number: number, outcome: string, spentSoFar: number) => void} */
  const settle = (number, outcome, spentSoFar) => {
    const { Ok, Err } = JSON.parse(outcome);
    spent = spentSoFar;
    if (Err === undefined) waiting.get(number)?.resolve(Ok);
    else waiting.get(number)?.reject(new Error(`step ${number} failed: ${Err}`));
    waiting.delete(number);
  };

  const take = () => {
    const isStuck = !end && waiting.size === 0;
    return JSON.stringify({
      said: said.splice(0),
      end: isStuck ? { Err: "the script waits for what can never happen" } : end,
    });
  };
  return { start, settle, take };
}
