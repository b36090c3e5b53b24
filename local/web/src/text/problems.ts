// The engine's failures that have a code, in the user's language and in terms of the page.

import type { ModelFault, Problem, Thing } from "../api/types";
import { dollars } from "./format";
import { language, type Text, t } from "./translate";

const THINGS: Record<Thing, Text> = {
  conversation: "conversation",
  project: "project",
  task: "task",
  background_task: "task",
  dev_server: "dev server",
  rule: "rule",
  provider: "provider",
  preset: "preset",
  branch: "branch",
};

const MODEL_FAULTS: Record<ModelFault, Text> = {
  bad_key: "{model} refused the key. Set another under Models and providers.",
  quota_spent: "The credit or the quota for {model} is spent.",
  too_long: "The conversation is too long for {model}.",
  unavailable: "{model} did not answer.",
  refused: "{model} refused the request.",
};

export function wordingOf(problem: Problem): string {
  switch (problem.code) {
    case "unreachable":
      return t("{machine} can't be reached: {cause}", problem);
    case "login_refused":
      return t("The login to {machine} failed: {cause}", problem);
    case "needs_login":
      return t("{machine} needs a login. Choose Connect in its project's menu.", problem);
    case "no_model":
      return t("No model is set up yet.");
    case "no_key":
      return t("{provider} needs an API key, and {place} is not set.", problem);
    case "no_key_in_keyring":
      return t("The keyring has no key for {provider}.", problem);
    case "no_keyring":
      return t("This machine has no keyring. Choose another way to keep the key.");
    case "no_address":
      return t("{provider} needs its address.", problem);
    case "unlisted_model":
      return t("{provider} does not list {model}. Add it there first.", {
        provider: problem.provider,
        model: problem.model,
      });
    case "model_failed": {
      // The engine's advice is worth more than a headline, to whoever reads English.
      const isAsItIs = language() === "en" && problem.fault !== "bad_key";
      return isAsItIs
        ? `${problem.model}: ${problem.advice}`
        : `${t(MODEL_FAULTS[problem.fault], problem)}\n${problem.said}`;
    }
    case "name_in_use":
      return t("There is a {kind} called {name} already. Choose another name.", {
        kind: t(THINGS[problem.kind]),
        name: problem.name,
      });
    case "missing":
      return t("That {kind} no longer exists.", { kind: t(THINGS[problem.kind]) });
    case "turn_is_running":
      return t("A turn is running. Stop it, or wait for it to end.");
    case "tasks_are_running":
      return t("These are still running: {names}. Stop them in the Tasks panel first.", {
        names: problem.tasks.join(", "),
      });
    case "subagent_takes_no_messages":
      return t("A subagent takes no messages. Fork its transcript to talk about its work.");
    case "phase_has_ended":
      return t("This phase has ended. Fork its transcript to talk about its work.");
    case "belongs_to_a_task":
      return t("This transcript is deleted with its task, on the task board.");
    case "card_waits":
      return t("A call waits for your approval.");
    case "card_is_closed":
      return t("That card has been answered already, or its turn has ended.");
    case "not_queued":
      return t("That message has left the queue.");
    case "broken_entries":
      return [
        ...problem.entries.map(({ name, cause }) => t("{name} can't be used: {cause}", { name, cause })),
        t("Mend it, or change the selection in the conversation settings."),
      ].join("\n");
    case "project_has_conversations":
      return t("{project} still has conversations ({count}). Delete those first.", problem);
    case "task_is_unfinished":
      return t("The task has not ended. Cancel it, or wait for it.");
    case "budget_is_spent":
      return t("{cost} has been spent already. Give a budget above that.", { cost: dollars(problem.usd) });
    case "changed_since":
      return t("{path} on {machine} has changed since you read it.", problem);
    case "exists":
      return t("{path} exists already on {machine}.", problem);
    case "no_repository":
      return t("{folder} is not in a Git repository that has a commit.", problem);
    case "git_failed":
      return `${t("Git could not {verb} on {machine}:", problem)}\n${problem.said}`;
    case "git_has_moved":
      return t("The branch or its files have changed meanwhile. Look at them again.");
    case "no_remote":
      return t("This repository has no remote to push {branch} to.", problem);
    case "merge_conflict":
      return t(
        "Nothing was merged, since these conflict with {target}: {names}. Ask the model to merge {target} into the worktree, and finish again.",
        {
          target: problem.target,
          names: problem.files.join(", "),
        },
      );
    case "inner_repositories":
      return t(
        "Nothing was merged. A repository inside a worktree must be a submodule, with its work committed and pushed: {names}",
        { names: problem.names.join(", ") },
      );
    case "ignored_file_in_the_way":
      return t(
        "Nothing was merged, since that would replace the project's ignored file {name}. Move that away first.",
        problem,
      );
    case "git_is_busy":
      return t("A merge is under way in {folder}. Finish that first.", problem);
    case "draft_holds_work":
      return t("The draft's worktree {branch} holds work. Finish that, or send the draft's first message.", problem);
    case "not_trusted":
      return t(
        "{machine} is not trusted with conversations. Add controller = true under [hosts.{table}] in config.toml.",
        problem,
      );
    case "in_the_way":
      return [t("It stays where it is. These are in the way:"), ...problem.obstacles.map((text) => `• ${text}`)].join(
        "\n",
      );
    case "moving":
    case "turn_has_moved":
      return t("It is in the middle of a move, and goes on once its host answers.");
  }
}
