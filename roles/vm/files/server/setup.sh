#!/bin/sh
# Runs before any package is unpacked in the server's root, $1. Its tools keep their German messages.
set -eu
mkdir -p "$1/etc/dpkg/dpkg.cfg.d"
printf 'path-include=/usr/share/locale/%s\n' 'de/*' locale.alias >"$1/etc/dpkg/dpkg.cfg.d/german"
