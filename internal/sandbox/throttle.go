package sandbox

import (
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"golang.org/x/time/rate"

	"github.com/upup/upup/pkg/cloud/limits"
)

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
	service, call, _ := strings.Cut(op.action, ":")
	limitOf := limits.ByService[service]
	if !a.conditions.Throttle || limitOf == nil {
		return nil
	}
	l := limitOf(call)
	if listsEverything(input) {
		l = limits.EC2Unfiltered(call)
	}
	key := region + " " + l.Bucket
	if a.buckets[key] == nil {
		a.buckets[key] = rate.NewLimiter(rate.Limit(l.Refill), l.Burst)
	}
	switch {
	case a.buckets[key].AllowN(time.Now(), 1):
		return nil
	case service == "autoscaling":
		return refuse("Throttling", "Rate exceeded")
	}
	return refuse("RequestLimitExceeded", "Request limit exceeded.")
}
