-- Which runs met the most denials, and in which sandbox mode?
SELECT id, subject, mode, reviews, denied
FROM audit_runs
ORDER BY denied DESC, first_ms DESC
LIMIT 20;
