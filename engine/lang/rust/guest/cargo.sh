here=@HERE@
manifest=$(cargo locate-project --workspace --message-format plain) || exit
(cd "${manifest%/*}" && pwd -P && cd - >/dev/null && pwd -P) >"$here/folders" || exit 125
unset RUSTC_WRAPPER RUSTDOC
(
@COMMAND@
)
status=$?
for unbuilt in "$here"/unbuilt.*; do
	[ -f "$unbuilt" ] || continue
	cat "$unbuilt"
	status=101
done >>"$here/raw"
echo "end $status" >>"$here/raw"
exit $status
