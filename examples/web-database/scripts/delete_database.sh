#!/bin/bash -eu
rm -f -- "$DATABASE"
