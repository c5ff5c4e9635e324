package cloud

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go/logging"
	"github.com/aws/smithy-go/middleware"
	"k8s.io/klog/v2"
)

// Clients reach one region of one account.
type Clients struct {
	Region      string
	EC2         EC2
	AutoScaling AutoScaling
	IAM         IAM
	ELB         ELB
	EKS         EKS
	S3          S3
	SSM         SSM
	STS         STS
}

// LoadConfig reads the SDK's standard chain, and fails at once if it holds no credentials.
// The region is for fetching credentials, where the chain names none.
func LoadConfig(ctx context.Context, region string) (aws.Config, error) {
	client := awshttp.NewBuildableClient().WithTimeout(callTimeout).WithTransportOptions(func(t *http.Transport) {
		t.MaxIdleConnsPerHost = t.MaxIdleConns
	})
	loaded, err := config.LoadDefaultConfig(ctx, config.WithDefaultRegion(region), config.WithHTTPClient(client))
	if err != nil {
		return aws.Config{}, fmt.Errorf("reading the AWS configuration: %w", err)
	}
	if _, err := loaded.Credentials.Retrieve(ctx); err != nil {
		return aws.Config{}, fmt.Errorf("no AWS credentials: set AWS_PROFILE or AWS_ACCESS_KEY_ID, or rehearse with --sandbox DIR (%w)", err)
	}
	return loaded, nil
}

// ConfiguredRegion returns the region that the SDK's standard chain names, or "".
func ConfiguredRegion(ctx context.Context) (string, error) {
	loaded, err := config.LoadDefaultConfig(ctx)
	return loaded.Region, err
}

// Connect returns clients whose calls are retried as the caller type describes.
// Paced clients keep within AWS's published rate limits from the first call.
func Connect(config aws.Config, region string, paced bool) *Clients {
	config = config.Copy()
	config.Region = region
	config.Retryer = func() aws.Retryer { return aws.NopRetryer{} }
	config.RetryMaxAttempts = 0
	config.Logger = logging.LoggerFunc(func(_ logging.Classification, format string, args ...any) { klog.V(3).Infof(format, args...) })
	calls := caller{&pacer{paced: paced, buckets: map[string]*bucket{}}}
	config.APIOptions = append(slices.Clip(config.APIOptions), func(stack *middleware.Stack) error {
		return stack.Initialize.Add(calls, middleware.Before)
	})
	return &Clients{
		Region:      region,
		EC2:         ec2.NewFromConfig(config),
		AutoScaling: autoscaling.NewFromConfig(config),
		IAM:         iam.NewFromConfig(config),
		ELB:         elb.NewFromConfig(config),
		EKS:         eks.NewFromConfig(config),
		// A custom endpoint has no host name for each bucket.
		S3:  s3.NewFromConfig(config, func(o *s3.Options) { o.UsePathStyle = o.BaseEndpoint != nil }),
		SSM: ssm.NewFromConfig(config),
		STS: sts.NewFromConfig(config),
	}
}
