package cage

import (
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"

	"certus/engine/record"
)

// artifacts lists the artifacts that a job may read.
func (j Job) artifacts() []record.Blob {
	var all []record.Blob
	collect(reflect.ValueOf(j.Trials), &all)
	collect(reflect.ValueOf(j.Describe), &all)
	for _, task := range j.Tasks {
		collect(reflect.ValueOf(task.Oracle.Module), &all)
	}
	return all
}

// collect finds blobs by type, so a new kind of observation is staged unasked.
func collect(v reflect.Value, into *[]record.Blob) {
	switch v.Kind() {
	case reflect.Pointer:
		collect(v.Elem(), into)
	case reflect.Slice, reflect.Map:
		for _, item := range v.Seq2() {
			collect(item, into)
		}
	case reflect.Struct:
		if blob, ok := reflect.TypeAssert[record.Blob](v); ok && blob.SHA256 != "" {
			*into = append(*into, blob)
		}
		for field, value := range v.Fields() {
			// What is recorded for people to watch is never evidence.
			if field.IsExported() && field.Name != "Frames" && field.Name != "Screenshot" && field.Name != "Cast" {
				collect(value, into)
			}
		}
	}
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
