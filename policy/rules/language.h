/*
 * Whether a script in a small language only prints what it is given: it runs nothing, and opens no
 * file or variable of its own. Each knows a common part of its language and refuses the rest.
 */
#pragma once

#include "policy/base/compiler.h"

bool language_sed_is_safe(const char *script);
bool language_awk_is_safe(const char *script);
bool language_jq_is_safe(const char *script);
bool language_printf_is_safe(const char *format);
