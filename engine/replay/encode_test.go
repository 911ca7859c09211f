package replay

import (
	"bytes"
	"testing"

	"pgregory.net/rapid"
)

// A field that is added to Item and not to appendItem fails here.
func TestItemsEncodeAsEncodingJSONWould(t *testing.T) {
	items := rapid.Make[Item]()
	texts := rapid.OneOf(rapid.StringOf(rapid.RuneFrom([]rune("ab \"\\\n"))), rapid.Map(rapid.SliceOf(rapid.Byte()), func(b []byte) string { return string(b) }))
	rapid.Check(t, func(t *rapid.T) {
		it := items.Draw(t, "item")
		it.Preimage, it.Text = append(it.Preimage, 0), texts.Draw(t, "text")
		if got, want := appendItem(nil, &it), encode(it); !bytes.Equal(got, want) {
			t.Fatalf("got  %s\nwant %s", got, want)
		}
	})
}
