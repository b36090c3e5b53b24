-- Each `body` is JSON. Columns exist for what is searched or ordered by.

CREATE TABLE conversations (
    id      TEXT PRIMARY KEY,
    updated INTEGER NOT NULL,
    body    TEXT NOT NULL
) STRICT;

CREATE TABLE entries (
    conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    id           INTEGER NOT NULL,
    body         TEXT NOT NULL,
    PRIMARY KEY (conversation, id)
) STRICT;

CREATE TABLE seen_files (
    conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    id           TEXT NOT NULL,
    body         TEXT NOT NULL,
    PRIMARY KEY (conversation, id)
) STRICT;

CREATE TABLE tasks (
    conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    id           INTEGER NOT NULL,
    body         TEXT NOT NULL,
    PRIMARY KEY (conversation, id)
) STRICT;

-- A rule belongs to one conversation, or to every conversation of a project.
CREATE TABLE rules (
    id           TEXT PRIMARY KEY,
    conversation TEXT REFERENCES conversations ON DELETE CASCADE,
    project      TEXT,
    body         TEXT NOT NULL
) STRICT;

-- Where `mework jobs` looks, besides the links that are up.
CREATE TABLE machines (
    body TEXT PRIMARY KEY
) STRICT;
