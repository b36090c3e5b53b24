// Each command with its fields and its answer, as the Rust types declare them.

import type * as T from "./types";

type Optional<Union> = Union extends unknown ? Partial<Union> : never;

export type Name = keyof T.Commands;

/** A field that is left out takes its default. `ssh_config` is the one with which a workspace was first reached. */
export type Fields<N extends Name> = Optional<T.Commands[N]["fields"]> & { ssh_config?: string | null };

export type Answer<N extends Name> = T.Commands[N]["answer"];

/** The fields that say which machine a command is for. */
export const on = ({ host, ssh_config }: T.MachineRef) => ({ host, ssh_config });
