package mutation

import (
	"regexp"
	"strings"
	"unicode"
)

// Code is arid where no one should have to test it, or where a fault would most
// likely change nothing that a test can see. Only names show that, so these
// patterns match them as lower-case words: `maxBufSize` reads "max buf size".

var (
	wordStart = regexp.MustCompile(`(\p{Ll}|\d)(\p{Lu})`)

	logging = regexp.MustCompile(`\b(logger|logging|console|warnings|metrics?|statsd|prometheus|telemetry|tracer|sentry|gauge|histogram)\b|` +
		`(^|\.) ?([skg]?log|zap|logrus|span)\.|(^|\.) ?(log|logf|debug|debugf|warn|warnf|emit warning|inc|observe|sleep)$|^(fmt\.)?print(f|ln)?$`)
	logarithm = regexp.MustCompile(`^(math|np|numpy|torch|cmath)\.`)
	wording   = regexp.MustCompile(`(error|errorf|exception|warning|fatal|fatalf|panic|gettext)$|^errors\.(new|wrap|wrapf)$|^ $`)
	sizing    = regexp.MustCompile(`\b(grow|reserve|lru cache|new (reader|writer) size|alloc unsafe)$`)
	tidying   = regexp.MustCompile(`\b(close|flush|r?lock|r?unlock|acquire|release|done|cancel|stop|unref|destroy|dispose|clear (timeout|interval)|helper)$`)
	caching   = regexp.MustCompile(`\b(cached?|memo|memoized?|pool)\b`)
	aridName  = regexp.MustCompile(`\b(messages?|msg|help|description|doc|hint|capacity|timeout|interval|delay|stacklevel|version|logger|` +
		`(buf|buffer|chunk|batch|block|cache|pool) ?size)\b|^ (all|slots|author) $`)
)

func words(name string) string {
	return strings.ToLower(strings.ReplaceAll(wordStart.ReplaceAllString(name, "$1 $2"), "_", " "))
}

// calleeWords leaves out the arguments of a chain of calls, which may hold whole functions.
func calleeWords(callee string) string {
	depth := 0
	return words(strings.Map(func(r rune) rune {
		switch {
		case r == '(':
			depth++
		case r == ')':
			depth--
		case depth == 0 && !unicode.IsSpace(r):
			return r
		}
		return -1
	}, callee))
}

// IsAridCall recognises logging, metrics, pauses and hints of size. Nothing in such a call is mutated.
func IsAridCall(callee string) bool {
	name := calleeWords(callee)
	return logging.MatchString(name) && !logarithm.MatchString(name) || sizing.MatchString(name)
}

// TakesMessage recognises a call that makes an error or translates text. Its arguments are wording.
func TakesMessage(callee string) bool { return wording.MatchString(calleeWords(callee)) }

var translations = regexp.MustCompile(`(^|/)(i18n|l10n|locales?|translations?)/`)

// IsTranslation recognises a string in a folder of translations, where even one word is wording.
func IsTranslation(file, code string) bool {
	return translations.MatchString(file) && token.MatchString(code)
}

// IsTidying recognises a call that no quick test would miss: locking, and giving back what was held.
func IsTidying(callee string) bool { return tidying.MatchString(calleeWords(callee)) }

// IsAridName recognises a variable, field or parameter whose value is wording or tuning.
func IsAridName(name string) bool { return aridName.MatchString(words(name)) }

// IsCaching recognises code that only makes the same answer come sooner.
func IsCaching(code string) bool { return caching.MatchString(words(code)) }

// platform matches code as it is spelt, and no field: `device.os.name` is the application's own data.
var platform = regexp.MustCompile(`(^|[^.\w])(sys\.(platform|version_info)|os\.name|platform\.system|process\.platform|runtime\.GO(OS|ARCH))\b`)

// Clamps reports whether a comparison's branches only choose between its two
// sides, so that it does not matter which is taken when they are equal.
func Clamps(left, right, branches string) bool {
	either := "(" + regexp.QuoteMeta(left) + "|" + regexp.QuoteMeta(right) + ")"
	choosing, err := regexp.Compile(`^[\s{]*(return |` + either + ` = )?` + either + `[\s;}]*$`)
	return err == nil && choosing.MatchString(branches)
}
