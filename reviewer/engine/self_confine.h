/* Holds a process that reviews hostile records to its store, configuration and model. */
#pragma once

#include "reviewer/model/monitor.h"
#include "store/store.h"

/*
 * Call it before any thread. store is NULL, or the connection that must outlast all others: it
 * keeps SQLite's files in place, since no new file can be made. The monitor is started if options
 * has a source or the models include a command.
 */
MUST_CHECK int self_confine(struct loop *loop, const struct monitor_options *options,
			    struct store *store, struct error *err);
