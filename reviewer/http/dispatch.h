/*
 * From a request to its handler: the route, then the caller, then the role, only then the body, and
 * the caller again. These are the listener's three callbacks, and arg is the struct service.
 */
#pragma once

#include "reviewer/http/http_exchange.h"

void dispatch_admit(void *arg, struct http_exchange *exchange);
void dispatch_handle(void *arg, struct http_exchange *exchange);
void dispatch_finish(void *arg, struct http_exchange *exchange);
