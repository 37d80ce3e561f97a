#!/bin/bash -eu
cd ~/product-list
exec 3< <(exec nohup python3 app.py "$PORT" 2>>log)
echo $! >pid
# The application prints its port once it listens.
read -r port <&3 || { cat log; exit 1; }
export URL="http://127.0.0.1:$port/"
