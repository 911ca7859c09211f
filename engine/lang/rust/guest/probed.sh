#!/bin/sh
# Runs the compiler that it is given in a shadow of the checkout: links to all its
# files, and probed copies of those that hold HEAD's text. The checkout stays as it is.
work=@WORK@
shadow=@SHADOWS@.$$
case " $* " in
*" --target x86_64-unknown-linux-"*) ;;
*" --target "*) exec "$@" ;;
esac
case " $* " in *" --error-format=json "*) ;; *) exec "$@" ;; esac
case $PWD/ in "$work"/*) ;; *) exec "$@" ;; esac

# unfold turns the link to a folder into a folder of links.
unfold() {
	[ -d "$shadow$1" ] && ! [ -L "$shadow$1" ] && return
	rm -f "$shadow$1" && mkdir "$shadow$1" && ln -s "$work$1"/* "$work$1"/.[!.]* "$shadow$1"
}
swap() {
	case $work/$1 in "$CARGO_MANIFEST_DIR"/*) ;; *) return 0 ;; esac
	cmp -s "$work/$1" "$2.text" || return 0
	folder='' rest=$1
	unfold '' || return
	while [ "$rest" != "${rest#*/}" ]; do
		folder=$folder/${rest%%/*} rest=${rest#*/}
		unfold "$folder" || return
	done
	ln -sf "$2.probed" "$shadow/$1"
}
@SWAPS@
[ -d "$shadow" ] || exec "$@"
said=$shadow.said
trap 'rm -rf "$shadow" "$said"' EXIT
probed() (cd "$shadow${PWD#"$work"}" && exec "$@" --remap-path-prefix "$shadow=$work")

# Probes must neither break a build nor mend one. Lints may refuse them, and those of a
# const fn need features, so the rules are eased once the text is known to compile without them.
probed "$@" 2>"$said" || {
	"$@" 2>"$said" && {
		probed env RUSTC_BOOTSTRAP=1 "$@" --cap-lints allow '-Zcrate-attr=feature(core_intrinsics,const_eval_select)' 2>/dev/null ||
			"$@" 2>"$said"
	}
}
status=$?
cat "$said" >&2
exit $status
