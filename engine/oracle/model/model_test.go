package model_test

import (
	"strings"
	"testing"

	"certus/config"
	"certus/engine/oracle/model"
	"certus/engine/oracle/model/chat"
	"certus/engine/oracle/model/modeltest"
)

func TestBothProtocols(t *testing.T) {
	question := chat.Question{System: "Be brief.", Prompt: "Hello", MaxTokens: 10, Schema: chat.Object(map[string]chat.Schema{"a": chat.Text("")})}
	for _, provider := range []string{config.Anthropic, config.OpenAI} {
		server, asker := modeltest.New(t, provider, modeltest.Reply{Status: 429}, modeltest.Reply{Status: 503}, modeltest.Reply{Text: `{"a":"b"}`, Tokens: 7}, modeltest.Reply{Status: 500})
		answer, err := asker.Ask(t.Context(), question)
		if err != nil || answer != (chat.Answer{Text: `{"a":"b"}`, Tokens: 7}) || server.Prompts()[2] != "Be brief.\nHello" {
			t.Fatalf("%s, after two retries: %+v, %v", provider, answer, err)
		}
		_, verbose := modeltest.New(t, provider, modeltest.Reply{Text: strings.Repeat("x", model.MaxReply)})
		for want, asker := range map[string]chat.Asker{"longer than": verbose, "answered 500": asker} {
			if _, err := asker.Ask(t.Context(), question); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), modeltest.Key) {
				t.Errorf("%s: %v, want %s", provider, err, want)
			}
		}
		if n := len(server.Prompts()); n != 4+model.Retries {
			t.Errorf("%s was asked %d times", provider, n)
		}

		t.Setenv("ANTHROPIC_API_KEY", modeltest.Key)
		t.Setenv("OPENAI_API_KEY", modeltest.Key)
		server.Settings.APIKey.Value = ""
		keyless, _ := model.New(server.Settings)
		if _, err := keyless.Ask(t.Context(), question); err == nil || !strings.Contains(err.Error(), "401") {
			t.Errorf("%s must not pick up the SDK's own variable: %v", provider, err)
		}
	}
}

func TestFromEnv(t *testing.T) {
	for setting, want := range map[[2]string]string{
		{"llama", ""}: "needs a provider", {"openai:llama", ""}: "needs an API key", {"openai:llama", "models:8000"}: "must start with http",
	} {
		env := map[string]string{"CERTUS_MODEL": setting[0], "CERTUS_MODEL_URL": setting[1]}
		if _, err := model.FromEnv(func(name string) string { return env[name] }); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", setting, err)
		}
	}
	if asker, err := model.FromEnv(func(string) string { return "" }); asker != nil || err != nil {
		t.Errorf("with nothing set: %v, %v", asker, err)
	}
}
