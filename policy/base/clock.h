/* Time. Safe from any thread. */
#pragma once

#include "policy/base/compiler.h"

enum { CLOCK_TEXT_SIZE = sizeof("2027-01-01T00:00:00.000Z") };

/* For deadlines: never steps, and counts the time that the machine sleeps. */
int64_t clock_steady_us(void);
int64_t clock_steady_ms(void);
/* Milliseconds since 1970, for what is stored or shown. */
int64_t clock_wall_ms(void);
/* RFC 3339 in UTC, with milliseconds. */
void clock_format(int64_t wall_ms, char text[CLOCK_TEXT_SIZE]);
