-- summary and detail are JSON; lists read only the first.
CREATE TABLE runs (
    seq        {serial},
    id         TEXT NOT NULL UNIQUE,
    forge      TEXT NOT NULL,
    repository TEXT NOT NULL,
    branch     TEXT NOT NULL,
    ensemble   TEXT NOT NULL,
    outcome    TEXT NOT NULL,
    replica    TEXT NOT NULL,
    started    BIGINT NOT NULL,
    summary    TEXT NOT NULL,
    detail     TEXT NOT NULL
);
CREATE INDEX runs_by_ensemble ON runs (forge, repository, branch, ensemble, seq);
CREATE INDEX runs_by_outcome ON runs (outcome);

CREATE TABLE run_logs (
    run  TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    part BIGINT NOT NULL,
    data {bytes} NOT NULL,
    PRIMARY KEY (run, part)
);

-- What was last seen of a repository, by kind: its ensembles, its drift, its CloudMap.
CREATE TABLE sightings (
    kind       TEXT NOT NULL,
    forge      TEXT NOT NULL,
    repository TEXT NOT NULL,
    data       TEXT NOT NULL,
    PRIMARY KEY (kind, forge, repository)
);

-- The whole text of comments that may have been cut.
CREATE TABLE texts (
    id      TEXT PRIMARY KEY,
    written BIGINT NOT NULL,
    body    TEXT NOT NULL
);
