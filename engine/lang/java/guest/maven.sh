# Maven's own JVM ends too soon for optimising its code to pay.
export MAVEN_OPTS="-XX:+IgnoreUnrecognizedVMOptions -XX:TieredStopAtLevel=1 $MAVEN_OPTS"

# Lists the modules that hold the targets.
modules() {
	while IFS= read -r dir; do
		while dir=${dir%/*} && [ "$dir" != . ] && [ ! -f "$dir/pom.xml" ]; do :; done
		printf '%s\n' "${dir#./}"
	done <"$targets" | sort -u | tr '\n' ,
}

# Lists what to leave out. Told what to run, Surefire would also run a file that the project's settings exclude.
other_classes() {
	find . -name .git -prune -o -name node_modules -prune -o -path '*/src/test/java/*.java' -print | awk '
		{ sub(/.*\/src\/test\/java\//, ""); sub(/\.java$/, "") }
		NR == FNR { wanted[$0]; next }
		!($0 in wanted) && /^[A-Za-z0-9_\/]+$/ { print "%regex[" $0 "([$].*)?.class]" }' "$targets" -
}

build() {
	chosen=$(modules)
	if $narrow && [ -n "$chosen" ] && [ "$chosen" != ., ]; then set -- --projects "${chosen%,}" --also-make; fi
	if $by_file && ! $by_method && [ -s "$targets" ] && other_classes >"$scratch/excludes" && [ -s "$scratch/excludes" ]; then
		set -- "$@" -Dsurefire.excludesFile="$scratch/excludes" -Dfailsafe.excludesFile="$scratch/excludes"
	fi
	tool "$@"
}

# A folder with a pom.xml need not be one of the project's modules.
try_otherwise() { $narrow && grep -q 'Could not find the selected project' "$log" && narrow=false; }

reports() {
	find "$here" -name .git -prune -o -name test-classes -prune -o -type d \( -name surefire-reports -o -name failsafe-reports \) -print | sort |
		while IFS= read -r dir; do
			case /${dir#"$here"/} in */src/*/resources/*) continue ;; esac
			for file in "$dir"/TEST-*.xml; do [ ! -f "$file" ] || printf '%s\n' "$file"; done
		done
}

# Maven goes by files' times, and would keep what a build made of the other commit's tests.
clean() {
	find "$here" -name .git -prune -o -path '*/src/*/resources' -prune -o -type d -path '*/target/test-classes' -prune -exec rm -rf {} +
	reports | while IFS= read -r file; do rm -f "$file"; done
}
cases() { reports | while IFS= read -r file; do section xml "$file" && cat "$file"; done; }
did_not_compile() { grep -q '^\[ERROR\] Failed to execute goal .*Compilation failure' "$log"; }

# A pom.xml may insist that a failing test fail the build.
only_tests_failed() {
	grep -q '^\[ERROR\] Failed to execute goal' "$log" && ! grep -Eq '^\[INFO\] .* SKIPPED$' "$log" &&
		! grep '^\[ERROR\] Failed to execute goal' "$log" | grep -qv 'There are test failures'
}

# Some versions of Surefire take a JVM that died for a failure to be ignored.
died='^\[(ERROR|WARNING)\] .*(The forked VM terminated|There was an error in the forked process|There was a timeout|SurefireBooterForkException)'
did_not_finish() { grep -Eq "$died" "$log"; }
has_failures() { grep -Eq '^(\[ERROR\] )?Tests run: [0-9]+, Failures: (0, Errors: )?[1-9].*(Skipped|Flakes): [0-9]+$' "$log"; }
complaint() { grep -E "$died" "$log" || grep '^\[ERROR\] Failed to execute goal' "$log" || grep '^\[ERROR\] ' "$log"; }
