// Markdown becomes React elements and never HTML, so nothing that a model writes can run or load anything.

import { decodeHTMLStrict } from "entities/decode";
import { Lexer, type MarkedToken, type Token, type Tokens } from "marked";
import { createElement, Fragment, memo, type ReactNode, useRef } from "react";
import { t } from "../text/translate";
import { Code } from "./Code";
import { CopyButton, Preformatted } from "./controls";
import { OpenPlace, PlaceLink, wholeMention, withPlaceLinks } from "./PlaceLink";

/** Longer text is shown as it is. */
const MAX_CHARS = 200_000;

export const Markdown = memo(({ text }: { text: string }) => <div className="markdown">{blocks(parse(text))}</div>);

/** For a reply that is arriving: only its last blocks are parsed again. */
export function GrowingMarkdown({ text }: { text: string }) {
  const settled = useRef({ text: "", tokens: [] as Token[] });
  if (!text.startsWith(settled.current.text)) settled.current = { text: "", tokens: [] };
  const fresh = parse(text.slice(settled.current.text.length));
  const tokens = [...settled.current.tokens, ...fresh];
  const done = fresh.slice(0, -3);
  settled.current = {
    text: settled.current.text + done.map(({ raw }) => raw).join(""),
    tokens: [...settled.current.tokens, ...done],
  };
  return <div className="markdown">{blocks(tokens)}</div>;
}

function parse(text: string): Token[] {
  const plain = [{ type: "html", raw: text, text, block: true }];
  try {
    return text.length > MAX_CHARS ? plain : Lexer.lex(text, { gfm: true, breaks: true });
  } catch {
    // Nesting can be deeper than the stack.
    return plain;
  }
}

const Block = memo(({ token }: { token: Token }) => element(token as MarkedToken));

const blocks = (tokens: Token[]) => tokens.map((token, at) => <Block key={at} token={token} />);

const inner = (tokens: Token[] = []) =>
  tokens.map((token, at) => <Fragment key={at}>{element(token as MarkedToken)}</Fragment>);

function element(token: MarkedToken): ReactNode {
  switch (token.type) {
    case "paragraph":
      return <p>{inner(token.tokens)}</p>;
    case "heading":
      return createElement(`h${Math.min(token.depth + 1, 6)}`, null, inner(token.tokens));
    case "blockquote":
    case "strong":
    case "em":
    case "del":
      return createElement(token.type, null, inner(token.tokens));
    case "br":
    case "hr":
      return createElement(token.type);
    case "list":
      return createElement(token.ordered ? "ol" : "ul", { start: token.start || undefined }, inner(token.items));
    case "list_item":
      return <li className={token.task ? "task" : undefined}>{inner(token.tokens)}</li>;
    case "checkbox":
      return token.checked ? "☑ " : "☐ ";
    case "code":
      return (
        <div className="code-block">
          <Preformatted>
            <Code code={token.text} language={token.lang?.split(/\s/)[0]} />
          </Preformatted>
          <CopyButton text={token.text} />
        </div>
      );
    case "codespan": {
      const mention = !token.text.includes(" ") && wholeMention(token.text);
      return (
        <code>{mention ? <PlaceLink mention={mention}>{token.text}</PlaceLink> : withPlaceLinks(token.text)}</code>
      );
    }
    case "link":
      return <Link href={token.href}>{inner(token.tokens)}</Link>;
    case "image":
      return <Link href={token.href}>{t("Image: {name}", { name: token.text || token.href })}</Link>;
    case "table":
      return <Table table={token} />;
    case "text":
      return token.tokens ? inner(token.tokens) : withPlaceLinks(decodeHTMLStrict(token.text));
    case "escape":
      return token.text;
    case "html":
      return token.block ? <p className="verbatim">{token.raw.trimEnd()}</p> : token.raw;
    default:
      return null;
  }
}

function Link({ href, children }: { href: string; children: ReactNode }) {
  const label = <OpenPlace value={null}>{children}</OpenPlace>;
  const mention = wholeMention(href);
  if (mention) return <PlaceLink mention={mention}>{label}</PlaceLink>;
  if (!/^(https?:\/\/|mailto:)/i.test(href)) return <span title={href}>{children}</span>;
  return (
    <a href={href} title={href} target="_blank" rel="noopener noreferrer">
      {label}
    </a>
  );
}

function Table({ table }: { table: Tokens.Table }) {
  const row = (cells: Tokens.TableCell[], key?: number) => (
    <tr key={key}>
      {cells.map(({ header, align, tokens }, at) =>
        createElement(header ? "th" : "td", { key: at, style: { textAlign: align ?? "left" } }, inner(tokens)),
      )}
    </tr>
  );
  return (
    <table>
      <thead>{row(table.header)}</thead>
      <tbody>{table.rows.map(row)}</tbody>
    </table>
  );
}
