package admit

import (
	"testing"

	"certus/engine/record"
)

func TestAGoCheckerMayNotReadTheEnvironment(t *testing.T) {
	for source, refused := range map[string]bool{
		`import "os"; var home = os.Getenv("HOME")`:     true,
		`import . "os"; var read = LookupEnv`:           true,
		"import \"os\"; var all = os.\n\tEnviron()":     true,
		`var text = "os.Getenv" // Not even os.Getenv.`: false,
	} {
		if err := checkGo(record.Oracle{Source: "package main\n" + source}); (err != nil) != refused {
			t.Errorf("%s: %v", source, err)
		}
	}
}
