"""Servers that want a login, and the ways in which tests of credentials reach them."""

import base64
import os
import subprocess

from support import https

SECRET = "Zq8vK2mW7hTn4RbX9cLp3sFd"


def basic(user, password):
    return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()


def sent(server, header="Authorization"):
    """Each value of the header that reached the server."""
    return {request.headers[header] for request in server.seen} - {None}


def leaked(server, secret=SECRET):
    """Whether the secret reached the server in any header, as it is or under Basic."""
    values = [value for request in server.seen for value in request.headers.values()]
    values += [base64.b64decode(value[6:]).decode(errors="replace") for value in values
               if value.startswith("Basic ")]
    return any(secret in value for value in values)


def run(box, script, *flags, env=None, **options):
    """A run that trusts the tests' authority. Nothing that it prints may hold the secret."""
    result = box.run(script, *flags, env={**https.authority().env, **(env or {})}, **options)
    assert SECRET not in result.stdout + result.stderr
    return result


class Git(https.Recorder):
    """Serves the repositories in server.root to alice."""

    def respond(self, request):
        if request.headers["Authorization"] != basic("alice", SECRET):
            return self.send(status=401, headers={"WWW-Authenticate": 'Basic realm="git"'})
        path, _, query = request.path.partition("?")
        output = subprocess.run(
            ["git", "http-backend"], input=request.body, capture_output=True, check=True,
            user=os.stat(self.server.root).st_uid,
            env={"GIT_PROJECT_ROOT": self.server.root, "GIT_HTTP_EXPORT_ALL": "1",
                 "PATH_INFO": path, "QUERY_STRING": query, "REQUEST_METHOD": request.method,
                 "CONTENT_TYPE": request.headers.get("Content-Type", "")}).stdout
        head, _, body = output.partition(b"\r\n\r\n")
        self.send(body, headers=[line.split(": ", 1) for line in head.decode().splitlines()])
