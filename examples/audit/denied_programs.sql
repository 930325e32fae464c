-- Which programs are denied most, and for how many people?
SELECT program, count(*) AS denials, count(DISTINCT subject) AS subjects
FROM audit_denials
GROUP BY program
ORDER BY denials DESC, program
LIMIT 20;
