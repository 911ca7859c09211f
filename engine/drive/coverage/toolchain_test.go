//go:build long

package coverage

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// nodeModules installs the JavaScript toolchains, or takes those that
// CERTUS_TEST_NODE_MODULES names to try other versions.
func nodeModules(t *testing.T) string {
	if dir := os.Getenv("CERTUS_TEST_NODE_MODULES"); dir != "" {
		return dir
	}
	dir := t.TempDir()
	install := exec.Command("npm", "install", "--prefix", dir, "--no-audit", "--no-fund",
		"jest@29", "ts-jest@29", "vitest@3", "vite@6", "typescript@5", "tsx@4", "esbuild")
	if out, err := install.CombinedOutput(); err != nil {
		t.Fatalf("npm install: %v\n%s", err, out)
	}
	return filepath.Join(dir, "node_modules")
}

func TestJavaScriptToolchains(t *testing.T) {
	modules := nodeModules(t)
	js := fixture(t, "statements.js")
	const imports = "import { basename } from 'path';\nfunction name(x) {\n  const y = basename(x);\n  x = basename(y);\n" +
		"  if (!x) basename(x); // MISS\n  return basename(x);\n}\nname('a');\n"
	ts := "// @ts-nocheck\ninterface Shape { sides: number }\nenum Size { Small }\n" + imports +
		strings.NewReplacer("(a, b) =>", "(a: number, b: number): number =>", "branches(x)", "branches<T>(x: T)").Replace(js) +
		"export const limit: number = Size.Small;\nexport { main };\n"
	const (
		jestTest = "const { main } = require('./src/a');\ntest('main', async () => { await main() });\n"
		viteTest = "import { test } from 'vitest';\nimport { main } from './src/a';\ntest('main', async () => { await main() });\n"
		runBuilt = ` && node -e 'require("./dist/a.js").main()'`
	)
	commonJS := files{"src/a.js": js + "module.exports = { main };\n", "a.test.js": jestTest}
	for name, c := range map[string]struct {
		head   files
		script string
	}{
		"Jest":               {commonJS, "jest"},
		"Jest, own coverage": {commonJS, "jest --coverage"},
		"Jest, V8 coverage":  {commonJS, "jest --coverage --coverageProvider=v8"},
		"Jest, no transform": {commonJS, "jest --transform={}"},
		"Jest, workers":      {files{"src/a.js": commonJS["src/a.js"], "a.test.js": jestTest, "b.test.js": jestTest}, "jest --no-cache --maxWorkers=2"},
		"Jest, modules": {
			files{"src/a.mjs": js + "export { main };\n", "a.test.mjs": "import { main } from './src/a.mjs';\ntest('main', async () => { await main() });\n"},
			"NODE_OPTIONS=--experimental-vm-modules jest --transform={} --testMatch '**/*.test.mjs'",
		},
		"ts-jest":            {files{"src/a.ts": ts, "a.test.js": jestTest, "tsconfig.json": `{"compilerOptions":{"target":"es2020"}}`}, "jest --preset ts-jest"},
		"Vitest":             {files{"src/a.js": imports + js + "export { main };\n", "a.test.js": viteTest}, "vitest run"},
		"Vitest, TypeScript": {files{"src/a.ts": ts, "a.test.ts": viteTest}, "vitest run --pool=threads"},
		"tsc":                {files{"src/a.ts": ts}, "tsc --sourceMap --noCheck --target es2015 --module commonjs --outDir dist src/a.ts" + runBuilt},
		"tsx":                {files{"src/a.ts": ts + "main();\n"}, "tsx src/a.ts"},
		"esbuild":            {files{"src/a.ts": ts}, "esbuild --bundle --sourcemap --platform=node --outdir=dist src/a.ts" + runBuilt},
	} {
		t.Run(name, func(t *testing.T) {
			w := newTwin(t, files{"package.json": "{}"}, c.head)
			w.check(os.Symlink(modules, filepath.Join(w.at.Work, "node_modules")))
			w.vars["PATH"] = filepath.Join(modules, ".bin") + ":" + w.vars["PATH"]
			w.run(c.script)
			w.wantMarked()
		})
	}
}
