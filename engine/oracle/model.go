package oracle

import (
	"context"
	"encoding/json"
	"fmt"

	"certus/engine/oracle/model/chat"
	"certus/engine/record"
)

// model returns the configured model, with its exchanges recorded, or nil.
func (a *Assessor) model(broker Broker) chat.Asker {
	if a.options.Model == nil {
		return nil
	}
	return recorded{a.options.Model, broker}
}

// recorded is the only way from a run to a model. Nothing leaves unredacted.
type recorded struct {
	chat.Asker
	broker Broker
}

func (r recorded) Ask(ctx context.Context, q chat.Question) (chat.Answer, error) {
	if count(r.broker.Run(), func(e record.Entry) bool { return e.Exchange != nil }) >= MaxExchanges {
		return chat.Answer{}, fmt.Errorf("a run may ask it %d times", MaxExchanges)
	}
	q.Prompt = r.broker.Redactor().String(q.Prompt)
	answer, err := r.Asker.Ask(ctx, q)
	prompt, _ := json.MarshalIndent(q, "", " ") // strings and numbers always encode
	r.broker.Append(record.Entry{Exchange: &record.Exchange{
		Purpose: q.Purpose, Model: r.Name(),
		Prompt: r.broker.Put(record.Scope{}, "prompt.json", "application/json", prompt),
		Reply:  r.broker.Put(record.Scope{}, "reply.txt", "text/plain", []byte(answer.Text)),
	}})
	return answer, err
}
