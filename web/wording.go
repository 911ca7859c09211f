package web

import (
	"cmp"
	"fmt"
	"html/template"
	"regexp"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"certus/engine/record"
	"certus/engine/replay"
	"certus/engine/verdict"
)

// wording is the templates' vocabulary.
func wording() template.FuncMap {
	return template.FuncMap{
		"tone":     tone,
		"words":    words,
		"reasons":  verdict.GateReasons,
		"upper":    func(name string) string { return strings.ToUpper(strings.ReplaceAll(name, "_", " ")) },
		"short":    func(hash string) string { return fmt.Sprintf("%.10s", hash) },
		"ago":      ago,
		"pieces":   func(name string) []string { return namePiece.FindAllString(name, -1) },
		"stamp":    func(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05 UTC") },
		"millis":   millis,
		"describe": replay.Describe,
		"prose":    prose,
		"lede":     lede,
		"mark":     mark,
	}
}

// words spells a status, an outcome or another name for people.
func words(name any) string {
	return strings.ReplaceAll(verdict.Word(fmt.Sprint(name)), "_", " ")
}

// state is a run's verdict, or where one without a verdict stands.
func state(status record.Status, phase Phase) string {
	return cmp.Or(string(status), phase.String())
}

// tone picks the colour of a verdict, an obligation or a guard. Only evidence
// against a claim is "failed".
func tone(status any) string {
	switch fmt.Sprint(status) {
	case string(record.Verified), string(record.ObligationDischarged), record.GuardHeld, record.GuardPaid, string(record.MutantCaught):
		return "proved"
	case string(record.VerifiedWithDebt), string(record.ObligationDeferred), record.GuardOwed:
		return "owed"
	case string(record.Failed), string(record.ObligationFailed):
		return "failed"
	case string(record.Inconclusive), string(record.ObligationInconclusive), record.GuardFlaky, record.GuardUnread, record.GuardBroken, string(record.MutantSurvived):
		return "unsure"
	case string(record.Blocked):
		return "blocked"
	default:
		return "plain"
	}
}

// phrase is part of a sentence. Code is what stood between backticks.
type phrase struct {
	Text string
	Code bool
}

func prose(text string) []phrase {
	parts := strings.Split(text, "`")
	if len(parts)%2 == 0 {
		return []phrase{{Text: text}}
	}
	phrases := make([]phrase, len(parts))
	for i, part := range parts {
		phrases[i] = phrase{part, i%2 == 1}
	}
	return phrases
}

// headline is a verdict's first sentence, which is set large, and the rest.
type headline struct{ First, Rest string }

func lede(text string) headline {
	if first, rest, ok := strings.Cut(text, ". "); ok {
		return headline{first + ".", rest}
	}
	return headline{First: text}
}

// namePiece ends where a long path or a test's name is best broken.
var namePiece = regexp.MustCompile(`[^./:]*[./:]*`)

func ago(t time.Time) string {
	if time.Since(t) < time.Second {
		return "just now"
	}
	return humanize.Time(t)
}

// millis keeps a number and its unit on one line.
func millis(ms int64) string {
	switch d := time.Duration(ms) * time.Millisecond; {
	case d < time.Second:
		return fmt.Sprintf("%d\u00a0ms", ms)
	case d < time.Minute:
		return fmt.Sprintf("%.1f\u00a0s", d.Seconds())
	default:
		return fmt.Sprintf("%d\u00a0min\u00a0%d\u00a0s", ms/60_000, ms/1000%60)
	}
}
