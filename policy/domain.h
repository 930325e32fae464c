/*
 * Host names and the patterns that match them: "example.com", "*.example.com" (subdomains only),
 * "**.example.com" (the name too), "?" for one character and a lone "*". Safe from any thread.
 */
#pragma once

#include "policy/base/url.h"

enum { DOMAIN_MAX_BYTES = 253, DOMAIN_SIZE = DOMAIN_MAX_BYTES + 1 };

/*
 * Writes the one spelling of a host: lower case, no final dot, no brackets, and an IP address in
 * its usual form however it was written ("0x7f.1" is "127.0.0.1"). Fails on what is no host.
 */
MUST_CHECK int domain_normalize(const char *host, char normal[DOMAIN_SIZE], struct error *err);
/* The same for a pattern. */
MUST_CHECK int domain_normalize_pattern(const char *pattern, char normal[DOMAIN_SIZE],
					struct error *err);
/* The first of the normalised patterns that matches, or NULL. What is no host matches none. */
const char *domain_find(const struct strlist *patterns, const char *host);

/* Where a connection leads. */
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
