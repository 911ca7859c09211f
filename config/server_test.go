package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestServerReadsSecretsFromFilesAndTheEnvironment(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{"app.pem": "line 1\nline 2\n", "token": "\ufefffrom-file\r\n"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("DATABASE", "postgres://certus:pw@db/certus")
	s, err := ParseServer(filepath.Join(dir, "server.yaml"), []byte(`
public_url: https://certus.example.com/
database: {env: DATABASE}
github: {app_id: 1, private_key_file: app.pem, webhook_secret: 007}
gitlab: {token: {file: token}, webhook_secret: plain}
worker: {cpus: 8}
`))
	if err != nil {
		t.Fatal(err)
	}
	got := []string{s.PublicURL, s.Database.Value, s.GitHub.PrivateKey.Value, s.GitHub.WebhookSecret.Value, s.GitLab.Token.Value, s.GitLab.WebhookSecret.Value}
	want := []string{"https://certus.example.com", "postgres://certus:pw@db/certus", "line 1\nline 2", "007", "from-file", "plain"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if s.Worker.CPUs != 8 || s.Worker.Drain != DefaultServer().Worker.Drain {
		t.Errorf("worker: %+v", s.Worker)
	}
}

func TestServerPolicyLiesUnderTheRepositorys(t *testing.T) {
	s, err := ParseServer("f", []byte("policy: {min_grade: B, repeats: 5, debt: {max_age: 7d}}"))
	if err != nil {
		t.Fatal(err)
	}
	got, err := ParsePolicy(s.PolicyDefaults, PolicyPath, []byte("repeats: 2"))
	want := DefaultPolicy()
	want.MinGrade, want.Repeats, want.Debt.MaxAge = GradeB, 2, Duration(7*24*time.Hour)
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestSuppliesGoOnlyToMatchingRepositories(t *testing.T) {
	s, err := ParseServer("f", []byte(`
repositories:
  - {match: github.com/acme/*, variables: {REGION: eu, TIER: 1}}
  - {match: [github.com/acme/shop], variables: {REGION: us}, secrets: {KEY: k}}
`))
	if err != nil {
		t.Fatal(err)
	}
	for repository, want := range map[string][2]map[string]string{
		"github.com/Acme/Shop":  {{"REGION": "us", "TIER": "1"}, {"KEY": "k"}},
		"github.com/acme/shop2": {{"REGION": "eu", "TIER": "1"}, {}},
		"gitlab.com/acme/shop":  {{}, {}},
	} {
		variables, secrets := s.Supplies(repository)
		if diff := cmp.Diff(want, [2]map[string]string{variables, secrets}); diff != "" {
			t.Error(repository, diff)
		}
	}
}

func TestServerRefusals(t *testing.T) {
	for text, want := range map[string]string{
		"listen: 8080":                                     "f:1: listen: expected HOST:PORT",
		"\npublicurl: x":                                   `f:2: unknown key "publicurl"; did you mean "public_url"?`,
		"public_url: certus.example.com":                   "public_url: expected an http",
		"database: mysql://u:hunter2@db":                   "database: expected sqlite or a postgres:// URL",
		"artifacts: /srv":                                  "artifacts: expected local or an s3:// URL",
		"github: {app_id: 1, private_key: k}":              `"webhook_secret" is required`,
		"github: {private_key: k, webhook_secret: s}":      "github.app_id: give the App's ID",
		"github: {app_id: 1, private_key_file: none.pem}":  "none.pem: no such file",
		"gitlab: {token: t, webhook_secret: ''}":           "gitlab.webhook_secret: must not be empty",
		"gitlab: {token: t, webhook_secret: {env: ''}}":    "gitlab.webhook_secret: must not be empty",
		"gitlab: {token: t, webhook_secret: {}}":           "needs one of value, file, env",
		"gitlab: {token: {env: UNSET}, webhook_secret: s}": "UNSET is not set",
		"policy:\n  repeats: 0":                            "f:2: policy.repeats: must be from 1",
		"repositories: [{match: acme/shop}]":               "can match no HOST/OWNER/NAME",
		"registries: {r.example.com: {password: hunter2}}": "username and password go together",
		"limits: {run_time: 2d}":                           "at most 24h",
	} {
		_, err := ParseServer("f", []byte(text))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s\n got %v\nwant %s", text, err, want)
		}
	}
}
