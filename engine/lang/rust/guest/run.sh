#!/bin/sh
# Lists the tests of the program that it is given, and runs those that are asked for.
[ -z "$CERTUS_DOCTEST" ] || exec "$@"
here=${0%/*} program=$1
read -r list <"$here/settings"
choose() { here=$here awk -v want="$1" -f "$here/choose.awk" "$program.d" - >"$here/chosen"; }

# The harness asks only that this be set. The compiler would take it for a crate's name.
export RUSTC_BOOTSTRAP="${RUSTC_BOOTSTRAP:-certus}"
status=0
: >"$here/listed"
if grep -qF RUST_TEST_NOCAPTURE "$program"; then
	"$@" -Zunstable-options --format=json --list >"$here/listed"
	status=$?
fi
# A program that cannot list its tests in that way is one test.
if [ $status != 0 ] || grep -qF '"event": "discovery"' "$here/listed"; then
	choose tests <"$here/listed" || exit 125
	names=$(sed -n 's/^test \([^ ]*\) .*/\1/p' "$here/chosen")
	set -f -- "$@" -Zunstable-options --format=json --report-time
	# shellcheck disable=SC2086
	! grep -qx other "$here/chosen" || set -- "$@" --exact $names
else
	choose program </dev/null || exit 125
	names=$(grep '^test ' "$here/chosen")
	if [ -z "$names" ] || grep -qF "crate $here/" "$here/chosen"; then exit 0; fi
	echo custom >>"$here/chosen"
fi
: >"$here/printed"
if [ $status = 0 ] && [ -z "$list" ] && [ -n "$names" ]; then
	"$@" >"$here/printed"
	status=$?
fi
{
	grep -vx other "$here/chosen"
	grep -ao '{ "type": .*' "$here/printed"
	echo "exit $status"
} >>"$here/raw"
grep -av '^{ "type": ' "$here/printed"
exit $status
