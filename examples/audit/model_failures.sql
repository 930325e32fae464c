-- How often does each model fail to answer, and how long does a call take?
SELECT provider, model, count(*) AS calls, count(error) AS failures, max(ms) AS slowest_ms
FROM audit_attempts
GROUP BY provider, model
ORDER BY failures DESC;
