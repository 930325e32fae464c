"""A stand-in for the vendors' own hosts: a proxy that answers each CONNECT itself, over TLS.

It renews a login, and passes every other request to the handler of an AgentModel.
"""

import base64
import json
import ssl
import time

from support.agent_model import AgentModel, Handler

HOSTS = ["api.anthropic.com", "platform.claude.com", "auth.openai.com", "chatgpt.com"]


def token(seconds_left):
    """An unsigned JWT with the claims that the clients read."""
    claims = {"exp": int(time.time()) + seconds_left, "email": "test@example.com",
              "https://api.openai.com/auth": {"chatgpt_account_id": "account",
                                              "chatgpt_plan_type": "plus"}}
    return ".".join(base64.urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=")
                    for part in ({"alg": "none"}, claims, "dummy"))


class Tunnel(Handler):
    def do_CONNECT(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.flush()
        self.request = self.server.model.tls.wrap_socket(self.request, server_side=True)
        self.setup()
        self.close_connection = False

    def do_GET(self):
        if self.path.endswith("/accounts/check"):
            self.reply(200, text=json.dumps({"accounts": [{
                "id": "account", "workspace_backend_origin": "https://chatgpt.com",
                "account_routing_override": "NO_CONSTRAINT"}]}))
        else:
            # After a 426 a client gives up on WebSockets at once.
            self.reply(426 if self.headers["Upgrade"] else 404)

    def do_POST(self):
        if not self.path.endswith("/oauth/token"):
            super().do_POST()
            return
        self.rfile.read(int(self.headers["Content-Length"]))
        access = self.server.model.access_token
        self.reply(200, text=json.dumps({
            "access_token": access, "id_token": access, "refresh_token": "dummy-renewed",
            "expires_in": 36000, "scope": "user:inference user:profile"}))


class Vendor(AgentModel):
    def __init__(self, box):
        super().__init__()
        self.server.RequestHandlerClass = Tunnel
        self.access_token = token(30 * 86400)
        folder = box.mkdir("tls")
        new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
        box.sh(f"{new} -subj /CN=authority -keyout ca.key -out ca.pem\n"
               f"{new} -subj /CN=vendor -keyout host.key -out host.pem -CA ca.pem -CAkey ca.key "
               "-addext basicConstraints=CA:false -addext subjectAltName="
               + ",".join("DNS:" + host for host in HOSTS), cwd=folder)
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.load_cert_chain(folder / "host.pem", folder / "host.key")
        box.env.update(HTTPS_PROXY=self.url, NODE_EXTRA_CA_CERTS=str(folder / "ca.pem"),
                       SSL_CERT_FILE=str(folder / "ca.pem"))
