/* The server's log: a JSON object to a line, on stderr. */
#pragma once

#include "policy/base/doc.h"

/*
 * Writes {"time", "level", "event"} and the text fields that follow as name, value, ..., NULL. A
 * field whose value is NULL is left out. Values are masked and cut short. If stderr is a full pipe
 * the line is dropped, since reviews must not wait for whoever reads the log.
 */
__attribute__((sentinel)) void log_event(const char *level, const char *event, ...);
