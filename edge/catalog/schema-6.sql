ALTER TABLE photos ADD COLUMN camera_serial TEXT;
ALTER TABLE photos ADD COLUMN is_screenshot INTEGER NOT NULL DEFAULT 0;  -- by its own metadata

-- The position that files or a track give. `lat` and `lon` are the same, unless a person has typed another.
ALTER TABLE photos ADD COLUMN stated_lat REAL;
ALTER TABLE photos ADD COLUMN stated_lon REAL;
ALTER TABLE photos ADD COLUMN stated_position_source TEXT;
UPDATE photos SET (stated_lat, stated_lon, stated_position_source) = (lat, lon, position_source) WHERE lat NOT NULL;

-- Derived. The value of the latest edit that dates it:
ALTER TABLE photos ADD COLUMN typed_time TEXT;
-- and, for a clip that states UTC, what the stills beside it say: what to add for local time, and that time's offset.
ALTER TABLE photos ADD COLUMN nearby_shift_s INTEGER;
ALTER TABLE photos ADD COLUMN nearby_offset_s INTEGER;
CREATE INDEX photos_by_stated_time ON photos (stated_s);
CREATE INDEX clips_by_stated_time ON photos (stated_s) WHERE clip IS NOT NULL;
DROP INDEX photos_undated;
CREATE INDEX photos_undated ON photos (stated_s) WHERE clock = 'none';

ALTER TABLE copies ADD COLUMN camera_stamp TEXT;  -- the time inside the file, where `stamp` is another
ALTER TABLE copies ADD COLUMN opening_hash BLOB;  -- of a clip's first frame

-- On a device: the signature with which the hub last took a file and its sidecars, and that file's own hash.
ALTER TABLE copies ADD COLUMN sent_signature TEXT;
ALTER TABLE copies ADD COLUMN sent_sha256 TEXT;
-- Of a fixed camera's photos, only visits, clips and starred ones are sent.
ALTER TABLE copies ADD COLUMN is_notable INTEGER NOT NULL DEFAULT 0;
UPDATE copies SET is_notable = 1 WHERE fixed AND photo IN (
    SELECT photo FROM visit_photos UNION ALL SELECT key FROM photos WHERE clip IS NOT NULL
    UNION ALL SELECT photo FROM edits CROSS JOIN ids ON id = anchor WHERE kind = 'star' AND NOT undone
);
CREATE INDEX copies_to_send ON copies (key)
WHERE volume IS NOT NULL AND NOT missing AND sent_signature IS NOT signature AND (NOT fixed OR is_notable);

-- On the hub: what was removed, and is kept for a while.
CREATE TABLE trash (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    photo_id TEXT,  -- NULL for an earlier version of a file
    removed_s REAL,  -- NULL until the hub's clock can be trusted
    edits TEXT NOT NULL DEFAULT '[]'  -- JSON: the kind and value of each edit that comes back with it
);
-- The files in the library folder. Paths are relative to it.
CREATE TABLE library_files (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    path TEXT NOT NULL UNIQUE COLLATE NOCASE,
    sha256 TEXT NOT NULL,
    size INTEGER NOT NULL,
    is_damaged INTEGER NOT NULL DEFAULT 0,
    trash INTEGER REFERENCES trash ON DELETE CASCADE,
    former_path TEXT  -- while it is in the trash
);
CREATE INDEX library_files_by_hash ON library_files (sha256);
CREATE INDEX library_files_in_trash ON library_files (trash) WHERE trash IS NOT NULL;
CREATE INDEX library_files_damaged ON library_files (key) WHERE is_damaged;
-- Renames that have been decided, and may not have been done. They are written with the rows that they make true.
CREATE TABLE library_moves (key INTEGER PRIMARY KEY AUTOINCREMENT, source TEXT NOT NULL, target TEXT NOT NULL);
-- Where each library file came from. One that two devices sent has a row for each.
CREATE TABLE originals (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    file INTEGER NOT NULL REFERENCES library_files ON DELETE CASCADE,
    device TEXT NOT NULL,
    source BLOB NOT NULL,  -- its path on that device
    photo INTEGER REFERENCES photos ON DELETE SET NULL,
    image_hash BLOB,  -- NULL for a sidecar
    tries INTEGER,  -- at tagging an upload; NULL once that is done
    UNIQUE (device, source, file)
);
CREATE INDEX originals_by_file ON originals (file);
CREATE INDEX originals_by_photo ON originals (photo, image_hash);
CREATE INDEX originals_to_tag ON originals (key) WHERE tries IS NOT NULL;
-- What each WebDAV client sees. An entry outlasts its file, so that a removed photo is not uploaded again.
CREATE TABLE webdav_entries (
    device TEXT NOT NULL,
    folder TEXT NOT NULL,
    name TEXT NOT NULL,
    file INTEGER REFERENCES library_files ON DELETE SET NULL,
    sha256 TEXT,  -- NULL for a folder
    size INTEGER NOT NULL,
    modified_s INTEGER NOT NULL,
    PRIMARY KEY (device, folder, name)
) WITHOUT ROWID;
CREATE INDEX webdav_entries_by_file ON webdav_entries (file);
