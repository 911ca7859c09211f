package scaffold

import "regexp"

// dotenvLine is lenient, since examples hold placeholders that no strict parser would take.
var dotenvLine = regexp.MustCompile(`(?m)^(?:export )?([A-Za-z_]\w*)=[ \t]*(?:"([^"\n]*)"|'([^'\n]*)'|([^\s#]*(?:[ \t]+[^\s#]+)*))`)

// dotenv reads the first of some files at the root.
func (r *Repository) dotenv(names ...string) map[string]string {
	values := map[string]string{}
	for _, line := range dotenvLine.FindAllStringSubmatch(r.text(r.first(".", names...)), -1) {
		values[line[1]] = line[2] + line[3] + line[4]
	}
	return values
}

func (d *draft) exampleVariables() map[string]string {
	return d.repo.dotenv(".env.example", ".env.sample", ".env.template", ".env.dist", "env.example", "example.env", "sample.env")
}

// testVariables are those of the tests' own dotenv file. Loaders let the environment outweigh it, so an example's values would spoil them.
func (d *draft) testVariables() map[string]string {
	return d.repo.dotenv(".env.test", ".env.testing", ".env.ci", ".env.test.example")
}
