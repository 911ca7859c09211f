package world

import (
	"strings"
	"testing"

	"certus/config"
	"certus/sandbox/datastore"
	"certus/sandbox/wire"
)

func TestAServerThatCannotServeIsExplained(t *testing.T) {
	for _, c := range []struct {
		version    string
		exit       wire.Exit
		said, want string
	}{
		{"", wire.Exit{}, "db version v7.0.34", ""},
		{"7.0", wire.Exit{}, "db version v7.0.34", ""},
		{"8", wire.Exit{}, "db version v7.0.34", "asks for mongodb 8, and the image's release has 7.0.34"},
		{"8", wire.Exit{Code: 127}, "sh: 2: exec: mongod: not found\n", "mongod: not found. Give the datastore an image"},
		{"", wire.Exit{Code: 132, Signal: "SIGILL"}, "", "AVX, and this guest's lacks it. Give the datastore `image: mongo:4.4`"},
	} {
		got := ""
		if f := judgeServer(datastore.Instance{Name: "db", Datastore: config.Datastore{Kind: config.MongoDB, Version: c.version}}, c.exit, c.said); f != nil {
			got = f.Message + ". " + f.Remedy
		}
		if !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
