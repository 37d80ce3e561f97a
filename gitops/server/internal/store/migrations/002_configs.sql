-- Versions are never removed, since runs name them.
CREATE TABLE configs (
    id      {serial},
    type    TEXT NOT NULL,
    name    TEXT NOT NULL,
    content TEXT NOT NULL,
    deleted BOOLEAN NOT NULL DEFAULT FALSE
);
CREATE INDEX configs_by_name ON configs (type, name, id);

CREATE TABLE config_events (
    id     {serial},
    at     BIGINT NOT NULL,
    actor  TEXT NOT NULL,
    action TEXT NOT NULL,
    config BIGINT NOT NULL REFERENCES configs (id)
);
