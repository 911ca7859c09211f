package redact

import (
	"regexp"
	"slices"
	"strings"
)

var (
	authScheme = regexp.MustCompile(`(?i)^(basic|bearer|digest|negotiate|token) +`)
	// The date in an Expires attribute has a comma too, but no name= after it.
	setCookie = regexp.MustCompile(`(^|,\s*)([^=;,\s]+=)[^;]+`)
	cookie    = regexp.MustCompile(`(^|;\s*)([^=;\s]+=)?[^;]+`)
	named     = regexp.MustCompile(`^[^=;,\s]+=`)
)

// Header redacts an HTTP header's value. Credentials go whether or not they are
// known secrets. What claims ask about stays: the authorization scheme, a known
// secret's name, and cookies' names and attributes.
func (r *Redactor) Header(name, value string) string {
	value = r.String(value)
	if value == "" {
		return value
	}
	name = strings.ToLower(name)
	switch marker := Marker(name); name {
	case "authorization", "proxy-authorization":
		scheme := authScheme.FindString(value)
		if slices.Contains(r.markers, value[len(scheme):]) {
			return value
		}
		return scheme + marker
	case "cookie":
		return cookie.ReplaceAllString(value, "${1}${2}"+marker)
	case "set-cookie":
		if !named.MatchString(value) {
			return marker
		}
		return setCookie.ReplaceAllString(value, "${1}${2}"+marker)
	default:
		return value
	}
}
