#!/bin/bash -eu
cd "$(dirname "$APP")"
printf %s "$TITLE" >title
printf %s "$DATABASE" >database
