// What has been entered in cards. None of it is lost when a card closes in another way than by its own answer.

import type { Card, View } from "../api/types";
import { enteredIn, forgetEntered } from "../state/useEntered";

export interface Chosen {
  labels: string[];
  own: string;
}

export const answersOf = (chosen: Chosen[]) => chosen.map(({ labels, own }) => [...labels, own.trim()].filter(Boolean));

function textIn(card: Card) {
  if (card.kind !== "questions") return enteredIn<string>(card.id)?.trim() ?? "";
  return answersOf(enteredIn<Chosen[]>(card.id) ?? [])
    .flat()
    .join(", ");
}

/** The cards whose entries are on their way to the controller. */
const sent = new Set<string>();

export async function whileSending<Result>(card: string | undefined, send: () => Promise<Result>) {
  if (card) sent.add(card);
  try {
    return await send();
  } catch (error) {
    if (card) sent.delete(card);
    throw error;
  }
}

/** A message closes the card of questions, and takes along what was chosen there. */
export function chosenIn({ cards }: View) {
  const card = cards.find(({ kind }) => kind === "questions")?.id;
  return { card, answers: answersOf((card && enteredIn<Chosen[]>(card)) || []) };
}

/** For a card that has closed. Empty if nothing was entered, or that was sent. */
export function takeLeftover(card: Card) {
  const text = sent.delete(card.id) ? "" : textIn(card);
  forgetEntered(card.id);
  return text;
}
