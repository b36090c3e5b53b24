// Written from the Rust types by `cargo test -p mework-protocol`.

export type Commands = {
shutdown: { fields: { only_if_idle: boolean, }, answer: boolean },
open_page: { fields: { workspaces: Array<string>, conversation?: string, }, answer: string },
hosts: { fields: Record<symbol, never>, answer: Array<KnownHost> },
watch_links: { fields: Record<symbol, never>, answer: null },
connect: { fields: { host: Machine, }, answer: Connected },
disconnect: { fields: { host: Machine, uninstall: boolean, }, answer: string },
await_disconnect: { fields: { host: Machine, }, answer: null },
logs: { fields: { host: Machine, after: number | null, }, answer: LogText },
doctor: { fields: { host: Machine | null, }, answer: Array<Check> },
tool: { fields: { workspace: string, name: string, arguments: string, }, answer: CallResult },
ticket: { fields: { host: Machine, }, answer: MachineTicket },
start: { fields: { host: Machine, job: unknown, releases: boolean, }, answer: null },
attach: { fields: { host: Machine, attach: unknown, start: unknown,
/**
 * Release the job when the client leaves, if it has been sent the job's end by then.
 */
releases: boolean, }, answer: null },
jobs: { fields: { host: Machine | null, }, answer: JobList },
signal: { fields: { host: Machine, job: RequestId, signal: Signal, }, answer: null },
release: { fields: { host: Machine, job: RequestId, }, answer: null },
providers: { fields: Record<symbol, never>, answer: Array<ProviderSummary> },
vendors: { fields: Record<symbol, never>, answer: Array<VendorSummary> },
model: { fields: { model: string | null, }, answer: Model },
test_model: { fields: { model: string, }, answer: Array<Check> },
set_provider: { fields: { name: string, settings: ProviderConfig,
/**
 * Refuse a name that is in use, whose key would otherwise go to the new address.
 */
is_new: boolean, }, answer: null },
remove_provider: { fields: { name: string, }, answer: null },
set_default_model: { fields: { model: string, }, answer: string },
offered_models: { fields: { provider: string, }, answer: Array<string> },
set_model: { fields: { provider: string, model: string, settings: ModelConfig | null, }, answer: null },
web_settings: { fields: Record<symbol, never>, answer: WebSummary },
set_web_settings: { fields: { settings: WebConfig, }, answer: null },
hold_key: { fields: { name: string, key: string, }, answer: null },
store_key: { fields: { name: string, key: string, }, answer: null },
projects: { fields: Record<symbol, never>, answer: Array<Project> },
open_project: { fields: { workspaces: Array<string>, }, answer: Project },
rename_project: { fields: { project: string, name: string, }, answer: Project },
set_default_preset: { fields: { project: string, preset: string | null, }, answer: Project },
remove_project: { fields: { project: string, }, answer: null },
presets: { fields: Record<symbol, never>, answer: Array<Preset> },
preset: { fields: { preset: string, }, answer: Preset },
preset_view: { fields: { preset: string, }, answer: PresetView },
add_preset: { fields: { source: PresetSource, replace: boolean, name: string | null, settings: Panel | null, set: Array<[string, string]>, roles: Array<Role> | null,
/**
 * Where to look for the entries that `set` names, besides the global level.
 */
workspaces: Array<string>,
/**
 * Look in the workspaces of every project instead.
 */
in_every_project: boolean, template: TemplateEdit | null, }, answer: Preset },
change_preset: { fields: { preset: string, name: string | null, settings: Panel | null, set: Array<[string, string]>, roles: Array<Role> | null,
/**
 * Where to look for the entries that `set` names, besides the global level.
 */
workspaces: Array<string>,
/**
 * Look in the workspaces of every project instead.
 */
in_every_project: boolean, template: TemplateEdit | null, }, answer: Preset },
remove_preset: { fields: { preset: string, }, answer: null },
export_preset: { fields: { preset: string, }, answer: string },
conversations: { fields: Record<symbol, never>, answer: Array<ListedRecord> },
watch_directory: { fields: Record<symbol, never>, answer: null },
search: { fields: { text: string, }, answer: Array<ConversationId> },
find_messages: { fields: { text: string, }, answer: SearchResults },
conversation: { fields: { conversation: string, tail: number | null, }, answer: View },
sandboxes: { fields: { conversation: string, }, answer: Array<MachineSandbox> },
image: { fields: { reference: string, }, answer: Image },
draft: { fields: { project: string, from: DraftFrom, }, answer: View },
open: { fields: { tail: number | null,
/**
 * Continue this one, or the one that it was handed off to.
 */
conversation: string | null,
/**
 * Continue the latest one of the project that `workspaces` make.
 */
latest: boolean,
/**
 * For a conversation that exists, these are added to those that it has.
 */
workspaces: Array<string>,
/**
 * For a new conversation, the default is its project's.
 */
preset: string | null, model: string | null, security: Level | null, effort: Effort | null, plan: boolean,
/**
 * Entries of the catalog to select: ids, or `KIND:NAME`.
 */
uses: Array<string>, allow: Array<Rule>, deny: Array<Rule>,
/**
 * A message follows at once, so its turn's files are read while the folders are opened.
 */
sends_at_once: boolean,
/**
 * For the first workspace of a conversation that has had no turn.
 */
worktree: NewWorktree | null, }, answer: Opened },
change: { fields: { conversation: string, preset: string | null,
/**
 * Keys and their values. `tools.GROUP` stands for each tool of a group.
 */
set: Array<[string, string]>, roles: Array<Role> | null, }, answer: Opened },
remove_workspace: { fields: { conversation: string, number: number, }, answer: null },
rename: { fields: { conversation: string, title: string, }, answer: null },
edit: { fields: { conversation: string, } & ({ "action": "insert", before: number | null, message: Written, } | { "action": "replace", entry: number, message: Written, } | { "action": "reword", entry: number, text: string, } | { "action": "delete", entry: number, }), answer: number },
fork: { fields: { conversation: string, entry: number | null, }, answer: View },
branch: { fields: { conversation: string, entry: number, rewind: OnConflict | null, }, answer: Branched },
delete: { fields: { conversation: string, }, answer: null },
compose: { fields: { conversation: string, text: string, images?: Array<Image>, }, answer: null },
send: { fields: { conversation: string, options: TurnOptions,
/**
 * Answer at once instead, with the message's id if it was queued.
 */
detach: boolean,
/**
 * Without text or files, the conversation goes on from where it stands.
 */
message: string | null, attachments: Array<Attachment>,
/**
 * Those of a composer, which are reduced already.
 */
images: Array<Image>,
/**
 * If a turn is running, hand it to that one.
 */
steer: boolean,
/**
 * What had been chosen on a card of questions, which this message closes.
 */
answers: Array<Array<string>>,
/**
 * Ask the model to hand off now.
 */
hand_off: boolean,
/**
 * It was not written in the composer, so what is there stays.
 */
keeps_composer: boolean,
/**
 * Files of the workspaces to attach: each a path in the first, or `NUMBER:PATH`.
 */
mentions: Array<string>, }, answer: SendAnswer },
follow_turn: { fields: { conversation: string, queued: QueueId | null, }, answer: SendAnswer },
steer: { fields: { conversation: string, message: QueueId, }, answer: null },
unqueue: { fields: { conversation: string, message: QueueId, }, answer: null },
queued_text: { fields: { conversation: string, message: QueueId, text: string | null, }, answer: string },
watch: { fields: { conversation: string, after: number | null, }, answer: null },
watch_output: { fields: { conversation: string, of: OutputOf, }, answer: null },
answer: { fields: { conversation: string, card: CardId, answer: Answer, }, answer: ConversationId | null },
stop: { fields: { conversation: string, }, answer: boolean },
leave: { fields: { conversation: string, }, answer: null },
run_command: { fields: { conversation: string, text: string, }, answer: number },
input_history: { fields: Record<symbol, never>, answer: Array<string> },
add_to_input_history: { fields: { text: string, }, answer: null },
stop_task: { fields: { conversation: string, task: string,
/**
 * Also stop a dev server that another conversation started. Otherwise that is only let go.
 */
for_all: boolean, }, answer: null },
open_preview: { fields: { conversation: string, task: string, }, answer: string },
check_file: { fields: { conversation: string, host: Machine, path: HostPath, start: boolean, }, answer: FileCheck },
find_definition: { fields: { conversation: string, host: Machine, path: HostPath, position: Position, }, answer: CodePlace | null },
changes: { fields: { conversation: string, }, answer: Array<TurnChanges> },
diff: { fields: { conversation: string,
/**
 * By default, the latest that changed something and has not been undone.
 */
turn: number | null,
/**
 * Every turn.
 */
all: boolean,
/**
 * Only these files or folders: absolute, or below a workspace.
 */
paths: Array<string>, }, answer: FileReport },
undo: { fields: { conversation: string, on_conflict: OnConflict,
/**
 * By default, the latest that changed something and has not been undone.
 */
turn: number | null,
/**
 * Every turn.
 */
all: boolean,
/**
 * Only these files or folders: absolute, or below a workspace.
 */
paths: Array<string>, }, answer: FileReport },
redo: { fields: { conversation: string, on_conflict: OnConflict,
/**
 * The latest undo of this turn. By default, the latest of any.
 */
turn: number | null,
/**
 * Only these files or folders: absolute, or below a workspace.
 */
paths: Array<string>, }, answer: FileReport },
suggest_commit_message: { fields: { conversation: string, workspace: number, }, answer: string },
worktree: { fields: { conversation: string, }, answer: WorktreeWork | null },
copy_into_worktree: { fields: { conversation: string, patterns: Array<string>, }, answer: Array<string> },
finish_worktree: { fields: { conversation: string, finish: Finish,
/**
 * Of the commit that takes what is not committed. By default, the title.
 */
message: string | null,
/**
 * With that of a [`WorktreeWork`], it goes ahead only if the worktree is still so.
 */
digest: string | null, }, answer: Finished },
rules: { fields: Record<symbol, never>, answer: Array<StoredRule> },
rules_in_force: { fields: { conversation: string, }, answer: RulesInForce },
add_rule: { fields: { conversation: string, rule: string, denies: boolean, in_project: boolean, }, answer: null },
revoke: { fields: { rule: string, }, answer: null },
catalog: { fields: { conversation: string | null, workspaces: Array<string>,
/**
 * What this preset can select from: the workspaces of every project.
 */
preset: string | null, }, answer: Array<Section> },
watch_catalog: { fields: { conversation: string | null, workspaces: Array<string>,
/**
 * What this preset can select from: the workspaces of every project.
 */
preset: string | null, }, answer: null },
delete_entry: { fields: { entry: string, conversation: string | null, workspaces: Array<string>,
/**
 * What this preset can select from: the workspaces of every project.
 */
preset: string | null, }, answer: string },
make_level_folder: { fields: { workspace: number | null,
/**
 * If it is on this machine, open it in the file manager.
 */
show: boolean, conversation: string | null, workspaces: Array<string>,
/**
 * What this preset can select from: the workspaces of every project.
 */
preset: string | null, }, answer: ShownFolder },
test_server: { fields: { entry: string,
/**
 * If it asks for that, sign in with this machine's browser. A notice has the address.
 */
signs_in: boolean, conversation: string | null, workspaces: Array<string>,
/**
 * What this preset can select from: the workspaces of every project.
 */
preset: string | null, }, answer: Report },
sign_out: { fields: { entry: string, conversation: string | null, workspaces: Array<string>,
/**
 * What this preset can select from: the workspaces of every project.
 */
preset: string | null, }, answer: boolean },
set_up: { fields: {
/**
 * Also those that have been answered for: the workspaces', or with none, the global level's.
 */
again: boolean, conversation: string | null, workspaces: Array<string>,
/**
 * What this preset can select from: the workspaces of every project.
 */
preset: string | null, }, answer: SetUp | null },
answer_set_up: { fields: { again: boolean, digest: string, accepts: boolean, conversation: string | null, workspaces: Array<string>,
/**
 * What this preset can select from: the workspaces of every project.
 */
preset: string | null, }, answer: null },
slash_commands: { fields: { conversation: string, }, answer: Array<SlashCommand> },
prompts: { fields: Record<symbol, never>, answer: BuiltInWording },
import: { fields: { workspace: string | null, apply: boolean, }, answer: Import },
offer_tools: { fields: { workspaces: Array<string>, }, answer: Offer },
run_offered_tool: { fields: { workspaces: Array<Workspace>, name: string, arguments: string, }, answer: CallResult },
list_folder: { fields: { host: Machine, path: HostPath, }, answer: Folder },
watch_folders: { fields: { host: Machine, folders: Array<HostPath>, }, answer: null },
read_file: { fields: { host: Machine, path: HostPath, }, answer: OpenedFile },
save_file: { fields: { host: Machine, path: HostPath, text: string, over: FileVersion | null, }, answer: FileVersion },
complete_path: { fields: { host: Machine, folder: HostPath, typed: string, }, answer: Array<string> },
find_in_files: { fields: { host: Machine, folder: HostPath, text: string, }, answer: TextHits },
download_file: { fields: { host: Machine, path: HostPath, }, answer: string },
upload_file: { fields: { host: Machine, path: HostPath, base64: string, replace_in: HostPath | null, }, answer: null },
make_folder: { fields: { host: Machine, path: HostPath, }, answer: null },
move_file: { fields: { host: Machine, from: HostPath, to: HostPath, }, answer: null },
delete_file: { fields: { host: Machine, folder: HostPath, path: HostPath, }, answer: Id },
set_aside: { fields: { host: Machine, folder: HostPath, }, answer: Array<SetAside> },
bring_back: { fields: { host: Machine, folder: HostPath, id: Id, }, answer: null },
git_status: { fields: { host: Machine, folder: HostPath, }, answer: GitStatus | null },
git_stage: { fields: { host: Machine, folder: HostPath, paths: Array<HostPath>, staged: boolean, }, answer: null },
git_discard: { fields: { host: Machine, folder: HostPath, paths: Array<HostPath>, }, answer: Id },
git_commit: { fields: { host: Machine, folder: HostPath, message: string, digest: string | null, }, answer: string },
git_push: { fields: { host: Machine, folder: HostPath, branch: string, }, answer: string },
git_branch: { fields: { host: Machine, folder: HostPath, }, answer: string | null },
uncommitted: { fields: { host: Machine, folder: HostPath, }, answer: ChangeSet },
terminal: { fields: { host: Machine, job: RequestId, start: NewTerminal | null, }, answer: Exit },
workers: { fields: Record<symbol, never>, answer: Array<Worker> },
known_addresses: { fields: Record<symbol, never>, answer: Array<string> },
set_workers: { fields: { worker: string, workspaces: Array<string>,
/**
 * One worker for each workspace: `NAME-1`, `NAME-2` and so on.
 */
each: boolean,
/**
 * Further folders, each with a worker of its own: `NAME-2`, `NAME-3` and so on. No worker moves for these.
 */
also_in: Array<string>, model: string | null, preset: string | null, }, answer: Array<string> },
remove_worker: { fields: { worker: string, }, answer: null },
dispatch: { fields: { task: string,
/**
 * By default, `user`.
 */
from: string | null, priority: Priority,
/**
 * By default, full access.
 */
security: Level | null, budget: number | null,
/**
 * By default, 2.
 */
max_retries: number | null,
/**
 * By default, that of the client's locale.
 */
language: TaskLanguage | null, worktree: NewWorktree | null, worker: string, workspaces: Array<string>,
/**
 * One worker for each workspace: `NAME-1`, `NAME-2` and so on.
 */
each: boolean,
/**
 * Further folders, each with a worker of its own: `NAME-2`, `NAME-3` and so on. No worker moves for these.
 */
also_in: Array<string>, model: string | null, preset: string | null, }, answer: Dispatched },
phased_tasks: { fields: {
/**
 * Don't ask the hosts' controllers again.
 */
as_last_seen: boolean, }, answer: Array<PhasedStatus> },
phased_task: { fields: { id: string, }, answer: PhasedDetails },
artifact_file: { fields: { id: string, name: string, edited: ArtifactFile | null, }, answer: ArtifactFile },
wait_for_task: { fields: { id: string, }, answer: PhasedStatus },
watch_board: { fields: Record<symbol, never>, answer: null },
transition: { fields: { worker: string | null, id: string | null, phase: Phase, artifact: string | null, }, answer: PhasedStatus },
verdict: { fields: { worker: string | null, id: string | null, pass: boolean, report: string, }, answer: PhasedStatus },
approve_plan: { fields: { id: string, by: string | null, digest: string | null, }, answer: PhasedStatus },
reject_plan: { fields: { id: string, by: string | null, feedback: string, }, answer: PhasedStatus },
retry_task: { fields: { id: string, budget: number | null, }, answer: PhasedStatus },
cancel_task: { fields: { id: string, }, answer: PhasedStatus },
delete_task: { fields: { id: string, }, answer: null },
task_diff: { fields: { id: string, }, answer: FileReport },
task_worktree: { fields: { id: string, }, answer: WorktreeWork | null },
finish_task_worktree: { fields: { id: string, finish: Finish,
/**
 * Of the commit that takes what is not committed. By default, the title.
 */
message: string | null,
/**
 * With that of a [`WorktreeWork`], it goes ahead only if the worktree is still so.
 */
digest: string | null, }, answer: Finished },
costs: { fields: { id: string | null, }, answer: Costs },
inbox: { fields: { worker: string | null, }, answer: Array<InboxMessage> },
clear_inbox: { fields: { worker: string | null, }, answer: null },
trust_host: { fields: { host: Machine, }, answer: null },
move_conversation: { fields: { conversation: string, to: Machine, }, answer: Moved },
move_task: { fields: { id: string, to: Machine, }, answer: Moved },
test_notify: { fields: Record<symbol, never>, answer: null },
controller_log: { fields: { after: number | null, }, answer: LogText },
take_set_up: { fields: { archive: string | null, }, answer: SetUpTaken },
listing: { fields: { unless: string | null, }, answer: HostListing },
describe_move: { fields: { subject: Movable, }, answer: Needs },
check_move: { fields: { needs: Needs, }, answer: MoveCheck },
pack_move: { fields: { id: MoveId, subject: Movable, }, answer: string },
take_move: { fields: { id: MoveId, parcel: string, machines: Array<Machine>, }, answer: null },
decide_move: { fields: { id: MoveId, }, answer: boolean },
settle_move: { fields: { id: MoveId, was_taken: boolean, }, answer: null },
};

export type Activity = "idle" | "running" | "waiting";

export type Adjustment = "no-betas" | "no-eager-input" | "no-thinking" | "no-summaries" | "no-encrypted-reasoning" | "usual-efforts" | "no-effort" | "no-stream-options" | "no-images" | "no-output-limit" | "short-replies" | "no-cache-markers" | "no-cache-key" | "cache-key" | "max-completion-tokens" | "short-ids" | "nine-character-ids" | "no-user-after-tool" | "alternating-roles" | "reasoning-in-every-reply" | "signed-calls";

export type Among = { conversation: string | null, workspaces: Array<string>,
/**
 * What this preset can select from: the workspaces of every project.
 */
preset: string | null, };

export type Answer = { "decision": "once" } | { "decision": "always_in_conversation" } | { "decision": "always_in_project" } | { "decision": "always_allow_reading" } | { "decision": "switch_to_sandboxed" } | { "decision": "deny", reason: string | null, } | { "decision": "answers", answers: Array<Array<string>>, } | { "decision": "typed", line: string, };

export type Approval = { tool: string, machine: string,
/**
 * Where a command would start, or the workspace.
 */
folder: HostPath, arguments: unknown,
/**
 * The whole command, or the file's real path.
 */
subject: string, diff: string | null, risk: Risk, reason: string,
/**
 * No level or rule skips it.
 */
mandatory: boolean,
/**
 * What "Always allow" would grant. Empty if it is not offered.
 */
always: Array<Rule>,
/**
 * The further answers that it takes.
 */
offers?: Array<FurtherAnswer>, };

export type ArtifactFile = { text: string,
/**
 * Saving takes it, and refuses if the file has become another.
 */
digest: string,
/**
 * The text that an edit began from. If the file has only grown at its end since, that part is kept too.
 */
base?: string | null, };

export type Attachment = { name: string, base64: string, };

export type AuthScheme = "bearer" | "x-api-key" | "api-key" | "none";

export type Backend = "none" | "native" | "direct" | "searxng" | "tavily" | "exa";

export type BackgroundKind = "shell" | "phased" | "agent" | "workflow" | "preview";

export type BackgroundView = { number: number, kind: BackgroundKind, job: RequestId,
/**
 * Its position among the conversation's.
 */
workspace: number, machine: string, command: string,
/**
 * `running`, `completed`, `failed`, `stopped`, `lost`, `let go` or `handed over`, or a phased task's state.
 */
status: string,
/**
 * What the model calls it.
 */
address: string,
/**
 * The last line that a subagent or a workflow reported, or why it failed.
 */
progress: string | null,
/**
 * By its subagents.
 */
spent: Spent | null,
/**
 * A subagent's transcript.
 */
conversation: ConversationId | null,
/**
 * A workflow's latest.
 */
steps: Array<StepView>,
/**
 * A dev server's, as its machine sees it.
 */
url: string | null,
/**
 * The user ran it, with `run_command`.
 */
is_by_user: boolean,
/**
 * Those of its subagents that wait for the user to answer a card.
 */
waiting: Array<ConversationId>,
/**
 * For a dev server that this conversation only uses.
 */
started_by: StartedBy | null, };

export type Board = {
/**
 * The latest first.
 */
tasks: Array<PhasedStatus>, workers: Array<Worker>, inbox: Array<InboxMessage>, };

export type Branched = { rewound: FileReport, timeline: Array<Entry>,
/**
 * How many earlier entries are left out of `timeline`.
 */
skipped: number, running: boolean,
/**
 * The reply that is arriving.
 */
partial_text: string, cards: Array<Card>, composer: Content, plan: string | null, event: number,
/**
 * A message would have to wait: a turn is starting, running or at a card of its own, or an undo is under way.
 */
is_busy: boolean,
/**
 * The controller ended in the middle of its last turn. A message with no text goes on from there.
 */
is_interrupted: boolean, rows: Array<Row>,
/**
 * The marked rows.
 */
lock: { [key in Key]?: Mark },
/**
 * `None` while nothing is cached for this model.
 */
cache: CacheState | null, context: ContextUse, queue: Array<QueuedMessage>,
/**
 * The latest background tasks.
 */
tasks: Array<BackgroundView>,
/**
 * The model's own list of steps.
 */
todos: Array<Todo>,
/**
 * The host whose controller has it. `None` for a laptop's.
 */
on?: Machine, id: ConversationId,
/**
 * At first, the start of the first message. Empty until there is one.
 */
title: string, project: ProjectId, is_draft: boolean, created: string, updated: string, workspaces: Array<Workspace>, settings: Settings, usage: Usage,
/**
 * `None` while no model with a known price has answered.
 */
usd: number | null,
/**
 * How many have been started.
 */
turns: number,
/**
 * How the last turn ended. `None` while one runs, and after a crash.
 */
ending: Ending | null,
/**
 * Why the last turn failed, if it did.
 */
failure: string | null, problem?: Problem,
/**
 * The one that was last applied. `None` if it began with the settings last used.
 */
preset: string | null,
/**
 * The conversation that this one was handed off to.
 */
successor: ConversationId | null,
/**
 * How many handoffs led to this one.
 */
handoffs: number,
/**
 * If it is a part of a phased task.
 */
duty: PhaseWork | null,
/**
 * If it is a subagent's.
 */
parent: Parent | null,
/**
 * Ids are never used twice, and so say which of two entries is older.
 */
next_entry: number,
/**
 * A fork has its original's, so that both reach the same cache.
 */
cache_key: ConversationId,
/**
 * Of the template that was last applied.
 */
template_length: number | null, was_warned_of_cache: boolean,
/**
 * What the model last knew. `None` before the first request.
 */
told: Told | null,
/**
 * The tokens of the first request: no handoff can leave fewer.
 */
fewest_tokens: number | null,
/**
 * The models whose endpoint refused an appended tool.
 */
refused_appending: Array<string>,
/**
 * The conversation from which its branches, forks and successors all stem, unless it is that one.
 */
family: ConversationId | null,
/**
 * The `fork` tool started it.
 */
is_forked: boolean, };

export type BrokenEntry = { name: string, cause: string,
/**
 * In English, with the name and the cause.
 */
advice: string,
/**
 * The change of settings that gets past it.
 */
setting: [string, string], };

export type BuiltInWording = unknown;

export type CacheState = {
/**
 * Orange marks end then.
 */
warm_until: string,
/**
 * The changes that will invalidate it, unless they are changed back.
 */
invalidated_by: Array<Key>,
/**
 * What that would cost.
 */
usd: number | null, };

export type CallEntry = { call: ToolCall, replay?: Replay | null,
/**
 * Where it runs. `None` for a call that touches no machine, or that could not be understood.
 */
machine: string | null,
/**
 * What it acts on, in a line.
 */
summary: string,
/**
 * Its result is what a shell printed.
 */
is_command?: boolean,
/**
 * A skill's text has it, and no model made it. The model gets its output as a part of that text.
 */
is_inline?: boolean,
/**
 * The arguments that it ran with, if a hook changed them.
 */
rewritten?: string | null,
/**
 * Stored before anything with an effect is sent, so that after a crash the host can be asked what happened.
 */
ticket?: Ticket | null,
/**
 * What it waits for the user to answer.
 */
card?: Card | null, result: CallResult | null, };

export type CallResult = { is_error: boolean,
/**
 * For people, in full. The model's copy is in the text, and may be shorter.
 */
diff?: string | null,
/**
 * The tools that it has loaded.
 */
loaded?: Array<string>,
/**
 * What people are shown, if the text has advice for the model.
 */
for_user?: string | null,
/**
 * Where the call's machine keeps all of a command's output, if the text has only its start and end.
 */
whole_output?: HostPath | null,
/**
 * Who kept it from running, as in a turn's `denied`.
 */
denied_by?: string | null,
/**
 * The rules that its card made, and those without which it would have needed one.
 */
rules_made?: Array<Rule>, rules_used?: Array<Rule>, text: string, images?: Array<Image>, };

export type Card = { id: CardId,
/**
 * The entry of the call that waits. 0 if no call of this conversation does.
 */
entry: number,
/**
 * The subagent that asks.
 */
agent?: string | null,
/**
 * It offers a fork: nothing waits for it, and no model hears the answer.
 */
is_offer?: boolean, } & ({ "kind": "approval" } & Approval | { "kind": "questions", questions: Array<Question>, } | { "kind": "plan", plan: string, } | { "kind": "input" } & Input);

export type CardId = Id;

export type CatalogEntry = { id: string, kind: Kind,
/**
 * The key and the value that select it.
 */
setting: [Key, string], name: string, status: Status, cause: string | null, label: string, detail: string, path: HostPath | null,
/**
 * It is a skill of one file, from a folder of commands.
 */
is_command: boolean,
/**
 * What it has that Mework does not act on.
 */
notes: Array<string>,
/**
 * These two are a conversation's or a preset's. Among folders alone, an entry is selected if new conversations get it.
 */
selected: boolean, lock: Mark | null, };

export type ChangeSet = { files: Array<FileChange>,
/**
 * What was not kept, or was left alone, and why.
 */
gaps: Array<string>,
/**
 * What could not be put back, and why.
 */
failures: Array<string>, };

export type Check = { step: string, ok: boolean, detail: string,
/**
 * It works, but not quite as the user has asked.
 */
is_warning: boolean, };

export type CheckpointId = Id;

export type Choice = {
/**
 * A few words.
 */
label: string,
/**
 * What choosing it means.
 */
description: string,
/**
 * Code or a sketch to show with it.
 */
preview: string | null, };

export type CodePlace = { path: HostPath, position: Position, };

export type CodeProblem = { start: Position, end: Position,
/**
 * Otherwise it is a warning.
 */
is_error: boolean, message: string, };

export type Connected = { machine: string,
/**
 * As Rust names them: `linux`, `macos`, `windows`.
 */
os: string, arch: string, home: HostPath,
/**
 * The shells that tools can use, the usual one first.
 */
shells: Array<Shell>,
/**
 * What a terminal starts by default. It need not be one of `shells`.
 */
login_shell: Shell | null, jobs_survive: Survival,
/**
 * The kernel can confine a command to reading.
 */
confines: boolean, sandbox: SandboxSupport, agent: HostPath, agent_pid: number, warnings: Array<string>, };

export type Content = { text: string, images?: Array<Image>, };

export type ContextUse = {
/**
 * As the provider last counted them, and an estimate for what came since.
 */
tokens: number, window: number | null,
/**
 * No request has been made, so the tools and the instructions are not counted yet.
 */
is_partial?: boolean, };

export type ConversationId = Id;

export type Cost = {
/**
 * The task's id, the phase or the worker.
 */
name: string, replies: number,
/**
 * Those of them whose cost is unknown, and so is missing from `usd`.
 */
unpriced: number, tokens: Usage | null, usd: number | null,
/**
 * From each phase's start to its end. The queue and the wait for approval don't count.
 */
seconds: number, };

export type Costs = { total: Cost, by_task: Array<Cost>,
/**
 * A worker's review of a plan counts as `review`.
 */
by_phase: Array<Cost>, by_worker: Array<Cost>,
/**
 * Outside any task. `None` in a report on one task.
 */
conversations_usd: number | null,
/**
 * Their controllers have work, and keep their own accounts.
 */
hosts_left_out: Array<Machine>, };

export type Denial = { tool: string, machine: string | null, summary: string,
/**
 * `user`, `rule`, `hook`, `unattended`, or where no flag would have helped, `unconfirmed` or `unanswered`.
 */
by: string, };

export type Directory = { projects: Array<Project>,
/**
 * The latest first. The draft is among them.
 */
conversations: Array<Listed>,
/**
 * By a workspace's `key`. A machine that is not here has not been dialled.
 */
links: { [key in string]: LinkState },
/**
 * The work that their controllers have is shown as it was last seen.
 */
hosts_out_of_reach: Array<Machine>, };

export type Dispatched = { tasks: Array<PhasedStatus>, warnings: Array<string>, };

export type DraftFrom = "built_in" | "project";

export type Edit = { "action": "insert", before: number | null, message: Written, } | { "action": "replace", entry: number, message: Written, } | { "action": "reword", entry: number, text: string, } | { "action": "delete", entry: number, };

export type Effort = "none" | "minimal" | "low" | "medium" | "high" | "xhigh" | "max";

export type Ending = "finished" | "stopped" | "max_rounds" | "budget" | "failed" | "handed_off" | "transitioned";

export type Entry = { id: number,
/**
 * Shared by the entries of one reply.
 */
group: number,
/**
 * A person wrote or changed it.
 */
by_hand?: boolean, } & ({ "kind": "system", text: string, } | { "kind": "user" } & Content | { "kind": "reasoning", text: string, replay?: Replay | null, } | { "kind": "reply", text: string, replay?: Replay | null, } | { "kind": "tool_call" } & CallEntry | { "kind": "notice", text: string, topic?: Topic | null, passage?: PassageMark | null, } | { "kind": "tools_added", tools: Array<string>, } | { "kind": "hook" } & HookEntry);

export type Epoch = Id;

export type Exit = { "code": number } | { "signal": number };

export type Failure = { kind: FailureKind, message: string,
/**
 * For a client that words it itself.
 */
problem?: Problem,
/**
 * The command asks first, and has changed nothing.
 */
unconfirmed?: Unconfirmed | null, };

export type FailureKind = "wrong_call" | "unreachable" | "failed";

export type FileChange = { path: HostPath, status: FileStatus, diff: string | null,
/**
 * It is no longer as the turn left it.
 */
changed_since: boolean, is_undone: boolean, };

export type FileCheck = {
/**
 * The one for this kind of file, if its machine has one.
 */
server: string | null, is_running: boolean, is_indexing: boolean, problems: Array<CodeProblem>, };

export type FileDoubt = { machine: string, path: HostPath,
/**
 * Follows the path in a sentence.
 */
reason: string, };

export type FileReport = { turns: Array<number>, machines: Array<MachineFiles>,
/**
 * After an undo: nothing of those turns is left.
 */
is_undone: boolean,
/**
 * After an undo or a redo: repeating it has nothing more to put back.
 */
is_finished: boolean,
/**
 * The user agreed that it replace something which could not be kept.
 */
has_destroyed: boolean, };

export type FileStatus = "created" | "changed" | "deleted";

export type FileVersion = { path: HostPath, digest: number[], };

export type Finish = "merge" | "discard";

export type Finished = { branch: string,
/**
 * Its last, by which Git can still find it for some weeks.
 */
commit: string,
/**
 * `None` if it was discarded.
 */
merged_into: string | null,
/**
 * As in [`WorktreeWork`]. They are set aside with its checkout.
 */
left_out: Array<string>,
/**
 * What could not be cleared away.
 */
warnings: Array<string>, };

export type Folder = { machine: string,
/**
 * What to type to open it as a workspace.
 */
address: string,
/**
 * The real path.
 */
path: HostPath, parent: HostPath | null,
/**
 * Folders first.
 */
entries: Array<FolderEntry>,
/**
 * How many are beyond the limit.
 */
left_out: number, };

export type FolderEntry = { name: string, path: HostPath, is_folder: boolean, };

export type FurtherAnswer = "always_allow_reading" | "switch_to_sandboxed";

export type GitFile = { path: HostPath,
/**
 * Both hold for a file that was changed again after it was staged.
 */
is_staged: boolean, is_unstaged: boolean, has_conflict: boolean, };

export type GitStatus = {
/**
 * `None` if HEAD is detached.
 */
branch: string | null,
/**
 * `None` before the first.
 */
commit: string | null, upstream: string | null,
/**
 * Commits, against the upstream as it was last fetched.
 */
ahead: number, behind: number,
/**
 * Those below the folder that are not as in the last commit.
 */
files: Array<GitFile>,
/**
 * Staged files of the repository that are outside the folder. A commit takes them too.
 */
staged_elsewhere: Array<string>,
/**
 * Stands for the branch and all that is staged.
 */
digest: string, };

export type HookEntry = { name: string, event: string, machine: string, outcome: HookOutcome,
/**
 * Its reason, and its message for the user.
 */
text: string, milliseconds: number, };

export type HookOutcome = "passed" | "rewrote" | "blocked" | "halted" | "failed";

export type HostListing = {
/**
 * By the host's clock.
 */
time: string,
/**
 * Of the rest.
 */
digest: string, projects: Array<Project>, conversations: Array<ListedRecord>, tasks: Array<PhasedStatus>, inbox: Array<InboxMessage>,
/**
 * Of the latest artifacts, which the next task in their folder will find there.
 */
artifact_digests: Array<string>, commands: Array<RunningCommand>, };

export type HostPath = string;

export type Id = string;

export type Image = { media_type: string, base64: string, } | { media_type: string, reference: string, };

export type Import = { machine: string, folder: HostPath,
/**
 * Skills, commands, servers and hooks.
 */
items: Array<ImportItem>,
/**
 * Instructions, agents and rules.
 */
files: Array<ImportFile>,
/**
 * What is not copied, and why.
 */
left: Array<Other>, problems: Array<string>, };

export type ImportFile = { kind: OtherKind, name: string, from: HostPath, is_new: boolean, };

export type ImportItem = { kind: Kind, name: string, from: HostPath,
/**
 * Otherwise the level has it already.
 */
is_new: boolean, is_command: boolean, };

export type InboxMessage = { time: string,
/**
 * A worker, or else the user.
 */
to: string | null, task: PhasedTaskId, title: string, worker: string,
/**
 * `pending_approval`, `passed` or `failed`.
 */
state: PhasedState,
/**
 * The plan, the report, or why it failed.
 */
text: string,
/**
 * For approving exactly that plan.
 */
plan_digest: string | null, };

export type Input = { machine: string, command: string,
/**
 * Its last lines.
 */
output: string,
/**
 * What is typed must not be shown. The model won't see it.
 */
is_secret: boolean, };

export type JobList = { jobs: Array<MachineJob>,
/**
 * Why some machines could not be asked.
 */
errors: Array<string>, };

export type JobsTask = { conversation: ConversationId,
/**
 * Such as `shell:1`.
 */
address: string, };

export type Key = string;

export type KeyCommand = string | Array<string>;

export type Kind = "skill" | "mcp" | "hook" | "tool_descriptions" | "lsp";

export type KnownHost = {
/**
 * What to type to reach it.
 */
name: Machine, machine: string,
/**
 * `ssh_config`, `config.toml`, `wsl`, or `command line`.
 */
source: string, state: LinkState,
/**
 * `config.toml` trusts it with conversations and keys.
 */
is_trusted: boolean, };

export type Level = "manual" | "accept-edits" | "sandboxed" | "full";

export type LevelSetUp = { machine: string, path: HostPath, items: Array<SetUpItem>,
/**
 * How many files of instructions, commands, agents, and deny and ask rules are used in any case.
 */
instructions: number, commands: number, agents: number, restrictions: number,
/**
 * How many things can't be used.
 */
left_out: number, };

export type LinkState = "disconnected" | "connecting" | "connected" | "reconnecting" | "needs_login";

export type Listed = { id: ConversationId, project: ProjectId, title: string, is_draft: boolean, updated: string, activity: Activity,
/**
 * The phased task that it is a part of.
 */
task: PhasedTaskId | null,
/**
 * The host whose controller has it. `None` for the controller that was asked.
 */
on?: Machine, };

export type ListedRecord = {
/**
 * `None` if it is at rest. Then its `ending` tells the rest.
 */
open_turn: OpenTurn | null,
/**
 * The host whose controller has it. `None` for the controller that was asked.
 */
on?: Machine, id: ConversationId,
/**
 * At first, the start of the first message. Empty until there is one.
 */
title: string, project: ProjectId, is_draft: boolean, created: string, updated: string, workspaces: Array<Workspace>, settings: Settings, usage: Usage,
/**
 * `None` while no model with a known price has answered.
 */
usd: number | null,
/**
 * How many have been started.
 */
turns: number,
/**
 * How the last turn ended. `None` while one runs, and after a crash.
 */
ending: Ending | null,
/**
 * Why the last turn failed, if it did.
 */
failure: string | null, problem?: Problem,
/**
 * The one that was last applied. `None` if it began with the settings last used.
 */
preset: string | null,
/**
 * The conversation that this one was handed off to.
 */
successor: ConversationId | null,
/**
 * How many handoffs led to this one.
 */
handoffs: number,
/**
 * If it is a part of a phased task.
 */
duty: PhaseWork | null,
/**
 * If it is a subagent's.
 */
parent: Parent | null,
/**
 * Ids are never used twice, and so say which of two entries is older.
 */
next_entry: number,
/**
 * A fork has its original's, so that both reach the same cache.
 */
cache_key: ConversationId,
/**
 * Of the template that was last applied.
 */
template_length: number | null, was_warned_of_cache: boolean,
/**
 * What the model last knew. `None` before the first request.
 */
told: Told | null,
/**
 * The tokens of the first request: no handoff can leave fewer.
 */
fewest_tokens: number | null,
/**
 * The models whose endpoint refused an appended tool.
 */
refused_appending: Array<string>,
/**
 * The conversation from which its branches, forks and successors all stem, unless it is that one.
 */
family: ConversationId | null,
/**
 * The `fork` tool started it.
 */
is_forked: boolean, };

export type LogText = { text: string,
/**
 * Reading after this gives what has been added since.
 */
end: number, };

export type Machine = string;

export type MachineChanges = { machine: string,
/**
 * How many files. `None` until the host has been told that the turn is over.
 */
files: number | null,
/**
 * What could not be kept, and why.
 */
gaps: Array<string>,
/**
 * How many of the files have been put back.
 */
undone: number,
/**
 * How many can't be, and the user has agreed to go on without them.
 */
lost: number,
/**
 * One of the conversation's workspaces on that machine.
 */
workspace: number, };

export type MachineFiles = { machine: string, files: Array<FileChange>,
/**
 * What was not kept, or was left alone, and why.
 */
gaps: Array<string>,
/**
 * What could not be put back, and why.
 */
failures: Array<string>, };

export type MachineJob = { machine: string,
/**
 * If it is a conversation's background command.
 */
task?: JobsTask | null, host: Machine, ssh_config: string | null, id: RequestId,
/**
 * `exec`, `terminal`, `tool`, `mcp` or `lsp`.
 */
kind: string, command: string, folder: HostPath,
/**
 * Seconds since 1970.
 */
started: number, exit: Exit | null, };

export type MachineMark = { file: HostPath,
/**
 * Of the random text in it.
 */
digest: string, };

export type MachineRef = { host: Machine, ssh_config: string | null, };

export type MachineSandbox = { machine: string, summary: string, };

export type MachineTicket = { machine: string, ticket: Ticket, };

export type Mark = "orange" | "gray";

export type Mechanism = "namespaces" | "landlock" | "seatbelt";

export type Memory = { global: boolean, project: boolean, };

export type Model = { id: string, context_window: number | null, max_output: number | null,
/**
 * How long the provider keeps a prompt cached. Anthropic is asked for an hour if this is over five minutes.
 */
cache_minutes: number | null,
/**
 * Send `cache_control` on Chat Completions, as Claude behind a relay needs.
 */
cache_markers: boolean,
/**
 * A tool can be added without changing the declared list. Over Anthropic's protocol, so can a system message.
 */
mid_conversation_tools: boolean,
/**
 * Ask for reasoning and its summary.
 */
reasoning: boolean, vision: boolean, price: Price | null,
/**
 * The price of a whole request whose prompt has more tokens than this.
 */
long_prompt_price: [number, Price] | null,
/**
 * From the lowest. `None` if it is not known which it has.
 */
efforts: Array<Effort> | null, adjustments: Array<Adjustment>, };

export type ModelConfig = { context_window: number | null, max_output: number | null, cache_minutes: number | null, cache_markers: boolean | null, mid_conversation_tools: boolean | null, reasoning: boolean | null, vision: boolean | null, price: Price | null, efforts?: Array<Effort>, adjustments?: Array<Adjustment>, };

export type ModelFault = "bad_key" | "quota_spent" | "too_long" | "unavailable" | "refused";

export type ModelProperties = {
/**
 * What `config.toml` says of it, if anything.
 */
configured: ModelConfig | null, in_effect: Model, };

export type Movable = { "conversation": string } | { "task": string };

export type MoveCheck = { obstacles: Array<string>, warnings: Array<string>,
/**
 * The text of each mark that was found.
 */
marks: Array<string>, };

export type MoveId = Id;

export type Moved = { id: string,
/**
 * Where it is now, as shown: `SSH: devbox` or `Local`.
 */
machine: string, warnings: Array<string>, };

export type NeededMachine = { host: Machine, ssh_config: string | null, key: string, folders: Array<HostPath>,
/**
 * One name may lead to different machines from two controllers. The laptop leaves a file there, for the other to find.
 */
mark: MachineMark | null, };

export type Needs = {
/**
 * With its whole id.
 */
subject: Movable, machines: Array<NeededMachine>, models: Array<string>,
/**
 * The folder of an unfinished task.
 */
site: Site | null,
/**
 * Those that it may dispatch to.
 */
workers: Array<Worker>,
/**
 * What keeps it from leaving, wherever it would go.
 */
obstacles: Array<string>, };

export type NewTerminal = {
/**
 * From the ticket whose id is the job's.
 */
epoch: Epoch, folder: HostPath, shell: string | null, size: Size, };

export type NewWorktree = {
/**
 * By default, one is made up.
 */
name: string | null,
/**
 * Patterns, as in `.gitignore`, of the ignored files to copy in. Those of `.worktreeinclude` count too.
 */
copies: Array<string>, };

export type Notice = { "notice": "upload", machine: string, sent: number, total: number, } | { "notice": "reconnecting", machine: string, cause: string, } | { "notice": "needs_login", machine: string, cause: string, } | { "notice": "reconnected", machine: string, } | { "notice": "message", machine: string, text: string, };

export type Numbered = { number: number, } & ({ "type": "snapshot", conversation: View, } | { "type": "updated", overview: Overview, } | { "type": "spliced", at: number, removed: number, inserted: Array<Entry>, } | { "type": "composer", content: Content, } | { "type": "turn_started" } | { "type": "dequeued", message: QueueId, } | { "type": "text", delta: string, } | { "type": "reasoning", delta: string, } | { "type": "waiting", seconds: number, } | { "type": "retry", cause: string, seconds: number, } | { "type": "entry", entry: Entry, } | { "type": "call_started", id: number, tool: string, machine: string | null, summary: string,
/**
 * It may ask the user for a password.
 */
has_terminal?: boolean, } | { "type": "call_ended", entry: Entry, } | { "type": "card", card: Card, } | { "type": "card_closed", card: CardId, } | { "type": "hook_started", name: string, status: string, } | { "type": "link" } & Notice | { "type": "warning", text: string, } | { "type": "turn_ended" } & TurnSummary);

export type Offer = { workspaces: Array<Workspace>,
/**
 * For the other agent's model.
 */
instructions: string, tools: Array<OfferedTool>, };

export type OfferedTool = { name: string, description: string, parameters: unknown, is_read_only: boolean, is_shell: boolean, };

export type OnConflict = "ask" | "keep";

export type OpenTurn = "running" | "waiting" | "interrupted";

export type Opened = {
/**
 * Put back, because the model that they are locked for was picked again.
 */
undone: Array<Key>,
/**
 * Gray rows that a preset had to leave as they were.
 */
kept: Array<Key>, warnings: Array<string>, timeline: Array<Entry>,
/**
 * How many earlier entries are left out of `timeline`.
 */
skipped: number, running: boolean,
/**
 * The reply that is arriving.
 */
partial_text: string, cards: Array<Card>, composer: Content, plan: string | null, event: number,
/**
 * A message would have to wait: a turn is starting, running or at a card of its own, or an undo is under way.
 */
is_busy: boolean,
/**
 * The controller ended in the middle of its last turn. A message with no text goes on from there.
 */
is_interrupted: boolean, rows: Array<Row>,
/**
 * The marked rows.
 */
lock: { [key in Key]?: Mark },
/**
 * `None` while nothing is cached for this model.
 */
cache: CacheState | null, context: ContextUse, queue: Array<QueuedMessage>,
/**
 * The latest background tasks.
 */
tasks: Array<BackgroundView>,
/**
 * The model's own list of steps.
 */
todos: Array<Todo>,
/**
 * The host whose controller has it. `None` for a laptop's.
 */
on?: Machine, id: ConversationId,
/**
 * At first, the start of the first message. Empty until there is one.
 */
title: string, project: ProjectId, is_draft: boolean, created: string, updated: string, workspaces: Array<Workspace>, settings: Settings, usage: Usage,
/**
 * `None` while no model with a known price has answered.
 */
usd: number | null,
/**
 * How many have been started.
 */
turns: number,
/**
 * How the last turn ended. `None` while one runs, and after a crash.
 */
ending: Ending | null,
/**
 * Why the last turn failed, if it did.
 */
failure: string | null, problem?: Problem,
/**
 * The one that was last applied. `None` if it began with the settings last used.
 */
preset: string | null,
/**
 * The conversation that this one was handed off to.
 */
successor: ConversationId | null,
/**
 * How many handoffs led to this one.
 */
handoffs: number,
/**
 * If it is a part of a phased task.
 */
duty: PhaseWork | null,
/**
 * If it is a subagent's.
 */
parent: Parent | null,
/**
 * Ids are never used twice, and so say which of two entries is older.
 */
next_entry: number,
/**
 * A fork has its original's, so that both reach the same cache.
 */
cache_key: ConversationId,
/**
 * Of the template that was last applied.
 */
template_length: number | null, was_warned_of_cache: boolean,
/**
 * What the model last knew. `None` before the first request.
 */
told: Told | null,
/**
 * The tokens of the first request: no handoff can leave fewer.
 */
fewest_tokens: number | null,
/**
 * The models whose endpoint refused an appended tool.
 */
refused_appending: Array<string>,
/**
 * The conversation from which its branches, forks and successors all stem, unless it is that one.
 */
family: ConversationId | null,
/**
 * The `fork` tool started it.
 */
is_forked: boolean, };

export type OpenedFile = { version: FileVersion, } & ({ "kind": "text", text: string, } | { "kind": "image", image: Image, } | { "kind": "binary", bytes: number, });

export type Other = { kind: OtherKind, name: string, path: HostPath, state: OtherState,
/**
 * What it does, or why it is left out.
 */
detail: string,
/**
 * What it has that Mework does not act on.
 */
notes: Array<string>, };

export type OtherKind = "instructions" | "agent" | "rule" | "entry" | "key" | "file";

export type OtherState = "used" | "not_accepted" | "left_out";

export type OutputOf = { "call": number } | { "task": number };

export type Overview = {
/**
 * A message would have to wait: a turn is starting, running or at a card of its own, or an undo is under way.
 */
is_busy: boolean,
/**
 * The controller ended in the middle of its last turn. A message with no text goes on from there.
 */
is_interrupted: boolean, rows: Array<Row>,
/**
 * The marked rows.
 */
lock: { [key in Key]?: Mark },
/**
 * `None` while nothing is cached for this model.
 */
cache: CacheState | null, context: ContextUse, queue: Array<QueuedMessage>,
/**
 * The latest background tasks.
 */
tasks: Array<BackgroundView>,
/**
 * The model's own list of steps.
 */
todos: Array<Todo>,
/**
 * The host whose controller has it. `None` for a laptop's.
 */
on?: Machine, id: ConversationId,
/**
 * At first, the start of the first message. Empty until there is one.
 */
title: string, project: ProjectId, is_draft: boolean, created: string, updated: string, workspaces: Array<Workspace>, settings: Settings, usage: Usage,
/**
 * `None` while no model with a known price has answered.
 */
usd: number | null,
/**
 * How many have been started.
 */
turns: number,
/**
 * How the last turn ended. `None` while one runs, and after a crash.
 */
ending: Ending | null,
/**
 * Why the last turn failed, if it did.
 */
failure: string | null, problem?: Problem,
/**
 * The one that was last applied. `None` if it began with the settings last used.
 */
preset: string | null,
/**
 * The conversation that this one was handed off to.
 */
successor: ConversationId | null,
/**
 * How many handoffs led to this one.
 */
handoffs: number,
/**
 * If it is a part of a phased task.
 */
duty: PhaseWork | null,
/**
 * If it is a subagent's.
 */
parent: Parent | null,
/**
 * Ids are never used twice, and so say which of two entries is older.
 */
next_entry: number,
/**
 * A fork has its original's, so that both reach the same cache.
 */
cache_key: ConversationId,
/**
 * Of the template that was last applied.
 */
template_length: number | null, was_warned_of_cache: boolean,
/**
 * What the model last knew. `None` before the first request.
 */
told: Told | null,
/**
 * The tokens of the first request: no handoff can leave fewer.
 */
fewest_tokens: number | null,
/**
 * The models whose endpoint refused an appended tool.
 */
refused_appending: Array<string>,
/**
 * The conversation from which its branches, forks and successors all stem, unless it is that one.
 */
family: ConversationId | null,
/**
 * The `fork` tool started it.
 */
is_forked: boolean, };

export type Panel = { security: Level,
/**
 * The switchable tools that are on.
 */
tools: Array<string>,
/**
 * The model is asked to hand off at this percentage of its context window. 0 is never.
 */
compaction: number, web: boolean, web_search: Backend, web_fetch: Backend, memory: Memory, skills_on_demand: boolean, tool_discovery: boolean,
/**
 * These five hold entries of the catalog, each as `NAME@LEVEL`.
 */
tool_descriptions: string | null, skills: Array<string>, mcp: Array<string>, hooks: Array<string>, lsp: Array<string>,
/**
 * What each hook was called when it was selected, for when it is gone.
 */
hook_names: { [key in string]: string },
/**
 * For each server, a digest of what the user agreed that it runs.
 */
mcp_launches: { [key in string]: string }, lsp_launches: { [key in string]: string }, roleless_subagents: boolean, roles: Array<Role>, };

export type Parent = { conversation: ConversationId,
/**
 * What cards call the subagent.
 */
name: string, role: string | null,
/**
 * The number of its task there, or of its workflow.
 */
task: number, is_step: boolean,
/**
 * The MCP tools and servers that its role names. `None` without a role.
 */
mcp_tools: Array<string> | null, };

export type PassageMark = { key: string, title: string, digest: string, };

export type Phase = "research" | "plan" | "execute" | "verify";

export type PhaseRun = { phase: Phase, attempt: number, conversation: ConversationId, started: string, ended: string | null,
/**
 * The verdict of a verify phase.
 */
passed?: boolean | null,
/**
 * The artifact that has its verdict's report, or the feedback that sent its plan back.
 */
review?: string | null, };

export type PhaseWork = { task: PhasedTaskId, worker: string,
/**
 * `None` for a worker that was woken to review the task's plan.
 */
phase: Phase | null, attempt: number, payer: PhasedTaskId, budget: number | null, };

export type PhasedDetails = {
/**
 * As each was handed in. A plan that waits is as it is now, if its host answers.
 */
artifacts: { [key in string]: string },
/**
 * For approving exactly the plan above.
 */
plan_digest: string | null,
/**
 * `None` while no reply with a known price has come.
 */
usd: number | null,
/**
 * If it has a budget: by all the tasks that share that.
 */
budget_spent: number | null, waiting: Waiting | null, needs_person: boolean,
/**
 * The one that is at work on it.
 */
conversation: ConversationId | null,
/**
 * Between two phases, or after the last: processes are being ended, or the next phase is being set up.
 */
is_in_between: boolean,
/**
 * The host whose controller has it. `None` for the controller that was asked.
 */
on?: Machine, id: PhasedTaskId, state: PhasedState,
/**
 * The one that is under way, that comes first, or in which the task ended.
 */
phase: Phase,
/**
 * Counted from 1.
 */
attempt: number, task: string,
/**
 * A worker, or any other name, which stands for the user.
 */
from: string, worker: string, workspace: Site, model: string, preset: string | null, priority: Priority, security: Level, budget: number | null, max_retries: number, language: TaskLanguage, created: string,
/**
 * Why it failed, or was cancelled.
 */
reason: string | null, problem?: Problem,
/**
 * Then `workspace` is in it.
 */
worktree: Worktree | null,
/**
 * What has become of that.
 */
worktree_finish: Finish | null, is_over_budget: boolean, warnings: Array<string>,
/**
 * One for each time that a phase was begun.
 */
runs: Array<PhaseRun>, };

export type PhasedState = "queued" | "running" | "pending_approval" | "passed" | "failed" | "cancelled";

export type PhasedStatus = {
/**
 * `None` while no reply with a known price has come.
 */
usd: number | null,
/**
 * If it has a budget: by all the tasks that share that.
 */
budget_spent: number | null, waiting: Waiting | null, needs_person: boolean,
/**
 * The one that is at work on it.
 */
conversation: ConversationId | null,
/**
 * Between two phases, or after the last: processes are being ended, or the next phase is being set up.
 */
is_in_between: boolean,
/**
 * The host whose controller has it. `None` for the controller that was asked.
 */
on?: Machine, id: PhasedTaskId, state: PhasedState,
/**
 * The one that is under way, that comes first, or in which the task ended.
 */
phase: Phase,
/**
 * Counted from 1.
 */
attempt: number, task: string,
/**
 * A worker, or any other name, which stands for the user.
 */
from: string, worker: string, workspace: Site, model: string, preset: string | null, priority: Priority, security: Level, budget: number | null, max_retries: number, language: TaskLanguage, created: string,
/**
 * Why it failed, or was cancelled.
 */
reason: string | null, problem?: Problem,
/**
 * Then `workspace` is in it.
 */
worktree: Worktree | null,
/**
 * What has become of that.
 */
worktree_finish: Finish | null, is_over_budget: boolean, warnings: Array<string>,
/**
 * One for each time that a phase was begun.
 */
runs: Array<PhaseRun>, };

export type PhasedTaskId = Id;

export type Position = { line: number, column: number, };

export type Preset = { name: string, settings: Panel, template: Array<Written>, };

export type PresetSource = { "from": "preset", preset: string, } | { "from": "conversation", conversation: string, with_timeline: boolean, } | { "from": "file", path: string, text: string, };

export type PresetView = { preset: Preset, rows: Array<Row>,
/**
 * It can only be saved under a new name.
 */
is_built_in: boolean, };

export type Price = { input: number, output: number, cache_read: number | null, cache_write: number | null, };

export type Priority = "P0" | "P1" | "P2" | "P3";

export type Problem = { "code": "unreachable", machine: string, cause: string, } | { "code": "login_refused", machine: string, cause: string, } | { "code": "needs_login", machine: string, } | { "code": "no_model" } | { "code": "no_key", provider: string, place: string, } | { "code": "no_key_in_keyring", provider: string, } | { "code": "no_keyring", provider: string, } | { "code": "no_address", provider: string, variable: string, } | { "code": "unlisted_model", provider: string, model: string, meant: Array<string>, } | { "code": "model_failed", model: string, fault: ModelFault, said: string, advice: string, } | { "code": "name_in_use", kind: Thing, name: string, } | { "code": "missing", kind: Thing, name: string, } | { "code": "turn_is_running", conversation: ConversationId, } | { "code": "tasks_are_running", conversation: ConversationId, tasks: Array<string>, } | { "code": "subagent_takes_no_messages", conversation: ConversationId, name: string, } | { "code": "phase_has_ended", conversation: ConversationId, task: PhasedTaskId, } | { "code": "belongs_to_a_task", task: PhasedTaskId, } | { "code": "card_waits", conversation: ConversationId, } | { "code": "card_is_closed" } | { "code": "not_queued" } | { "code": "broken_entries", conversation: ConversationId, entries: Array<BrokenEntry>, } | { "code": "project_has_conversations", project: string, count: number, } | { "code": "task_is_unfinished", task: PhasedTaskId, } | { "code": "budget_is_spent", usd: number, } | { "code": "changed_since", machine: string, path: string, } | { "code": "exists", machine: string, path: string, } | { "code": "no_repository", machine: string, folder: string, } | { "code": "git_failed", machine: string, verb: string, said: string, } | { "code": "git_has_moved" } | { "code": "no_remote", branch: string, } | { "code": "merge_conflict", branch: string, target: string, files: Array<string>, } | { "code": "inner_repositories", names: Array<string>, } | { "code": "ignored_file_in_the_way", name: string, } | { "code": "git_is_busy", machine: string, folder: string, } | { "code": "draft_holds_work", conversation: ConversationId, branch: string, } | { "code": "not_trusted", machine: string, table: string, } | { "code": "in_the_way", machine: string, obstacles: Array<string>, } | { "code": "moving", id: string, } | { "code": "turn_has_moved", conversation: ConversationId, queued: QueueId | null, };

export type Project = { id: ProjectId, name: string, workspaces: Array<Workspace>, default_preset: string | null,
/**
 * Those with which a message was last sent here.
 */
last_settings: Settings | null,
/**
 * Only phased tasks have worked in it.
 */
is_only_a_workers: boolean, };

export type ProjectId = Id;

export type Prompt = { machine: string, kind: PromptKind, text: string, };

export type PromptKind = "secret" | "visible" | "yes_or_no";

export type Protocol = "anthropic" | "openai-chat" | "openai-responses";

export type ProviderConfig = {
/**
 * The well-known provider that this is, if its name does not say so.
 */
vendor?: string, protocol?: Protocol, base_url?: string, api_key_env?: string, api_key_command?: KeyCommand,
/**
 * Set by `mework provider login`. Asking a keyring can be slow or raise a dialog, so it is not done on spec.
 */
keyring?: boolean, auth?: AuthScheme,
/**
 * The values of these two may hold `${NAME}`.
 */
headers?: { [key in string]: string }, query?: { [key in string]: string },
/**
 * Of Bedrock and Vertex.
 */
region?: string, project?: string, proxy?: string, ca_file?: string, adjustments?: Array<Adjustment>, first_token_timeout_seconds?: number, idle_timeout_seconds?: number, max_retries?: number, models: { [key in string]: ModelConfig }, };

export type ProviderSummary = { name: string, protocol: Protocol, base_url: string,
/**
 * Where the key comes from, never the key.
 */
key: string,
/**
 * False if its key variable is not set.
 */
ready: boolean, models: Array<string>, default_model: string | null,
/**
 * For each of `models`.
 */
properties: { [key in string]: ModelProperties },
/**
 * It is a vendor that needs no entry in `config.toml`.
 */
is_built_in: boolean, };

export type Question = {
/**
 * The whole question.
 */
question: string,
/**
 * A label of a word or two.
 */
header: string,
/**
 * Two to four.
 */
options: Array<Choice>,
/**
 * Several options may be chosen.
 */
multiSelect: boolean, };

export type QueueId = Id;

export type QueuedMessage = { id: QueueId, text: string, is_steered: boolean,
/**
 * It has no image, and its text is not shortened.
 */
is_whole: boolean, };

export type Replay = unknown;

export type Report = { name: string, version: string, tools: Array<string>, prompts: Array<string>, resources: Array<string>,
/**
 * The end of it.
 */
stderr: string, };

export type RequestId = Id;

export type Risk = "low" | "medium" | "high";

export type Role = { name: string, description: string,
/**
 * By default, the conversation's.
 */
model: string | null,
/**
 * Of the conversation's tools, it has these. `mcp__SERVER` stands for all of a server's.
 */
tools: Array<string>,
/**
 * By default, the conversation's. With `none`, it has no web access at all.
 */
web_search: Backend | null, template: Array<Written>, };

export type Row = { key: Key,
/**
 * `general`, `advanced`, `roles`, `catalog`, or a group of tools: `files`, `shell`, `agents`, `preview` or `workers`.
 */
group: string, value: string,
/**
 * At the Manual level, it always waits for approval.
 */
needs_review: boolean, };

export type Rule = string;

export type RulesInForce = {
/**
 * Its own and its project's.
 */
stored: Array<StoredRule>,
/**
 * Those of `config.toml`.
 */
allow: Array<Rule>, deny: Array<Rule>,
/**
 * Those of the levels' files, each with its effect before it.
 */
from_files: Array<Other>, };

export type RunningCommand = { job: RequestId, task: JobsTask, };

export type SandboxSupport = { mechanism: Mechanism | null,
/**
 * What that enforces, or why there is none.
 */
summary: string, };

export type SearchMatch = { conversation: ConversationId,
/**
 * The latest message that matches. `None` if only the title does.
 */
entry: number | null, snippet: Snippet | null, };

export type SearchResults = {
/**
 * One for each conversation, the latest first.
 */
matches: Array<SearchMatch>,
/**
 * How many more conversations match.
 */
left_out: number, };

export type Section = { machine: string,
/**
 * The workspace, or the Mework home.
 */
path: HostPath,
/**
 * The workspace's number. `None` for the global section.
 */
workspace: number | null,
/**
 * Why the machine, or some of its files, can't be read.
 */
error: string | null, entries: Array<CatalogEntry>,
/**
 * All else that the level has.
 */
others: Array<Other>, };

export type SendAnswer = QueueId | null | Numbered;

export type ServiceConfig = { base_url: string | null, api_key_env: string | null, api_key_command: KeyCommand | null, keyring: boolean | null, };

export type SetAside = { id: Id,
/**
 * The workspace under which it is listed.
 */
folder: HostPath, why: WhySetAside,
/**
 * One that did not exist is taken away again when the others are brought back.
 */
paths: Array<HostPath>,
/**
 * Since 1970.
 */
seconds: number,
/**
 * What Git had staged for them, as `update-index -z --index-info` reads it.
 */
staged: string, };

export type SetUp = {
/**
 * Stands for exactly these items, so that nothing is accepted that was not shown.
 */
digest: string,
/**
 * Only those that have items.
 */
levels: Array<LevelSetUp>, };

export type SetUpItem = {
/**
 * `None` for an allow rule.
 */
kind: Kind | null, name: string,
/**
 * All that it would run or reach. Empty for a skill and for most rules.
 */
runs: string, };

export type SetUpTaken = "is_lacking" | "ready" | "work_goes_on" | "work_waits";

export type Settings = {
/**
 * `PROVIDER/MODEL`. Empty, which means the default one, until a model is chosen or a message is sent.
 */
model: string, effort: Effort | null, plan: boolean, security: Level,
/**
 * The switchable tools that are on.
 */
tools: Array<string>,
/**
 * The model is asked to hand off at this percentage of its context window. 0 is never.
 */
compaction: number, web: boolean, web_search: Backend, web_fetch: Backend, memory: Memory, skills_on_demand: boolean, tool_discovery: boolean,
/**
 * These five hold entries of the catalog, each as `NAME@LEVEL`.
 */
tool_descriptions: string | null, skills: Array<string>, mcp: Array<string>, hooks: Array<string>, lsp: Array<string>,
/**
 * What each hook was called when it was selected, for when it is gone.
 */
hook_names: { [key in string]: string },
/**
 * For each server, a digest of what the user agreed that it runs.
 */
mcp_launches: { [key in string]: string }, lsp_launches: { [key in string]: string }, roleless_subagents: boolean, roles: Array<Role>, };

export type Shell = { name: string, path: HostPath, };

export type ShownFolder = {
/**
 * A file manager has it. Otherwise showing it is up to the client.
 */
is_shown: boolean, machine: string, path: HostPath, host: Machine, ssh_config: string | null, };

export type Signal = "Interrupt" | "Stop";

export type Site = {
/**
 * As shown: `SSH: devbox`.
 */
machine: string, host: Machine, ssh_config: string | null, key: string, path: HostPath,
/**
 * Then `path` is the real one. Until then it is as it was typed.
 */
is_found: boolean, };

export type Size = { rows: number, columns: number, };

export type SlashCommand = { name: string, about: string,
/**
 * What to type after it.
 */
hint: string | null, };

export type Snippet = { before: string, matched: string, after: string, };

export type Spent = { usage: Usage,
/**
 * `None` while no model with a known price has answered.
 */
usd: number | null, };

export type StartedBy = "another_conversation" | "someone_else";

export type Status = "available" | "unavailable" | "unsupported" | "dangling" | "unreachable" | "disabled";

export type StepView = { number: number,
/**
 * The start of its prompt.
 */
title: string,
/**
 * `None` if it failed before it had a subagent.
 */
conversation: ConversationId | null,
/**
 * `running`, `completed`, `failed` or `stopped`.
 */
status: string, };

export type StoredRule = { id: Id, conversation: ConversationId | null, project: ProjectId | null, denies: boolean, rule: Rule,
/**
 * The risk of the card that granted it. A riskier call asks again.
 */
up_to: Risk,
/**
 * The machine's key. `None` only for a rule that the user wrote, which holds everywhere.
 */
machine: string | null, workspace: string | null, };

export type Survival = "yes" | "no" | "unknown";

export type TaskLanguage = "en" | "zh-CN";

export type TemplateEdit = { at: number, remove: number, insert: Array<Written>, };

export type TerminalInput = { "keys": string } | { "resize": Size } | { "drawn": number };

export type TextHit = { path: HostPath,
/**
 * Both count from 0, and the column is in UTF-16 units.
 */
line: number, column: number, snippet: Snippet, };

export type TextHits = { hits: Array<TextHit>,
/**
 * There are more than the limit.
 */
is_cut: boolean,
/**
 * How many files and folders could not be searched.
 */
unreadable: number, };

export type Thing = "conversation" | "project" | "task" | "background_task" | "dev_server" | "rule" | "provider" | "preset" | "branch";

export type Ticket = { id: RequestId, epoch: Epoch, };

export type Todo = { content: string, status: TodoStatus, };

export type TodoStatus = "pending" | "in_progress" | "completed";

export type Told = { security: Level, roles: string, };

export type ToolCall = { id: string, name: string,
/**
 * Exactly as the model wrote them, which need not be JSON.
 */
arguments: string, };

export type Topic = "plan_on" | "plan_off" | "hand_off" | "passage" | "brought" | "reminder";

export type TurnChanges = {
/**
 * Counted from 1, among all of the conversation's turns.
 */
turn: number,
/**
 * The start of the message that it answered.
 */
message: string, machines: Array<MachineChanges>,
/**
 * All that it changed has been put back.
 */
is_undone: boolean, checkpoint: CheckpointId,
/**
 * Entries from this id on are the turn's, or later.
 */
first_entry: number,
/**
 * Nothing of it was kept, and the user has agreed to undo the turns before it.
 */
is_passed_over: boolean, };

export type TurnOptions = { max_rounds: number | null,
/**
 * In US dollars. It is checked before each request, so the last one may go over.
 */
budget: number | null,
/**
 * Nobody will answer cards, so a call that needs one is denied.
 */
unattended: boolean,
/**
 * A card for an edit also covers the later edits of its reply. Its diff has them all, and its arguments don't.
 */
groups_edits: boolean, };

export type TurnSummary = { ending: Ending,
/**
 * The last thing that the model said.
 */
text: string, usage: Usage,
/**
 * `None` if the model's price is unknown.
 */
usd: number | null, denied: Array<Denial>, rounds: number,
/**
 * The ids of background commands that are still running.
 */
running_jobs: Array<RequestId>,
/**
 * Their addresses.
 */
running_commands: Array<string>,
/**
 * The addresses of the subagents, workflows and dev servers that are still running.
 */
running_tasks: Array<string>,
/**
 * How many files it changed.
 */
changed_files: number,
/**
 * After a handoff, the conversation in which it goes on.
 */
successor: ConversationId | null, error: string | null, problem?: Problem, };

export type Unconfirmed = { question: string, } & ({ "concern": "cache", keys: Array<Key>, tokens: number, usd: number | null, } | { "concern": "timeline", entries: number, } | { "concern": "servers", servers: Array<string>, } | { "concern": "deletion", machine: string, path: HostPath, } | { "concern": "files", files: Array<string>, doubts: Array<FileDoubt>,
/**
 * Going on destroys something that can't be kept.
 */
is_final: boolean, } | { "concern": "only_copies", files: Array<string>, } | { "concern": "uninstall", machine: string, } | { "concern": "controller", machine: string, } | { "concern": "found", artifacts: Array<string>, } | { "concern": "discard_worktree", branch: string, files: number, commits: number, } | { "concern": "merge_target", branch: string, target: string, } | { "concern": "worktree_stays", branch: string, folder: HostPath, });

export type Update = { "notice": Notice } | { "prompt": Prompt } | { "event": Numbered } | { "queued": QueueId } | { "catalog": Array<Section> } | { "directory": Directory } | { "links": { [key in string]: LinkState } } | { "board": Board } | { "task": PhasedStatus } | { "folder_changed": HostPath } | { "output": string } | { "ticket": MachineTicket } | "attached" | { "done": unknown } | { "failed": Failure };

export type Usage = { input: number, output: number, cache_read: number, cache_write: number, };

export type VendorSummary = { name: string, title: string,
/**
 * Each customer has an address of their own, and no variable gives it.
 */
needs_address: boolean, };

export type View = { timeline: Array<Entry>,
/**
 * How many earlier entries are left out of `timeline`.
 */
skipped: number, running: boolean,
/**
 * The reply that is arriving.
 */
partial_text: string, cards: Array<Card>, composer: Content, plan: string | null, event: number,
/**
 * A message would have to wait: a turn is starting, running or at a card of its own, or an undo is under way.
 */
is_busy: boolean,
/**
 * The controller ended in the middle of its last turn. A message with no text goes on from there.
 */
is_interrupted: boolean, rows: Array<Row>,
/**
 * The marked rows.
 */
lock: { [key in Key]?: Mark },
/**
 * `None` while nothing is cached for this model.
 */
cache: CacheState | null, context: ContextUse, queue: Array<QueuedMessage>,
/**
 * The latest background tasks.
 */
tasks: Array<BackgroundView>,
/**
 * The model's own list of steps.
 */
todos: Array<Todo>,
/**
 * The host whose controller has it. `None` for a laptop's.
 */
on?: Machine, id: ConversationId,
/**
 * At first, the start of the first message. Empty until there is one.
 */
title: string, project: ProjectId, is_draft: boolean, created: string, updated: string, workspaces: Array<Workspace>, settings: Settings, usage: Usage,
/**
 * `None` while no model with a known price has answered.
 */
usd: number | null,
/**
 * How many have been started.
 */
turns: number,
/**
 * How the last turn ended. `None` while one runs, and after a crash.
 */
ending: Ending | null,
/**
 * Why the last turn failed, if it did.
 */
failure: string | null, problem?: Problem,
/**
 * The one that was last applied. `None` if it began with the settings last used.
 */
preset: string | null,
/**
 * The conversation that this one was handed off to.
 */
successor: ConversationId | null,
/**
 * How many handoffs led to this one.
 */
handoffs: number,
/**
 * If it is a part of a phased task.
 */
duty: PhaseWork | null,
/**
 * If it is a subagent's.
 */
parent: Parent | null,
/**
 * Ids are never used twice, and so say which of two entries is older.
 */
next_entry: number,
/**
 * A fork has its original's, so that both reach the same cache.
 */
cache_key: ConversationId,
/**
 * Of the template that was last applied.
 */
template_length: number | null, was_warned_of_cache: boolean,
/**
 * What the model last knew. `None` before the first request.
 */
told: Told | null,
/**
 * The tokens of the first request: no handoff can leave fewer.
 */
fewest_tokens: number | null,
/**
 * The models whose endpoint refused an appended tool.
 */
refused_appending: Array<string>,
/**
 * The conversation from which its branches, forks and successors all stem, unless it is that one.
 */
family: ConversationId | null,
/**
 * The `fork` tool started it.
 */
is_forked: boolean, };

export type Waiting = { for: WaitsFor, text: string, problem?: Problem, };

export type WaitsFor = "workspace" | "host" | "workers" | "review" | "approval" | "card" | "login" | "key";

export type WebConfig = { allowed_domains: Array<string>, blocked_domains: Array<string>,
/**
 * Of one search.
 */
results: number,
/**
 * Of one call's result.
 */
max_tokens: number, searxng: ServiceConfig, tavily: ServiceConfig, exa: ServiceConfig, };

export type WebSummary = { config: WebConfig,
/**
 * By service: what it lacks before it can search.
 */
lacks: { [key in string]: string }, };

export type WhySetAside = "deleted" | "discarded" | "replaced" | "worktree";

export type Worker = { name: string, workspace: Site, model: string,
/**
 * By default, its project's.
 */
preset: string | null, };

export type Workspace = {
/**
 * As shown: `SSH: devbox`.
 */
machine: string, host: Machine, ssh_config: string | null, key: string,
/**
 * The real path.
 */
path: HostPath,
/**
 * Where the next command starts.
 */
current_folder: HostPath, in_git: boolean, system: string, home: HostPath, shells: Array<string>,
/**
 * It is the conversation's own, not its project's.
 */
is_added: boolean,
/**
 * For a worktree, the workspace that it was made of.
 */
worktree_of?: HostPath | null,
/**
 * If that is the conversation's own, and not a workflow step's.
 */
worktree?: Worktree | null, };

export type Worktree = { branch: string,
/**
 * The top of its checkout.
 */
folder: HostPath,
/**
 * The project's own folder, into which it is merged.
 */
original: HostPath,
/**
 * The branch that was checked out there when it was made, and that branch's commit.
 */
target: string | null, base: string, };

export type WorktreeWork = { machine: string,
/**
 * What a merge would go into now. `None` if HEAD is detached there.
 */
checked_out: string | null,
/**
 * Those that the original lacks.
 */
commits: number,
/**
 * All that it has changed, committed or not.
 */
changes: ChangeSet, digest: string,
/**
 * Up to 20 of its inner repositories and ignored files, which a merge leaves out. Unchanged copies don't count.
 */
left_out: Array<string>,
/**
 * Ignored files of the original that it lacks, apart from those in ignored folders.
 */
left_behind: Array<string>, branch: string,
/**
 * The top of its checkout.
 */
folder: HostPath,
/**
 * The project's own folder, into which it is merged.
 */
original: HostPath,
/**
 * The branch that was checked out there when it was made, and that branch's commit.
 */
target: string | null, base: string, };

export type Written = { "kind": "system", text: string, } | { "kind": "user", text: string, images?: Array<Image>, } | { "kind": "reasoning", text: string, } | { "kind": "reply", text: string, } | { "kind": "tool_call", tool: string,
/**
 * A JSON object, as text.
 */
arguments: string, result: string, is_error?: boolean, images?: Array<Image>, };
