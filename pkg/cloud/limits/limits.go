// Package limits holds AWS's request-rate limits, for the pacer, the sandbox and the benchmarks' meter.
package limits

import "regexp"

// A Limit admits a burst of calls, then Refill calls a second. Calls whose limits name one Bucket share it.
type Limit struct {
	Bucket        string
	Burst, Refill int
}

// EC2 gives the defaults of "Request throttling for the Amazon EC2 API", where each action has its own bucket.
func EC2(call string) Limit {
	bucket := "ec2:" + call
	switch call {
	case "CreateTags", "DeleteTags":
		return Limit{bucket, 100, 10}
	case "CreateLaunchTemplateVersion", "ModifyLaunchTemplate", "CreateVolume":
		return Limit{bucket, 100, 5}
	case "CreateNatGateway", "DeleteNatGateway":
		return Limit{bucket, 10, 1}
	}
	if IsRead(call) {
		return Limit{bucket, 100, 20}
	}
	return Limit{bucket, 50, 5}
}

// EC2Unfiltered is for a listing of instances, interfaces, security groups or volumes with no filter and no page size.
func EC2Unfiltered(call string) Limit { return Limit{"ec2:" + call + " unfiltered", 50, 10} }

// AutoScaling gives the one bucket of all its actions. AWS does not publish the size: this is an assumption.
func AutoScaling(string) Limit { return Limit{"autoscaling", 100, 20} }

// ByService has the services whose limits are known, by their prefix in IAM.
var ByService = map[string]func(call string) Limit{"ec2": EC2, "autoscaling": AutoScaling}

var reads = regexp.MustCompile(`^(Describe|Get|List|Head)`)

// IsRead reports whether a call changes nothing.
func IsRead(call string) bool { return reads.MatchString(call) }
