-- The views are a public interface: a later version may add columns, and changes none.

CREATE VIEW audit_reviews AS
SELECT seq, id,
    {strftime('%Y-%m-%dT%H:%M:%fZ', time_ms / 1000.0, 'unixepoch')|to_timestamp(time_ms / 1000.0)}
        AS time,
    time_ms, tenant, subject, thread, turn, outcome, status, decider, risk, "authorization",
    reason, interrupt, attempts, policy, rule, model, approver, override_of, shadow, kind, summary,
    program, host, {action|CAST(action AS json)} AS action,
    {record|CAST(record AS json)} ->> 'justification' AS justification,
    machine, repository, agent, run, thread_seq, latency_us, input_tokens, cached_tokens,
    output_tokens
FROM verdicts;

CREATE VIEW audit_denials AS
SELECT * FROM audit_reviews WHERE outcome = 'deny' AND status = 'decided';

CREATE VIEW audit_attempts AS
SELECT v.id AS review_id, v.tenant, v.time_ms, {t.key + 1|t.ordinality} AS attempt,
    t.value ->> 'model' AS model, t.value ->> 'provider' AS provider,
    CAST(t.value ->> 'ms' AS BIGINT) AS ms, t.value ->> 'error' AS error
FROM verdicts v,
    {json_each(v.tries)|json_array_elements(CAST(v.tries AS json)) WITH ORDINALITY} t;

CREATE VIEW audit_runs AS
SELECT r.tenant, r.subject, r.id, r.first_ms, r.last_ms, r.reviews, r.denied,
    {t.text|CAST(t.text AS json)} ->> 'mode' AS mode,
    {t.text|CAST(t.text AS json)} -> 'boundary' AS boundary
FROM (
    SELECT tenant, subject, run AS id, max(run_text) AS text_id, min(time_ms) AS first_ms,
        max(time_ms) AS last_ms, count(*) AS reviews,
        count(*) FILTER (WHERE outcome = 'deny' AND status = 'decided') AS denied
    FROM verdicts WHERE run_hash IS NOT NULL GROUP BY tenant, subject, run
) r LEFT JOIN texts t ON t.id = r.text_id AND t.tenant = r.tenant;

CREATE VIEW audit_entries AS
SELECT tenant, subject, thread, seq, time_ms, role, text FROM entries;
