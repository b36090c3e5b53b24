-- Other rows hold only an image's `reference`, which is its hash. So a fork shares its original's images.
CREATE TABLE images (
    reference  TEXT PRIMARY KEY,
    media_type TEXT NOT NULL,
    bytes      BLOB NOT NULL
) STRICT;

-- By one conversation or one preset. An image that has no use is deleted.
CREATE TABLE image_uses (
    image        TEXT NOT NULL REFERENCES images,
    conversation TEXT REFERENCES conversations ON DELETE CASCADE,
    preset       TEXT COLLATE NOCASE REFERENCES presets ON DELETE CASCADE,
    UNIQUE (conversation, image),
    UNIQUE (preset, image)
) STRICT;

CREATE INDEX uses_by_image ON image_uses (image);
