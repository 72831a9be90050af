package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// defaultRegion is what most other services accept. AWS answers it with the bucket's own.
const defaultRegion = "us-east-1"

var regionName = regexp.MustCompile(`^[a-z0-9-]{1,40}$`)

// bucket is one of S3, or of a service like it.
type bucket struct {
	name   string
	client *s3.Client
	http   *http.Client
	// region starts as the user's, and follows what the server says.
	region    atomic.Pointer[string]
	anonymous bool
}

// newBucket reads the SDK's usual variables and profiles. Without keys, it sends unsigned requests.
func newBucket(ctx context.Context, name string, account *Account) (*bucket, error) {
	settings, err := config.LoadDefaultConfig(ctx, config.WithHTTPClient(awshttp.NewBuildableClient()), config.WithLogger(logging.Nop{}))
	if absent, ok := errors.AsType[config.SharedConfigProfileNotExistError](err); ok {
		return nil, fmt.Errorf("there is no AWS profile %q; check AWS_PROFILE", absent.Profile)
	}
	buildable, ok := settings.HTTPClient.(*awshttp.BuildableClient)
	if err != nil || !ok {
		return nil, errors.New("the AWS settings cannot be read; check the variables that start with AWS_, and the files in ~/.aws")
	}
	b := &bucket{name: name}
	b.region.Store(new(cmp.Or(settings.Region, defaultRegion)))
	if _, err := settings.Credentials.Retrieve(ctx); err != nil {
		b.anonymous = true
		settings.Credentials = aws.AnonymousCredentials{}
	}
	b.http = &http.Client{
		Transport:     newTransport(buildable.GetTransport(), account),
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	b.client = s3.NewFromConfig(settings, func(o *s3.Options) {
		o.HTTPClient = b.http
		// The SDK would not retry an answer that breaks off, so the Client retries all, and counts that.
		o.Retryer = aws.NopRetryer{}
		o.RetryMaxAttempts = 0
		o.UsePathStyle = o.BaseEndpoint != nil
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
	})
	return b, checkEndpoint(b.client.Options().BaseEndpoint)
}

func checkEndpoint(endpoint *string) error {
	if endpoint == nil {
		return nil
	}
	u, err := url.Parse(*endpoint)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || u.RawQuery != "" {
		return errors.New("the endpoint in AWS_ENDPOINT_URL or in the profile must look like https://host:port, without keys")
	}
	return nil
}

func inRegion(region string) func(*s3.Options) { return func(o *s3.Options) { o.Region = region } }

func (b *bucket) get(ctx context.Context, key, byteRange string) (*answer, error) {
	input := &s3.GetObjectInput{Bucket: &b.name, Key: &key}
	if byteRange != "" {
		input.Range = &byteRange
	}
	region := *b.region.Load()
	output, err := b.client.GetObject(ctx, input, inRegion(region))
	if err != nil {
		return nil, b.explain(err, region, "s3:GetObject")
	}
	a := &answer{body: output.Body, length: -1, contentRange: aws.ToString(output.ContentRange), version: aws.ToString(output.ETag)}
	if output.ContentLength != nil {
		a.length = *output.ContentLength
	}
	return a, nil
}

func (b *bucket) list(ctx context.Context, prefix, token string, most int32) (page, error) {
	input := &s3.ListObjectsV2Input{Bucket: &b.name, Prefix: &prefix, Delimiter: new("/"), MaxKeys: &most}
	if token != "" {
		input.ContinuationToken = &token
	}
	region := *b.region.Load()
	output, err := b.client.ListObjectsV2(ctx, input, inRegion(region))
	if err != nil {
		return page{}, b.explain(err, region, "s3:ListBucket")
	}
	p := page{sizes: map[string]int64{}}
	for _, object := range output.Contents {
		p.sizes[aws.ToString(object.Key)] = aws.ToInt64(object.Size)
	}
	for _, folder := range output.CommonPrefixes {
		p.folders = append(p.folders, aws.ToString(folder.Prefix))
	}
	if aws.ToBool(output.IsTruncated) {
		p.next = aws.ToString(output.NextContinuationToken)
		if p.next == "" || p.next == token {
			return page{}, faultf(fatal, "the server cuts its listing short and gives no next page; name the files, as in train-{000..127}.tar")
		}
	}
	return p, nil
}

// explain turns the SDK's error into a fault. permission is the one that the request needs.
func (b *bucket) explain(err error, region, permission string) error {
	failed, ok := errors.AsType[*smithyhttp.ResponseError](err)
	if !ok || failed.Response == nil || failed.Response.Response == nil || failed.HTTPStatusCode() < http.StatusMultipleChoices {
		return networkFault(err)
	}
	response := failed.Response.Response
	if own := response.Header.Get("X-Amz-Bucket-Region"); own != region && regionName.MatchString(own) {
		b.region.Store(&own)
		return faultf(transient, "the bucket is in the region %s, not %s", own, region)
	}
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		if f := codeFault(refusal.ErrorCode(), region); f != nil {
			return f
		}
	}
	if b.anonymous {
		return statusFault(response, "no keys could be loaded, so set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, or log in again")
	}
	return statusFault(response, "check that your keys have the permission "+permission+" here")
}

// codeFault is nil for a code that says no more than the status does.
func codeFault(code, region string) *fault {
	switch code {
	case "NoSuchBucket", "InvalidBucketName":
		return faultf(fatal, "no such bucket; check its name, and AWS_ENDPOINT_URL if it is not on AWS")
	case "InvalidAccessKeyId", "SignatureDoesNotMatch", "InvalidToken":
		return faultf(fatal, "access denied: the server does not accept your keys (%s); check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE", code)
	case "ExpiredToken", "TokenRefreshRequired":
		return faultf(fatal, "access denied: your keys have expired; log in again")
	case "RequestTimeTooSkewed":
		return faultf(fatal, "access denied: this machine's clock is too far from the server's; set it")
	case "PermanentRedirect", "AuthorizationHeaderMalformed", "IllegalLocationConstraintException", "InvalidRegion", "InvalidRegionName":
		return faultf(fatal, "the bucket is not in the region %s; set AWS_REGION to its own", region)
	case "InvalidObjectState":
		return faultf(denied, "the object is archived; restore it first")
	case "RequestTimeout":
		return faultf(transient, "the server timed out")
	case "SlowDown", "Throttling", "ThrottlingException", "RequestLimitExceeded":
		return faultf(throttled, "the server is throttling (%s)", code)
	}
	return nil
}

func (b *bucket) close() { b.http.CloseIdleConnections() }
