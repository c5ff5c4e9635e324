package roll

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	asgtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	corev1 "k8s.io/api/core/v1"

	"github.com/upup/upup/internal/lists"
	"github.com/upup/upup/pkg/cloud"
	"github.com/upup/upup/pkg/manifest"
	asgtasks "github.com/upup/upup/pkg/tasks/autoscaling"
	ec2tasks "github.com/upup/upup/pkg/tasks/ec2"
)

// A machine is an instance at one moment.
type machine struct {
	id string
	// node is nil for a machine that has not joined, and where Kubernetes is left out.
	node *corev1.Node
	// fault says why a member that is in service does no work, or is "".
	fault string
}

func (m machine) String() string {
	if m.node == nil || m.node.Name == m.id {
		return m.id
	}
	return m.id + " (" + m.node.Name + ")"
}

// A view is a group at one moment.
type view struct {
	*group
	// The machines still to be replaced: members that work, members that do not, and the rest.
	sound, broken, detached []machine
	warm                    []string
	// proven says that a member which stays does work, and so that replacements can.
	proven bool
	// unsettled lists what keeps the group from being whole and healthy, the broken aside.
	unsettled []string
}

func isLeaving(s asgtypes.LifecycleState) bool   { return strings.Contains(string(s), "Terminat") }
func isDetaching(s asgtypes.LifecycleState) bool { return strings.HasPrefix(string(s), "Detach") }
func isStandby(s asgtypes.LifecycleState) bool   { return strings.HasSuffix(string(s), "Standby") }

// look reads the groups, their machines and their nodes. It returns a view for each group, in order.
func (r *roller) look(ctx context.Context, groups []*group) ([]view, error) {
	scaling, err := r.scalingGroups(ctx, groups...)
	if err != nil {
		return nil, err
	}
	var ids []string
	for _, g := range groups {
		ids = slices.Concat(ids, slices.Collect(maps.Keys(g.doomed)), lists.Map(scaling[g.awsName].Instances, asgtasks.MemberID))
	}
	alive, err := r.instances(ctx, ids)
	if err != nil {
		return nil, err
	}
	var nodes *nodeIndex
	if r.Kubernetes != nil && slices.ContainsFunc(groups, (*group).joins) {
		if nodes, err = r.listNodes(ctx); err != nil {
			return nil, err
		}
	}
	views := make([]view, len(groups))
	for i, g := range groups {
		views[i].group = g
		if err := errors.Join(r.seeMembers(ctx, &views[i], scaling[g.awsName], alive, nodes), r.seeOthers(ctx, &views[i], scaling[g.awsName], alive, nodes)); err != nil {
			return nil, err
		}
	}
	return views, nil
}

func (r *roller) seeMembers(ctx context.Context, v *view, live *asgtypes.AutoScalingGroup, alive instanceIndex, nodes *nodeIndex) error {
	capacity := 0
	for _, member := range live.Instances {
		id, state := *member.InstanceId, member.LifecycleState
		switch {
		case isLeaving(state) || r.ended[id] || alive[id] == nil:
			// Until it has gone, a control-plane machine holds its etcd volumes.
			if v.role == manifest.RoleMaster {
				v.unsettled = append(v.unsettled, id+" has not gone yet")
			}
			continue
		case isStandby(state) && !v.dooms(id):
			continue
		case r.surged[id] || isDetaching(state):
			v.unsettled = append(v.unsettled, id+" is still being detached")
			continue
		case state != asgtypes.LifecycleStateInService:
			v.unsettled = append(v.unsettled, fmt.Sprintf("%s is %s", id, state))
			continue
		}
		weight, _ := strconv.Atoi(aws.ToString(member.WeightedCapacity))
		capacity += max(1, weight)
		m, err := r.examine(ctx, v.group, member, alive[id], nodes)
		switch {
		case err != nil:
			return err
		case v.dooms(id) && m.fault == "":
			v.sound = append(v.sound, m)
		case v.dooms(id):
			if v.broken = append(v.broken, m); mayRecover(m.node) {
				v.unsettled = append(v.unsettled, m.String()+" has only just stopped being Ready")
			}
		case m.fault == "":
			v.proven = true
		default:
			v.unsettled = append(v.unsettled, m.String()+" "+m.fault)
		}
	}
	if desired := int(aws.ToInt32(live.DesiredCapacity)); capacity < desired {
		v.unsettled = append(v.unsettled, fmt.Sprintf("%d of its desired capacity of %d is in service", capacity, desired))
	}
	// What is cordoned already goes first, so that a resumed roll finishes the drain that it began.
	rank := func(m machine) string { return strconv.FormatBool(m.node == nil || !m.node.Spec.Unschedulable) + m.id }
	slices.SortFunc(v.sound, func(a, b machine) int { return strings.Compare(rank(a), rank(b)) })
	return nil
}

func (r *roller) examine(ctx context.Context, g *group, member asgtypes.Instance, instance *ec2types.Instance, nodes *nodeIndex) (m machine, err error) {
	m = machine{id: *member.InstanceId, node: nodes.of(g, instance)}
	switch {
	case instance.State.Name != ec2types.InstanceStateNameRunning:
		m.fault = "is " + string(instance.State.Name)
	case strings.EqualFold(aws.ToString(member.HealthStatus), "Unhealthy"):
		m.fault = "fails its group's health check"
	case nodes == nil || !g.joins():
	case m.node == nil:
		m.fault = "has not joined the cluster"
	case !isReady(m.node):
		m.fault = "is not Ready"
	case g.isControlPlane():
		m.fault, err = r.staticPodFault(ctx, m.node)
	}
	return m, err
}

// seeOthers finds the doomed machines that are not members.
func (r *roller) seeOthers(ctx context.Context, v *view, live *asgtypes.AutoScalingGroup, alive instanceIndex, nodes *nodeIndex) error {
	members := lists.Index(live.Instances, func(i asgtypes.Instance) *string { return i.InstanceId })
	others := slices.DeleteFunc(slices.Sorted(maps.Keys(v.doomed)), func(id string) bool { return members[id] != nil || alive[id] == nil || r.ended[id] })
	var pool []string
	if len(others) > 0 && live.WarmPoolConfiguration != nil {
		var err error
		if pool, err = r.warmPool(ctx, v.group); err != nil {
			return err
		}
	}
	for _, id := range others {
		switch owner := ec2tasks.TagSet(alive[id].Tags)[ec2tasks.GroupNameTag]; {
		case slices.Contains(pool, id):
			v.warm = append(v.warm, id)
		case owner != "" && owner != v.awsName:
			// Someone has moved it to another group.
		case v.doomed[id] || r.surged[id] || isSurged(*alive[id]):
			v.detached = append(v.detached, machine{id: id, node: nodes.of(v.group, alive[id])})
		}
	}
	return nil
}

// obstacles lists what must clear before the first view's group may lose a machine. A broken machine that
// is to be replaced is none, or a bad image could never be rolled back; but etcd can spare only one member.
func obstacles(views []view) (list []string) {
	for i, v := range views {
		troubles := v.unsettled
		for j, m := range v.broken {
			if v.role == manifest.RoleMaster && (i > 0 || j > 0) {
				troubles = append(troubles, m.String()+" "+m.fault)
			}
		}
		list = append(list, lists.Map(troubles, func(text string) string { return v.name + ": " + text })...)
	}
	return list
}

// await waits until g, and the control plane on which it depends, are whole and healthy.
func (r *roller) await(ctx context.Context, g *group) (view, error) {
	groups := []*group{g}
	for _, other := range r.plan.groups {
		if other != g && other.isControlPlane() && g.joins() {
			groups = append(groups, other)
		}
	}
	var (
		views   []view
		waiting string
	)
	whole, err := cloud.Wait(ctx, r.ReadyTimeout, func() (_ bool, err error) {
		var list []string
		// The API server is away for as long as the only control-plane machine is.
		if views, err = r.look(ctx, groups); errors.Is(err, errKubernetes) {
			list = []string{err.Error()}
		} else if err != nil {
			return false, err
		} else if list = obstacles(views); list == nil {
			return true, nil
		}
		if text := summary(list); text != waiting {
			waiting = text
			r.say("waiting for %s", text)
		}
		return false, nil
	})
	switch {
	case err != nil:
		return view{}, err
	case !whole:
		return view{}, fmt.Errorf("not whole and healthy after %s (%s): mend that, or raise --ready-timeout", r.ReadyTimeout, waiting)
	}
	return views[0], nil
}

func summary(list []string) string {
	const most = 10
	if len(list) > most {
		list = append(list[:most:most], fmt.Sprintf("and %d more", len(list)-most))
	}
	return strings.Join(list, "; ")
}
