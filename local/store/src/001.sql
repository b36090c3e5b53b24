-- Each `body` is JSON. Columns exist for what is searched or ordered by.

CREATE TABLE projects (
    id   TEXT PRIMARY KEY,
    body TEXT NOT NULL
) STRICT;

CREATE TABLE presets (
    name TEXT PRIMARY KEY COLLATE NOCASE,
    body TEXT NOT NULL
) STRICT;

CREATE TABLE conversations (
    id      TEXT PRIMARY KEY,
    updated INTEGER NOT NULL,
    body    TEXT NOT NULL
) STRICT;

-- Positions count from 0, without gaps.
CREATE TABLE entries (
    conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    position     INTEGER NOT NULL,
    body         TEXT NOT NULL
) STRICT;

CREATE INDEX entries_in_order ON entries (conversation, position);

-- Whatever else a conversation has: its queue, tasks, notes and so on. Each kind is in the order of its rowids.
CREATE TABLE parts (
    conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    kind         TEXT NOT NULL,
    id           TEXT NOT NULL,
    body         TEXT NOT NULL,
    PRIMARY KEY (conversation, kind, id)
) STRICT;

-- A rule belongs to one conversation, or to every conversation of a project.
CREATE TABLE rules (
    id           TEXT PRIMARY KEY,
    conversation TEXT REFERENCES conversations ON DELETE CASCADE,
    project      TEXT REFERENCES projects ON DELETE CASCADE,
    body         TEXT NOT NULL
) STRICT;

-- Where `mework jobs` looks, besides the links that are up.
CREATE TABLE machines (
    body TEXT PRIMARY KEY
) STRICT;
