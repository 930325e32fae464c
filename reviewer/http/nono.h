/*
 * The approval webhook of the nono sandbox: {"backend", "request"} in, {"decision", "reason"} out.
 * A grant is for that request alone, never for nono's session.
 */
#pragma once

#include "reviewer/http/api_call.h"

void nono_review(struct api_call *call);
