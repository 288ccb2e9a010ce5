PRAGMA application_id = 1701078885;

-- `device` (this one's id), `epoch` (names this run of the change log), and the versions that derived rows came from.
CREATE TABLE meta (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
-- On the hub, a paired device's id is @ and its login, which outlasts a reinstall.
CREATE TABLE devices (id TEXT PRIMARY KEY, name TEXT NOT NULL, member TEXT) WITHOUT ROWID;  -- a hash of their name

-- Observations: made by the device that saw the photo.

-- Times are seconds since 1970. Those not named UTC are clock readings, counted as though they were.
CREATE TABLE photos (
    key INTEGER PRIMARY KEY AUTOINCREMENT,  -- never leaves this catalog
    id TEXT NOT NULL UNIQUE,
    device TEXT NOT NULL REFERENCES devices,
    -- The time as the file states it,
    time_source TEXT NOT NULL,
    time_kind TEXT NOT NULL,
    stated_s INTEGER NOT NULL,
    stated_offset_s INTEGER,
    boot TEXT,
    uptime_s REAL,
    boot_trusted INTEGER,
    -- and as it is after zones, true time and clock offsets.
    wall_s INTEGER NOT NULL DEFAULT 0,
    offset_s INTEGER,
    offset_source TEXT,
    local_s INTEGER NOT NULL DEFAULT 0,
    clock TEXT NOT NULL DEFAULT 'none',
    lat REAL,
    lon REAL,
    position_source TEXT,
    fixed INTEGER NOT NULL DEFAULT 0,
    width INTEGER,
    height INTEGER,
    camera TEXT,
    iso REAL,
    flash REAL,
    focal_mm REAL,
    shutter_s REAL,
    model TEXT,  -- the model that last looked at it
    clip TEXT,  -- JSON, for a video: its length, steadiness and shots
    face_model TEXT,
    tagger TEXT  -- the version of the head that its concepts came from
);
CREATE INDEX photos_by_time ON photos (wall_s, id);
CREATE INDEX photos_undated ON photos (stated_s) WHERE time_source = 'mtime';
CREATE INDEX photos_by_doubted_boot ON photos (boot) WHERE NOT boot_trusted;

-- When a boot that began without true time really began.
CREATE TABLE boots (id TEXT PRIMARY KEY, start_utc_s REAL NOT NULL) WITHOUT ROWID;

-- Every id that means a photo: its own, its RAW partner's, and those it got by being re-dated in place.
CREATE TABLE ids (id TEXT PRIMARY KEY, photo INTEGER NOT NULL REFERENCES photos ON DELETE CASCADE) WITHOUT ROWID;
CREATE INDEX ids_by_photo ON ids (photo);

CREATE TABLE copies (
    key INTEGER PRIMARY KEY,
    photo INTEGER NOT NULL REFERENCES photos ON DELETE CASCADE,
    device TEXT NOT NULL REFERENCES devices,
    path BLOB NOT NULL,  -- as the file system spells it, which need not be UTF-8
    mount BLOB NOT NULL,
    signature TEXT NOT NULL,
    missing INTEGER NOT NULL DEFAULT 0,
    is_companion INTEGER NOT NULL,
    pair_name BLOB NOT NULL,
    image_hash BLOB NOT NULL,
    -- What this copy said when it was last read, to tell an edit of it from a disagreement between copies.
    stamp TEXT NOT NULL,
    lat REAL,
    lon REAL,
    deleted_tags TEXT NOT NULL,  -- a JSON list
    size INTEGER NOT NULL,
    sidecar_due INTEGER NOT NULL DEFAULT 1,  -- its tags or event may differ from its sidecar's
    sidecar_counter INTEGER,  -- of the latest edit when its sidecar was last written
    spared INTEGER NOT NULL DEFAULT 0,  -- a capture that a person has copied, moved or changed: never deleted
    known_as TEXT,  -- another device's own id for the photo
    UNIQUE (device, path, photo)
);
CREATE INDEX copies_by_photo ON copies (photo);
CREATE INDEX copies_by_pair_name ON copies (pair_name, is_companion);
CREATE INDEX copies_with_sidecar_due ON copies (device, path) WHERE sidecar_due AND NOT missing;

CREATE TABLE keywords (
    copy INTEGER NOT NULL REFERENCES copies ON DELETE CASCADE,
    tag TEXT NOT NULL,  -- folded, for comparing
    name TEXT NOT NULL,
    PRIMARY KEY (copy, tag)
) WITHOUT ROWID;
CREATE INDEX keywords_by_tag ON keywords (tag);

CREATE INDEX clips ON photos (key) WHERE clip IS NOT NULL;

CREATE TABLE embeddings (
    photo INTEGER PRIMARY KEY REFERENCES photos ON DELETE CASCADE,
    model TEXT NOT NULL,
    scale REAL NOT NULL,
    vector BLOB NOT NULL  -- int8
);
CREATE TABLE appearances (
    serial INTEGER PRIMARY KEY AUTOINCREMENT,
    photo INTEGER NOT NULL UNIQUE REFERENCES photos ON DELETE CASCADE,
    model TEXT NOT NULL,
    sketch BLOB NOT NULL,  -- of the embedding
    colours BLOB NOT NULL,
    quality REAL NOT NULL
);
CREATE TABLE thumbnails (photo INTEGER PRIMARY KEY REFERENCES photos ON DELETE CASCADE, jpeg BLOB NOT NULL);

-- Boxes are a centre and a size, as shares of the upright picture. A photo's faces are numbered by prominence.
CREATE TABLE face_models (id TEXT PRIMARY KEY, match REAL NOT NULL, grouping REAL NOT NULL, size INTEGER) WITHOUT ROWID;
CREATE TABLE faces (
    photo INTEGER NOT NULL REFERENCES photos ON DELETE CASCADE,
    number INTEGER NOT NULL,
    x REAL NOT NULL, y REAL NOT NULL, width REAL NOT NULL, height REAL NOT NULL,
    quality REAL NOT NULL,
    model TEXT NOT NULL,
    vector BLOB NOT NULL,  -- int8
    cluster INTEGER,  -- derived: its group, while it has no name
    UNIQUE (photo, number)
);
CREATE INDEX faces_by_cluster ON faces (cluster, photo, number);
CREATE TABLE portraits (
    photo INTEGER NOT NULL REFERENCES photos ON DELETE CASCADE, number INTEGER NOT NULL, jpeg BLOB NOT NULL, UNIQUE (photo, number)
);
-- Faces that a file's XMP names. A person is a hash of their name, a dot, and how often that name was forgotten before.
CREATE TABLE regions (
    photo INTEGER NOT NULL REFERENCES photos ON DELETE CASCADE,
    copy INTEGER NOT NULL REFERENCES copies ON DELETE CASCADE,
    person TEXT NOT NULL,
    name TEXT NOT NULL,
    x REAL NOT NULL, y REAL NOT NULL, width REAL NOT NULL, height REAL NOT NULL
);
CREATE INDEX regions_by_photo ON regions (photo);
CREATE INDEX regions_by_copy ON regions (copy);
CREATE INDEX regions_by_person ON regions (person);

-- Files of photos that were removed on the hub, so that they are not read again at every scan.
CREATE TABLE passed_over (path BLOB PRIMARY KEY, signature TEXT NOT NULL) WITHOUT ROWID;

CREATE TABLE failures (
    file BLOB NOT NULL,
    path BLOB NOT NULL,  -- the file itself, or its sidecar
    cause TEXT NOT NULL,
    PRIMARY KEY (file, path, cause)
) WITHOUT ROWID;

-- Edits: made by a person, and ordered by (counter, author), a Lamport clock. One command's rows share both.
-- Anchors are ids rather than keys, so that an edit can wait for its photo.
CREATE TABLE edits (
    counter INTEGER NOT NULL,
    author TEXT NOT NULL,  -- the device's id, a dot and random digits: a restored catalog uses a counter twice
    part INTEGER NOT NULL,
    kind TEXT NOT NULL,
    anchor TEXT NOT NULL,
    other TEXT,
    value TEXT,
    tag TEXT,  -- only in edits that go when their photo does: the tag, folded; a tab and a face's person; or a line break for an answer
    undone INTEGER NOT NULL,
    sender TEXT,  -- on the hub: the device that brought it
    seal TEXT,  -- on a device: the hub's signature, by which a restored hub knows it again
    PRIMARY KEY (counter, author, part)
) WITHOUT ROWID;
CREATE INDEX edits_by_anchor ON edits (anchor);
CREATE INDEX edits_by_other ON edits (other) WHERE other IS NOT NULL;
CREATE INDEX edits_by_tag ON edits (tag) WHERE tag IS NOT NULL;
CREATE INDEX edits_of_places ON edits (counter, author) WHERE kind = 'place';
CREATE INDEX edits_of_switches ON edits (sender, counter) WHERE kind = 'faces';
CREATE INDEX edits_that_forget ON edits (anchor) WHERE kind = 'forget';

-- The change log points at current rows and holds no payloads, so what is deleted is gone.
CREATE TABLE changes (
    sequence INTEGER PRIMARY KEY AUTOINCREMENT,
    -- 'photo', 'sight' (its embedding and thumbnail) and 'event' have an id as the key, and 'edit' its primary key.
    -- 'removal' is a photo removed on the hub, with the peer's id and the photo's. It keeps that photo from returning.
    -- 'learned' has a name in the table of that name.
    kind TEXT NOT NULL,
    key TEXT NOT NULL,
    UNIQUE (kind, key)
);
CREATE INDEX changes_for_devices ON changes (sequence) WHERE kind IN ('edit', 'removal', 'learned');

-- How far sync has come with the hub or, on the hub, with each device.
CREATE TABLE peers (
    id TEXT PRIMARY KEY,
    epoch TEXT NOT NULL,
    received INTEGER NOT NULL,
    acknowledged INTEGER NOT NULL,
    backlog INTEGER NOT NULL,
    synced_s REAL,
    rejected INTEGER NOT NULL
) WITHOUT ROWID;

-- An event's edits may be anchored to another device's photo. The hub then names a photo of this one in its place.
CREATE TABLE stand_ins (anchor TEXT NOT NULL, device TEXT NOT NULL, photo_id TEXT, PRIMARY KEY (anchor, device)) WITHOUT ROWID;
CREATE INDEX stand_ins_by_photo ON stand_ins (photo_id);

-- What people's edits have taught, as JSON. The hub's rows are sent to its devices.
CREATE TABLE learned (name TEXT NOT NULL, from_hub INTEGER NOT NULL, content TEXT NOT NULL, PRIMARY KEY (name, from_hub));

-- Derived: all of it can be computed again from the tables above.

CREATE TABLE concepts (
    photo INTEGER NOT NULL REFERENCES photos ON DELETE CASCADE,
    tag TEXT NOT NULL,
    name TEXT NOT NULL,
    score REAL NOT NULL,
    shown INTEGER NOT NULL,
    PRIMARY KEY (photo, tag)
) WITHOUT ROWID;
CREATE INDEX concepts_by_tag ON concepts (tag, score, shown) WHERE shown;

CREATE TABLE sightings (
    photo INTEGER NOT NULL REFERENCES photos ON DELETE CASCADE,
    number INTEGER,  -- of the face, if one was found there
    person TEXT NOT NULL,
    name TEXT NOT NULL,
    source TEXT NOT NULL,  -- 'user', 'file' or 'model'; or 'not', for who the face is not
    x REAL NOT NULL, y REAL NOT NULL, width REAL NOT NULL, height REAL NOT NULL
);
CREATE INDEX sightings_by_photo ON sightings (photo, number, source);
CREATE INDEX sightings_by_person ON sightings (person);

-- What taught tags make of each photo. One is applied where it is 'sure', unless the tag has lost its trust.
CREATE TABLE personal (
    photo INTEGER NOT NULL REFERENCES photos ON DELETE CASCADE,
    tag TEXT NOT NULL,
    name TEXT NOT NULL,
    score REAL NOT NULL,
    chance REAL NOT NULL,
    standing TEXT NOT NULL,  -- 'sure', 'likely' or 'possible'
    PRIMARY KEY (photo, tag)
) WITHOUT ROWID;
CREATE INDEX personal_by_tag ON personal (tag, standing);
CREATE TABLE trust (skill TEXT PRIMARY KEY, mastery REAL NOT NULL, trusted INTEGER NOT NULL) WITHOUT ROWID;

-- Photos that may be copies of each other; `same` is NULL until their pixels have been compared.
CREATE TABLE twins (
    one INTEGER NOT NULL REFERENCES photos ON DELETE CASCADE,
    other INTEGER NOT NULL REFERENCES photos ON DELETE CASCADE,
    same INTEGER,
    PRIMARY KEY (one, other)
) WITHOUT ROWID;
CREATE INDEX twins_by_other ON twins (other);
CREATE INDEX twins_unchecked ON twins (one) WHERE same IS NULL;

-- Photos whose events are out of date. Written with the change itself, so that a kill cannot lose the work.
CREATE TABLE pending (photo INTEGER PRIMARY KEY REFERENCES photos ON DELETE CASCADE);

-- Work on the catalog as a whole, which is done once no photo is pending.
CREATE TABLE due (work TEXT PRIMARY KEY) WITHOUT ROWID;

CREATE TABLE timeline (
    photo INTEGER PRIMARY KEY REFERENCES photos ON DELETE CASCADE,
    stream TEXT NOT NULL,
    moment INTEGER NOT NULL,
    utc_s INTEGER,
    new_scene INTEGER NOT NULL DEFAULT 0,
    cluster INTEGER,  -- before edits
    event INTEGER,  -- after them
    lender INTEGER  -- the photo whose position it borrows
);
CREATE INDEX timeline_by_moment ON timeline (stream, moment);
CREATE INDEX timeline_by_utc ON timeline (utc_s) WHERE utc_s IS NOT NULL;
CREATE INDEX timeline_by_cluster ON timeline (cluster);
CREATE INDEX timeline_by_event ON timeline (event, moment);

CREATE TABLE events (
    key INTEGER PRIMARY KEY REFERENCES photos ON DELETE CASCADE,  -- its earliest photo
    label TEXT,
    confidence REAL,
    label_source TEXT,
    title TEXT NOT NULL,  -- without its people, which are added as it is read
    start_s INTEGER NOT NULL,
    end_s INTEGER NOT NULL,
    place TEXT,
    venue TEXT,
    lat REAL,
    lon REAL,
    tags TEXT NOT NULL,  -- a JSON list
    covers TEXT NOT NULL,  -- a JSON list of ids, the best first
    photo_count INTEGER NOT NULL,
    revision INTEGER NOT NULL,  -- rises with each event written, so that a watcher sees other processes' changes too
    lesson TEXT,  -- the edit that gave its label
    waypoint TEXT,  -- JSON: what trips are found from
    trip INTEGER,  -- its trip's first event
    trip_title TEXT,
    renamed INTEGER NOT NULL  -- by a person
);
CREATE INDEX events_by_revision ON events (revision);
CREATE INDEX events_by_time ON events (start_s);
CREATE INDEX events_by_lesson ON events (lesson) WHERE lesson IS NOT NULL;
CREATE INDEX events_by_trip ON events (trip) WHERE trip IS NOT NULL;

-- JSON: what an event's label and title are worked out from, so that a correction need not read every photo.
CREATE TABLE scenes (event INTEGER PRIMARY KEY REFERENCES events ON DELETE CASCADE, scene TEXT NOT NULL, setting TEXT NOT NULL);
