package web

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"certus/sandbox/lifecycle"
)

// GrantLife is how long a grant opens a bundle's objects.
const GrantLife = 5 * time.Minute

var (
	errGrantExpired = errors.New("the grant has expired; read the bundle again for a new one")
	errGrantInvalid = errors.New("the grant is not for this bundle")
)

// grants lets a visitor who was admitted to a bundle fetch its many objects
// without the platform being asked about each.
type grants struct{ key []byte }

func (g grants) sign(run string, side lifecycle.Side, expires int64) string {
	mac := hmac.New(sha256.New, g.key)
	fmt.Fprintf(mac, "certus grant v1 %q %q %d", run, side, expires)
	return fmt.Sprintf("%d.%s", expires, base64.RawURLEncoding.EncodeToString(mac.Sum(nil)))
}

func (g grants) mint(run string, side lifecycle.Side, now time.Time) string {
	return g.sign(run, side, now.Add(GrantLife).Unix())
}

func (g grants) check(grant, run string, side lifecycle.Side, now time.Time) error {
	stamp, _, _ := strings.Cut(grant, ".")
	expires, _ := strconv.ParseInt(stamp, 10, 64)
	switch {
	case !hmac.Equal([]byte(grant), []byte(g.sign(run, side, expires))):
		return errGrantInvalid
	case now.Unix() >= expires:
		return errGrantExpired
	default:
		return nil
	}
}
