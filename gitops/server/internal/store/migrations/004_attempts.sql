-- Work that a replica has begun. Where the replica is gone, it died in that work.
CREATE TABLE attempts (
    id      TEXT PRIMARY KEY,
    subject TEXT NOT NULL,
    work    TEXT NOT NULL,
    replica TEXT NOT NULL,
    told    BOOLEAN NOT NULL DEFAULT FALSE
);
CREATE INDEX attempts_by_work ON attempts (subject, work);
