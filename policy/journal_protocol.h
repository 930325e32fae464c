/*
 * What the console asks about this machine's runs. Its server is confined and can open no journal.
 * `approvd backend-job journals` answers for it on stdin, a socket, and sends only what is masked.
 */
#pragma once

/* Each request has one text: NULL for the list, and else a run's id. Each answer is JSON text. */
enum journal_request { JOURNAL_REQUEST_LIST = 1, JOURNAL_REQUEST_REPORT, JOURNAL_REQUEST_DIFF };
