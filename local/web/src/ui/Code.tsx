import { memo, type ReactNode, useEffect, useState } from "react";

/** Longer code stays plain: colouring it would block the page for over 50 ms. */
const MAX_HIGHLIGHTED_CHARS = 12_000;

let highlight: ((code: string, language: string) => ReactNode) | undefined;

export const Code = memo(({ code, language }: { code: string; language?: string }) => {
  const [, setLoaded] = useState(!!highlight);
  useEffect(() => {
    if (highlight || !language) return;
    import("./highlight").then((loaded) => {
      highlight = loaded.highlight;
      setLoaded(true);
    });
  }, [language]);
  return (
    <code>{highlight && language && code.length <= MAX_HIGHLIGHTED_CHARS ? highlight(code, language) : code}</code>
  );
});
