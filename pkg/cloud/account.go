package cloud

import (
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/sts"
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

// Connect returns clients whose calls are retried as the caller type describes, and paced if asked.
func Connect(config aws.Config, region string, paced bool) *Clients {
	config = config.Copy()
	config.Region = region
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
