import { indentWithTab } from "@codemirror/commands";
import { HighlightStyle, indentUnit, LanguageDescription, syntaxHighlighting } from "@codemirror/language";
import { languages } from "@codemirror/language-data";
import { Annotation, EditorState, StateEffect } from "@codemirror/state";
import { keymap } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import { basicSetup, EditorView } from "codemirror";
import { useEffect, useEffectEvent, useRef } from "react";
import { fileName } from "../text/format";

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

interface Props {
  path: string;
  text: string;
  onEdit: (text: string) => void;
  onSave: () => void;
}

export function CodeEditor({ path, text, onEdit, onSave }: Props) {
  const parent = useRef<HTMLDivElement>(null);
  const editor = useRef<EditorView>(null);
  const edited = useEffectEvent(onEdit);
  const saveAndStop = useEffectEvent(() => {
    onSave();
    return true;
  });
  const initial = useEffectEvent(() => text);
  // Any CR that is left belongs to a file of mixed line ends, which must be saved as it was.
  const hasReturns = text.includes("\r");

  useEffect(() => {
    const doc = initial();
    const view = new EditorView({
      parent: parent.current as HTMLElement,
      doc,
      extensions: [
        keymap.of([{ key: "Mod-s", run: saveAndStop }, indentWithTab]),
        basicSetup,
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

  return <div className="code-editor" ref={parent} />;
}
