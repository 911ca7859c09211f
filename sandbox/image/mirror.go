package image

import (
	"fmt"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
)

// Mirror is HOST[:PORT][/PATH] of a registry that holds Docker Hub's images. The zero Mirror is Docker Hub itself.
type Mirror string

// Check refuses a mirror that no image's name could start with.
func (m Mirror) Check() error {
	ref, err := name.ParseReference(m.Locate("debian"))
	if m != "" && (err != nil || ref.Context().RegistryStr() == name.DefaultRegistry || strings.Contains(string(m), "://")) {
		return fmt.Errorf("the image mirror %q is not HOST[:PORT][/PATH], as in hub.example.org/cache", m)
	}
	return nil
}

// Locate returns the reference by which to ask for an image. Only Docker Hub's are moved.
func (m Mirror) Locate(reference string) string {
	ref, err := name.ParseReference(reference)
	if m == "" || err != nil || ref.Context().RegistryStr() != name.DefaultRegistry {
		return reference
	}
	return strings.TrimSuffix(string(m), "/") + strings.TrimPrefix(ref.Name(), name.DefaultRegistry)
}
