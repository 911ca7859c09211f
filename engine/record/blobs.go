package record

import (
	"io"
	"reflect"
	"slices"
)

// ReadBlob returns a whole artifact.
func ReadBlob(blobs Blobs, blob Blob) ([]byte, error) {
	r, err := blobs.Open(blob)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return io.ReadAll(r)
}

// BlobsIn lists the blobs that a value names, outside the fields to skip. It goes
// by type, so that one in a field added later is not missed.
func BlobsIn(value any, skip ...string) []Blob { return appendBlobs(nil, reflect.ValueOf(value), skip) }

func appendBlobs(found []Blob, v reflect.Value, skip []string) []Blob {
	switch v.Kind() {
	case reflect.Pointer:
		return appendBlobs(found, v.Elem(), skip)
	case reflect.Struct:
		if v.Type() == reflect.TypeFor[Blob]() {
			return append(found, v.Interface().(Blob))
		}
		for i := range v.NumField() {
			if len(skip) == 0 || !slices.Contains(skip, v.Type().Field(i).Name) {
				found = appendBlobs(found, v.Field(i), skip)
			}
		}
	case reflect.Slice, reflect.Map:
		if v.Type().Elem().Kind() != reflect.Uint8 {
			for _, element := range v.Seq2() {
				found = appendBlobs(found, element, skip)
			}
		}
	}
	return found
}
