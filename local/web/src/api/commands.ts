// Each command with its fields and its answer. The fields come from the Rust types.

import type * as T from "./types";

type Command = T.MachineCommand | T.TalkCommand | T.CatalogCommand | T.BrowseCommand | T.PhasedCommand;
type Without<Union, Field extends PropertyKey> = Union extends unknown ? Partial<Omit<Union, Field>> : never;

export type Name = Command["command"];

/** A field that is left out takes its default. `ssh_config` is the one with which a workspace was first reached. */
export type Fields<N extends Name> = Without<Extract<Command, { command: N }>, "command"> & {
  ssh_config?: string | null;
};

interface Answers {
  answer: T.ConversationId | null;
  artifact_file: T.ArtifactFile;
  branch: T.Branched;
  change: T.Opened;
  changes: T.TurnChanges[];
  complete_path: string[];
  connect: T.Connected;
  conversation: T.View;
  costs: T.Costs;
  diff: T.FileReport;
  dispatch: T.Dispatched;
  draft: T.View;
  fork: T.View;
  hosts: T.KnownHost[];
  image: T.Image;
  jobs: T.JobList;
  known_addresses: string[];
  list_folder: T.Folder;
  make_level_folder: T.ShownFolder;
  offered_models: string[];
  open_preview: string;
  open_project: T.Project;
  phased_task: T.TaskDetails;
  preset_view: T.PresetView;
  presets: T.Preset[];
  providers: T.ProviderSummary[];
  read_file: T.OpenedFile;
  save_file: T.FileVersion;
  search: T.ConversationId[];
  terminal: T.Exit;
  test_server: T.Report;
  ticket: T.MachineTicket;
  uncommitted: T.ChangeSet;
  undo: T.FileReport;
  redo: T.FileReport;
  web_settings: T.WebSummary;
}

export type Answer<N extends Name> = N extends keyof Answers ? Answers[N] : unknown;

/** The fields that say which machine a command is for. */
export const on = ({ host, ssh_config }: T.MachineRef) => ({ host, ssh_config });
