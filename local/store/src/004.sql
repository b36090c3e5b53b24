-- The moves that this controller has begun, and has yet to see to their end.
CREATE TABLE moves (
    id   TEXT PRIMARY KEY,
    body TEXT NOT NULL
) STRICT;

-- How each move has ended here: whether it was taken. A request for it that comes late is refused.
CREATE TABLE outcomes (
    id   TEXT PRIMARY KEY,
    body TEXT NOT NULL
) STRICT;

-- The conversations and tasks that were packed for a move, each with that move's id. Nothing may change them.
CREATE TABLE leaving (
    id   TEXT PRIMARY KEY,
    body TEXT NOT NULL
) STRICT;

-- What each host's controller had when it was last asked.
CREATE TABLE listings (
    host TEXT PRIMARY KEY,
    body TEXT NOT NULL
) STRICT;
