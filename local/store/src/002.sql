CREATE TABLE workers (
    name TEXT PRIMARY KEY,
    body TEXT NOT NULL
) STRICT;

-- In the order of dispatch. `body` is what clients see, and `workings` is the engine's own.
CREATE TABLE phased_tasks (
    id       TEXT PRIMARY KEY,
    is_open  INTEGER NOT NULL,
    body     TEXT NOT NULL,
    workings TEXT NOT NULL
) STRICT;

CREATE INDEX open_tasks ON phased_tasks (is_open);

CREATE TABLE artifacts (
    task TEXT NOT NULL REFERENCES phased_tasks ON DELETE CASCADE,
    name TEXT NOT NULL,
    text TEXT NOT NULL,
    PRIMARY KEY (task, name)
) STRICT;

CREATE TABLE inbox (
    task TEXT NOT NULL REFERENCES phased_tasks ON DELETE CASCADE,
    body TEXT NOT NULL
) STRICT;

CREATE INDEX inbox_by_task ON inbox (task);

-- It outlasts the tasks and conversations that it names. `usd` is set only for a reply.
CREATE TABLE billing (
    number INTEGER PRIMARY KEY,
    task   TEXT,
    payer  TEXT,
    usd    REAL,
    body   TEXT NOT NULL
) STRICT;

CREATE INDEX billing_by_task ON billing (task, usd);
CREATE INDEX billing_by_payer ON billing (payer, usd);
