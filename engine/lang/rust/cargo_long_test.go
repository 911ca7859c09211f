//go:build long

package rust

import (
	"os/exec"
	"testing"

	"certus/config"
)

func TestTokioAndRstest(t *testing.T) {
	at := tree{
		"Cargo.toml": manifest("2021") + "[dev-dependencies]\ntokio = {version = '1', features = ['rt', 'macros']}\nrstest = {version = '0.18', default-features = false}\n",
		"src/lib.rs": "#[cfg(test)] #[tokio::test] async fn waits() {}\n#[cfg(test)] #[rstest::rstest] #[case(1)] #[case::big(9)] fn rows(#[case] n: u8) { assert!(n < 5); }\n#[test] fn other() {}\n",
	}.checkOut(t)
	if out, err := exec.Command("cargo", "fetch", "--manifest-path", at.Work+"/Cargo.toml").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	wantReport(t, at, config.TestsStep{Files: []string{"src/lib.rs"}, Only: &config.Only{Tests: [][]string{{"rows"}, {"waits"}}}},
		"src/lib.rs::rows::case_1 in src/lib.rs passed", "src/lib.rs::rows::case_2_big in src/lib.rs failed assertion failed: n < 5", "src/lib.rs::waits in src/lib.rs passed")
}
