"""git's own HTTP server behind TLS and a password, for the many small cases."""

import base64
import contextlib
import subprocess

from support import https

PASSWORD = "forge-Pw-7d20c6a1f3"
LOGIN = "Basic " + base64.b64encode(f"dev:{PASSWORD}".encode()).decode()


class Backend(https.Recorder):
    def is_let_in(self, request):
        return request.headers["Authorization"] == LOGIN

    def respond(self, request):
        if not self.is_let_in(request):
            return self.send(status=401, headers={"WWW-Authenticate": 'Basic realm="git"'})
        path, _, query = request.path.partition("?")
        output = self.server.box.exec(
            "git", "http-backend", input=request.body, text=False, errors=None, env={
                "GIT_PROJECT_ROOT": str(self.server.folder), "GIT_HTTP_EXPORT_ALL": "1",
                "REMOTE_USER": "dev", "REQUEST_METHOD": request.method, "PATH_INFO": path,
                "QUERY_STRING": query, "CONTENT_TYPE": request.headers.get("Content-Type", ""),
                "HTTP_CONTENT_ENCODING": request.headers.get("Content-Encoding", "")}).stdout
        head, _, body = output.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().split("\r\n"))
        self.send(body, int(headers.pop("Status", "200")[:3]), headers)


@contextlib.contextmanager
def forge(box, handler=Backend, init="", **options):
    """It has url, which the workspace has pushed one commit to as `origin`, and refs(name)."""
    with https.site(handler, **options) as server:
        server.box, server.folder = box, box.mkdir(box.root / "forge")
        server.url = f"https://one.example:{server.port}"
        server.refs = lambda name="app.git": dict(line.split() for line in subprocess.check_output(
            ["git", "--git-dir", server.folder / name, "for-each-ref",
             "--format=%(refname) %(objectname)"], text=True).splitlines())
        box.env.update(https.authority().env, GIT_SSL_CAINFO=str(https.authority().file))
        box.write(".git-credentials", f"https://dev:{PASSWORD}@one.example%3a{server.port}\n")
        box.sh(f"""git config --global credential.helper store
                   git init -q {init}; echo one > notes; git add .; git commit -qm First
                   git clone -q --bare . {server.folder}/app.git
                   git remote add origin {server.url}/app.git
                   git update-ref refs/remotes/origin/main HEAD""")
        yield server
