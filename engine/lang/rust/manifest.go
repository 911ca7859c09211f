package rust

import (
	"path"
	"reflect"
	"strconv"

	"github.com/pelletier/go-toml/v2"

	"certus/engine/lang/probe"
)

const manifestName = "Cargo.toml"

// manifestsAbove lists them from the nearest.
func manifestsAbove(tree probe.Tree, name string) (manifests []string) {
	for name != "." {
		if name = path.Dir(name); tree.Has(path.Join(name, manifestName)) {
			manifests = append(manifests, path.Join(name, manifestName))
		}
	}
	return manifests
}

// editionOf returns that of a file's package, which may take it from the workspace.
func editionOf(tree probe.Tree, name string) int {
	inherits := false
	for _, file := range manifestsAbove(tree, name) {
		var manifest struct {
			Package   struct{ Edition any }
			Workspace struct{ Package struct{ Edition any } }
		}
		text, _ := tree.Read(file)
		_ = toml.Unmarshal(text, &manifest) // Cargo will say what is wrong with it
		edition := manifest.Package.Edition
		if _, isTable := edition.(table); isTable || inherits {
			edition, inherits = manifest.Workspace.Package.Edition, true
		}
		if year, isText := edition.(string); isText || !inherits {
			number, _ := strconv.Atoi(year)
			return number
		}
	}
	return 0
}

// table is one of a manifest's, which must be written back whatever it holds.
type table = map[string]any

// SharedFiles implements lang.Tenant.
func (cargo) SharedFiles() []string { return []string{"**/" + manifestName} }

// Settings implements lang.Tenant. Tests need their targets, and the crates that only they use.
func (cargo) Settings(name string, own, other []byte) []byte {
	var ours, theirs table
	if path.Base(name) != manifestName || len(own) == 0 || len(other) == 0 || toml.Unmarshal(own, &ours) != nil || toml.Unmarshal(other, &theirs) != nil {
		return own
	}
	edited := false
	if ours["package"] != nil && theirs["package"] != nil {
		for _, targets := range []string{"test", "bench"} {
			edited = edited || !reflect.DeepEqual(ours[targets], theirs[targets])
			ours[targets] = theirs[targets]
		}
		edited = borrow(ours, theirs, "dev-dependencies") || edited
	}
	workspace, _ := ours["workspace"].(table)
	theirWorkspace, _ := theirs["workspace"].(table)
	if edited = workspace != nil && borrow(workspace, theirWorkspace, "dependencies") || edited; !edited {
		return own
	}
	merged, _ := toml.Marshal(ours) // it was read as TOML, and a nil is left out
	return merged
}

// borrow adds the dependencies that only theirs has, but for those in folders, which may not be here.
func borrow(ours, theirs table, key string) (added bool) {
	have, _ := ours[key].(table)
	wanted, _ := theirs[key].(table)
	for crate, source := range wanted {
		if details, _ := source.(table); have[crate] != nil || details["path"] != nil {
			continue
		}
		if have == nil {
			have = table{}
		}
		have[crate], ours[key], added = source, have, true
	}
	return added
}
