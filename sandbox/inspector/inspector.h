/*
 * The inspector: the process that reads shell, hook events, transcripts and the disk for one run.
 * It has the sandbox's own view of the files, read-only, and no network, secret or other process.
 */
#pragma once

#include "sandbox/inspector/hook/event.h"

/* Serves the supervisor on stdin. find_format gives an agent's by its name, or NULL. */
_Noreturn void inspector_serve(const struct hook_format *(*find_format)(const char *agent));
