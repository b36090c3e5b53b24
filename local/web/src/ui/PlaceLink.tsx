// `path:line` in a text, as a way into the editor.

import { createContext, type ReactNode, use } from "react";

export interface Mention {
  path: string;
  /** Both count from 1. */
  line: number;
  column: number;
}

/** Where this is absent, a mention stays text. */
export const OpenPlace = createContext<((mention: Mention) => void) | null>(null);

/** The bounds keep the search short in a long run of letters. */
const MENTION = /(?<![\w./~@:-])((?:[A-Za-z]:\\)?[\w./\\~@-]{1,300}):(\d{1,7})(?::(\d{1,5})|[-–]\d{1,7})?(?!\w)/g;
const WHOLE_MENTION = /^(.{1,300}?)(?::|#L)(\d{1,7})(?::(\d{1,5})|[-–]L?\d{1,7})?$/;
const LOOKS_LIKE_A_FILE = /\.[A-Za-z]\w*$|[/\\]\w|(?:Make|Docker)file$/;
const LOOKS_LIKE_A_SERVER = /:\/\/|^[^/]*\.(?:com|org|net|io|dev|test|local|internal)$/;

function mentionOf([, path = "", line, column = "1"]: string[]): Mention | null {
  const isAFile = LOOKS_LIKE_A_FILE.test(path) && !LOOKS_LIKE_A_SERVER.test(path);
  return isAFile ? { path, line: Number(line), column: Number(column) } : null;
}

/** For a link's address or a span of code, whose path may hold any character. */
export function wholeMention(text: string) {
  const match = WHOLE_MENTION.exec(text);
  return match && mentionOf(match);
}

export function PlaceLink({ mention, children }: { mention: Mention; children: ReactNode }) {
  const open = use(OpenPlace);
  if (!open) return children;
  return (
    <button type="button" className="place" title={`${mention.path}:${mention.line}`} onClick={() => open(mention)}>
      {children}
    </button>
  );
}

export function withPlaceLinks(text: string): ReactNode {
  const parts: ReactNode[] = [];
  let end = 0;
  for (const match of text.includes(":") ? text.matchAll(MENTION) : []) {
    const mention = mentionOf(match);
    if (!mention) continue;
    parts.push(
      text.slice(end, match.index),
      <PlaceLink key={match.index} mention={mention}>
        {match[0]}
      </PlaceLink>,
    );
    end = match.index + match[0].length;
  }
  return end === 0 ? text : [...parts, text.slice(end)];
}
