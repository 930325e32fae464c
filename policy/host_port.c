#include "policy/host_port.h"

#include "policy/base/mem.h"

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
	struct error ignored;
	struct url url;
	bool secure;

	if (!text || url_parse(&url, text, strlen(text), &ignored) < 0)
		return false;
	secure = url_has_scheme(&url, "https");
	return (secure || url_has_scheme(&url, "http")) &&
	       host_port_from_url(result, &url, secure ? 443 : 80, &ignored) == 0;
}

void host_port_format(const struct host_port *host_port, int default_port,
		      char text[HOST_PORT_TEXT_SIZE])
{
	int len = snprintf(text, HOST_PORT_TEXT_SIZE, strchr(host_port->host, ':') ? "[%s]" : "%s",
			   host_port->host);

	if (host_port->port != default_port)
		snprintf(text + len, HOST_PORT_TEXT_SIZE - (size_t)len, ":%d", host_port->port);
}
