package roll

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	asgtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"

	"github.com/upup/upup/internal/lists"
	"github.com/upup/upup/pkg/cloud"
)

// What a roll puts on a node. Each annotation is written with the change that it records.
const (
	// ClaimAnnotation is GROUP/INSTANCE, on a node whose machine is to be replaced.
	ClaimAnnotation = "upup/replacing"
	// CordonAnnotation tells the roll's cordon from anyone else's.
	CordonAnnotation = "upup/cordoned"
	// Taint steers evicted pods away from the nodes that go next. The key is the one that kops uses.
	Taint = "kops.k8s.io/scheduled-for-update"
)

// A mark is how far a roll has got with a node.
type mark int

const (
	released mark = iota
	tainted
	cordoned
)

// A nodePatch is a JSON merge patch, in which a null removes. Its version guards the list of taints, which it replaces.
type nodePatch struct {
	Metadata struct {
		ResourceVersion string             `json:"resourceVersion,omitempty"`
		Annotations     map[string]*string `json:"annotations"`
	} `json:"metadata"`
	Spec struct {
		Taints        []corev1.Taint `json:"taints"`
		Unschedulable bool           `json:"unschedulable"`
	} `json:"spec"`
}

func patchFor(node *corev1.Node, claim string, to mark) (p nodePatch) {
	theirs := node.Spec.Unschedulable && node.Annotations[CordonAnnotation] == ""
	p.Metadata.ResourceVersion = node.ResourceVersion
	p.Metadata.Annotations = map[string]*string{ClaimAnnotation: nil, CordonAnnotation: nil}
	p.Spec.Taints = slices.DeleteFunc(slices.Clone(node.Spec.Taints), func(t corev1.Taint) bool { return t.Key == Taint })
	p.Spec.Unschedulable = theirs || to == cordoned
	if to != released {
		p.Metadata.Annotations[ClaimAnnotation] = &claim
		p.Spec.Taints = append(p.Spec.Taints, corev1.Taint{Key: Taint, Effect: corev1.TaintEffectPreferNoSchedule})
	}
	if to == cordoned && !theirs {
		p.Metadata.Annotations[CordonAnnotation] = new("true")
	}
	return p
}

// setMark patches a node, unless it has gone.
func (r *roller) setMark(ctx context.Context, g *group, m machine, to mark) error {
	nodes := r.Kubernetes.CoreV1().Nodes()
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		node, err := nodes.Get(ctx, m.node.Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		patch, err := json.Marshal(patchFor(node, g.awsName+"/"+m.id, to))
		if err != nil {
			return err
		}
		return write(ctx, func() error {
			return cloud.Err(nodes.Patch(ctx, node.Name, types.MergePatchType, patch, metav1.PatchOptions{}))
		})
	})
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("%s the node %s: %w", [...]string{released: "releasing", tainted: "tainting", cordoned: "cordoning"}[to], m.node.Name, err)
	}
	return nil
}

// claim taints the nodes that have no mark yet.
func (r *roller) claim(ctx context.Context, g *group, machines []machine) error {
	for _, m := range joined(machines) {
		if m.node.Annotations[ClaimAnnotation] != "" {
			continue
		}
		if err := r.setMark(ctx, g, m, tainted); err != nil {
			return err
		}
	}
	return nil
}

// claims lists the marked nodes of each chosen group.
func (r *roller) claims(nodes *nodeIndex) map[*group][]machine {
	claims := map[*group][]machine{}
	for i, node := range nodes.all {
		name, id, ok := strings.Cut(node.Annotations[ClaimAnnotation], "/")
		if !ok {
			continue
		}
		if j := slices.IndexFunc(r.plan.groups, func(g *group) bool { return g.chosen && g.awsName == name }); j >= 0 {
			claims[r.plan.groups[j]] = append(claims[r.plan.groups[j]], machine{id: id, node: &nodes.all[i]})
		}
	}
	return claims
}

// tidy deletes the marked nodes whose machines have gone, and releases those that are no longer to be replaced.
// When the roll is over it releases the rest too, whichever run marked them.
func (r *roller) tidy(ctx context.Context, over bool) error {
	if r.Kubernetes == nil {
		return nil
	}
	nodes, err := r.listNodes(ctx)
	if err != nil {
		return err
	}
	var errs []error
	for g, machines := range r.claims(nodes) {
		live, liveErr := r.scalingGroups(ctx, g)
		alive, aliveErr := r.instances(ctx, lists.Map(machines, func(m machine) string { return m.id }))
		if err := errors.Join(liveErr, aliveErr); err != nil {
			return err
		}
		members := lists.Index(live[g.awsName].Instances, func(i asgtypes.Instance) *string { return i.InstanceId })
		for _, m := range machines {
			switch {
			case r.ended[m.id] || alive[m.id] == nil || members[m.id] != nil && isLeaving(members[m.id].LifecycleState):
				errs = append(errs, r.deleteNode(ctx, m.node))
			case !g.dooms(m.id) || over && !g.keeps:
				errs = append(errs, r.setMark(ctx, g, m, released))
			case g.keeps && m.node.Annotations[CordonAnnotation] != "":
				errs = append(errs, r.setMark(ctx, g, m, tainted))
			}
		}
	}
	return errors.Join(errs...)
}

// deleteNode does what a cloud controller would, in a cluster that may have none. It spares a new node of the same name.
func (r *roller) deleteNode(ctx context.Context, node *corev1.Node) error {
	err := write(ctx, func() error {
		return r.Kubernetes.CoreV1().Nodes().Delete(ctx, node.Name, *metav1.NewPreconditionDeleteOptions(string(node.UID)))
	})
	if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
		return fmt.Errorf("deleting the node %s: %w", node.Name, err)
	}
	return nil
}
