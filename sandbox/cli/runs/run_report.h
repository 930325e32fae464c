/* One run, step by step: what ran, changed, was refused or was lost, and what to type next. */
#pragma once

/*
 * The report that docs/runs.md describes, of the run whose id starts so. Unless it is to be whole,
 * its lists are cut down to a few screens, and what matters most stays.
 */
MUST_CHECK json_t *run_report_new(const char *id, bool whole, struct error *err);
