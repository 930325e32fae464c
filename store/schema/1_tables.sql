-- Where the dialects differ, braces hold SQLite's text and then PostgreSQL's.

CREATE TABLE approvd_schema (version BIGINT NOT NULL);
INSERT INTO approvd_schema VALUES (0);

-- The long columns come last, so that a scan of the short ones need not read past them.
CREATE TABLE verdicts (
    seq {INTEGER|BIGINT} PRIMARY KEY,  -- the order of recording
    time_ms BIGINT NOT NULL,
    tenant TEXT NOT NULL,
    outcome TEXT NOT NULL,
    status TEXT NOT NULL,
    decider TEXT NOT NULL,
    interrupt BIGINT NOT NULL,
    latency_us BIGINT NOT NULL,
    input_tokens BIGINT NOT NULL,
    cached_tokens BIGINT NOT NULL,
    output_tokens BIGINT NOT NULL,
    override_of TEXT,
    subject TEXT NOT NULL,
    thread TEXT,
    kind TEXT NOT NULL,
    risk TEXT,
    rule TEXT,
    program TEXT,
    host TEXT,
    repository TEXT,
    agent TEXT,
    model TEXT,
    id TEXT NOT NULL,
    turn TEXT,
    "authorization" TEXT,
    attempts BIGINT NOT NULL,
    shadow BIGINT NOT NULL,
    approver TEXT,
    machine TEXT,
    run TEXT,
    run_text BIGINT NOT NULL,          -- the text with the run's mode and boundary, or 0
    run_hash TEXT,                     -- of that text
    policy TEXT NOT NULL,
    action_key TEXT,
    thread_seq BIGINT NOT NULL,
    thread_hash TEXT,                  -- of that entry, which covers those before it
    link BIGINT NOT NULL,              -- its place in the tenant's chain
    hash TEXT,                         -- of the link before and of every other column
    reason TEXT NOT NULL,
    summary TEXT NOT NULL,
    action TEXT NOT NULL,
    tries TEXT,
    context TEXT,                      -- a line for each entry: a text's id and hash, and the role
    record TEXT NOT NULL               -- the rest of the record
);

-- The engine's ids have the time after eight random digits, so this index grows at its end.
CREATE UNIQUE INDEX verdicts_id ON verdicts (substr(id, 9), id, tenant);
CREATE INDEX verdicts_time ON verdicts (time_ms {|, seq});
CREATE INDEX verdicts_tenant ON verdicts (tenant, time_ms {|, seq});
CREATE INDEX verdicts_subject ON verdicts (subject, time_ms {|, seq});
CREATE INDEX verdicts_decider ON verdicts (decider, time_ms {|, seq});
-- An allowed command, which is most of what is written, stays out of these.
CREATE INDEX verdicts_thread ON verdicts (thread, time_ms {|, seq}) WHERE thread IS NOT NULL;
CREATE INDEX verdicts_kind ON verdicts (kind, time_ms {|, seq}) WHERE kind <> 'command';
CREATE INDEX verdicts_risk ON verdicts (risk, time_ms {|, seq}) WHERE risk IS NOT NULL;
CREATE INDEX verdicts_host ON verdicts (host, time_ms {|, seq}) WHERE host IS NOT NULL;
CREATE INDEX verdicts_incomplete ON verdicts (time_ms {|, seq}) WHERE status = 'incomplete';
-- Refusals are few and are searched most, so that this one can hold what they are searched by.
CREATE INDEX verdicts_denied ON verdicts
    (time_ms, seq {, tenant, status, decider, kind, risk, program, agent, repository, rule|})
    WHERE outcome = 'deny';

CREATE TABLE pending AS SELECT *, time_ms AS expires_ms FROM verdicts;
CREATE UNIQUE INDEX pending_id ON pending (id, tenant);
CREATE INDEX pending_expiry ON pending (expires_ms);

-- Each tenant's chain: the last link that pruning removed, and the last one added. No row of it is
-- at or before start_seq.
CREATE TABLE chains (
    tenant TEXT PRIMARY KEY,
    start_seq BIGINT NOT NULL,
    start_link BIGINT NOT NULL,
    start_hash TEXT NOT NULL,
    head_seq BIGINT NOT NULL,
    head_link BIGINT NOT NULL,
    head_hash TEXT NOT NULL
) {WITHOUT ROWID|};

-- What many verdicts share.
CREATE TABLE texts (
    id {INTEGER|BIGINT} PRIMARY KEY,
    tenant TEXT NOT NULL,
    used_ms BIGINT NOT NULL,
    hash TEXT NOT NULL,
    text TEXT NOT NULL
);
CREATE INDEX texts_use ON texts (tenant, used_ms);

CREATE TABLE policies (
    hash TEXT PRIMARY KEY,
    document TEXT NOT NULL
);

CREATE TABLE threads (
    tenant TEXT NOT NULL,
    subject TEXT NOT NULL,
    thread TEXT NOT NULL,
    last_seq BIGINT NOT NULL,
    words_seq BIGINT NOT NULL,
    used_ms BIGINT NOT NULL,
    PRIMARY KEY (tenant, subject, thread)
) {WITHOUT ROWID|};
CREATE INDEX threads_use ON threads (tenant, used_ms);

CREATE TABLE entries (
    tenant TEXT NOT NULL,
    subject TEXT NOT NULL,
    thread TEXT NOT NULL,
    seq BIGINT NOT NULL,
    id TEXT,
    role TEXT NOT NULL,
    time_ms BIGINT NOT NULL,
    hash TEXT NOT NULL,
    text TEXT NOT NULL,
    PRIMARY KEY (tenant, subject, thread, seq)
);
CREATE UNIQUE INDEX entries_id ON entries (tenant, subject, thread, id) WHERE id IS NOT NULL;
CREATE INDEX entries_said ON entries (tenant, subject, thread, seq) WHERE role IN ('user', 'goal');
CREATE INDEX entries_unverified ON entries (tenant, subject, thread, seq) WHERE role = 'unverified';

CREATE TABLE notes (
    tenant TEXT NOT NULL,
    subject TEXT NOT NULL,
    thread TEXT NOT NULL,
    name TEXT NOT NULL,
    used_ms BIGINT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (tenant, subject, thread, name)
) {WITHOUT ROWID|};
CREATE INDEX notes_use ON notes (tenant, used_ms);

CREATE TABLE overrides (
    tenant TEXT NOT NULL,
    review_id TEXT NOT NULL,
    subject TEXT NOT NULL,
    action_key TEXT NOT NULL,
    approver TEXT NOT NULL,
    expires_ms BIGINT NOT NULL,
    spent_ms BIGINT NOT NULL,
    PRIMARY KEY (tenant, review_id)
) {WITHOUT ROWID|};
CREATE INDEX overrides_open ON overrides (action_key) WHERE spent_ms = 0;

CREATE TABLE tokens (
    id TEXT PRIMARY KEY,
    hash TEXT NOT NULL,
    role TEXT NOT NULL,
    subject TEXT NOT NULL,
    tenant TEXT NOT NULL,
    created_ms BIGINT NOT NULL,
    expires_ms BIGINT NOT NULL,
    revoked_ms BIGINT NOT NULL
) {WITHOUT ROWID|};
