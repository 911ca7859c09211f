package record

// Every Offset below is microseconds on the host's monotonic clock, counted from
// the step's Action entry. No guest's clock is trusted.

// BrowserResult is the page as a browser step left it. A step that gave up on an
// element has one too, beside Observation.Unsent or Observation.Missing.
type BrowserResult struct {
	// URL, here and in Requests, is a path when it is on the step's service.
	URL   string `json:"url"`
	Title string `json:"title"`
	// Status is that of the page's document, or 0 if none was loaded.
	Status int `json:"status"`
	// Text is the page's visible text.
	Text Blob `json:"text"`
	// Read holds the text of each named element. One that the page lacks has no key.
	Read     map[string]string `json:"read,omitempty"`
	Requests []BrowserRequest  `json:"requests,omitempty"`
	// RequestsCut says that the page made more requests than are kept.
	RequestsCut bool          `json:"requests_cut,omitempty"`
	Console     []ConsoleLine `json:"console,omitempty"`
	// ConsoleCut says that a line was left out.
	ConsoleCut bool `json:"console_cut,omitempty"`

	// What follows is presentation, and never an oracle's input.
	Screenshot *Blob   `json:"screenshot,omitempty"`
	Frames     []Frame `json:"frames,omitempty"`
	// Sparse says why Frames holds less than the page painted.
	Sparse string `json:"sparse,omitempty"`
}

// Frame is one JPEG of a page.
type Frame struct {
	Offset int64 `json:"offset"`
	Image  Blob  `json:"image"`
}

// BrowserRequest is a request that a page made.
type BrowserRequest struct {
	Offset int64  `json:"offset"`
	Took   int64  `json:"took"`
	Method string `json:"method"`
	URL    string `json:"url"`
	// Status is 0 when no response had come, and Error then says why, if it failed.
	Status int    `json:"status"`
	Error  string `json:"error,omitempty"`
}

// ConsoleLine is a message on a page's console, or an uncaught exception.
type ConsoleLine struct {
	Offset int64  `json:"offset"`
	Level  string `json:"level"`
	Text   string `json:"text"`
}

// AssistantTurn is one turn of a conversation.
type AssistantTurn struct {
	HTTPExchange
	// Reply is the answer's text, its pieces joined. It is nil if the response held none.
	Reply *Blob `json:"reply,omitempty"`
	// Chunks says when each piece of a streamed Reply arrived.
	Chunks []Chunk `json:"chunks,omitempty"`
}

// Chunk is the arrival of a reply up to the byte End.
type Chunk struct {
	Offset int64 `json:"offset"`
	End    int   `json:"end"`
}
