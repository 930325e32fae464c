-- What had the user last said when an action was denied?
SELECT d.summary,
    (SELECT e.text FROM audit_entries e
     WHERE e.tenant = d.tenant AND e.subject = d.subject AND e.thread = d.thread
         AND e.role IN ('user', 'goal') AND e.seq <= d.thread_seq
     ORDER BY e.seq DESC LIMIT 1) AS said
FROM audit_denials d
ORDER BY d.seq DESC
LIMIT 20;
