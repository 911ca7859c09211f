package agent

import (
	"cmp"
	"context"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"certus/engine/record"
)

// Difference is an input that the change answers differently, though it claims nothing.
type Difference struct {
	At      string `json:"at"`
	Message string `json:"message"`
	// Offer numbers the differences that have a test, from 1.
	Offer int `json:"offered_test,omitempty" jsonschema:"The number to give the tool offered_test."`
}

func differences(search *record.Search) (listed []Difference, offers []record.Offer) {
	if search == nil {
		return nil, nil
	}
	for _, d := range search.Differences[:min(len(search.Differences), maxItems)] {
		item := Difference{At: place(d.Path, d.Line), Message: clip(d.Sentence(record.Backticked))}
		if d.Offer != nil {
			offers = append(offers, *d.Offer)
			item.Offer = len(offers)
		}
		listed = append(listed, item)
	}
	return listed, offers
}

type offerName struct {
	runName
	Number int `json:"number,omitempty" jsonschema:"Which of the run's offered tests. The default is 1."`
}

// OfferedTest is what the tool offered_test returns.
type OfferedTest struct {
	Next      string       `json:"next"`
	Notice    string       `json:"notice"`
	Untrusted record.Offer `json:"untrusted"`
}

func (s *server) offeredTest(_ context.Context, _ *mcp.CallToolRequest, name offerName) (*mcp.CallToolResult, OfferedTest, error) {
	stored, err := s.load(name.Run)
	if err != nil {
		return nil, OfferedTest{}, err
	}
	_, offers := differences(stored.Run.Search)
	number := cmp.Or(name.Number, 1)
	if number < 1 || number > len(offers) {
		return nil, OfferedTest{}, fmt.Errorf("run %s has no offered test %d: it offers %d", stored.Run.Header.Run, number, len(offers))
	}
	return nil, OfferedTest{
		Next:   "The test expects what the code does now. If that is meant, write text to path and call prove again. If it is not, mend the code.",
		Notice: notice, Untrusted: offers[number-1],
	}, nil
}
