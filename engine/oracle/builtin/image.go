package builtin

import (
	"encoding/json"
	"errors"
	"fmt"
	"image"
	_ "image/gif"  // registers the decoder
	_ "image/jpeg" // registers the decoder
	_ "image/png"  // registers the decoder
	"strings"

	"certus/config"
	"certus/engine/record"
)

// MaxDecoded bounds the bytes that one image may decode to, at 4 a pixel.
const MaxDecoded = 64 << 20

var (
	errNotImage = errors.New("it is not an image")
	errOutside  = errors.New("the region reaches outside the image")
)

// picture is an area of an image. The rest is kept to tell whether the area
// could be mistaken for its neighbours.
type picture struct {
	whole image.Image
	area  image.Rectangle
}

// DecodeImage decodes an image whose header promises no more than MaxDecoded.
func DecodeImage(data string) (image.Image, error) {
	if hiddenText(data) {
		return nil, errHidden
	}
	header, _, err := image.DecodeConfig(strings.NewReader(data))
	if err != nil {
		return nil, errNotImage
	}
	if int64(header.Width)*int64(header.Height) > MaxDecoded/4 {
		return nil, &GapError{Why: fmt.Sprintf("an image of %d×%d passes the ceiling of %d decoded bytes", header.Width, header.Height, MaxDecoded)}
	}
	decoded, _, err := image.Decode(strings.NewReader(data))
	if err != nil {
		return nil, &GapError{record.GapShape, "the image cannot be decoded: " + err.Error()}
	}
	return decoded, nil
}

func decodeImage(v any) (any, error) {
	decoded, err := DecodeImage(v.(string))
	if err != nil {
		return nil, err
	}
	return picture{decoded, decoded.Bounds()}, nil
}

func crop(v any, argument json.RawMessage) (any, error) {
	var r config.Region
	_ = json.Unmarshal(argument, &r) // the solver wrote it
	p := v.(picture)
	area := image.Rect(r.X, r.Y, r.X+r.Width, r.Y+r.Height).Add(p.area.Min)
	if !area.In(p.area) {
		return nil, errOutside
	}
	return picture{p.whole, area}, nil
}

// differing counts the pixels of a that differ from b's, once b's area has moved
// by shift. Those that the shift takes outside b's image count as differing.
func differing(a, b picture, shift image.Point, tolerance uint32) (count int, first image.Point) {
	far := func(x, y uint32) bool { return max(x, y)-min(x, y) > tolerance }
	for y := range a.area.Dy() {
		for x := range a.area.Dx() {
			at := image.Pt(x, y)
			p, q := at.Add(a.area.Min), at.Add(b.area.Min).Add(shift)
			r1, g1, b1, a1 := a.whole.At(p.X, p.Y).RGBA()
			r2, g2, b2, a2 := b.whole.At(q.X, q.Y).RGBA()
			if !q.In(b.whole.Bounds()) || far(r1, r2) || far(g1, g2) || far(b1, b2) || far(a1, a2) {
				if count++; count == 1 {
					first = at
				}
			}
		}
	}
	return count, first
}

func samePixels(of, to any, argument json.RawMessage) (bool, any, error) {
	a, b := of.(picture), to.(picture)
	size := fmt.Sprintf("%d×%d", a.area.Dx(), a.area.Dy())
	if a.area.Size() != b.area.Size() {
		return false, fmt.Sprintf("%s, not %d×%d", size, b.area.Dx(), b.area.Dy()), nil
	}
	levels, _ := ratOf(string(argument)).Float64()
	tolerance := uint32(min(levels, 255) * 0x101)
	if count, first := differing(a, b, image.Point{}, tolerance); count > 0 {
		return false, fmt.Sprintf("%s, %d pixels differ, the first at %v", size, count, first), nil
	}
	for _, shift := range []image.Point{{X: 1}, {X: -1}, {Y: 1}, {Y: -1}, {X: 1, Y: 1}, {X: 1, Y: -1}, {X: -1, Y: 1}, {X: -1, Y: -1}} {
		if count, _ := differing(a, b, shift, tolerance); count == 0 {
			return false, nil, &GapError{record.GapDiagnostic, fmt.Sprintf("the source looks the same with the region moved by %v", shift)}
		}
	}
	return true, size + ", 0 pixels differ", nil
}
