"""A webhook's receiver on loopback: receiver.py [CERTIFICATE KEY]

It prints its port, and adds a line to the file "requests" for each POST. It answers with the first
line of the file "answers", "STATUS [HEADER VALUE]", which it removes; or with 422 for a body that
holds "poison"; or with 200.
"""

import base64
import hmac
import json
import os
import ssl
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

KEY = base64.b64decode(os.environ["PGS_WEBHOOK_SECRET"].split()[-1].removeprefix("whsec_"))


class Receiver(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        signed = f"{self.headers['webhook-id']}.{self.headers['webhook-timestamp']}.".encode() + body
        signature = "v1," + base64.b64encode(hmac.digest(KEY, signed, "sha256")).decode()
        answers = Path("answers").read_text().splitlines() if Path("answers").exists() else []
        Path("answers").write_text("".join(line + "\n" for line in answers[1:]))
        status, *header = (answers or ["422" if b"poison" in body else "200"])[0].split()

        with open("requests", "a") as log:
            request = {
                "path": self.path,
                "port": self.client_address[1],
                "id": self.headers["webhook-id"],
                "signed": signature in self.headers["webhook-signature"].split(),
                "status": int(status),
                "body": json.loads(body),
            }
            print(json.dumps(request), file=log)
        if status == "0":  # no answer, until the sender gives up
            self.rfile.read(1)
            self.close_connection = True
            return
        self.send_response(int(status))
        if header:
            self.send_header(*header)
        self.send_header("content-length", "0")
        self.end_headers()


server = ThreadingHTTPServer(("127.0.0.1", 0), Receiver)
if sys.argv[1:]:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*sys.argv[1:])
    server.socket = context.wrap_socket(server.socket, server_side=True)
print(server.server_port, flush=True)
server.serve_forever()
