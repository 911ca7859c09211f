package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/feature/s3/transfermanager"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
)

// transferTime keeps a bucket that stalls from holding a run, or the chores, for ever.
const transferTime = 30 * time.Minute

// bucket is the objects under one prefix of an S3 bucket.
type bucket struct {
	bucketAddress
	client *s3.Client
}

func openBucket(ctx context.Context, location string) (*bucket, error) {
	address, err := parseBucketAddress(location)
	if err != nil {
		return nil, err
	}
	client, err := address.connect(ctx)
	return &bucket{address, client}, err
}

func (b *bucket) check(ctx context.Context) error {
	_, err := b.client.ListObjectsV2(ctx, &s3.ListObjectsV2Input{Bucket: &b.name, Prefix: optional(b.prefix), MaxKeys: aws.Int32(1)})
	if _, absent := errors.AsType[*types.NoSuchBucket](err); absent {
		return errors.New("reach the bucket: it does not exist")
	} else if err != nil {
		return fmt.Errorf("reach the bucket: %w", err)
	}
	return nil
}

// put leaves an older object in place unless write succeeds.
func (b *bucket) put(ctx context.Context, key string, write func(io.Writer) error) error {
	ctx, cancel := context.WithTimeout(ctx, transferTime)
	defer cancel()
	body, w := io.Pipe()
	defer body.Close()
	go func() { w.CloseWithError(write(w)) }()
	uploader := transfermanager.New(b.client, func(o *transfermanager.Options) {
		o.RequestChecksumCalculation = b.client.Options().RequestChecksumCalculation
	})
	_, err := uploader.UploadObject(ctx, &transfermanager.UploadObjectInput{
		Bucket: &b.name, Key: new(b.prefix + key), Body: body, ContentType: new("application/zip"),
		ServerSideEncryption: b.encryption, SSEKMSKeyID: optional(b.kmsKey),
	})
	return err
}

func (b *bucket) get(ctx context.Context, key string, w io.Writer) (size int64, err error) {
	ctx, cancel := context.WithTimeout(ctx, transferTime)
	defer cancel()
	object, err := b.client.GetObject(ctx, &s3.GetObjectInput{Bucket: &b.name, Key: new(b.prefix + key)})
	if err != nil {
		return 0, err
	}
	defer object.Body.Close()
	return io.Copy(w, object.Body)
}

func optional(s string) *string {
	if s == "" {
		return nil
	}
	return &s
}
