package github

import "testing"

func TestWebURL(t *testing.T) {
	for address, want := range map[string]string{
		"":                                "https://github.com",
		"https://api.github.com/":         "https://github.com",
		"https://api.acme.ghe.com":        "https://acme.ghe.com",
		"https://api.example.com/api/v3/": "https://api.example.com",
	} {
		api, err := parseAPI(address)
		if err != nil {
			t.Fatal(err)
		}
		if got := webURL(api); got != want {
			t.Errorf("%q gives %s, want %s", address, got, want)
		}
	}
}
