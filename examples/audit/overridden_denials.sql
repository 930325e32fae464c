-- Which denials did a person overrule, and how did the retry end?
SELECT denial.summary, denial.reason, retry.outcome AS retry
FROM audit_reviews retry
JOIN audit_denials denial ON denial.id = retry.override_of AND denial.tenant = retry.tenant
ORDER BY retry.seq DESC;
