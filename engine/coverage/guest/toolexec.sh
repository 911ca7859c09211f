#!/bin/sh
# Under `go test -cover` the cover tool reads files past the overlay. Hand it the probed ones.
case $1 in
*/cover)
	for argument; do
		while IFS= read -r original && IFS= read -r probed; do
			[ "$argument" = "$original" ] && argument=$probed
		done <@SWAPS@
		shift
		set -- "$@" "$argument"
	done
	;;
esac
exec "$@"
