-- Photos that the large model has yet to look at, the highest urgency first.
CREATE TABLE second_look_queue (photo INTEGER PRIMARY KEY REFERENCES photos ON DELETE CASCADE, urgency INTEGER NOT NULL);
CREATE INDEX second_look_queue_by_urgency ON second_look_queue (urgency);

-- The large model's embedding of a whole photo is in `embeddings`. These are of its objects' crops.
CREATE TABLE crop_embeddings (
    photo INTEGER NOT NULL REFERENCES photos ON DELETE CASCADE,
    number INTEGER NOT NULL,  -- as in `objects`
    scale REAL NOT NULL,
    vector BLOB NOT NULL,  -- int8
    PRIMARY KEY (photo, number)
);

-- Photos whose `concepts` are those of both models together.
CREATE TABLE judged (
    photo INTEGER PRIMARY KEY REFERENCES photos ON DELETE CASCADE,
    level REAL NOT NULL,  -- how near its large embedding is to the words that fit it best
    version TEXT NOT NULL,  -- of the judgers, or empty if it must be judged again
    head_concepts TEXT NOT NULL  -- JSON: what the small model said, which is what is synced
);
-- The large model's name for an animal.
ALTER TABLE objects ADD COLUMN species TEXT;
ALTER TABLE objects ADD COLUMN species_score REAL;

ALTER TABLE events ADD COLUMN region INTEGER;  -- of its town

-- The latest batches of changed photos, so that a search index in memory need not be read anew.
CREATE TABLE search_changes (serial INTEGER PRIMARY KEY, photos TEXT);  -- a JSON list, or NULL if they were many
