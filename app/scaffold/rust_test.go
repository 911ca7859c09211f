package scaffold

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"certus/config"
)

var cargoTree = files{
	"Cargo.toml": "[workspace]\nmembers = [\"crates/*\"]\nresolver = \"2\"\n",
	"crates/fees/Cargo.toml": "[package]\nname = \"fees\"\nversion = \"0.1.0\"\nedition = \"2021\"\nbuild = \"tools/build.rs\"\n\n[lib]\npath = \"fees.rs\"\n\n" +
		"[[test]]\nname = \"checks\"\n\n[features]\nlate = []\n\n[lints.rust]\nwarnings = \"deny\"\n",
	"crates/fees/fees.rs":         "pub fn fee() -> u8 { 2 }\n",
	"crates/fees/tools/build.rs":  "fn main() {}\n",
	"crates/fees/tests/checks.rs": "#[test]\nfn real() { assert_eq!(fees::fee(), 2); }\n",
	"fuzz/Cargo.toml":             "[workspace]\n",
	".github/workflows/ci.yml":    "on: push\njobs:\n  test:\n    runs-on: ubuntu-latest\n    steps:\n      - run: cargo test --locked --features late -- --test-threads 1 --nocapture\n",
}

func TestACargoWorkspaceIsOneSuite(t *testing.T) {
	d := draftOf(t, false, cargoTree)
	equal(t, d.Image.OCI, "rust:1")
	equal(t, len(d.Tests), 1)
	equal(t, d.Tests[0].Runner, config.Cargo)
	equal(t, d.Tests[0].Run, "cargo test --workspace --features late -- --test-threads 1")
	contains(t, d.setup, "cargo test --workspace --features late --no-run")
}

func TestTheRustToolchain(t *testing.T) {
	const manifest = "[package]\nname = \"a\"\n"
	for _, c := range []struct {
		tree                  files
		image, debian, inputs string
	}{
		{files{"Cargo.toml": manifest}, "rust:1", "cargo", ""},
		{files{"Cargo.toml": manifest, "Cargo.lock": "[[package]]\nname = \"pq-sys\"\n"}, "rust:1", "cargo libpq-dev", ""},
		{files{"Cargo.toml": manifest + "rust-version = \"1.88\"\n"}, "rust:1", "gcc libc6-dev rustup", ""},
		{files{"Cargo.toml": manifest, ".gitlab-ci.yml": "test: {image: 'rust:1.91', script: [cargo test]}\n"}, "rust:1.91", "gcc libc6-dev rustup", ""},
		{files{"Cargo.toml": manifest, ".gitlab-ci.yml": "test: {image: 'rust:1.56', script: [cargo test]}\n"}, "rust:1", "cargo", ""},
		{files{"api/Cargo.toml": manifest, "rust-toolchain.toml": "[toolchain]\nchannel = \"1.90.0\"\n"}, "rust:1.90.0", "gcc libc6-dev rustup", "rust-toolchain.toml"},
		{files{"Cargo.toml": manifest, "rust-toolchain": "nightly-2025-01-01\n"}, "rust:1", "gcc libc6-dev rustup", "rust-toolchain"},
	} {
		oci, debian := draftOf(t, false, c.tree), draftOf(t, true, c.tree)
		equal(t, oci.Image.OCI, c.image)
		equal(t, strings.Join(debian.Image.Packages, " "), c.debian)
		equal(t, strings.Contains(debian.setup, "rustup toolchain install"), strings.Contains(c.debian, "rustup"))
		equal(t, c.inputs == "" || slices.Contains(oci.Setup.Inputs, c.inputs), true)
	}
}

// Setup runs again in a twin, after the sources were written.
func TestEmptyCratesAreNeverTakenForTheRealOnes(t *testing.T) {
	tree := files{"Cargo.toml": "[package]\nname = \"fees\"\nversion = \"0.1.0\"\nedition = \"2021\"\n", "src/lib.rs": "#[test]\nfn real() {}\n"}
	for _, tree := range []files{tree, cargoTree} {
		dir := write(t, tree)
		cmd := exec.Command("sh", "-c", draftOf(t, true, tree).setup+"cargo test --offline --tests")
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "CARGO_TARGET_DIR="+filepath.Join(t.TempDir(), "target"))
		out, err := cmd.CombinedOutput()
		if err != nil || strings.Contains(string(out), "error") {
			t.Errorf("%v\n%s", err, out)
		}
		contains(t, string(out), "test real ... ok")
	}
}

// The example is what the guests' test boots.
func TestTheRustExampleSetsUpAsDrafted(t *testing.T) {
	const root = "../../examples/fines/main"
	repo, err := walk(os.DirFS(root))
	if err != nil {
		t.Fatal(err)
	}
	example, err := config.ParseEnv(config.EnvPath, []byte(repo.text(config.EnvPath)))
	if err != nil {
		t.Fatal(err)
	}
	equal(t, example.Setup.Run[0].Run+"\n", draftOf(t, true, files{"Cargo.toml": repo.text("Cargo.toml")}).setup)
}

func TestStableRustIsTheImagesOwn(t *testing.T) {
	d := draftOf(t, false, files{"Cargo.toml": "[package]\nname = 'a'", "rust-toolchain.toml": "[toolchain]\nchannel = 'stable'"})
	contains(t, d.setup, "rustup override set")
	lacks(t, d.setup, "toolchain install")
}
