// The model's own list of steps, for as long as one is left to do.

import { Circle, CircleCheck, CircleDot, ListTodo, type LucideIcon } from "lucide-react";
import { useEffect, useRef } from "react";
import type { TodoStatus } from "../api/types";
import { visible } from "../text/format";
import { type Text, t } from "../text/translate";
import { Fold } from "../timeline/Fold";
import { useView } from "./store";

const STATUSES: Record<TodoStatus, { icon: LucideIcon; label: Text }> = {
  pending: { icon: Circle, label: "Not started" },
  in_progress: { icon: CircleDot, label: "In progress" },
  completed: { icon: CircleCheck, label: "Completed" },
};

export function Todos() {
  const todos = useView(({ todos }) => todos);
  const hasCard = useView(({ cards }) => cards.length > 0);
  const left = todos.filter(({ status }) => status !== "completed");
  const current = left.find(({ status }) => status === "in_progress") ?? left[0];
  if (!current) return null;
  const head = (
    <>
      <b>{t("{done} of {count} done", { done: todos.length - left.length, count: todos.length })}</b>
      <span className="clip grow">{visible(current.content)}</span>
    </>
  );
  return (
    <section className="todos" aria-label={t("To-do list")}>
      {/* A card needs the room. What the user chooses holds for every list. */}
      <Fold of={Todos} icon={ListTodo} head={head} startsOpen={!hasCard}>
        <Steps current={todos.indexOf(current)} />
      </Fold>
    </section>
  );
}

function Steps({ current }: { current: number }) {
  const todos = useView(({ todos }) => todos);
  const list = useRef<HTMLUListElement>(null);
  useEffect(() => {
    list.current?.children[current]?.scrollIntoView({ block: "nearest" });
  }, [current]);
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard must be able to reach it
    <ul ref={list} tabIndex={0}>
      {todos.map(({ content, status }, at) => {
        const { icon: Icon, label } = STATUSES[status];
        return (
          <li key={at} data-status={status}>
            <Icon role="img" aria-label={t(label)} /> <span className="prose">{visible(content)}</span>
          </li>
        );
      })}
    </ul>
  );
}
