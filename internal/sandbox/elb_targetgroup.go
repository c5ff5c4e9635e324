package sandbox

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
)

func init() {
	on(createTargetGroup)
	on(describeTargetGroups)
	on(modifyTargetGroup)
	on(describeTargetGroupAttributes)
	on(modifyTargetGroupAttributes)
	onEmpty[elb.DeleteTargetGroupOutput](deleteTargetGroup)
}

type targetGroup struct {
	Is         types.TargetGroup // without its ARN and balancers
	Tags       tags
	Attributes map[string]string
}

// balancersUsing returns the ARNs of the balancers that have a listener for a target group.
func (r *request) balancersUsing(arn string) []string {
	var users []string
	for _, l := range r.Listeners {
		if slices.Contains(forwardsTo(l.Is.DefaultActions), arn) {
			users = append(users, *l.Is.LoadBalancerArn)
		}
	}
	return union(users, nil)
}

func (r *request) targetGroupView(arn string) types.TargetGroup {
	view := r.TargetGroups[arn].Is
	view.TargetGroupArn, view.LoadBalancerArns = &arn, r.balancersUsing(arn)
	return view
}

// withHealthCheck returns the group with the given settings, and AWS's defaults for those it has never had.
func withHealthCheck(is types.TargetGroup, in *elb.ModifyTargetGroupInput) (types.TargetGroup, error) {
	is.HealthCheckEnabled = cmp.Or(in.HealthCheckEnabled, is.HealthCheckEnabled, new(true))
	is.HealthCheckProtocol = cmp.Or(in.HealthCheckProtocol, is.HealthCheckProtocol, types.ProtocolEnumTcp)
	is.HealthCheckPort = cmp.Or(in.HealthCheckPort, is.HealthCheckPort, new("traffic-port"))
	is.HealthCheckIntervalSeconds = cmp.Or(in.HealthCheckIntervalSeconds, is.HealthCheckIntervalSeconds, new(int32(30)))
	is.HealthCheckTimeoutSeconds = cmp.Or(in.HealthCheckTimeoutSeconds, is.HealthCheckTimeoutSeconds, new(int32(10)))
	is.HealthyThresholdCount = cmp.Or(in.HealthyThresholdCount, is.HealthyThresholdCount, new(int32(5)))
	is.UnhealthyThresholdCount = cmp.Or(in.UnhealthyThresholdCount, is.UnhealthyThresholdCount, new(int32(2)))
	is.HealthCheckPath = cmp.Or(in.HealthCheckPath, is.HealthCheckPath, new("/"))
	is.Matcher = cmp.Or(in.Matcher, is.Matcher, &types.Matcher{HttpCode: new("200-399")})
	if is.HealthCheckProtocol == types.ProtocolEnumTcp {
		if in.HealthCheckPath != nil || in.Matcher != nil {
			return is, invalid("Health check paths and matchers are not supported for TCP health checks")
		}
		is.HealthCheckPath, is.Matcher = nil, nil
	}
	return is, cmp.Or(
		within("healthCheckIntervalSeconds", is.HealthCheckIntervalSeconds, 5, 300),
		within("healthyThresholdCount", is.HealthyThresholdCount, 2, 10),
		within("unhealthyThresholdCount", is.UnhealthyThresholdCount, 2, 10))
}

func within(field string, value *int32, least, most int32) error {
	if val(value) < least || val(value) > most {
		return invalid("Value '%d' at '%s' failed to satisfy constraint: Member must be from %d to %d", val(value), field, least, most)
	}
	return nil
}

func createTargetGroup(r *request, in *elb.CreateTargetGroupInput) (*elb.CreateTargetGroupOutput, error) {
	t, err := readELBTags(in.Tags)
	is, healthErr := withHealthCheck(types.TargetGroup{
		TargetGroupName: in.Name, Port: in.Port, Protocol: in.Protocol, VpcId: in.VpcId,
		TargetType: cmp.Or(in.TargetType, types.TargetTypeEnumInstance), IpAddressType: cmp.Or(in.IpAddressType, types.TargetGroupIpAddressTypeEnumIpv4),
	}, convert[*elb.ModifyTargetGroupInput](in))
	if err := cmp.Or(checkELBName(*in.Name), within("port", in.Port, 1, 65535), err, healthErr); err != nil {
		return nil, err
	}
	arn := arnNamed(r.TargetGroups, *in.Name)
	switch {
	case in.Protocol == "":
		return nil, invalid("A protocol must be specified")
	case r.VPCs[val(in.VpcId)] == nil:
		return nil, invalid("The VPC ID '%s' is not found", val(in.VpcId))
	case arn == "":
		arn = r.arn("elasticloadbalancing", fmt.Sprintf("targetgroup/%s/%016x", *in.Name, r.nextNumber()))
		r.TargetGroups[arn] = &targetGroup{Is: is, Tags: t, Attributes: map[string]string{
			"deregistration_delay.timeout_seconds":                "300",
			"deregistration_delay.connection_termination.enabled": strconv.FormatBool(strings.HasSuffix(string(in.Protocol), "UDP")),
			"preserve_client_ip.enabled":                          strconv.FormatBool(is.TargetType == types.TargetTypeEnumInstance),
			"load_balancing.cross_zone.enabled":                   "use_load_balancer_configuration",
			"proxy_protocol_v2.enabled":                           "false",
			"stickiness.enabled":                                  "false",
			"stickiness.type":                                     "source_ip",

			"target_health_state.unhealthy.connection_termination.enabled": "true",
			"target_health_state.unhealthy.draining_interval_seconds":      "0",
		}}
	case !reflect.DeepEqual(r.TargetGroups[arn].Is, is):
		return nil, &types.DuplicateTargetGroupNameException{Message: message("A target group with the same name '%s' exists, but with different settings", *in.Name)}
	}
	return &elb.CreateTargetGroupOutput{TargetGroups: []types.TargetGroup{r.targetGroupView(arn)}}, nil
}

func describeTargetGroups(r *request, in *elb.DescribeTargetGroupsInput) (*elb.DescribeTargetGroupsOutput, error) {
	arns, err := askedARNs(r.TargetGroups, in.TargetGroupArns, in.Names, errNoTargetGroup)
	if user := in.LoadBalancerArn; user != nil && err == nil {
		_, err = byARN(r.Balancers, user, errNoBalancer)
		arns = slices.DeleteFunc(arns, func(arn string) bool { return !slices.Contains(r.balancersUsing(arn), *user) })
	}
	arns, next, pageErr := elbPaging.page(arns, in.PageSize, in.Marker)
	return &elb.DescribeTargetGroupsOutput{TargetGroups: mapped(arns, r.targetGroupView), NextMarker: next}, cmp.Or(err, pageErr)
}

func modifyTargetGroup(r *request, in *elb.ModifyTargetGroupInput) (*elb.ModifyTargetGroupOutput, error) {
	g, err := byARN(r.TargetGroups, in.TargetGroupArn, errNoTargetGroup)
	if err != nil {
		return nil, err
	}
	changed, err := withHealthCheck(g.Is, in)
	if err != nil {
		return nil, err
	}
	g.Is = changed
	return &elb.ModifyTargetGroupOutput{TargetGroups: []types.TargetGroup{r.targetGroupView(*in.TargetGroupArn)}}, nil
}

func (g *targetGroup) attributeList() []types.TargetGroupAttribute {
	return listTags(g.Attributes, func(key, value *string) types.TargetGroupAttribute {
		return types.TargetGroupAttribute{Key: key, Value: value}
	})
}

func describeTargetGroupAttributes(r *request, in *elb.DescribeTargetGroupAttributesInput) (*elb.DescribeTargetGroupAttributesOutput, error) {
	g, err := byARN(r.TargetGroups, in.TargetGroupArn, errNoTargetGroup)
	if err != nil {
		return nil, err
	}
	return &elb.DescribeTargetGroupAttributesOutput{Attributes: g.attributeList()}, nil
}

func modifyTargetGroupAttributes(r *request, in *elb.ModifyTargetGroupAttributesInput) (*elb.ModifyTargetGroupAttributesOutput, error) {
	g, err := byARN(r.TargetGroups, in.TargetGroupArn, errNoTargetGroup)
	if err != nil {
		return nil, err
	}
	err = setAttributes(g.Attributes, in.Attributes, func(a types.TargetGroupAttribute) (key, value *string) { return a.Key, a.Value })
	return &elb.ModifyTargetGroupAttributesOutput{Attributes: g.attributeList()}, err
}

// deleteTargetGroup succeeds for a group that is already gone.
func deleteTargetGroup(r *request, in *elb.DeleteTargetGroupInput) error {
	if len(r.balancersUsing(*in.TargetGroupArn)) > 0 {
		return &types.ResourceInUseException{Message: message("Target group '%s' is currently in use by a listener or a rule", *in.TargetGroupArn)}
	}
	delete(r.TargetGroups, *in.TargetGroupArn)
	return nil
}
