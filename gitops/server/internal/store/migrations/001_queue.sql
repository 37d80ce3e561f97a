-- Work that waits or is being done. A newer task of the same key replaces the
-- payload and raises the version.
CREATE TABLE tasks (
    lane       TEXT NOT NULL,
    subject    TEXT NOT NULL,
    key        TEXT NOT NULL,
    payload    TEXT NOT NULL,
    version    BIGINT NOT NULL,
    attempts   INTEGER NOT NULL,
    due        BIGINT NOT NULL,
    PRIMARY KEY (lane, subject, key)
);

-- The one River job that may work a subject's tasks, and the replica that is on it.
CREATE TABLE turns (
    lane    TEXT NOT NULL,
    subject TEXT NOT NULL,
    job     BIGINT NOT NULL,
    replica TEXT NOT NULL,
    PRIMARY KEY (lane, subject)
);

CREATE TABLE replicas (
    id    TEXT PRIMARY KEY,
    home  TEXT NOT NULL,
    beats BIGINT NOT NULL
);

-- When each periodic piece of work was last queued.
CREATE TABLE timers (
    name  TEXT PRIMARY KEY,
    fired BIGINT NOT NULL
);
