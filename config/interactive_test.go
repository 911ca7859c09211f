package config

import "testing"

func TestInteractiveStepRefusals(t *testing.T) {
	checkRefusals(t, parseClaim, []refusal{
		{withStep("{id: a, browser: {as: me}}"), "3: plan[0].browser: needs one of open, type"},
		{withStep("{id: a, browser: 'http://other.example/'}"), "3: plan[0].browser.open: expected a path"},
		{withStep("{id: a, browser: {open: /, click: ''}}"), "3: plan[0].browser.click: is empty"},
		{withStep("{id: a, browser: {read: {total: ''}}}"), "3: plan[0].browser.read.total: is empty"},
		{withStep("{id: a, assistant: {path: chat, say: hi}}"), "3: plan[0].assistant.path: expected a path"},
		{withStep("{id: a, assistant: {path: /, say: hi, json: [1]}}"), "3: plan[0].assistant.json: expected a mapping"},
		{withStep("{id: a, assistant: {path: /, say: hi, reply: 'a..b'}}"), "3: plan[0].assistant.reply: expected a path into"},
	})
}
