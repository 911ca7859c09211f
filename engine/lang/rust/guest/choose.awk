# Reads a dependency file and then, if it is given one, a test program's listing.
# Prints the crate's root, and those of its files or tests that this run is about.
function absolute(path, from,    parts, kept, count, depth, i) {
	count = split(path ~ /^\// ? path : from "/" path, parts, "/")
	for (i = 1; i <= count; i++) {
		if (parts[i] == "..") depth -= depth > 0
		else if (parts[i] != "." && parts[i] != "") kept[++depth] = parts[i]
	}
	for (path = ""; depth > 0; depth--) path = "/" kept[depth] path
	return path
}
function field(name,    rest) {
	rest = substr($0, index($0, "\"" name "\": \"") + length(name) + 5)
	return substr(rest, 1, index(rest, "\"") - 1)
}
function isWanted(file) { return !targeted || file in targets }
BEGIN {
	here = ENVIRON["here"]
	getline top <(here "/folders")
	getline suite <(here "/folders")
	getline chosen <(here "/settings")
	getline chosen <(here "/settings")
	while ((getline target <(here "/targets")) > 0) targeted = targets[absolute(target, suite)] = 1
}
/^[^{#].*\.rs:$/ {
	gsub(/\\ /, " ")
	file = absolute(substr($0, 1, length($0) - 1), top)
	if (root == "") print "crate " (root = file)
	if (want == "files" && isWanted(file)) print "unbuilt " file
	if (want == "tests" && file in targets) print "built " file
}
/^\{ "type": "test", "event": "discovered"/ {
	file = field("source_path")
	file = file == "" || file ~ /^\// ? root : absolute(file, top)
	if (isWanted(file) && field("name") ~ chosen) print "test " field("name") " " file
	else print "other"
}
END { if (want == "program" && isWanted(root) && "main" ~ chosen) print "test main " root }
