package scaffold

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"certus/app/scaffold/pipeline"
	"certus/config"
	"certus/config/shell"
)

// debianRust is the Rust of trixie.
const debianRust = "1.85.1"

var (
	cargoWorkspace = regexp.MustCompile(`(?m)^\[workspace[\].]`)
	rustVersion    = regexp.MustCompile(`(?m)^rust-version\s*=\s*"([\d.]+)"`)
	rustChannel    = regexp.MustCompile(`^[\w.-]+$`)
	vendoredCrates = regexp.MustCompile(`(?m)^directory\s*=`)
	// cargoTestFlag matches the flags that decide which tests there are, and harnessFlag those of the tests' own.
	cargoTestFlag = regexp.MustCompile(`^(?:(--features|-F|--exclude)|--all-features|--no-default-features)$`)
	harnessFlag   = regexp.MustCompile(`^(?:(--test-threads|--skip)|--include-ignored)$`)
)

// crateNeeds gives the packages without which some common crates do not build.
var crateNeeds = map[string][]string{
	"openssl-sys": {"libssl-dev", "pkg-config"}, "pq-sys": {"libpq-dev"}, "libsqlite3-sys": {"libsqlite3-dev", "pkg-config"},
	"mysqlclient-sys": {"libmariadb-dev", "pkg-config"}, "prost-build": {"protobuf-compiler"}, "bindgen": {"libclang-dev"}, "cmake": {"cmake", "make", "g++"},
}

// cargoRoots lists the folders of the workspaces, and of the packages that are in none.
func cargoRoots(repo *Repository) (roots []string) {
	passedOver := len(repo.passedOver)
	var workspaces []string
	isMember := func(dir string) bool {
		return slices.ContainsFunc(workspaces, func(workspace string) bool { return within(dir, workspace) })
	}
	for _, dir := range repo.projectDirs("Cargo.toml") {
		isWorkspace := cargoWorkspace.MatchString(repo.text(path.Join(dir, "Cargo.toml")))
		if path.Base(dir) != "fuzz" && (isWorkspace || !isMember(dir)) {
			roots = append(roots, dir)
		}
		if isWorkspace {
			workspaces = append(workspaces, dir)
		}
	}
	repo.excuseParts(passedOver, isMember)
	return roots
}

// pinnedRust returns the channel that a toolchain file names.
func (r *Repository) pinnedRust(dir string) pipeline.Value {
	for _, folder := range []string{dir, "."} {
		name := r.first(folder, "rust-toolchain", "rust-toolchain.toml")
		var file struct{ Toolchain struct{ Channel string } }
		if toml.Unmarshal([]byte(r.text(name)), &file) != nil {
			file.Toolchain.Channel = strings.TrimSpace(r.text(name)) // the older form is only that
		}
		if rustChannel.MatchString(file.Toolchain.Channel) {
			return pipeline.Value{Text: file.Toolchain.Channel, At: pipeline.Place{File: name}}
		}
	}
	return pipeline.Value{}
}

func isCargoTest(c pipeline.Command) bool {
	return c.Program() == "cargo" && slices.ContainsFunc(c.Words, func(word string) bool { return word == "test" || word == "nextest" || word == "llvm-cov" }) &&
		!slices.Contains(c.Words, "miri") && !slices.Contains(c.Words, "install")
}

func (d *draft) addRust(roots []string) {
	if len(roots) == 0 {
		return
	}
	d.memory, d.disk = "4GiB", "16GiB"
	tests := make([]*ciTest, len(roots))
	for i, dir := range roots {
		tests[i] = d.findTest(dir, nil, isCargoTest, "make test")
	}
	d.addRustToolchain(roots, tests)
	d.env["CARGO_TARGET_DIR"], d.comments[line{"env", "CARGO_TARGET_DIR"}] = "/home/certus/.cache/target", "Outside the checkout, what was compiled outlasts a change to Cargo.lock."
	d.env["CARGO_PROFILE_DEV_DEBUG"], d.env["CARGO_INCREMENTAL"] = "0", "0"
	d.inputs = append(d.inputs, "**/Cargo.{toml,lock}")
	var fetches []string
	for i, dir := range roots {
		settings := []string{path.Join(dir, ".cargo/config.toml"), path.Join(dir, ".cargo/config"), ".cargo/config.toml", ".cargo/config"}
		d.input(settings...)
		manifests := d.repo.under(dir, func(file string) bool { return path.Base(file) == "Cargo.toml" || path.Base(file) == "Cargo.lock" })
		for _, crate := range slices.Sorted(maps.Keys(crateNeeds)) {
			if d.repo.mentions(manifests, regexp.MustCompile(`(?m)^(name = ")?`+crate+`[" =]`)) {
				d.install(crateNeeds[crate]...)
			}
		}
		args := tests[i].args(dir)
		divide := slices.Index(append(slices.Clip(args), "--"), "--")
		run := words(append([]string{"cargo", "test", "--workspace"}, keepFlags(args[:divide], cargoTestFlag)...))
		if !d.repo.mentions(settings, vendoredCrates) {
			fetches = append(fetches, "("+inDir(dir, fmt.Sprintf(fetchCrates, shell.Word(dir), run))+") || exit")
		}
		if flags := keepFlags(args[divide:], harnessFlag); len(flags) > 0 {
			run += " -- " + words(flags)
		}
		if run == "cargo test --workspace" {
			run = ""
		}
		d.addSuite(config.Suite{Runner: config.Cargo, Dir: dir, Run: run}, tests[i])
	}
	if len(fetches) > 0 {
		d.setup = append(d.setup, command{
			stubCrates + strings.Join(fetches, "\n") + "\nrm -r \"$copy\"",
			"Fetch and compile the dependencies once, for empty copies of the project's crates. Each copy includes a file that is then removed, so that Cargo never takes it for the real one.",
		})
	}
}

// stubCrates works whether or not the sources are there, and leaves them alone.
const stubCrates = `copy=$(mktemp -d)
printf '//! Empty.\n#![allow(warnings, unused)]\nfn main() { include_str!("%s/stub"); }\n' "$copy" >"$copy/stub"
find . -name Cargo.toml | while read -r file; do
  crate=$copy/${file%/*} && mkdir -p "$crate/src" && cp "$copy/stub" "$crate/src/lib.rs"
  if grep -Eq '^links|build-dependencies' "$file"; then cp "$copy/stub" "$crate/build.rs"; fi
  if [ -e "${file%.toml}.lock" ]; then cp "${file%.toml}.lock" "$crate"; fi
  awk '/^\[/ { table = $0 } table ~ /^\[\[(bin|test|bench|example)/ || (table ~ /^\[lib/ && /^path/) { next }
    !(table ~ /^\[package/ && /^(build|default-run) *=/)' "$file" >"$copy/$file"
done
`

const fetchCrates = `crate=$copy/%s && cargo fetch --manifest-path "$crate/Cargo.toml" && cp "$crate/Cargo.lock" . &&
  { %s --no-run --manifest-path "$crate/Cargo.toml" || true; }`

// neededRust returns the newest version that CI uses or a manifest asks for, if Debian's is older. Later ones build what earlier ones do.
func (d *draft) neededRust(roots []string, tests []*ciTest) (needed pipeline.Value, isTested bool) {
	consider := func(v pipeline.Value, tested bool) {
		if v.Text != "" && !allows(">="+v.Text, cmp.Or(needed.Text, debianRust)) {
			needed, isTested = v, tested
		}
	}
	for i, dir := range roots {
		consider(d.repo.pinned(dir, "rust"), true)
		for _, v := range d.versions(tests[i], pipeline.Rust) {
			consider(v, true)
		}
		for _, file := range d.repo.under(dir, func(file string) bool { return path.Base(file) == "Cargo.toml" }) {
			if least := rustVersion.FindStringSubmatch(d.repo.text(file)); least != nil {
				consider(pipeline.Value{Text: least[1], At: pipeline.Place{File: file}}, false)
			}
		}
	}
	return needed, isTested
}

// addRustToolchain takes Debian's, unless the project pins another or needs a newer.
func (d *draft) addRustToolchain(roots []string, tests []*ciTest) {
	var pinned pipeline.Value
	for _, dir := range roots {
		pinned = cmp.Or(pinned, d.repo.pinnedRust(dir))
		d.input(d.repo.first(dir, "rust-toolchain", "rust-toolchain.toml"), d.repo.first(".", "rust-toolchain", "rust-toolchain.toml"))
	}
	needed, isTested := d.neededRust(roots, tests)
	version := pipeline.Value{Text: "1"}
	switch {
	case pinned.Text != "" && versionNumber.FindString(pinned.Text) == pinned.Text:
		version = pinned
	case isTested:
		version = needed
	}
	switch fitsDebian := needed.Text == "" && (pinned.Text == "" || leading(pinned.Text, 2) == leading(debianRust, 2)); {
	case !d.Debian && d.oci == "":
		d.useImage("rust", version)
		d.env["CARGO_HOME"] = "/home/certus/.cargo"
		if pinned.Text == "stable" || pinned.Text != "" && d.choices.imageRuntimes {
			d.setup = append(d.setup, command{inDir(path.Dir(pinned.At.File), `rustup override set "$(rustup default | cut -d' ' -f1)"`), "Use the image's toolchain, and fetch no other."})
			return
		}
	case fitsDebian, d.choices.imageRuntimes:
		d.install("cargo")
		d.note("This is Debian's Rust %s. If a dependency needs a newer one, pin that in rust-toolchain.toml and draft again.", leading(debianRust, 2))
		return
	default:
		d.install("rustup", "gcc", "libc6-dev")
		if channel := "stable"; pinned.Text == "" {
			if isTested {
				channel = needed.Text
			}
			d.addFetch(command{fmt.Sprintf("rustup toolchain install %[1]s --profile minimal && rustup default %[1]s", channel), needed.At.String() + " asks for a newer Rust than Debian's."})
		}
	}
	if pinned.Text != "" {
		d.addFetch(command{inDir(path.Dir(pinned.At.File), "rustup set profile minimal && { cargo --version || rustup toolchain install; }"), "Fetch the toolchain that " + pinned.At.File + " pins."})
	}
}
