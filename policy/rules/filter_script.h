/*
 * Whether a script in a small language only prints what it is given: it runs nothing, and opens no
 * file or variable of its own. Each knows a common part of its language and refuses the rest.
 */
#pragma once

#include "policy/base/compiler.h"

bool filter_script_is_safe_sed(const char *script);
bool filter_script_is_safe_awk(const char *script);
bool filter_script_is_safe_jq(const char *script);
bool filter_script_is_safe_printf(const char *format);
