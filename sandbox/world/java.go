package world

import (
	"bytes"
	"encoding/pem"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/pavlo-v-chernykh/keystore-go/v4"

	"certus/config"
	"certus/sandbox/environ"
)

// javaRoots returns the files in which Java looks for its certificate authorities, since it
// reads neither the system's nor a variable. A world with no suite of Java's keeps its own.
func javaRoots(suites []config.Suite, imageEnv []string, bundle []byte) (map[string][]byte, error) {
	if !slices.ContainsFunc(suites, func(s config.Suite) bool { return s.Runner == config.Maven || s.Runner == config.Gradle }) {
		return map[string][]byte{}, nil
	}
	store := keystore.New(keystore.WithOrderedAliases())
	for block, rest := pem.Decode(bundle); block != nil; block, rest = pem.Decode(rest) {
		if block.Type != "CERTIFICATE" {
			continue
		}
		entry := keystore.TrustedCertificateEntry{Certificate: keystore.Certificate{Type: "X509", Content: block.Bytes}}
		if err := store.SetTrustedCertificateEntry(fmt.Sprint("certus-", len(bundle)-len(rest)), entry); err != nil {
			return nil, err
		}
	}
	var encoded bytes.Buffer
	if err := store.Store(&encoded, []byte("changeit")); err != nil { // Java's tools assume this password.
		return nil, err
	}
	// The JDKs of Debian and Alpine link to this one.
	files := map[string][]byte{"/etc/ssl/certs/java/cacerts": encoded.Bytes()}
	image := environ.System(imageEnv)
	if home := image["JAVA_HOME"]; path.IsAbs(home) {
		if strings.Contains(image["JAVA_VERSION"], "8u") {
			home = path.Join(home, "jre")
		}
		files[path.Join(home, "lib/security/cacerts")] = encoded.Bytes()
	}
	return files, nil
}
