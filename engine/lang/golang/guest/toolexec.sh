#!/bin/sh
# Two of Go's tools read files past the overlay.
case $1 in
*/vet) # an old one cannot find the probes' package
	case $PWD in */_certus) "$@" 2>/dev/null; exit 0 ;; esac
	;;
*/cover) # under `go test -cover`, hand it the probed files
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
