package ledger

import (
	"bytes"
	"crypto/ed25519"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
)

const maxSealFile = 64 << 20

// Seal is a signed verdict whose signature matches Key. Whether Key deserves
// trust is the reader's question.
type Seal struct {
	Statement
	Key PublicKey
	// digest is that of the signed payload.
	digest string
}

// File is the seal's path within its run.
func (s Seal) File() string { return sealFile(s.Predicate.Sequence) }

func sealFile(sequence int) string { return fmt.Sprintf("%s/%d.json", verdictsDir, sequence) }

// envelope is a Dead Simple Signing Envelope.
type envelope struct {
	PayloadType string      `json:"payloadType"`
	Payload     string      `json:"payload"`
	Signatures  []signature `json:"signatures"`
}

type signature struct {
	KeyID string `json:"keyid"`
	Sig   string `json:"sig"`
}

// signedBytes is DSSE's pre-authentication encoding of a payload.
func signedBytes(payload []byte) []byte {
	return fmt.Appendf(nil, "DSSEv1 %d %s %d %s", len(payloadType), payloadType, len(payload), payload)
}

func encodeEnvelope(payload, sig []byte, key PublicKey) ([]byte, error) {
	encode := base64.StdEncoding.EncodeToString
	return encodeLine(envelope{payloadType, encode(payload), []signature{{key.ID(), encode(sig)}}})
}

// sign writes a verdict into a run's folder. It gives fs.ErrExist if the
// sequence number is taken.
func (k Keyring) sign(dir string, p Predicate) error {
	key, err := k.signingKey()
	if err != nil {
		return err
	}
	payload, err := encodeLine(Statement{Type: statementType, Subject: p.subject(), PredicateType: predicateType, Predicate: p})
	if err != nil {
		return err
	}
	envelope, err := encodeEnvelope(payload, ed25519.Sign(key, signedBytes(payload)), publicHalf(key))
	if err != nil {
		return err
	}
	if len(envelope) > maxSealFile {
		return fmt.Errorf("the verdict takes %d bytes, over the limit of %d", len(envelope), maxSealFile)
	}
	if err := savePublicKey(filepath.Join(dir, keysDir), publicHalf(key)); err != nil {
		return err
	}
	return publish(filepath.Join(dir, sealFile(p.Sequence)), envelope, os.Link)
}

// readSeals returns a run's verdicts, oldest first, each checked against its
// signature and the one before it.
func readSeals(files fs.FS) ([]Seal, error) {
	names, err := fs.Glob(files, verdictsDir+"/*.json")
	if err != nil {
		return nil, err
	}
	var seals []Seal
	previous := ""
	for i := range names {
		name := sealFile(i + 1)
		seal, err := readSeal(files, name)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return nil, fmt.Errorf("%s is missing", name)
		case err != nil:
			return nil, fmt.Errorf("%s: %w", name, err)
		case seal.Predicate.Sequence != i+1:
			return nil, fmt.Errorf("%s was signed as verdict %d", name, seal.Predicate.Sequence)
		case seal.Predicate.Previous != previous:
			return nil, fmt.Errorf("%s does not follow the verdict before it", name)
		}
		seals, previous = append(seals, seal), seal.digest
	}
	return seals, nil
}

func readSeal(files fs.FS, name string) (Seal, error) {
	data, err := readLimited(files, name, maxSealFile)
	if err != nil {
		return Seal{}, err
	}
	var envelope envelope
	if err := json.Unmarshal(data, &envelope); err != nil {
		return Seal{}, fmt.Errorf("not a DSSE envelope: %w", err)
	}
	if len(envelope.Signatures) != 1 || !sha256Text.MatchString(envelope.Signatures[0].KeyID) {
		return Seal{}, errors.New("not a DSSE envelope with one signature and its key's ID")
	}
	keyFile := keysDir + "/" + envelope.Signatures[0].KeyID + ".pub"
	key, err := readSigner(files, keyFile)
	if errors.Is(err, fs.ErrNotExist) {
		return Seal{}, fmt.Errorf("its key %s is missing", keyFile)
	} else if err != nil {
		return Seal{}, fmt.Errorf("its key %s: %w", keyFile, err)
	}
	payload, payloadErr := base64.StdEncoding.DecodeString(envelope.Payload)
	signature, signatureErr := base64.StdEncoding.DecodeString(envelope.Signatures[0].Sig)
	if payloadErr != nil || signatureErr != nil || !ed25519.Verify(ed25519.PublicKey(key), signedBytes(payload), signature) {
		return Seal{}, fmt.Errorf("the signature does not match the statement under %s", keyFile)
	}
	// JSON and base64 both forgive changes that another verifier might read differently.
	if canonical, err := encodeEnvelope(payload, signature, key); err != nil || !bytes.Equal(canonical, data) {
		return Seal{}, errors.New("the envelope around the signature was altered")
	}
	seal := Seal{Key: key, digest: "sha256:" + sha256Hex(payload)}
	if err := json.Unmarshal(payload, &seal.Statement); err != nil {
		return Seal{}, fmt.Errorf("not an in-toto statement: %w", err)
	}
	if seal.Type != statementType || seal.PredicateType != predicateType {
		return Seal{}, fmt.Errorf("this version reads %s, not %q: upgrade Certus", predicateType, seal.PredicateType)
	}
	return seal, nil
}

// readSigner reads a run's copy of a key, which must be exactly as it was written.
func readSigner(files fs.FS, name string) (PublicKey, error) {
	data, err := readLimited(files, name, maxKeyFile)
	if err != nil {
		return nil, err
	}
	key, err := ParsePublicKey(data)
	if err == nil && (!bytes.Equal(key.PEM(), data) || path.Base(name) != key.ID()+".pub") {
		err = errors.New("it was altered")
	}
	return key, err
}
