package config

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"
)

// The values that keep a server's state in its data folder.
const (
	SQLiteDatabase = "sqlite"
	LocalArtifacts = "local"
)

// Server is the file that `certus serve` and `certus worker` read.
type Server struct {
	Listen string `json:"listen"`
	// MetricsListen moves /metrics off Listen, and gives a worker a port.
	MetricsListen string     `json:"metrics_listen"`
	PublicURL     string     `json:"public_url"`
	Database      Credential `json:"database"`
	Artifacts     string     `json:"artifacts"`

	GitHub    *GitHubSettings    `json:"github"`
	GitLab    *GitLabSettings    `json:"gitlab"`
	Bitbucket *BitbucketSettings `json:"bitbucket"`
	Azure     *AzureSettings     `json:"azure"`

	Drafts bool `json:"drafts"`
	// Policy is decoded only to be checked. PolicyDefaults holds it as written,
	// for ParsePolicy.
	Policy         Policy               `json:"policy"`
	PolicyDefaults []byte               `json:"-"`
	Repositories   []RepositorySettings `json:"repositories"`

	Pages PageSettings `json:"pages"`
	Model *Model       `json:"model"`

	Isolation   IsolationSettings           `json:"isolation"`
	Egress      EgressSettings              `json:"egress"`
	Registries  map[string]RegistrySettings `json:"registries"`
	ImageMirror string                      `json:"image_mirror"`
	Cache       CacheSettings               `json:"cache"`
	Worker      WorkerSettings              `json:"worker"`
	Limits      LimitSettings               `json:"limits"`
	Retention   RetentionSettings           `json:"retention"`
	Log         LogSettings                 `json:"log"`
}

// Credential is a secret written in place, or as {file: PATH} or {env: NAME}.
// Once the server's file is read, Value holds it in every case.
type Credential struct {
	Value string `json:"value" config:"short"`
	File  string `json:"file"`
	Env   string `json:"env"`
}

// GitHubSettings name a GitHub App. Without AppID, the setup page makes one.
type GitHubSettings struct {
	APIURL         string     `json:"api_url"`
	AppID          int64      `json:"app_id"`
	PrivateKey     Credential `json:"private_key"`
	PrivateKeyFile string     `json:"private_key_file"`
	WebhookSecret  Credential `json:"webhook_secret"`
	ClientID       string     `json:"client_id"`
	ClientSecret   Credential `json:"client_secret"`
}

// GitLabSettings name a GitLab instance and Certus's account on it.
type GitLabSettings struct {
	URL           string     `json:"url"`
	Token         Credential `json:"token" config:"required"`
	WebhookSecret Credential `json:"webhook_secret" config:"required"`
	SkipBlocked   bool       `json:"skip_blocked"`
	ClientID      string     `json:"client_id"`
	ClientSecret  Credential `json:"client_secret"`
}

// BitbucketSettings name Certus's account on Bitbucket Cloud.
type BitbucketSettings struct {
	APIURL        string     `json:"api_url"`
	GitURL        string     `json:"git_url"`
	Email         string     `json:"email"`
	Token         Credential `json:"token" config:"required"`
	WebhookSecret Credential `json:"webhook_secret" config:"required"`
	Writers       []string   `json:"writers"`
	FailHeld      bool       `json:"fail_held"`
	PassBlocked   bool       `json:"pass_blocked"`
}

// AzureSettings name an Azure DevOps organisation and Certus's account in it.
type AzureSettings struct {
	URL           string     `json:"url" config:"required"`
	Token         Credential `json:"token" config:"required"`
	WebhookSecret Credential `json:"webhook_secret" config:"required"`
	Writers       []string   `json:"writers"`
}

// RepositorySettings supply what an env.yaml leaves to the operator.
type RepositorySettings struct {
	// Match holds globs over host/owner/name.
	Match     []string              `json:"match" config:"required"`
	Variables map[string]string     `json:"variables"`
	Secrets   map[string]Credential `json:"secrets"`
}

// PageSettings say who may read runs, besides those whom GitHub or GitLab lets
// read the repository.
type PageSettings struct {
	// Public holds globs over host/owner/name.
	Public []string      `json:"public"`
	OIDC   *OIDCSettings `json:"oidc"`
}

// OIDCSettings name an OpenID Connect provider to sign in with.
type OIDCSettings struct {
	Issuer       string       `json:"issuer" config:"required"`
	ClientID     string       `json:"client_id" config:"required"`
	ClientSecret Credential   `json:"client_secret" config:"required"`
	Scopes       []string     `json:"scopes"`
	Allow        []ReaderRule `json:"allow" config:"required"`
	// TrustEmail takes an address as verified where the issuer does not say either way.
	TrustEmail bool `json:"trust_email"`
}

// ReaderRule lets people read the runs of repositories.
type ReaderRule struct {
	Emails       []string `json:"emails"`
	Groups       []string `json:"groups"`
	Repositories []string `json:"repositories" config:"required"`
}

// IsolationSettings say how guests run.
type IsolationSettings struct {
	AllowEmulation bool `json:"allow_emulation"`
	// Slowdown multiplies every timeout in a guest. Zero is what is usual for the isolation.
	Slowdown int `json:"slowdown" range:"1,100"`
}

// EgressSettings say what setup and build may reach.
type EgressSettings struct {
	// Allow, if set, narrows the public hosts. Private adds address ranges that are not public.
	Allow   []string `json:"allow"`
	Private []string `json:"private"`
}

// RegistrySettings are the credentials for one package or image registry.
type RegistrySettings struct {
	Username string     `json:"username"`
	Password Credential `json:"password"`
	Token    Credential `json:"token"`
}

// CacheSettings bound a host's images and worlds.
type CacheSettings struct {
	MaxSize Size `json:"max_size"`
}

// WorkerSettings say what a host may take on. Zero CPUs or Memory is all it has.
type WorkerSettings struct {
	CPUs      int      `json:"cpus" range:"1,4096"`
	Memory    Size     `json:"memory"`
	Drain     Duration `json:"drain"`
	LostAfter Duration `json:"lost_after"`
}

// LimitSettings bound one run, whatever its repository asks for.
type LimitSettings struct {
	RepositorySize Size     `json:"repository_size"`
	FetchTime      Duration `json:"fetch_time"`
	RunTime        Duration `json:"run_time"`
}

// RetentionSettings say how long a run keeps more than its ledger and verdicts.
type RetentionSettings struct {
	Artifacts Duration `json:"artifacts"`
}

// LogSettings shape what goes to standard error.
type LogSettings struct {
	Format string `json:"format" enum:"json,text"`
	Level  string `json:"level" enum:"debug,info,warn,error"`
}

// ParseServer reads the server's file, and the files and environment variables
// that it names. Their relative paths start from its folder.
func ParseServer(file string, data []byte) (*Server, error) {
	server := DefaultServer()
	if err := Decode(file, data, server); err != nil {
		return nil, err
	}
	if server.PublicURL == "" {
		server.PublicURL = "http://" + server.Listen
	}
	return server, nil
}

// DefaultServer is what an empty file says.
func DefaultServer() *Server {
	return &Server{
		Listen:    "127.0.0.1:8080",
		Database:  Credential{Value: SQLiteDatabase},
		Artifacts: LocalArtifacts,
		Cache:     CacheSettings{MaxSize: 50 << 30},
		Worker:    WorkerSettings{Drain: Duration(10 * time.Minute), LostAfter: Duration(30 * time.Second)},
		Limits:    LimitSettings{RepositorySize: 20 << 30, FetchTime: Duration(30 * time.Minute), RunTime: Duration(6 * time.Hour)},
		Retention: RetentionSettings{Artifacts: Duration(90 * 24 * time.Hour)},
		Log:       LogSettings{Format: "json", Level: "info"},
	}
}

// Supplies returns the variables and secrets of the repository host/owner/name.
// Of two entries that match, the later wins. Case is ignored, as platforms do.
func (s *Server) Supplies(repository string) (variables, secrets map[string]string) {
	variables, secrets = map[string]string{}, map[string]string{}
	matches := func(glob string) bool {
		return doublestar.MatchUnvalidated(strings.ToLower(glob), strings.ToLower(repository))
	}
	for _, r := range s.Repositories {
		if slices.ContainsFunc(r.Match, matches) {
			maps.Copy(variables, r.Variables)
			for name, secret := range r.Secrets {
				secrets[name] = secret.Value
			}
		}
	}
	return variables, secrets
}
