package storetest

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"gocloud.dev/blob"
	_ "gocloud.dev/blob/s3blob" // registers s3://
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
	check(t, os.WriteFile(filepath.Join(dir, "s3.json"), []byte(identities), 0o600))
	port := freePort(t)
	server := exec.Command(weed, "server", "-dir=.", "-ip=127.0.0.1", "-master.telemetry=false", "-master.raftHashicorp",
		"-master.volumeSizeLimitMB=64", "-volume.max=32", "-volume.minFreeSpace=0", "-filer", "-filer.localSocket=filer.sock",
		"-s3", "-s3.config=s3.json", "-s3.localSocket=s3.sock", "-s3.port.iceberg=0", fmt.Sprint("-s3.port=", port))
	for _, flag := range []string{"master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc", "s3.port.grpc"} {
		server.Args = append(server.Args, fmt.Sprintf("-%s=%d", flag, freePort(t)))
	}
	server.Dir, server.Env = dir, append(os.Environ(), "TMPDIR="+dir)
	server.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	check(t, server.Start())
	t.Cleanup(func() {
		check(t, server.Process.Kill())
		_ = server.Wait() // it reports the signal
	})

	ctx, name := context.Background(), "certus"
	url := fmt.Sprintf("s3://%s?endpoint=http://127.0.0.1:%d&region=us-east-1&use_path_style=true", name, port)
	bucket, err := blob.OpenBucket(ctx, url)
	check(t, err)
	defer bucket.Close()
	var client *s3.Client
	bucket.As(&client)
	await(t, "SeaweedFS", func() error {
		_, err := client.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: &name}, func(o *s3.Options) { o.RetryMaxAttempts = 1 })
		return err
	})
	await(t, "SeaweedFS's volume server", func() error { return bucket.WriteAll(ctx, "probe", []byte("ready"), nil) })
	return url
}
