package store

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
)

// recordAWS answers as S3 and as STS, and sends each request's line, headers and body to the channel.
func recordAWS(t *testing.T) (url string, requests chan string) {
	requests = make(chan string, 16)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		requests <- fmt.Sprintf("%s %s %v %.500s\n", r.Method, r.URL.Path, r.Header, body)
		if action, ok := strings.CutPrefix(string(body), "Action="); ok {
			action, _, _ = strings.Cut(action, "&")
			fmt.Fprintf(w, `<%[1]sResponse><%[1]sResult><Credentials><AccessKeyId>assumed</AccessKeyId><SecretAccessKey>s</SecretAccessKey>
				<SessionToken>t</SessionToken><Expiration>2100-01-01T00:00:00Z</Expiration></Credentials></%[1]sResult></%[1]sResponse>`, action)
		}
	}))
	t.Cleanup(server.Close)
	t.Chdir(t.TempDir())
	files := map[string]string{"config": "[profile other]\nregion=ap-south-1\naws_access_key_id=profiled\naws_secret_access_key=s\n", "token": "identity"}
	for name, text := range files {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": "own", "AWS_SECRET_ACCESS_KEY": "s", "AWS_SESSION_TOKEN": "", "AWS_PROFILE": "", "AWS_REGION": "eu-west-1",
		"AWS_CONFIG_FILE": "config", "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_ENDPOINT_URL_STS": server.URL,
	} {
		t.Setenv(name, value)
	}
	return server.URL, requests
}

func TestAnAddressShapesItsRequests(t *testing.T) {
	const role = "role=arn:aws:iam::1:role/certus"
	url, requests := recordAWS(t)
	for _, c := range []struct{ style, query, has, lacks string }{
		{has: "PUT /b/run.zip Credential=own/ /eu-west-1/s3/ application/zip Checksum", lacks: "Encryption"},
		{style: "s3ForcePathStyle=true&use_path_style=false", has: "/b/run.zip"},
		{style: "hostname_immutable=1", has: "/b/run.zip"},
		{query: "region=us-east-2&awssdk=v2&response_checksum_validation=when_supported", has: "/us-east-2/s3/"},
		{query: "fips=true&dualstack=true&accelerate=false&disable_https=true&rate_limiter_capacity=50", has: "/b/run.zip"},
		{query: "prefix=team/a-", has: "/b/team/a-run.zip"},
		{query: "prefix=../a%09", has: "/b/..__0x2f__a__0x9__run.zip"},
		{query: "ssetype=AWS:KMS&kmskeyid=key1", has: "Encryption:[aws:kms] Key-Id:[key1]"},
		{query: "request_checksum_calculation=WHEN_REQUIRED", lacks: "Checksum"},
		{query: "anonymous=true", lacks: "Authorization"},
		{query: "profile=other&region=us-west-2", has: "Credential=profiled/ /us-west-2/s3/"},
		{query: role + "&role_session_name=n&role_external_id=x&role_duration=20m", has: "RoleSessionName=n ExternalId=x DurationSeconds=1200 Credential=assumed/"},
		{query: role + "&web_identity_token_file=token", has: "WebIdentityToken=identity Credential=assumed/"},
	} {
		address := fmt.Sprintf("s3://b?endpoint=%s&%s&%s", url, cmp.Or(c.style, "use_path_style=true"), c.query)
		b, err := openBucket(t.Context(), address)
		if err == nil {
			err = b.put(t.Context(), "run.zip", func(w io.Writer) error { _, err := io.WriteString(w, "archive"); return err })
		}
		var sent string
		for len(requests) > 0 {
			sent += <-requests
		}
		for want := range strings.FieldsSeq(c.has) {
			if !strings.Contains(sent, want) {
				t.Errorf("%s: no %s in %s", address, want, sent)
			}
		}
		if err != nil || c.lacks != "" && strings.Contains(sent, c.lacks) {
			t.Errorf("%s: %v, after %s", address, err, sent)
		}
	}
}

func TestHalfAnArchiveIsNotStored(t *testing.T) {
	url, requests := recordAWS(t)
	b, err := openBucket(t.Context(), "s3://b?use_path_style=true&endpoint="+url)
	if err == nil {
		err = b.put(t.Context(), "run.zip", func(w io.Writer) error { fmt.Fprint(w, "half"); return io.ErrUnexpectedEOF })
	}
	if !errors.Is(err, io.ErrUnexpectedEOF) || len(requests) > 0 {
		t.Errorf("%v, after %d requests", err, len(requests))
	}
}

func TestABadAddressIsRefused(t *testing.T) {
	for address, want := range map[string]string{
		"s3://":                        "names no bucket",
		"s3://b?regoin=x":              `"regoin"`,
		"s3://b?use_path_style=yes":    `"use_path_style"`,
		"s3://b?ssetype=rot13":         "aws:kms",
		"s3://b?role=admin":            "must be an ARN",
		"s3://b?role_duration=1h":      "must be an ARN",
		"s3://b?role=arn:&anonymous=1": "cannot be combined",
		"s3://b?role=arn:&role_external_id=x&web_identity_token_file=f": "cannot be combined",
	} {
		if _, err := parseBucketAddress(address); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", address, err, want)
		}
	}
}
