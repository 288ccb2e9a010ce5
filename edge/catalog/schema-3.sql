-- Where a job that works in batches goes on.
ALTER TABLE due ADD COLUMN cursor INTEGER NOT NULL DEFAULT 0;
INSERT OR IGNORE INTO due (work) VALUES ('named places');
UPDATE meta SET name = 'job events' WHERE name = 'events';

-- Photos that are to be derived again under new rules. Unlike `pending`, a process with older rules leaves them.
CREATE TABLE outdated (photo INTEGER PRIMARY KEY REFERENCES photos ON DELETE CASCADE);
