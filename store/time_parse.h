/* Times as people type them. Those with no zone are in the local one. Safe from any thread. */
#pragma once

/*
 * "now", "today", "yesterday", a span before now ("7d", "2 hours ago"), or a date with an optional
 * time and zone ("2027-01-01", "2027-01-01 09:30", "2027-01-01T09:30:00.250+02:00").
 */
MUST_CHECK int time_parse(const char *text, int64_t now_ms, int64_t *wall_ms, struct error *err);
/* Fails for a span in "m", which may be meant as months: for a time that cannot be taken back. */
MUST_CHECK int time_parse_check_unit(const char *text, struct error *err);
/* A count and a unit, from seconds to years of 365 days: "90d", "12h", "30 minutes". */
MUST_CHECK int time_parse_span(const char *text, int64_t *span_ms, struct error *err);
/* "Z", "UTC", "+02", "+0200" or "-02:30", as the time east of UTC. */
MUST_CHECK int time_parse_zone(const char *text, int64_t *east_ms, struct error *err);
