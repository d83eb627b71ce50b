#!/bin/sh
# Writes the files that a release holds beside the binary. GoReleaser runs it from the top of the tree.
set -eu
out=packaging/generated
mkdir -p "$out"

for shell in bash zsh fish; do
  CGO_ENABLED=0 go run -trimpath ./cmd/monitord completion "$shell" >"$out/monitord.$shell"
done

# The licences of the linked libraries ask to travel with the binary.
for system in linux darwin windows; do
  GOOS=$system go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' ./cmd/monitord
done | sort -u | while read -r module dir; do
  find "$dir" -maxdepth 1 -type f \( -iname 'licen[cs]e*' -o -iname 'copying*' -o -iname 'notice*' \) | sort | while read -r file; do
    printf '\n==== %s: %s\n\n' "$module" "${file##*/}"
    cat "$file"
  done
done >"$out/NOTICES"
