-- The disks, cards and shares that this device's files were found on. Several may take turns at one mount point.
CREATE TABLE volumes (
    key INTEGER PRIMARY KEY,
    mount BLOB NOT NULL,  -- where it was last seen
    id TEXT  -- the file system's own, if it has one. If not, the volume is known by its files
);
INSERT INTO volumes (mount) SELECT DISTINCT mount FROM copies WHERE device = (SELECT value FROM meta WHERE name = 'device');
ALTER TABLE copies ADD COLUMN volume INTEGER;  -- NULL for another device's copy
UPDATE copies SET volume = (SELECT key FROM volumes WHERE volumes.mount = copies.mount);
ALTER TABLE copies DROP COLUMN mount;
CREATE INDEX copies_by_volume ON copies (volume) WHERE volume IS NOT NULL AND NOT missing;

-- To know a photo again that was both re-dated and renamed.
CREATE INDEX copies_by_hash ON copies (image_hash) WHERE volume IS NOT NULL;

-- A photo is a fixed camera's for as long as one of its copies is.
ALTER TABLE copies ADD COLUMN fixed INTEGER NOT NULL DEFAULT 0;
UPDATE copies SET fixed = 1 WHERE photo IN (SELECT key FROM photos WHERE fixed);

-- EXIF orientations, where known: the one that a copy states, and the one that the photo's thumbnail was made with.
ALTER TABLE copies ADD COLUMN turn INTEGER;
ALTER TABLE photos ADD COLUMN turn INTEGER;

-- Of a time that is only known in UTC: a digest of the zone that it was read in.
ALTER TABLE photos ADD COLUMN assumed_zone INTEGER;
UPDATE photos SET assumed_zone = -1 WHERE offset_source = 'assumed';
CREATE INDEX photos_by_assumed_zone ON photos (assumed_zone) WHERE assumed_zone IS NOT NULL;

-- Positions from a track that a clock offset has made wrong. One comes back if its photo returns to that time.
CREATE TABLE track_positions (
    photo INTEGER NOT NULL REFERENCES photos ON DELETE CASCADE,
    shift_s INTEGER NOT NULL,  -- from the time that the file states
    lat REAL NOT NULL,
    lon REAL NOT NULL,
    PRIMARY KEY (photo, shift_s)
) WITHOUT ROWID;

-- Photo files, also removed and exported ones, beside which a sidecar that we wrote or copied may name people.
CREATE TABLE sidecar_sites (
    path BLOB PRIMARY KEY,
    former_names TEXT NOT NULL DEFAULT '[]'  -- a JSON list: hashes of forgotten people's earlier names, yet to be erased
) WITHOUT ROWID;
INSERT OR IGNORE INTO sidecar_sites (path)
SELECT path FROM copies WHERE sidecar_counter IS NOT NULL AND EXISTS (SELECT 1 FROM edits WHERE kind = 'faces');

-- On the hub: the edits of named places that each device has a photo in.
CREATE TABLE visited_places (device TEXT NOT NULL, edit TEXT NOT NULL, PRIMARY KEY (device, edit)) WITHOUT ROWID;

-- An answer about a label is an edit of the event, so it outlasts the photo that it was anchored to.
UPDATE edits SET tag = NULL WHERE kind = 'answer' AND json_extract(value, '$[0]') GLOB 'label *';
ALTER TABLE events ADD COLUMN denied TEXT NOT NULL DEFAULT '[]';  -- a JSON list: the labels that people say it is not
CREATE INDEX edits_that_answer ON edits (counter, author, part) WHERE kind = 'answer';

-- The score that a tag, or the confidence that a label, needs in order to be more than a suggestion.
DROP TABLE trust;
CREATE TABLE trust (skill TEXT PRIMARY KEY, mastery REAL NOT NULL, bar REAL) WITHOUT ROWID;  -- NULL: the usual one
INSERT OR IGNORE INTO due VALUES ('trust');

-- Schema 1 could hold a level of our own keywords' paths as a keyword of the user's, so those files are read again.
UPDATE copies SET signature = 'unread' || substr(signature, 2)
WHERE volume IS NOT NULL AND key IN (SELECT copy FROM keywords WHERE tag = 'events');

-- A `sidecar_due` of 2 says that the sidecar may also lack the photo's caption, creator, rights and the like.
UPDATE copies SET sidecar_due = 2 WHERE sidecar_counter IS NOT NULL;

-- To tell whether a title that a sidecar holds is known already.
CREATE INDEX edits_by_title ON edits (value) WHERE kind = 'title';
