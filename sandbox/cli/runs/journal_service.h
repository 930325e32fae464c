/*
 * Answers the console's questions about runs; see policy/journal_protocol.h. It has the user's
 * authority, so it takes nothing from the console but a kind of request and a run's id.
 */
#pragma once

/* Serves stdin until that is closed. */
MUST_CHECK int journal_service_job(char **args, struct error *err);
