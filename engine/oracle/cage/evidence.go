package cage

import (
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"certus/engine/record"
)

// artifacts lists the artifacts that a job may read.
func (j Job) artifacts() []record.Blob {
	// What is recorded for people to watch is never evidence.
	watched := []string{"Frames", "Screenshot", "Cast"}
	all := slices.Concat(record.BlobsIn(j.Trials, watched...), record.BlobsIn(j.Describe, watched...), record.BlobsIn(j.Tests))
	for _, task := range j.Tasks {
		all = append(all, record.BlobsIn(task.Oracle.Module)...)
	}
	return slices.DeleteFunc(all, func(blob record.Blob) bool { return blob.SHA256 == "" })
}

// stage writes a job, and its evidence by hash.
func stage(dir string, job Job, blobs record.Blobs) error {
	evidence := filepath.Join(dir, filepath.Base(evidencePath))
	if err := os.MkdirAll(evidence, 0o700); err != nil {
		return err
	}
	for _, blob := range job.artifacts() {
		if err := copyBlob(evidence, blob, blobs); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	data, err := json.Marshal(job)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, filepath.Base(jobPath)), data, 0o400)
}

func copyBlob(dir string, blob record.Blob, blobs record.Blobs) error {
	source, err := blobs.Open(blob)
	if err != nil {
		return err
	}
	defer source.Close()
	file, err := os.OpenFile(filepath.Join(dir, filepath.Base(blob.SHA256)), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o400)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, source)
	return errors.Join(err, file.Close())
}
