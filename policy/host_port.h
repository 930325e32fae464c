/* Where a connection leads. No I/O; safe from any thread. */
#pragma once

#include "policy/base/url.h"
#include "policy/domain.h"

struct host_port {
	char host[DOMAIN_SIZE]; /* normalised */
	int port;
};

enum { HOST_PORT_TEXT_SIZE = DOMAIN_SIZE + sizeof("[]:65535") };

/* With a default_port of 0 the URL must have a port. The error may quote its host. */
MUST_CHECK int host_port_from_url(struct host_port *result, const struct url *url, int default_port,
				  struct error *err);
/* The same for "host:port" or "[address]:port", with nothing around it. */
MUST_CHECK int host_port_parse(struct host_port *result, const char *text, size_t len,
			       int default_port, struct error *err);
/* Reads an http:// or https:// URL. False for any other text, and for NULL. */
MUST_CHECK bool host_port_of_website(struct host_port *result, const char *text);
/* Writes what host_port_parse() reads, without the port when that is default_port. */
void host_port_format(const struct host_port *host_port, int default_port,
		      char text[HOST_PORT_TEXT_SIZE]);
