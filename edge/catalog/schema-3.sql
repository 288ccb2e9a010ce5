-- Where a job that works in batches goes on.
ALTER TABLE due ADD COLUMN cursor INTEGER NOT NULL DEFAULT 0;
INSERT OR IGNORE INTO due (work) VALUES ('named places');
UPDATE meta SET name = 'job events' WHERE name = 'events';

-- Photos that are to be derived again under new rules. Unlike `pending`, a process with older rules leaves them.
CREATE TABLE outdated (photo INTEGER PRIMARY KEY REFERENCES photos ON DELETE CASCADE);

-- Which version of each analyzer has looked at a photo. 'tagger' is the head that its concepts came from.
CREATE TABLE analyses (
    photo INTEGER NOT NULL REFERENCES photos ON DELETE CASCADE,
    analyzer TEXT NOT NULL,
    version TEXT NOT NULL,
    PRIMARY KEY (photo, analyzer)
) WITHOUT ROWID;
INSERT INTO analyses SELECT key, 'sight', model FROM photos WHERE model IS NOT NULL;
INSERT INTO analyses SELECT key, 'tagger', tagger FROM photos WHERE tagger IS NOT NULL;
INSERT INTO analyses SELECT key, 'faces', face_model FROM photos WHERE face_model IS NOT NULL;
ALTER TABLE photos DROP COLUMN model;
ALTER TABLE photos DROP COLUMN tagger;
ALTER TABLE photos DROP COLUMN face_model;

-- A photo may have an embedding from each of several models. That of the image analyzer is named in `appearances`.
ALTER TABLE embeddings RENAME TO old_embeddings;
CREATE TABLE embeddings (
    photo INTEGER NOT NULL REFERENCES photos ON DELETE CASCADE,
    model TEXT NOT NULL,
    scale REAL NOT NULL,
    vector BLOB NOT NULL,  -- int8
    PRIMARY KEY (photo, model)
);
INSERT INTO embeddings SELECT * FROM old_embeddings;
DROP TABLE old_embeddings;

-- On the hub: the image model and head that another device last said it had analyzed the photo with.
ALTER TABLE copies ADD COLUMN analyzed_with TEXT;

-- A photo that the hub shares with a device counts for the device.
INSERT OR IGNORE INTO pending SELECT key FROM photos WHERE device NOT GLOB '@*'
    AND EXISTS (SELECT 1 FROM copies WHERE photo = photos.key AND +device GLOB '@*');
UPDATE photos SET device = coalesce((SELECT min(+device) FROM copies WHERE photo = photos.key AND +device GLOB '@*'), device)
WHERE key IN pending;

-- What a peer last said that it accepts, and the entries of the change log that it has not taken. When the first
-- changes, the second are sent again.
ALTER TABLE peers ADD COLUMN accepts TEXT NOT NULL DEFAULT '';
CREATE TABLE held (
    peer TEXT NOT NULL,
    sequence INTEGER NOT NULL,
    is_unaccepted INTEGER NOT NULL,  -- or else it was sent in a batch of which the peer rejected something
    PRIMARY KEY (peer, sequence)
) WITHOUT ROWID;
