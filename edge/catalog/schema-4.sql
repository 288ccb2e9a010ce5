-- What a fixed camera's photo shows. A box is its left, top, width and height, as shares of the upright picture.
CREATE TABLE objects (
    photo INTEGER NOT NULL REFERENCES photos ON DELETE CASCADE,
    number INTEGER NOT NULL,  -- by prominence
    name TEXT NOT NULL,
    kind TEXT NOT NULL,
    score REAL NOT NULL,
    x REAL NOT NULL, y REAL NOT NULL, width REAL NOT NULL, height REAL NOT NULL,
    track INTEGER,
    -- The embedding of its crop.
    model TEXT,
    scale REAL,
    vector BLOB,
    PRIMARY KEY (photo, number)
);
-- Their names and the words above those.
CREATE TABLE object_tags (
    photo INTEGER NOT NULL REFERENCES photos ON DELETE CASCADE,
    tag TEXT NOT NULL,
    name TEXT NOT NULL,
    score REAL NOT NULL,
    PRIMARY KEY (photo, tag)
) WITHOUT ROWID;
CREATE INDEX object_tags_by_tag ON object_tags (tag);
CREATE TABLE closeups (photo INTEGER PRIMARY KEY REFERENCES photos ON DELETE CASCADE, jpeg BLOB NOT NULL);

-- JSON: what a photo tells of its visit, and what a visit's photos say together.
CREATE TABLE visit_photos (photo INTEGER PRIMARY KEY REFERENCES photos ON DELETE CASCADE, part TEXT NOT NULL);
ALTER TABLE events ADD COLUMN visit TEXT;
CREATE INDEX visits_by_time ON events (start_s) WHERE visit IS NOT NULL;
CREATE INDEX other_events_by_time ON events (start_s) WHERE visit IS NULL;
