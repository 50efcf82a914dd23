#!/bin/bash
cd "$(dirname "$0")"
for script in dim_member reports; do
    bash $script.sh "$1" || exit 1
done
