import { MessageCircleQuestionMark } from "lucide-react";
import type { Answer, Question } from "../api/types";
import { useEntered } from "../state/useEntered";
import { t } from "../text/translate";
import { Form } from "../ui/controls";
import { answersOf, type Chosen } from "./entered";
import { CardBody, ClosableCard } from "./parts";

export function QuestionsCard({
  id,
  questions,
  answer,
}: {
  id: string;
  questions: Question[];
  answer: (answer: Answer) => void;
}) {
  const [chosen, setChosen] = useEntered<Chosen[]>(
    id,
    questions.map(() => ({ labels: [], own: "" })),
  );
  const answers = answersOf(chosen);
  return (
    <ClosableCard
      icon={MessageCircleQuestionMark}
      title={t("Questions")}
      close={() => answer({ decision: "deny", reason: null })}
    >
      <Form onSubmit={() => answer({ decision: "answers", answers })}>
        <CardBody>
          {questions.map((question, at) => (
            <Choices
              key={at}
              name={`question-${at}`}
              question={question}
              chosen={chosen[at] as Chosen}
              choose={(next) => setChosen(chosen.with(at, next))}
            />
          ))}
        </CardBody>
        <footer>
          <button type="submit" className="primary" disabled={answers.some((given) => given.length === 0)}>
            {t("Answer")}
          </button>
        </footer>
      </Form>
    </ClosableCard>
  );
}

interface Props {
  name: string;
  question: Question;
  chosen: Chosen;
  choose: (chosen: Chosen) => void;
}

function Choices({
  name,
  question: { question, header, options, multiSelect },
  chosen: { labels, own },
  choose,
}: Props) {
  const toggle = (label: string) => {
    const toggled = labels.includes(label) ? labels.filter((other) => other !== label) : [...labels, label];
    choose(multiSelect ? { labels: toggled, own } : { labels: [label], own: "" });
  };
  const preview = options.findLast(({ label }) => labels.includes(label))?.preview;
  return (
    <fieldset>
      <legend>
        {header && <span className="badge">{header}</span>} {question}
      </legend>
      {options.map(({ label, description }) => (
        <label key={label} className="row">
          <input
            type={multiSelect ? "checkbox" : "radio"}
            name={name}
            checked={labels.includes(label)}
            onChange={() => toggle(label)}
          />
          <span>
            {label} <small>{description}</small>
          </span>
        </label>
      ))}
      {preview && <pre>{preview}</pre>}
      <input
        aria-label={t("Your own answer")}
        placeholder={t("Your own answer")}
        value={own}
        onChange={(event) => choose({ labels: multiSelect ? labels : [], own: event.target.value })}
      />
    </fieldset>
  );
}
