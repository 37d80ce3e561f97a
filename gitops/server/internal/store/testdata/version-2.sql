BEGIN TRANSACTION;
CREATE TABLE config_events (
    id     INTEGER PRIMARY KEY AUTOINCREMENT,
    at     BIGINT NOT NULL,
    actor  TEXT NOT NULL,
    action TEXT NOT NULL,
    config BIGINT NOT NULL REFERENCES configs (id)
);
INSERT INTO "config_events" VALUES(1,1798180000000,'admin','created',1);
INSERT INTO "config_events" VALUES(2,1798180000000,'admin','updated',2);
CREATE TABLE configs (
    id      INTEGER PRIMARY KEY AUTOINCREMENT,
    type    TEXT NOT NULL,
    name    TEXT NOT NULL,
    content TEXT NOT NULL,
    deleted BOOLEAN NOT NULL DEFAULT FALSE
);
INSERT INTO "configs" VALUES(1,'policy','base','rules: []',0);
INSERT INTO "configs" VALUES(2,'policy','base','rules: [approvals: 1]',0);
CREATE TABLE migrations (version INTEGER PRIMARY KEY);
INSERT INTO "migrations" VALUES(1);
INSERT INTO "migrations" VALUES(2);
CREATE TABLE replicas (
    id    TEXT PRIMARY KEY,
    home  TEXT NOT NULL,
    beats BIGINT NOT NULL
);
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
INSERT INTO "tasks" VALUES('review','gitea:acme/ops','pull 7','{"version":1,"verb":"event","forge":"gitea","repository":"acme/ops","event":{"forge":"gitea","kind":"pull_request","repo":"acme/ops","number":7}}',1,0,1798180000000000);
CREATE TABLE timers (
    name  TEXT PRIMARY KEY,
    fired BIGINT NOT NULL
);
CREATE TABLE turns (
    lane    TEXT NOT NULL,
    subject TEXT NOT NULL,
    job     BIGINT NOT NULL,
    replica TEXT NOT NULL,
    PRIMARY KEY (lane, subject)
);
CREATE INDEX configs_by_name ON configs (type, name, id);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('configs',2);
INSERT INTO "sqlite_sequence" VALUES('config_events',2);
COMMIT;
