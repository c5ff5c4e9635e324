package tasks

import (
	"context"
	"strconv"

	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	cfnelb "github.com/awslabs/goformation/v7/cloudformation/elasticloadbalancingv2"
	"github.com/samber/lo"

	"github.com/upup/upup/internal/lists"
	"github.com/upup/upup/pkg/cloud"
	"github.com/upup/upup/pkg/engine"
	"github.com/upup/upup/pkg/tags"
	"github.com/upup/upup/pkg/targets/cloudformation"
	"github.com/upup/upup/pkg/targets/direct"
	"github.com/upup/upup/pkg/targets/terraform"
)

// TargetGroup is a network load balancer's set of machines.
type TargetGroup struct {
	Meta
	VPC      engine.Ref
	Protocol string
	Port     int32
	// HealthPath asks for an HTTPS health check; without one the check is TCP.
	HealthPath string
	// DrainSeconds is how long a leaving machine keeps its connections, and CloseDrained ends them then.
	DrainSeconds int32
	CloseDrained bool
}

const (
	healthInterval  int32 = 10
	healthThreshold int32 = 2
	drainAttribute        = "deregistration_delay.timeout_seconds"
	closeAttribute        = "deregistration_delay.connection_termination.enabled"
)

var targetGroupKind = &Kind{
	Name: "TargetGroup", Terraform: "aws_lb_target_group", Service: tags.ELB,
	Writes:  actions("elasticloadbalancing", "CreateTargetGroup", "ModifyTargetGroup", "ModifyTargetGroupAttributes"),
	Deletes: actions("elasticloadbalancing", "DeleteTargetGroup"),
}

func (TargetGroup) Kind() *Kind { return targetGroupKind }

func (g TargetGroup) Fields() engine.Fields {
	return engine.Fields{
		engine.Link("vpc", g.VPC).Frozen(),
		engine.Text("protocol", g.Protocol).Frozen(),
		engine.Number("port", g.Port).Frozen(),
		engine.Text("healthPath", g.HealthPath),
		engine.Number("drainSeconds", g.DrainSeconds),
		engine.Flag("closeDrained", g.CloseDrained),
	}
}

func (g TargetGroup) ask(scope *cloud.Scope) { scope.TargetGroups = append(scope.TargetGroups, g.Name) }

func (TargetGroup) Find(live *Live) []Found[TargetGroup] {
	return lists.Map(live.TargetGroups, func(g cloud.TargetGroup) Found[TargetGroup] {
		drain, _ := strconv.ParseInt(g.Attributes[drainAttribute], 10, 32)
		return found(g.TargetGroupArn, TargetGroup{
			Meta: Meta{Name: *g.TargetGroupName, Tags: live.BalancingTags[*g.TargetGroupArn]},
			VPC:  live.ref(g.VpcId), Protocol: string(g.Protocol), Port: lo.FromPtr(g.Port),
			HealthPath:   lo.Ternary(g.HealthCheckProtocol == elbtypes.ProtocolEnumTcp, "", lo.FromPtr(g.HealthCheckPath)),
			DrainSeconds: int32(drain), CloseDrained: g.Attributes[closeAttribute] == "true",
		})
	})
}

func (TargetGroup) CheckChanges(Change[TargetGroup]) error { return nil }

func (g TargetGroup) healthProtocol() string { return lo.Ternary(g.HealthPath == "", "TCP", "HTTPS") }

func (g TargetGroup) attributes() tags.Set {
	return tags.Set{drainAttribute: decimal(g.DrainSeconds), closeAttribute: strconv.FormatBool(g.CloseDrained)}
}

func (g TargetGroup) RenderDirect(ctx context.Context, t *direct.Target, c Change[TargetGroup]) (engine.Attrs, error) {
	arn := &c.ID
	if !c.Exists {
		out, err := t.ELB.CreateTargetGroup(ctx, &elb.CreateTargetGroupInput{
			Name: &g.Name, VpcId: t.ID(g.VPC), Protocol: elbtypes.ProtocolEnum(g.Protocol), Port: &g.Port, Tags: direct.ELBTags(g.Tags),
			HealthCheckProtocol: elbtypes.ProtocolEnum(g.healthProtocol()), HealthCheckPath: lo.EmptyableToPtr(g.HealthPath),
			HealthCheckIntervalSeconds: new(healthInterval), HealthyThresholdCount: new(healthThreshold), UnhealthyThresholdCount: new(healthThreshold),
		})
		if err != nil {
			return nil, err
		}
		arn = out.TargetGroups[0].TargetGroupArn
	}
	var w writes
	w.when(c.Exists && c.Touches("healthPath"), func() error {
		return cloud.Err(t.ELB.ModifyTargetGroup(ctx, &elb.ModifyTargetGroupInput{
			TargetGroupArn: arn, HealthCheckProtocol: elbtypes.ProtocolEnum(g.healthProtocol()), HealthCheckPath: lo.EmptyableToPtr(g.HealthPath),
		}))
	})
	w.when(c.Touches("drainSeconds", "closeDrained"), func() error {
		return cloud.Err(t.ELB.ModifyTargetGroupAttributes(ctx, &elb.ModifyTargetGroupAttributesInput{
			TargetGroupArn: arn,
			Attributes: tags.Convert(g.attributes(), func(key, value string) elbtypes.TargetGroupAttribute {
				return elbtypes.TargetGroupAttribute{Key: &key, Value: &value}
			}),
		}))
	})
	return withID(arn), w.err
}

func (g TargetGroup) RenderTerraform(f *terraform.File) error {
	return resource(f, g, func(b terraform.Body) {
		b.String("name", g.Name)
		b.Ref("vpc_id", g.VPC)
		b.String("protocol", g.Protocol)
		b.Int("port", g.Port)
		b.Int("deregistration_delay", g.DrainSeconds)
		b.Bool("connection_termination", g.CloseDrained)
		check := b.Block("health_check")
		check.String("protocol", g.healthProtocol())
		check.Optional("path", g.HealthPath)
		check.Int("interval", healthInterval)
		check.Int("healthy_threshold", healthThreshold)
		check.Int("unhealthy_threshold", healthThreshold)
	})
}

func (g TargetGroup) RenderCloudFormation(t *cloudformation.Template) error {
	return t.Add(&cfnelb.TargetGroup{
		Name: &g.Name, VpcId: new(t.Ref(g.VPC)), Protocol: &g.Protocol, Port: integer(g.Port), Tags: cloudformation.Tags(g.Tags),
		HealthCheckProtocol: new(g.healthProtocol()), HealthCheckPath: lo.EmptyableToPtr(g.HealthPath),
		HealthCheckIntervalSeconds: integer(healthInterval), HealthyThresholdCount: integer(healthThreshold), UnhealthyThresholdCount: integer(healthThreshold),
		TargetGroupAttributes: tags.Convert(g.attributes(), func(key, value string) cfnelb.TargetGroup_TargetGroupAttribute {
			return cfnelb.TargetGroup_TargetGroupAttribute{Key: &key, Value: &value}
		}),
	})
}

func (TargetGroup) Delete(ctx context.Context, t *direct.Target, id string) error {
	return cloud.IgnoreGone(t.ELB.DeleteTargetGroup(ctx, &elb.DeleteTargetGroupInput{TargetGroupArn: &id}))
}
