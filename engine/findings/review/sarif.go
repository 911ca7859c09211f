package review

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"certus/config/shorten"
	"certus/engine/record"
)

// MaxSARIFBytes is the largest SARIF file that is read.
const MaxSARIFBytes = 32 << 20

// workspace is where a guest holds the checkout, and so where linters find it.
const workspace = "/work/"

type sarifLog struct {
	Version string
	Runs    []sarifRun
}

type sarifRun struct {
	Tool struct {
		Driver struct {
			Name  string
			Rules []sarifRule
		}
	}
	OriginalURIBaseIDs map[string]sarifArtifact
	Artifacts          []struct{ Location sarifArtifact }
	Results            []sarifResult
}

type sarifRule struct {
	ID                   string
	DefaultConfiguration struct{ Level string }
	MessageStrings       map[string]struct{ Text string }
}

type sarifArtifact struct {
	URI, URIBaseID string
	Index          *int
}

type sarifResult struct {
	RuleID, Level, Kind string
	RuleIndex           *int
	Message             struct {
		Text, ID  string
		Arguments []string
	}
	Suppressions []struct{ Status string }
	Locations    []struct {
		PhysicalLocation struct {
			ArtifactLocation sarifArtifact
			Region           struct{ StartLine int }
		}
	}
}

// SARIF returns the results of a linter's SARIF 2.1 file that start on a line
// the change adds. Their rules are named lint/TOOL/RULE, so that the
// repository's output cannot pass for a rule of Certus.
func SARIF(data []byte, change record.Change) ([]record.Finding, error) {
	if len(data) > MaxSARIFBytes {
		return nil, fmt.Errorf("the SARIF file is larger than the limit of %d MiB", MaxSARIFBytes>>20)
	}
	var log sarifLog
	if err := json.Unmarshal(data, &log); err != nil {
		return nil, fmt.Errorf("the file is not valid SARIF: %w", err)
	}
	if !strings.HasPrefix(log.Version, "2.1") {
		return nil, fmt.Errorf("expected SARIF version 2.1, not %.20q", log.Version)
	}
	added := map[string][]record.Lines{}
	for _, f := range change.Files {
		added[f.Path] = f.Added
	}
	var findings []record.Finding
	for _, run := range log.Runs {
		rules := map[string]sarifRule{}
		for _, rule := range run.Tool.Driver.Rules {
			rules[rule.ID] = rule
		}
		for _, result := range run.Results {
			finding, ok := run.finding(result, rules)
			if !ok || !covers(added[finding.Path], finding.Line) || slices.Contains(findings, finding) {
				continue
			}
			if len(findings) == MaxPerRule {
				findings[MaxPerRule-1].Message += " Further results of this linter are left out."
				return findings, nil
			}
			findings = append(findings, finding)
		}
	}
	return findings, nil
}

func (run *sarifRun) finding(result sarifResult, rules map[string]sarifRule) (record.Finding, bool) {
	suppressed := slices.ContainsFunc(result.Suppressions, func(s struct{ Status string }) bool { return s.Status == "" || s.Status == "accepted" })
	if len(result.Locations) == 0 || suppressed || result.Kind != "" && result.Kind != "fail" {
		return record.Finding{}, false
	}
	rule := rules[result.RuleID]
	if i := result.RuleIndex; i != nil && *i >= 0 && *i < len(run.Tool.Driver.Rules) {
		rule = run.Tool.Driver.Rules[*i]
	}
	level := record.Warning
	if stated := cmp.Or(result.Level, rule.DefaultConfiguration.Level); stated == "note" || stated == "none" {
		level = record.Notice
	}
	message := clip(cmp.Or(result.Message.Text, rule.MessageStrings[result.Message.ID].Text, "The linter gave no message."), 500)
	for i, argument := range result.Message.Arguments[:min(len(result.Message.Arguments), 10)] {
		message = clip(strings.ReplaceAll(message, "{"+strconv.Itoa(i)+"}", clip(argument, 100)), 500)
	}
	location := result.Locations[0].PhysicalLocation
	return record.Finding{
		Rule:    "lint/" + clip(run.Tool.Driver.Name, 40) + "/" + clip(cmp.Or(result.RuleID, rule.ID), 80),
		Level:   level,
		Path:    run.pathOf(location.ArtifactLocation),
		Line:    location.Region.StartLine,
		Message: message,
	}, true
}

// pathOf resolves an artifact's location to a path of the repository.
func (run *sarifRun) pathOf(artifact sarifArtifact) string {
	if i := artifact.Index; artifact.URI == "" && i != nil && *i >= 0 && *i < len(run.Artifacts) {
		artifact = run.Artifacts[*i].Location
	}
	name := ""
	for range 8 { // bases may refer to each other in a circle
		part := clip(strings.TrimPrefix(artifact.URI, "file://"), 4096)
		// Some linters write plain paths, in which % is just a character.
		if decoded, err := url.PathUnescape(part); err == nil {
			part = decoded
		}
		if name = path.Join(part, name); path.IsAbs(name) {
			break
		}
		artifact = run.OriginalURIBaseIDs[artifact.URIBaseID]
	}
	return strings.TrimPrefix(name, workspace)
}

// clip shortens text to about most bytes, on one line and without controls.
func clip(text string, most int) string {
	return strings.Map(func(r rune) rune {
		if !strconv.IsGraphic(r) {
			return ' '
		}
		return r
	}, shorten.Bytes(text, most))
}
