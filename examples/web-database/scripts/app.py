"""Lists the products. It reads its settings, from the files beside it, at each request."""

import html
import sqlite3
import sys
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

HERE = Path(__file__).parent


class Page(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        with closing(sqlite3.connect((HERE / "database").read_text())) as db:
            names = [name for (name,) in db.execute("SELECT name FROM products ORDER BY name")]
        page = f"<h1>{html.escape((HERE / 'title').read_text())}</h1>\n"
        page += "".join(f"<li>{html.escape(name)}\n" for name in names)
        self.send_response(200)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.end_headers()
        self.wfile.write(page.encode())


server = HTTPServer(("127.0.0.1", int(sys.argv[1])), Page)
print(server.server_port, flush=True)
server.serve_forever()
