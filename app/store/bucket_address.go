package store

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	transfer "github.com/aws/aws-sdk-go-v2/feature/s3/transfermanager/types"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/sts"
)

// bucketAddress is an s3:// URL. docs/operating.md lists its parameters.
type bucketAddress struct {
	name, prefix, region, profile, endpoint string

	pathStyle, fixedHost, plainHTTP        bool
	accelerate, dualStack, fips, anonymous bool

	checksums, kmsKey string
	encryption        transfer.ServerSideEncryption
	retryTokens       int64

	role    string
	session roleSession
}

// roleSession says how a role is assumed.
type roleSession struct {
	name, externalID, tokenFile string
	duration                    time.Duration
}

// unsafeInKey ends in a character that S3 cannot list or would resolve. Stored keys spell it as __0xHEX__.
var unsafeInKey = regexp.MustCompile(`[\x00-\x1f]|\.\./`)

func parseBucketAddress(location string) (a bucketAddress, err error) {
	u, err := url.Parse(location)
	if err != nil {
		return a, err
	}
	texts := map[string]*string{
		"prefix": &a.prefix, "region": &a.region, "profile": &a.profile, "endpoint": &a.endpoint, "kmskeyid": &a.kmsKey, "role": &a.role,
		"role_session_name": &a.session.name, "role_external_id": &a.session.externalID, "web_identity_token_file": &a.session.tokenFile,
		"awssdk": new(string), "response_checksum_validation": new(string), // accepted, to no effect
	}
	switches := map[string]*bool{
		"use_path_style": &a.pathStyle, "s3ForcePathStyle": &a.pathStyle, "hostname_immutable": &a.fixedHost, "disable_https": &a.plainHTTP,
		"accelerate": &a.accelerate, "dualstack": &a.dualStack, "fips": &a.fips, "anonymous": &a.anonymous,
	}
	query := u.Query()
	if query.Has("s3ForcePathStyle") {
		query.Del("use_path_style")
	}
	for name := range query {
		switch value := query.Get(name); {
		case texts[name] != nil:
			*texts[name] = value
		case switches[name] != nil:
			*switches[name], err = strconv.ParseBool(value)
		case name == "ssetype":
			a.encryption, err = oneOf[transfer.ServerSideEncryption](value, "AES256", "aws:kms", "aws:kms:dsse", "aws:fsx", "aws:backup")
		case name == "request_checksum_calculation":
			a.checksums, err = oneOf(value, "when_supported", "when_required")
		case name == "rate_limiter_capacity":
			a.retryTokens, err = strconv.ParseInt(value, 10, 32)
		case name == "role_duration":
			a.session.duration, err = time.ParseDuration(value)
		default:
			err = errors.New("there is no such parameter")
		}
		if err != nil {
			return a, fmt.Errorf("the parameter %q: %w", name, err)
		}
	}
	a.name = u.Host
	a.prefix = unsafeInKey.ReplaceAllStringFunc(a.prefix, func(s string) string { return fmt.Sprintf("%s__%#x__", s[:len(s)-1], s[len(s)-1]) })
	return a, a.validate()
}

func oneOf[T ~string](value string, choices ...T) (T, error) {
	for _, choice := range choices {
		if strings.EqualFold(value, string(choice)) {
			return choice, nil
		}
	}
	return "", fmt.Errorf("expected one of %q, not %q", choices, value)
}

func (a bucketAddress) validate() error {
	switch {
	case a.name == "":
		return errors.New("the address names no bucket")
	case (a.role != "" || a.session != roleSession{}) && !strings.HasPrefix(a.role, "arn:"):
		return errors.New(`the parameter "role" must be an ARN`)
	case a.role != "" && a.anonymous:
		return errors.New("role and anonymous cannot be combined")
	case a.session.tokenFile != "" && a.session.externalID != "":
		return errors.New("web_identity_token_file and role_external_id cannot be combined")
	}
	return nil
}

// connect leaves whatever the address does not say to the SDK's environment and files.
func (a bucketAddress) connect(ctx context.Context) (*s3.Client, error) {
	settings, err := awsconfig.LoadDefaultConfig(ctx, func(o *awsconfig.LoadOptions) error {
		o.Region, o.SharedConfigProfile, o.Retryer = a.region, a.profile, a.retryer
		// Archives are checked against their signatures, and the SDK would print a
		// line for each one that it could not check itself.
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
		o.RequestChecksumCalculation = map[string]aws.RequestChecksumCalculation{
			"when_supported": aws.RequestChecksumCalculationWhenSupported, "when_required": aws.RequestChecksumCalculationWhenRequired,
		}[a.checksums]
		if a.dualStack {
			o.UseDualStackEndpoint = aws.DualStackEndpointStateEnabled
		}
		if a.fips {
			o.UseFIPSEndpoint = aws.FIPSEndpointStateEnabled
		}
		if a.anonymous {
			o.Credentials = aws.AnonymousCredentials{}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if a.role != "" {
		settings.Credentials = aws.NewCredentialsCache(a.session.assume(sts.NewFromConfig(settings), a.role))
	}
	return s3.NewFromConfig(settings, func(o *s3.Options) {
		o.UsePathStyle, o.UseAccelerate, o.EndpointOptions.DisableHTTPS = a.pathStyle, a.accelerate, a.plainHTTP
		if a.endpoint != "" {
			//nolint:staticcheck // BaseEndpoint has no fixed host name, and refuses fips and dualstack.
			o.EndpointResolver = s3.EndpointResolverFunc(func(region string, _ s3.EndpointResolverOptions) (aws.Endpoint, error) {
				return aws.Endpoint{PartitionID: "aws", URL: a.endpoint, SigningRegion: region, HostnameImmutable: a.fixedHost}, nil
			})
		}
	}), nil
}

func (a bucketAddress) retryer() aws.Retryer {
	return retry.NewStandard(func(o *retry.StandardOptions) {
		if o.RateLimiter = ratelimit.None; a.retryTokens > 0 {
			o.RateLimiter = ratelimit.NewTokenRateLimit(uint(a.retryTokens))
		}
	})
}

func (s roleSession) assume(client *sts.Client, role string) aws.CredentialsProvider {
	if s.tokenFile != "" {
		return stscreds.NewWebIdentityRoleProvider(client, role, stscreds.IdentityTokenFile(s.tokenFile), func(o *stscreds.WebIdentityRoleOptions) {
			o.RoleSessionName, o.Duration = s.name, s.duration
		})
	}
	return stscreds.NewAssumeRoleProvider(client, role, func(o *stscreds.AssumeRoleOptions) {
		o.RoleSessionName, o.Duration, o.ExternalID = s.name, s.duration, optional(s.externalID)
	})
}
