package verify

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"certus/engine/record"
)

// checkArtifacts streams, once each, every blob that an entry names.
func checkArtifacts(ctx context.Context, run *record.Run, blobs record.Blobs) (int, error) {
	seen := map[record.Blob]bool{}
	buffer := make([]byte, 64<<10)
	for i := range run.Entries {
		e := &run.Entries[i]
		for _, blob := range record.BlobsIn(e) {
			if blob.Truncated = false; blob == (record.Blob{}) || seen[blob] {
				continue
			}
			seen[blob] = true
			what := fmt.Sprintf("the artifact of entry %d", e.Seq)
			if e.Artifact != nil {
				what += fmt.Sprintf(" (%s)", e.Artifact.Name)
			}
			switch err := drain(ctx, blobs, blob, buffer); {
			case errors.Is(err, fs.ErrNotExist):
				return 0, fmt.Errorf("%s: artifacts/%s is missing: it was deleted, or collected under retention", what, blob.SHA256)
			case err != nil:
				return 0, fmt.Errorf("%s: %w", what, err)
			}
		}
	}
	return len(seen), nil
}

func drain(ctx context.Context, blobs record.Blobs, blob record.Blob, buffer []byte) error {
	r, err := blobs.Open(blob)
	if err != nil {
		return err
	}
	defer r.Close()
	for err == nil {
		if err = ctx.Err(); err == nil {
			_, err = r.Read(buffer)
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
