package scaffold

import (
	"testing"

	"certus/config"
)

// FuzzDraft puts one text in each kind of manifest. A draft may be refused, but
// one that is written must be an env.yaml that Certus reads.
func FuzzDraft(f *testing.F) {
	names := []string{"pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "package.json", "go.mod", "Procfile", ".env.example", "compose.yaml",
		workflow, ".gitlab-ci.yml", ".circleci/config.yml", ".travis.yml", ".devcontainer.json", "Makefile", "tox.ini"}
	for i, text := range []string{
		library["pyproject.toml"], "setup(name='a', install_requires=['flask[x]>=1'])", "[options]\ninstall_requires =\n  a; os_name == 'nt'\n", "-r b.txt\nDjango==4.*\n",
		`{"engines": {"node": "^18 || 20"}, "scripts": {"test": "A=b jest -c 'x y'"}}`, "module a\ngo 1.26\n", "web: a -p 8000\nrelease: b\n", "A=\"${b}\"\n",
		"services: {db: {image: 'postgres:16'}, web: {build: ., command: a, ports: ['80:80']}}",
		webWorkflow, "a: {extends: .b, script: [pytest]}\n.b: {services: [redis], variables: {A: $B}}", "jobs: {a: {docker: [{image: 'python:3.12'}], steps: [run: pytest]}}",
		"env: [A=b]\nscript: pytest", `{"remoteEnv": {"A": "b"}, /* c */ "postCreateCommand": ["cp", "a", "b"]}`, "A = -k a\ntest: b\n\tpytest $(A)\nb:\n\tmkdir c",
		"[testenv]\ndeps = -rrequirements.txt\ncommands = pytest {posargs}",
	} {
		f.Add(uint8(i), text)
	}
	f.Fuzz(func(t *testing.T, which uint8, text string) {
		tree := files{"app.py": "app = Flask(__name__)\n", "test_a.py": "", "requirements.txt": "flask", names[int(which)%len(names)]: text}
		for _, debian := range []bool{true, false} {
			if result, err := attempt(t, tree, Options{Debian: debian}); err == nil {
				if _, err := config.ParseEnv("draft", result.Text); err != nil {
					t.Errorf("%v in:\n%s", err, result.Text)
				}
			}
		}
	})
}
