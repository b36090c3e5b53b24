import { toJsxRuntime } from "hast-util-to-jsx-runtime";
import { common, createLowlight } from "lowlight";
import type { ReactNode } from "react";
import * as runtime from "react/jsx-runtime";

const lowlight = createLowlight(common);

export function highlight(code: string, language: string): ReactNode {
  return lowlight.registered(language) ? toJsxRuntime(lowlight.highlight(language, code), runtime) : code;
}
