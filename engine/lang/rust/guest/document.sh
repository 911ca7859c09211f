#!/bin/sh
# Runs or lists a crate's doctests, if they are asked for.
here=${0%/*}
case " $* " in *" --test "*) ;; *) exec rustdoc "$@" ;; esac
[ -e "$here/doctests" ] || exit 0
read -r list <"$here/settings"
CERTUS_DOCTEST=1 RUSTC_BOOTSTRAP=${RUSTC_BOOTSTRAP:-certus} rustdoc "$@" --test-args "-Zunstable-options --format=json $list" >"$here/printed"
status=$?
{
	echo doctests
	grep -ao '{ "type": .*' "$here/printed"
	echo "exit $status"
} >>"$here/raw"
exit $status
