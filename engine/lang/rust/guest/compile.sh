#!/bin/sh
# Runs the compiler that it is given, and notes a crate of the workspace that does not
# compile. An empty test program takes a failed one's place, so that the others still run.
export here="${0%/*}"
read -r top <"$here/folders"
case " $* " in *" --error-format=json "*) ;; *) exec "$@" ;; esac
[ "$PWD" -ef "$top" ] || exec "$@"
said=$here/said.$$
"$@" 2>"$said"
status=$?
cat "$said" >&2
# An error with no place in the source is the linker's or the machine's.
[ $status = 1 ] && error=$(grep '"level":"error"' "$said" | grep -m 1 '"is_primary":true') || exit $status
case " $* " in
*" --test "* | *" --cfg test "*) ;;
*)
	printf 'error %s\nunbuilt\n' "$error" >"$here/unbuilt.$$"
	exit $status
	;;
esac

empty=$here/empty.$$.rs root='' previous=''
for argument; do
	shift
	case $previous$argument in
	--crate-name*) name=${previous:+$argument} ;;
	--out-dir*) out=${previous:+$argument} ;;
	extra-filename=*) extra=${argument#*=} ;;
	*.rs) [ -n "$root" ] || root=$argument argument=$empty ;;
	esac
	case $argument in --crate-name | --out-dir) previous=$argument ;; *) previous='' ;; esac
	set -- "$@" "$argument"
done
# If the compiler stopped before it listed the crate's files, any file may be one.
files=unbuilt
if grep -qsxF "$root:" "$out/$name$extra.d"; then
	files=$(awk -v want=files -f "$here/choose.awk" "$out/$name$extra.d" | grep '^unbuilt ')
fi
[ -z "$files" ] || printf 'error %s\n%s\n' "$error" "$files" >"$here/unbuilt.$$"
# With its source gone, Cargo does not take the empty program as up to date.
trap 'rm -f "$empty"' EXIT
echo 'fn main() {}' >"$empty" && "$@" --cap-lints allow
