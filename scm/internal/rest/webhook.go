package rest

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"fmt"

	"certus/scm"
)

// Matches compares a presented credential with a secret, in constant time.
func Matches(presented string, secret scm.Secret) bool {
	a, b := sha256.Sum256([]byte(presented)), sha256.Sum256([]byte(secret))
	return subtle.ConstantTimeCompare(a[:], b[:]) == 1
}

// Fingerprint identifies a delivery that has no ID which its retries keep.
func Fingerprint(event string, body []byte) string {
	return fmt.Sprintf("%s:%x", event, sha256.Sum256(body))
}

// Basic returns the Authorization header for a user and password.
func Basic(user string, password scm.Secret) scm.Secret {
	return "Basic " + scm.Secret(base64.StdEncoding.EncodeToString([]byte(user+":"+string(password))))
}
