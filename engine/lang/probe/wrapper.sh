#!@SHELL@
# Restores Certus's flags, then runs the next @PROGRAM@ on PATH.
case $@VARIABLE@ in
*@FLAGS@*) ;;
*) export @VARIABLE@=@FLAGS@" $@VARIABLE@" ;;
esac
set -f
IFS=:
# Start after this script, or a version manager's shim before it would call it back forever.
search=$PATH
case :$PATH: in *:"${0%/*}":*) search=${PATH#*"${0%/*}"} ;; esac
for dir in $search; do
	if [ -f "$dir/@PROGRAM@" ] && [ -x "$dir/@PROGRAM@" ] && ! [ "$dir/@PROGRAM@" -ef "$0" ]; then
		exec "$dir/@PROGRAM@" "$@"
	fi
done
echo "@PROGRAM@: not found" >&2
exit 127
