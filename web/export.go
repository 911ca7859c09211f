package web

import (
	"archive/zip"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"time"

	"certus/engine/replay"
)

// MaxExportBytes bounds the objects of an export, which a browser must hold at once.
const MaxExportBytes = 256 << 20

// ErrTooLarge refuses a bundle that is past MaxExportBytes.
var ErrTooLarge = fmt.Errorf("the bundle is over the limit of %d MiB for an export; view it with `certus show --web`", MaxExportBytes>>20)

// Export writes one HTML file that holds the player and every object of the
// bundle. It needs no server, and its policy lets it reach no network. The same
// bundle and the same Certus always give the same bytes.
func Export(w io.Writer, bundle *replay.Bundle) error {
	if bundle.Size() > MaxExportBytes {
		return ErrTooLarge
	}
	all := loadAssets()
	script, style := all["player.js"].text, all["certus.css"].text
	page := template.Must(template.ParseFS(embedded, "templates/export.html", "templates/player.html"))
	err := page.Execute(w, struct {
		*replay.Bundle
		Policy string
		Script template.JS
		Style  template.CSS
		Player playerView
	}{
		Bundle: bundle, Script: template.JS(script), Style: template.CSS(style),
		Policy: fmt.Sprintf("default-src 'none'; script-src %s; style-src %s; img-src blob:; base-uri 'none'; form-action 'none'", allowed(script), allowed(style)),
	})
	if err != nil {
		return err
	}
	// Objects are streamed after the template, whose closing tags HTML lets it omit.
	for _, name := range append([]string{bundle.Digest}, bundle.Objects()...) {
		fmt.Fprintf(w, `<template id="sha256-%s">`, name)
		encoder := base64.NewEncoder(base64.StdEncoding, w)
		if _, err := copyObject(encoder, bundle, name); err != nil {
			return err
		}
		if err := encoder.Close(); err != nil {
			return err
		}
		if _, err := io.WriteString(w, "</template>\n"); err != nil {
			return err
		}
	}
	return nil
}

// allowed is the source expression that permits one inline script or style.
func allowed(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

// ExportZip writes the page of Export as index.html, beside the manifest and the
// objects as plain files for other tools.
func ExportZip(w io.Writer, bundle *replay.Bundle) error {
	archive := zip.NewWriter(w)
	add := func(name string, write func(io.Writer) error) error {
		// The time of asking must not enter the result; this is the format's earliest.
		member, err := archive.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Deflate, Modified: time.Date(1980, 1, 1, 0, 0, 0, 0, time.UTC)})
		if err != nil {
			return err
		}
		return write(member)
	}
	object := func(sha256 string) func(io.Writer) error {
		return func(w io.Writer) error {
			_, err := copyObject(w, bundle, sha256)
			return err
		}
	}
	if err := add("index.html", func(w io.Writer) error { return Export(w, bundle) }); err != nil {
		return err
	}
	if err := add("manifest.json", object(bundle.Digest)); err != nil {
		return err
	}
	for _, name := range bundle.Objects() {
		if err := add("objects/"+name, object(name)); err != nil {
			return err
		}
	}
	return archive.Close()
}
