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
