"""A double of an OpenID Connect provider: discovery, the code flow with PKCE, and signed ID tokens."""

import base64
import json
import secrets
import time
from contextlib import contextmanager
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import parse_qsl, urlencode, urlsplit

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa

CLIENT_ID, CLIENT_SECRET = "intershot", "the-secret"
KEY = rsa.generate_private_key(65537, 2048)


@contextmanager
def serving(handler):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
        finally:
            server.shutdown()


class Quiet(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def body(self):
        return self.rfile.read(int(self.headers["Content-Length"])).decode()

    def answer(self, status, body=None, **headers):
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


class Provider(Quiet):
    """Whoever is in the server's `claims` is taken to have logged in there."""

    def do_GET(self):
        address, url = urlsplit(self.path), self.server.url
        if address.path == "/.well-known/openid-configuration":
            endpoints = {"authorization_endpoint": f"{url}/authorize", "token_endpoint": f"{url}/token"}
            algorithms = {"id_token_signing_alg_values_supported": ["RS256"]}
            self.answer(200, {"issuer": url, "jwks_uri": f"{url}/keys", **endpoints, **algorithms})
        elif address.path == "/keys":
            key = jwt.algorithms.RSAAlgorithm.to_jwk(KEY.public_key(), as_dict=True)
            self.answer(200, {"keys": [key | {"kid": "1"}]})
        else:
            asked, code = dict(parse_qsl(address.query)), secrets.token_hex()
            self.server.codes[code] = asked
            query = urlencode({"code": code, "state": asked["state"]})
            self.answer(302, Location=f"{asked['redirect_uri']}?{query}")

    def do_POST(self):
        given = dict(parse_qsl(self.body()))
        asked = self.server.codes.pop(given["code"], {})
        challenge = base64.urlsafe_b64encode(sha256(given["code_verifier"].encode()).digest()).rstrip(b"=")
        login = base64.b64decode(self.headers["Authorization"].split()[1]).decode()
        if asked.get("code_challenge") != challenge.decode() or login != f"{CLIENT_ID}:{CLIENT_SECRET}":
            return self.answer(400, {"error": "invalid_grant"})
        now = int(time.time())
        claims = {
            "iss": self.server.url,
            "aud": CLIENT_ID,
            "iat": now,
            "exp": now + 60,
            "nonce": asked["nonce"],
        }
        token = jwt.encode(claims | self.server.claims, self.server.key, "RS256", {"kid": "1"})
        return self.answer(200, {"access_token": "unused", "token_type": "Bearer", "id_token": token})


@contextmanager
def provider():
    with serving(Provider) as server:
        server.codes, server.key, server.claims = {}, KEY, {}
        yield server
