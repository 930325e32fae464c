/* Where an http or https URL leads. */
#pragma once

#include "policy/domain.h"

struct address {
	char host[DOMAIN_SIZE]; /* normalised */
	int port;
};

/* False for any other text, and for NULL. */
MUST_CHECK bool address_parse(struct address *address, const char *url);
bool address_is_loopback(const struct address *address);
