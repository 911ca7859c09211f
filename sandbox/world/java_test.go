package world

import (
	"bytes"
	"encoding/pem"
	"testing"

	"github.com/pavlo-v-chernykh/keystore-go/v4"

	"certus/config"
)

func TestJavaGetsEveryRoot(t *testing.T) {
	root := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: []byte("root")})
	bundle, image := bytes.Repeat(root, 3), []string{"JAVA_HOME=/opt/java", "JAVA_VERSION=jdk8u442-b06"}
	files, err := javaRoots([]config.Suite{{Runner: config.Maven}}, image, bundle)
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"/etc/ssl/certs/java/cacerts", "/opt/java/jre/lib/security/cacerts"} {
		store := keystore.New()
		if err := store.Load(bytes.NewReader(files[name]), []byte("changeit")); err != nil || len(store.Aliases()) != 3 {
			t.Errorf("%s has %q: %v", name, store.Aliases(), err)
		}
	}
	if files, _ := javaRoots([]config.Suite{{Runner: config.JUnit}}, image, bundle); len(files) > 0 {
		t.Error("a world with no suite of Java's lost its own roots")
	}
}
