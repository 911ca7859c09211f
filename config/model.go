package config

// The wire protocols that a model can speak.
const (
	Anthropic = "anthropic"
	OpenAI    = "openai"
)

// Model names the language model that writes oracles and drafts claims.
type Model struct {
	Provider string `json:"provider" config:"required" enum:"anthropic,openai"`
	Name     string `json:"name" config:"required"`
	// URL replaces the provider's own endpoint, as for a local server.
	URL    string     `json:"url"`
	APIKey Credential `json:"api_key"`
}
