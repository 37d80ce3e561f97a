import os
import sqlite3

path = os.path.expanduser(f"~/{os.environ['NAME']}.sqlite")
with sqlite3.connect(path) as db:
    db.execute("CREATE TABLE IF NOT EXISTS products (name TEXT PRIMARY KEY)")
    db.execute("INSERT OR IGNORE INTO products VALUES ('apples'), ('pears')")

os.environ["DATABASE"] = path
