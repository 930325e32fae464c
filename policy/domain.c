#include "policy/domain.h"

#include <arpa/inet.h>
#include <fnmatch.h>

/* An IPv4 address inside an IPv6 one is written as IPv4, so that one pattern covers both. */
static bool normalize_address(char host[DOMAIN_SIZE])
{
	struct in6_addr six;
	struct in_addr four;

	if (isdigit((unsigned char)host[0]) && inet_aton(host, &four))
		return inet_ntop(AF_INET, &four, host, DOMAIN_SIZE);
	if (!strchr(host, ':') || inet_pton(AF_INET6, host, &six) != 1)
		return false;
	if (IN6_IS_ADDR_V4MAPPED(&six))
		return inet_ntop(AF_INET, &six.s6_addr[12], host, DOMAIN_SIZE);
	return inet_ntop(AF_INET6, &six, host, DOMAIN_SIZE);
}

static int normalize(const char *text, const char *marks, char normal[DOMAIN_SIZE],
		     struct error *err)
{
	size_t len = strlen(text);
	bool bracketed = len > 2 && text[0] == '[' && text[len - 1] == ']';
	const char *name = text + bracketed;

	len -= bracketed ? 2 : len && text[len - 1] == '.';
	if (len == 0 || len > DOMAIN_MAX_BYTES)
		return error_set(err, "a host name has 1 to %d bytes", DOMAIN_MAX_BYTES);
	for (size_t i = 0; i < len; i++) {
		unsigned char c = (unsigned char)name[i];

		if (c > 127 || (!isalnum(c) && !strchr(marks, c)))
			goto bad;
		normal[i] = (char)tolower(c);
	}
	normal[len] = '\0';
	if (normalize_address(normal))
		return 0;
	if (!bracketed && !strchr(normal, ':') && normal[0] != '.' && normal[len - 1] != '.' &&
	    !strstr(normal, ".."))
		return 0;
bad:
	return error_set(
		err, "\"%.80s\" is not a host name: give it in ASCII, with no scheme, port or path",
		text);
}

int domain_normalize(const char *host, char normal[DOMAIN_SIZE], struct error *err)
{
	return normalize(host, "-_.:", normal, err);
}

int domain_normalize_pattern(const char *pattern, char normal[DOMAIN_SIZE], struct error *err)
{
	return normalize(pattern, "-_.:*?", normal, err);
}

/* A normalised pattern has no bracket or backslash, so only * and ? are special. */
static bool matches_normal(const char *pattern, const char *host)
{
	return fnmatch(pattern, host, 0) == 0 ||
	       (text_starts(pattern, "**.") && fnmatch(pattern + 3, host, 0) == 0);
}

const char *domain_find(const struct strlist *patterns, const char *host)
{
	char normal[DOMAIN_SIZE];

	if (!patterns->count || domain_normalize(host, normal, ERROR_IGNORED) < 0)
		return NULL;
	for (size_t i = 0; i < patterns->count; i++)
		if (matches_normal(patterns->items[i], normal))
			return patterns->items[i];
	return NULL;
}

int host_port_from_url(struct host_port *result, const struct url *url, int default_port,
		       struct error *err)
{
	char *host = mem_strndup(url->host.text, url->host.len);
	int rc = domain_normalize(host, result->host, err);

	free(host);
	result->port = url->port ? url->port : default_port;
	return rc == 0 && !result->port ? error_set(err, "the port is missing") : rc;
}

int host_port_parse(struct host_port *result, const char *text, size_t len, int default_port,
		    struct error *err)
{
	struct url url;

	if (url_parse(&url, text, len, err) < 0)
		return -1;
	if (url.scheme.text || url.user.text || url.rest.text)
		return error_set(err, "give a host and a port, with no scheme, login or path");
	return host_port_from_url(result, &url, default_port, err);
}

bool host_port_of_website(struct host_port *result, const char *text)
{
	struct url url;

	if (!text || url_parse(&url, text, strlen(text), ERROR_IGNORED) < 0)
		return false;
	bool secure = url_has_scheme(&url, "https");
	return (secure || url_has_scheme(&url, "http")) &&
	       host_port_from_url(result, &url, secure ? 443 : 80, ERROR_IGNORED) == 0;
}

void host_port_format(const struct host_port *host_port, int default_port,
		      char text[HOST_PORT_TEXT_SIZE])
{
	int len = snprintf(text, HOST_PORT_TEXT_SIZE, strchr(host_port->host, ':') ? "[%s]" : "%s",
			   host_port->host);

	if (host_port->port != default_port)
		snprintf(text + len, HOST_PORT_TEXT_SIZE - (size_t)len, ":%d", host_port->port);
}
