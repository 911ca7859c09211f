package config

// BrowserStep is one action in Chromium, inside the guest.
type BrowserStep struct{}

// AssistantStep is one turn of a conversation with a chat endpoint.
type AssistantStep struct{}
