build() {
	$by_file || : >"$scratch/classes"
	export CERTUS_JAVA_SUITE="$here"
	tool
}
only_tests_failed() { false; }
try_otherwise() { false; }
clean() { : >"$scratch/cases"; }
cases() { section json && cat "$scratch/cases"; }
did_not_compile() { grep -q 'Compilation failed' "$log"; }
did_not_finish() { false; }
has_failures() { grep -q '"outcome":"failed"' "$scratch/cases"; }
complaint() { sed -n '/^\* What went wrong/,/^\* Try/p' "$log" | grep -v '^\* ' | head -n 4 | tr '\n' ' '; }
