#!/bin/bash -eu
cd ~/product-list
if [ -e pid ]; then
	kill "$(cat pid)" || true
	rm pid
fi
