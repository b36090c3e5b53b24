import { indentWithTab } from "@codemirror/commands";
import { HighlightStyle, indentUnit, LanguageDescription, syntaxHighlighting } from "@codemirror/language";
import { languages } from "@codemirror/language-data";
import { lintGutter, openLintPanel, setDiagnostics } from "@codemirror/lint";
import { Annotation, EditorState, StateEffect } from "@codemirror/state";
import { keymap, scrollPastEnd } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import { basicSetup, EditorView } from "codemirror";
import { type Ref, useEffect, useEffectEvent, useImperativeHandle, useRef } from "react";
import type { Position } from "../../api/types";
import { fileName } from "../../text/format";
import { t } from "../../text/translate";
import { isMac } from "../../ui/keys";
import { toast } from "../../ui/Toasts";
import { currentOffset, diagnosticsIn, savedPosition } from "./positions";
import type { Check } from "./useLanguageServer";

/** The same classes as code in a reply, so that one style sheet colours both. */
const colours = HighlightStyle.define([
  { tag: tags.keyword, class: "hljs-keyword" },
  { tag: [tags.string, tags.regexp], class: "hljs-string" },
  { tag: [tags.number, tags.bool, tags.atom], class: "hljs-number" },
  { tag: [tags.comment, tags.meta], class: "hljs-comment" },
  { tag: [tags.function(tags.variableName), tags.function(tags.propertyName), tags.heading], class: "hljs-title" },
  { tag: [tags.typeName, tags.className, tags.tagName], class: "hljs-type" },
]);

const fromDisk = Annotation.define();

/** Positions are those of the saved text, here and in the props. */
export interface EditorHandle {
  goTo: (position: Position) => void;
  listProblems: () => void;
}

interface Props {
  ref: Ref<EditorHandle>;
  path: string;
  text: string;
  /** The text on disk. */
  saved: string;
  check?: Check;
  onEdit: (text: string) => void;
  onSave: () => void;
  onFindDefinition: (position: Position) => void;
}

export function CodeEditor({ ref, path, text, saved, check, onEdit, onSave, onFindDefinition }: Props) {
  const parent = useRef<HTMLDivElement>(null);
  const editor = useRef<EditorView>(null);
  const edited = useEffectEvent(onEdit);
  const saveAndStop = useEffectEvent(() => {
    onSave();
    return true;
  });
  const findDefinition = useEffectEvent(({ state }: EditorView) => {
    const position = savedPosition(state, saved, state.selection.main.head);
    if (position) onFindDefinition(position);
    else toast(t("Save the file first: the language server has not seen this text."));
    return true;
  });
  // Without a server, such a click adds a cursor. Until the first check has come, there may be one.
  const followClick = useEffectEvent((event: MouseEvent, view: EditorView) => {
    const asksForDefinition = event.button === 0 && (isMac ? event.metaKey : event.ctrlKey);
    if (!asksForDefinition || check?.is_running === false) return false;
    view.dispatch({ selection: { anchor: view.posAtCoords(event, false) } });
    view.focus();
    return findDefinition(view);
  });
  const initial = useEffectEvent(() => text);
  // Any CR that is left belongs to a file of mixed line ends, which must be saved as it was.
  const hasReturns = text.includes("\r");
  const isSaved = text === saved;

  useEffect(() => {
    const doc = initial();
    const view = new EditorView({
      parent: parent.current as HTMLElement,
      doc,
      extensions: [
        keymap.of([{ key: "Mod-s", run: saveAndStop }, { key: "F12", run: findDefinition }, indentWithTab]),
        EditorView.domEventHandlers({ mousedown: followClick }),
        lintGutter(),
        // So that a definition near the end can be centred too.
        scrollPastEnd(),
        basicSetup,
        EditorState.phrases.of({ Diagnostics: t("Problems"), "No diagnostics": t("No problems"), close: t("Close") }),
        syntaxHighlighting(colours),
        indentUnit.of(/^(\t| {2,4})(?=\S)/m.exec(doc)?.[0] ?? "  "),
        hasReturns ? EditorState.lineSeparator.of("\n") : [],
        EditorView.contentAttributes.of({ "aria-label": fileName(path), tabindex: "0" }),
        EditorView.updateListener.of(({ docChanged, transactions, state }) => {
          if (docChanged && !transactions.some((change) => change.annotation(fromDisk))) edited(state.doc.toString());
        }),
      ],
    });
    editor.current = view;
    LanguageDescription.matchFilename(languages, fileName(path))
      ?.load()
      .then((language) => view.dispatch({ effects: StateEffect.appendConfig.of(language) }));
    return () => view.destroy();
  }, [path, hasReturns]);

  useEffect(() => {
    const view = editor.current as EditorView;
    if (view.state.doc.toString() === text) return;
    const selection = { anchor: Math.min(view.state.selection.main.anchor, text.length) };
    view.dispatch({
      changes: { from: 0, to: view.state.doc.length, insert: text },
      selection,
      annotations: fromDisk.of(true),
    });
  }, [text]);

  // The editor moves the marks along as the user types. They are placed anew when its whole text may have been replaced.
  useEffect(() => {
    const view = editor.current as EditorView;
    view.dispatch(setDiagnostics(view.state, check ? diagnosticsIn(view.state, check.text, check.problems) : []));
  }, [check, saved, isSaved, hasReturns]);

  useImperativeHandle(ref, () => ({
    goTo(position) {
      const view = editor.current as EditorView;
      const anchor = currentOffset(view.state, saved, position);
      view.dispatch({ selection: { anchor }, effects: EditorView.scrollIntoView(anchor, { y: "center" }) });
      view.focus();
    },
    listProblems: () => openLintPanel(editor.current as EditorView),
  }));

  return <div className="code-editor" ref={parent} />;
}
