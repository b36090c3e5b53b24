// What runs inside the page, to find and handle its elements.

const USUAL_STYLES = [
  "display",
  "position",
  "color",
  "background-color",
  "font-family",
  "font-size",
  "margin",
  "padding",
];
const TYPED_INPUTS = ["text", "search", "email", "url", "tel", "password", "number"];

/** @param {string} selector */
function find(selector) {
  const element = document.querySelector(selector);
  if (!element) throw new Error(`no element matches ${selector}`);
  return element;
}

/** @type {(element: Element, ...kinds: string[]) => void} */
function announce(element, ...kinds) {
  for (const kind of kinds) element.dispatchEvent(new Event(kind, { bubbles: true }));
}

export const nextFrame = () => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));

export async function describeScreen() {
  await nextFrame();
  const scheme = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  return `The screen is ${screen.width}×${screen.height}, ${scheme}${navigator.maxTouchPoints ? ", with touch" : ""}.`;
}

/** @type {(selector: string, styles: string[]) => object} */
export function inspect(selector, styles) {
  const element = find(selector);
  const { x, y, width, height } = element.getBoundingClientRect();
  const computed = getComputedStyle(element);
  const valueOfStyle = (/** @type {string} */ name) =>
    computed.getPropertyValue(name) || Reflect.get(computed, name) || "";
  return {
    tag: element.localName,
    matches: document.querySelectorAll(selector).length,
    // biome-ignore lint/performance/useDomNodeTextContent: the text as it is shown is what is wanted
    text: (element instanceof HTMLElement ? element.innerText : (element.textContent ?? ""))
      .slice(0, 2000)
      .toWellFormed(),
    value: Reflect.get(element, "value"),
    box: { x, y, width, height },
    styles: Object.fromEntries((styles.length > 0 ? styles : USUAL_STYLES).map((name) => [name, valueOfStyle(name)])),
  };
}

/** @param {string} selector */
export function aimAt(selector) {
  const element = find(selector);
  element.scrollIntoView({ block: "center", inline: "center", behavior: "instant" });
  const box = element.getClientRects()[0];
  if (!box?.width || !box.height) throw new Error(`${selector} is not visible`);
  if (element.matches(":disabled")) throw new Error(`${selector} is disabled`);
  const point = { x: box.x + box.width / 2, y: box.y + box.height / 2 };
  const above = document.elementFromPoint(point.x, point.y);
  const isReached = !above || element.contains(above) || above.closest("label")?.control === element;
  if (!isReached) throw new Error(`${selector} is covered by ${above.outerHTML.split(">")[0]?.slice(0, 200)}>`);
  return point;
}

/** True if the value is yet to be typed. @type {(selector: string, value: string) => boolean} */
export function beginFilling(selector, value) {
  const element = find(selector);
  const isInput = element instanceof HTMLInputElement;
  if (element.matches(":disabled, [readonly]")) throw new Error(`${selector} is disabled or read-only`);
  if (element instanceof HTMLSelectElement) {
    const options = [...element.options];
    const option = options.find((one) => one.value === value) ?? options.find((one) => one.label === value);
    if (!option) throw new Error(`${selector} has no such option, only: ${options.map((one) => one.value).join(", ")}`);
    option.selected = true;
  } else if (isInput && ["checkbox", "radio"].includes(element.type)) {
    if (element.checked !== !["false", "off", ""].includes(value)) element.click();
    return false;
  } else if (isInput && !TYPED_INPUTS.includes(element.type)) {
    // React ignores a value that is set through the element's own property.
    Reflect.set(HTMLInputElement.prototype, "value", value, element);
  } else if (element instanceof HTMLElement && element.matches(":read-write")) {
    element.focus();
    if (!document.activeElement?.contains(element) || document.activeElement === document.body)
      throw new Error(`${selector} can't be focused; it may be hidden`);
    if (isInput || element instanceof HTMLTextAreaElement) element.select();
    else getSelection()?.selectAllChildren(element);
    if (value === "") document.execCommand("delete");
    return value !== "";
  } else throw new Error(`${selector} is no field`);
  announce(element, "input", "change");
  return false;
}

/** A person's typing ends in this event only once they leave the field. */
export function endFilling() {
  if (document.activeElement?.matches(":read-write")) announce(document.activeElement, "change");
  return nextFrame();
}

/** @type {(selector: string, name: string, type: string, base64: string) => void} */
export function upload(selector, name, type, base64) {
  const input = find(selector);
  if (!(input instanceof HTMLInputElement) || input.type !== "file") throw new Error(`${selector} is no file input`);
  const files = new DataTransfer();
  files.items.add(new File([Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0))], name, { type }));
  input.files = files.files;
  announce(input, "input", "change");
}
