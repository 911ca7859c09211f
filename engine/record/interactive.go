package record

// BrowserResult is what a browser step showed.
type BrowserResult struct{}

// AssistantTurn is one turn of a conversation.
type AssistantTurn struct{}
