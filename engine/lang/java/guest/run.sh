# Runs the build tool, and writes a report in sections. The tool's own functions are
# build, try_otherwise, clean, did_not_compile, only_tests_failed, did_not_finish, has_failures, complaint and cases.
export CERTUS_JAVA_TESTS="$scratch"
here=$(pwd -P) log=$scratch/log aside=$scratch/aside
section() { printf '\036%s\n' "$*"; }

# A file with several classes, or in another language, may have tests that its name
# does not give away. The others then run with it.
top_level='^((public|final|abstract) +)*class +[[:alnum:]_]+'
by_file=true
while IFS= read -r file; do
	if [ "${file##*.}" != java ] || [ "$(grep -Es "$top_level" "$file" | wc -l)" -gt 1 ]; then by_file=false; fi
done <"$targets"

# One test file that does not compile stops all of its module's. Such files are
# set aside and the build is run again, so that the others speak for themselves.
: >"$aside"
put_back() { while IFS= read -r file; do mv -f "$file.aside" "$file"; done <"$aside"; }
trap put_back EXIT

any_target_left() {
	[ -s "$targets" ] || return 0
	while IFS= read -r file; do [ ! -f "$file" ] || return 0; done <"$targets"
	return 1
}

outcome=unfinished troubled=false
while :; do
	clean
	{ build; echo $? >"$scratch/status"; } 2>&1 </dev/null | tee "$log"
	read -r status <"$scratch/status"
	if [ "$status" = 0 ] || only_tests_failed; then
		did_not_finish || outcome=ran
		break
	fi
	if try_otherwise; then continue; fi
	did_not_compile || break
	sed -n -e 's/^\[ERROR\] \(\/.*\.java\):\[[0-9,]*\] .*/\1/p' -e 's/^\(\/.*\.java\):[0-9]*: error: .*/\1/p' "$log" | sort -u >"$scratch/broken"
	[ -s "$scratch/broken" ] || break
	troubled=true
	while IFS= read -r file; do
		case /${file#"$here"/} in
		*/src/main/*) kind=unbuilt ;;
		*/src/*[Tt]est*/* | */test/* | */tests/*) kind=unloaded ;;
		*) kind=unbuilt ;;
		esac
		if [ $kind = unloaded ] && mv "$file" "$file.aside"; then
			printf '%s\n' "$file" >>"$aside"
		else
			kind=unbuilt outcome=ran
		fi
		section $kind "$file"
		grep -F -A3 -e "$file:" "$log" | head -n 200
	done <"$scratch/broken" >>"$raw"
	any_target_left || outcome=ran
	[ $outcome = unfinished ] || break
done

{
	section sources
	find "$here" -name .git -prune -o -name node_modules -prune -o -type f \( -name '*.java' -o -name '*.kt' -o -name '*.groovy' -o -name '*.scala' \) -print
	cat "$aside"
	section classes
	find "$here" -name .git -prune -o -name node_modules -prune -o -type f -path '*/src/test/*' \( -name '*.java' -o -name '*.kt' -o -name '*.groovy' \) -exec grep -EHo "$top_level" {} +
	cases
	if [ $outcome = ran ]; then
		section end
	else
		section failed
		complaint | grep . || tail -n 1 "$log"
	fi
} >>"$raw"
[ $outcome = ran ] && ! $troubled && ! has_failures
