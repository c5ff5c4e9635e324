package sandbox

import (
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"golang.org/x/time/rate"
)

// A limit admits a burst of calls, then refill calls a second. Calls whose limits have one name share a bucket.
type limit struct {
	name          string
	burst, refill int
}

// limitFor gives AWS's published defaults for EC2. Auto Scaling's actions share
// a bucket whose size is not published: that row is an assumption.
func limitFor(op *operation, input any) (limit, bool) {
	switch op.action {
	case "ec2:CreateTags", "ec2:DeleteTags":
		return limit{op.action, 100, 10}, true
	case "ec2:CreateLaunchTemplateVersion", "ec2:ModifyLaunchTemplate", "ec2:CreateVolume":
		return limit{op.action, 100, 5}, true
	case "ec2:CreateNatGateway", "ec2:DeleteNatGateway":
		return limit{op.action, 10, 1}, true
	}
	switch service, _, _ := strings.Cut(op.action, ":"); {
	case service == "autoscaling":
		return limit{service, 100, 20}, true
	case service != "ec2":
		return limit{}, false
	case op.write:
		return limit{op.action, 50, 5}, true
	case listsEverything(input):
		return limit{op.action + " unfiltered", 50, 10}, true
	}
	return limit{op.action, 100, 20}, true
}

func listsEverything(input any) bool {
	switch in := input.(type) {
	case *ec2.DescribeInstancesInput:
		return len(in.Filters)+len(in.InstanceIds) == 0 && in.MaxResults == nil
	case *ec2.DescribeNetworkInterfacesInput:
		return len(in.Filters)+len(in.NetworkInterfaceIds) == 0 && in.MaxResults == nil
	case *ec2.DescribeSecurityGroupsInput:
		return len(in.Filters)+len(in.GroupIds) == 0 && in.MaxResults == nil
	case *ec2.DescribeVolumesInput:
		return len(in.Filters)+len(in.VolumeIds) == 0 && in.MaxResults == nil
	}
	return false
}

func (a *Account) admit(op *operation, region string, input any) error {
	if !a.conditions.Throttle {
		return nil
	}
	l, limited := limitFor(op, input)
	if !limited {
		return nil
	}
	key := region + " " + l.name
	if a.buckets[key] == nil {
		a.buckets[key] = rate.NewLimiter(rate.Limit(l.refill), l.burst)
	}
	switch {
	case a.buckets[key].AllowN(time.Now(), 1):
		return nil
	case l.name == "autoscaling":
		return refuse("Throttling", "Rate exceeded")
	}
	return refuse("RequestLimitExceeded", "Request limit exceeded.")
}
