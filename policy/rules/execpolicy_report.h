/* A judged command as `codex execpolicy check` would report it. */
#pragma once

#include "policy/rules/judge.h"

/*
 * A new {"matchedRules": [...], "decision"}. For an argv it has what Codex finds, and beyond that
 * only the prompt and forbidden rules that Codex misses. For a shell string it has the matches of
 * every part, and "allow" only if they cover all of it. resolve is Codex's
 * --resolve-host-executables.
 */
MUST_CHECK json_t *execpolicy_report(const struct judge *judge, bool resolve);
