package storetest

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

const identities = `{"identities": [{"name": "certus", "actions": ["Admin", "Read", "Write", "List"],
	"credentials": [{"accessKey": "certus", "secretKey": "certus-test"}]}]}`

// NewBucket starts SeaweedFS, whose program is $CERTUS_TEST_WEED or weed on the
// PATH, and returns the URL of an empty bucket. It puts the credentials in the
// environment.
func NewBucket(t testing.TB) string {
	t.Helper()
	weed, err := exec.LookPath(cmp.Or(os.Getenv("CERTUS_TEST_WEED"), "weed"))
	if err != nil {
		t.Fatalf("these tests need SeaweedFS (conda-forge's seaweedfs): %v", err)
	}
	dir := t.TempDir()
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": "certus", "AWS_SECRET_ACCESS_KEY": "certus-test", "AWS_SESSION_TOKEN": "", "AWS_PROFILE": "",
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull, "AWS_EC2_METADATA_DISABLED": "true",
	} {
		t.Setenv(name, value)
	}
	Must(t, os.WriteFile(filepath.Join(dir, "s3.json"), []byte(identities), 0o600))
	port := freePort(t)
	server := exec.Command(weed, "server", "-dir=.", "-ip=127.0.0.1", "-master.telemetry=false", "-master.raftHashicorp",
		"-master.volumeSizeLimitMB=64", "-volume.max=32", "-volume.minFreeSpace=0", "-filer", "-filer.localSocket=filer.sock",
		"-s3", "-s3.config=s3.json", "-s3.localSocket=s3.sock", "-s3.port.iceberg=0", fmt.Sprint("-s3.port=", port))
	for _, flag := range []string{"master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc", "s3.port.grpc"} {
		server.Args = append(server.Args, fmt.Sprintf("-%s=%d", flag, freePort(t)))
	}
	server.Dir, server.Env = dir, append(os.Environ(), "TMPDIR="+dir)
	server.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	Must(t, server.Start())
	t.Cleanup(func() {
		Must(t, server.Process.Kill())
		_ = server.Wait() // it reports the signal
	})

	name, endpoint := "certus", fmt.Sprint("http://127.0.0.1:", port)
	client := s3.New(s3.Options{
		BaseEndpoint: &endpoint, Region: "us-east-1", UsePathStyle: true, RetryMaxAttempts: 1,
		Credentials: credentials.NewStaticCredentialsProvider("certus", "certus-test", ""),
	})
	await(t, "SeaweedFS", func() error {
		_, err := client.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: &name})
		return err
	})
	await(t, "SeaweedFS's volume server", func() error {
		_, err := client.PutObject(t.Context(), &s3.PutObjectInput{Bucket: &name, Key: new("probe"), Body: strings.NewReader("ready")})
		return err
	})
	return fmt.Sprintf("s3://%s?endpoint=%s&region=us-east-1&use_path_style=true", name, endpoint)
}
