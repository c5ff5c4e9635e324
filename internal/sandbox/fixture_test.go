package sandbox_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"runtime/debug"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	astypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/smithy-go"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/upup/upup/internal/lists"
	"github.com/upup/upup/internal/sandbox"
)

const image = "ami-0f3caa1cf4417e51b" // moto knows it too

var ctx = context.Background()

// A fixture has the clients that upup uses, less their retries, so that a test sees each answer as it is given.
type fixture struct {
	*testing.T
	account *sandbox.Account // nil over the wire

	ec2 *ec2.Client
	asg *autoscaling.Client
	iam *iam.Client
	elb *elb.Client
	eks *eks.Client
	s3  *s3.Client
	ssm *ssm.Client
}

func connect(t *testing.T, config aws.Config, region string) *fixture {
	config.Region, config.Retryer = region, func() aws.Retryer { return aws.NopRetryer{} }
	return &fixture{
		T: t, ec2: ec2.NewFromConfig(config), asg: autoscaling.NewFromConfig(config), iam: iam.NewFromConfig(config), elb: elb.NewFromConfig(config),
		eks: eks.NewFromConfig(config), ssm: ssm.NewFromConfig(config), s3: s3.NewFromConfig(config, func(o *s3.Options) { o.UsePathStyle = true }),
	}
}

func on(t *testing.T, account *sandbox.Account) *fixture {
	f := connect(t, account.Config(), "us-east-1")
	f.account = account
	return f
}

// contract runs a test that holds for AWS and both its stand-ins. It runs on the sandbox and, where
// UPUP_SCRATCH_MOTO is the loopback URL of a moto-aws that it may wipe, on that as well.
func contract(t *testing.T, test func(*fixture)) {
	run := func(f *fixture) {
		defer func() {
			if failure := recover(); failure != nil {
				f.Fatalf("%v\n%s", failure, debug.Stack())
			}
		}()
		test(f)
	}
	t.Run("sandbox", func(t *testing.T) { run(on(t, sandbox.New())) })
	t.Run("moto", func(t *testing.T) {
		endpoint := os.Getenv("UPUP_SCRATCH_MOTO")
		if endpoint == "" {
			t.Skip("UPUP_SCRATCH_MOTO is not set")
		}
		if !net.ParseIP(must(url.Parse(endpoint)).Hostname()).IsLoopback() {
			t.Fatalf("UPUP_SCRATCH_MOTO=%s is not a loopback address", endpoint)
		}
		wiped, err := http.Post(endpoint+"/moto-api/reset", "", nil)
		if err != nil {
			t.Fatal(err)
		}
		wiped.Body.Close()
		run(connect(t, aws.Config{BaseEndpoint: &endpoint, Credentials: sandbox.New().Config().Credentials}, "us-east-1"))
	})
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func errorOf[T any](_ T, err error) error { return err }

func codeOf(err error) string {
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		return refusal.ErrorCode()
	}
	return ""
}

// refused takes a call's two results, and returns its error's text.
func (f *fixture) refused(code string) func(any, error) string {
	return func(_ any, err error) string {
		f.Helper()
		if codeOf(err) != code {
			f.Errorf("got %v, want %s", err, code)
		}
		return fmt.Sprint(err)
	}
}

func equal[T any](f *fixture, what string, got, want T) {
	f.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		f.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func sameSet(f *fixture, what string, got []string, want ...string) {
	f.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.SortSlices(func(a, b string) bool { return a < b })); diff != "" {
		f.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func each[T any](list []T, text func(T) string) []string { return lists.Map(list, text) }

func where(name string, values ...string) []types.Filter {
	return []types.Filter{{Name: &name, Values: values}}
}

func tagList(pairs ...string) (list []types.Tag) {
	for i := 0; i < len(pairs); i += 2 {
		list = append(list, types.Tag{Key: &pairs[i], Value: &pairs[i+1]})
	}
	return list
}

func tagged(resource types.ResourceType, pairs ...string) []types.TagSpecification {
	return []types.TagSpecification{{ResourceType: resource, Tags: tagList(pairs...)}}
}

func pairs(list []types.Tag) []string {
	return each(list, func(t types.Tag) string { return *t.Key + "=" + aws.ToString(t.Value) })
}

// A network is a dual-stack VPC with an internet gateway, and a subnet in each of two zones.
type network struct {
	vpc, gateway *string
	subnets      []string
	ipv6         string
}

func (f *fixture) network() network {
	vpc := must(f.ec2.CreateVpc(ctx, &ec2.CreateVpcInput{CidrBlock: new("10.0.0.0/16"), AmazonProvidedIpv6CidrBlock: new(true)})).Vpc
	n := network{vpc: vpc.VpcId, ipv6: *vpc.Ipv6CidrBlockAssociationSet[0].Ipv6CidrBlock}
	n.gateway = must(f.ec2.CreateInternetGateway(ctx, &ec2.CreateInternetGatewayInput{})).InternetGateway.InternetGatewayId
	must(f.ec2.AttachInternetGateway(ctx, &ec2.AttachInternetGatewayInput{VpcId: n.vpc, InternetGatewayId: n.gateway}))
	n.subnets = []string{f.subnet(n, "us-east-1a", "10.0.0.0/20"), f.subnet(n, "us-east-1b", "10.0.16.0/20")}
	return n
}

func (f *fixture) subnet(n network, zone, cidr string) string {
	return *must(f.ec2.CreateSubnet(ctx, &ec2.CreateSubnetInput{VpcId: n.vpc, AvailabilityZone: &zone, CidrBlock: &cidr})).Subnet.SubnetId
}

func (f *fixture) securityGroup(n network, name string) *string {
	return must(f.ec2.CreateSecurityGroup(ctx, &ec2.CreateSecurityGroupInput{VpcId: n.vpc, GroupName: &name, Description: &name})).GroupId
}

func (f *fixture) template(name string, data types.RequestLaunchTemplateData) *string {
	data.ImageId, data.InstanceType = new(image), "m5.large"
	return must(f.ec2.CreateLaunchTemplate(ctx, &ec2.CreateLaunchTemplateInput{LaunchTemplateName: &name, LaunchTemplateData: &data})).LaunchTemplate.LaunchTemplateId
}

var nodes = new("nodes")

// groupInput describes the group "nodes", with room for five.
func groupInput(n network, template *string, size int32) *autoscaling.CreateAutoScalingGroupInput {
	return &autoscaling.CreateAutoScalingGroupInput{
		AutoScalingGroupName: nodes, MinSize: new(int32(0)), MaxSize: new(max(size, 5)), DesiredCapacity: &size,
		VPCZoneIdentifier: new(n.subnets[0] + "," + n.subnets[1]),
		LaunchTemplate:    &astypes.LaunchTemplateSpecification{LaunchTemplateId: template, Version: new("$Latest")},
	}
}

func (f *fixture) plainGroup(size int32) {
	must(f.asg.CreateAutoScalingGroup(ctx, groupInput(f.network(), f.template("nodes", types.RequestLaunchTemplateData{}), size)))
}

func (f *fixture) group() astypes.AutoScalingGroup {
	return must(f.asg.DescribeAutoScalingGroups(ctx, &autoscaling.DescribeAutoScalingGroupsInput{AutoScalingGroupNames: []string{*nodes}})).AutoScalingGroups[0]
}

func (f *fixture) members() []string {
	return each(f.group().Instances, func(i astypes.Instance) string { return *i.InstanceId })
}

func (f *fixture) instances(filters []types.Filter) (found []types.Instance) {
	for _, r := range must(f.ec2.DescribeInstances(ctx, &ec2.DescribeInstancesInput{Filters: filters})).Reservations {
		found = append(found, r.Instances...)
	}
	return found
}

func (f *fixture) running() []string {
	return each(f.instances(where("instance-state-name", "running")), func(i types.Instance) string { return *i.InstanceId })
}
