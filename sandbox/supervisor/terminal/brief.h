/* What a person is shown of a review. All of the agent's text in it is escaped. Does no I/O. */
#pragma once

#include "sandbox/supervisor/terminal/question.h"

void brief_write(struct buf *out, const struct question *question, const struct verdict *verdict);
