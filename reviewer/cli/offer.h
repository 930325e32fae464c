/* Shows a person what they can answer, and lets them choose. Rows are as in reviewer/http/inbox.h.
 */
#pragma once

#include "policy/base/doc.h"

/* Prints a numbered table. */
void offer_list(const json_t *rows);
/* Prints one row with its whole action, escaped for a terminal. */
void offer_show(const json_t *row, FILE *stream);
/* Asks on the terminal for a number, shows that row, and asks again. NULL if they decline. */
const json_t *offer_choose(const json_t *rows, const char *verb);
