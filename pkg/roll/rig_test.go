package roll_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	asgtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/smithy-go/middleware"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/upup/upup/internal/sandbox"
	"github.com/upup/upup/pkg/cloud"
	"github.com/upup/upup/pkg/engine"
	"github.com/upup/upup/pkg/machines"
	"github.com/upup/upup/pkg/manifest"
	"github.com/upup/upup/pkg/plan"
	"github.com/upup/upup/pkg/roll"
	"github.com/upup/upup/pkg/run"
	"github.com/upup/upup/pkg/tags"
	asgtasks "github.com/upup/upup/pkg/tasks/autoscaling"
	ec2tasks "github.com/upup/upup/pkg/tasks/ec2"
)

const (
	oldImage, newImage = "ami-0aaaaaaaaaaaaaaa1", "ami-0aaaaaaaaaaaaaaa2"
	// A machine launched from badImage never joins.
	badImage = "ami-0aaaaaaaaaaaaaaa3"

	// A machine is Pending for launching, and joins after booting.
	launching, booting = 30 * time.Second, 2 * time.Minute
)

var (
	nodesResource   = corev1.SchemeGroupVersion.WithResource("nodes")
	podsResource    = corev1.SchemeGroupVersion.WithResource("pods")
	budgetsResource = policyv1.SchemeGroupVersion.WithResource("poddisruptionbudgets")
)

// groups maps each group's name to the keys of its spec.
type groups map[string]string

func sized(role string, size int, more ...string) string {
	return strings.Join(append([]string{fmt.Sprintf("role: %s, minSize: %d, maxSize: %[2]d", role, size)}, more...), ", ")
}

// A rig is a cluster on the sandbox and on a fake API server, on a clock that skips every wait.
type rig struct {
	*testing.T
	account *sandbox.Account
	aws     *cloud.Clients
	kube    *fake.Clientset
	groups  groups
	cluster *manifest.Cluster
	state   string

	mu sync.Mutex
	// seen has the machines whose kubelets have registered.
	seen map[string]bool
	// around, if set, goes round every write that a roll makes to AWS or Kubernetes, the lock's aside.
	around func(action string, next func() error) error
}

func withRig(t *testing.T, specs groups, test func(*rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		r := &rig{T: t, account: sandbox.New(), groups: specs, seen: map[string]bool{}}
		r.aws = cloud.Connect(r.account.Config(), "us-east-1", false)
		r.serveKubernetes()
		r.apply(oldImage)
		time.Sleep(booting)
		r.kubelets()
		r.account.Intercept(func(call sandbox.Call, next func() error) error {
			if !call.Write || strings.HasPrefix(call.Action, "s3:") {
				return next()
			}
			return r.write(call.Action, next)
		})
		test(r)
	})
}

func (r *rig) write(action string, next func() error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.around == nil {
		return next()
	}
	return r.around(action, next)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func equal[T any](r *rig, what string, got, want T) {
	r.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		r.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func (r *rig) ok(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) says(err error, phrases ...string) {
	r.Helper()
	for _, phrase := range phrases {
		if err == nil || !strings.Contains(err.Error(), phrase) {
			r.Errorf("got the error %v, want one that says %q", err, phrase)
		}
	}
}

// edit gives the image to the named groups, or to all, in the manifest alone.
func (r *rig) edit(image string, names ...string) {
	var text, members strings.Builder
	for _, name := range slices.Sorted(maps.Keys(r.groups)) {
		own := oldImage
		if names == nil || slices.Contains(names, name) {
			own = image
		}
		fmt.Fprintf(&text, "---\n{apiVersion: kops.k8s.io/v1alpha2, kind: InstanceGroup, metadata: {name: %s}, spec: {image: %s, machineType: m6i.large, subnets: [a], %s}}\n", name, own, r.groups[name])
		if strings.Contains(r.groups[name], "Master") {
			fmt.Fprintf(&members, "{name: %s, instanceGroup: %[1]s},", name)
		}
	}
	etcd := ""
	if members.Len() > 0 {
		etcd = ", etcdClusters: [{name: main, etcdMembers: [" + members.String() + "]}]"
	}
	fmt.Fprintf(&text, "---\n{apiVersion: kops.k8s.io/v1alpha2, kind: Cluster, metadata: {name: c.example.com}, spec: {networkCIDR: 10.0.0.0/16, "+
		"subnets: [{name: a, zone: us-east-1a, type: Public, cidr: 10.0.0.0/20}]%s}}\n", etcd)
	r.cluster = must(must(manifest.Load([]string{"-"}, strings.NewReader(text.String()))).Pick(""))
}

func (r *rig) apply(image string, names ...string) {
	r.edit(image, names...)
	must(r.env().Update(r.Context(), r.cluster, run.UpdateOptions{Yes: true}))
}

func (r *rig) env() run.Env {
	config := r.account.Config()
	config.APIOptions = append(config.APIOptions, func(stack *middleware.Stack) error {
		return stack.Initialize.Add(middleware.InitializeMiddlewareFunc("slow groups", r.slowGroups), middleware.Before)
	})
	clients := cloud.Connect(config, "us-east-1", false)
	return run.Env{
		Connect: func(context.Context, string) (*cloud.Clients, error) { return clients, nil },
		State:   r.state, Applying: func(*plan.Plan) {}, Progress: func(int, int, engine.Change, error) {},
	}
}

// slowGroups shows a new member as Pending for a while, as AWS does and the sandbox does not.
func (r *rig) slowGroups(ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler) (middleware.InitializeOutput, middleware.Metadata, error) {
	out, metadata, err := next.HandleInitialize(ctx, in)
	listed, ok := out.Result.(*autoscaling.DescribeAutoScalingGroupsOutput)
	if !ok || err != nil {
		return out, metadata, err
	}
	instances := r.instances()
	for _, group := range listed.AutoScalingGroups {
		for i, member := range group.Instances {
			if instance := instances[*member.InstanceId]; instance != nil && time.Since(*instance.LaunchTime) < launching {
				group.Instances[i].LifecycleState = asgtypes.LifecycleStatePending
			}
		}
	}
	return out, metadata, nil
}

func (r *rig) options() run.RollOptions {
	return run.RollOptions{Yes: true, Kubernetes: func() (kubernetes.Interface, error) { return r.kube, nil }}
}

func (r *rig) roll(options run.RollOptions) (run.Rolled, error) {
	return r.env().Roll(r.Context(), r.cluster, options)
}

// instances has every machine that is not terminated.
func (r *rig) instances() map[string]*ec2types.Instance {
	live := map[string]*ec2types.Instance{}
	in := &ec2.DescribeInstancesInput{Filters: []ec2types.Filter{ec2tasks.Filter("instance-state-name", "running", "stopped")}}
	for _, reservation := range must(ec2tasks.Client(r.aws).DescribeInstances(context.Background(), in)).Reservations {
		live[*reservation.Instances[0].InstanceId] = &reservation.Instances[0]
	}
	return live
}

func groupOf(instance *ec2types.Instance) string {
	return ec2tasks.TagSet(instance.Tags)[tags.GroupKey]
}

// ids lists the machines of the named groups, or of all.
func (r *rig) ids(names ...string) (ids []string) {
	for id, instance := range r.instances() {
		if names == nil || slices.Contains(names, groupOf(instance)) {
			ids = append(ids, id)
		}
	}
	return sorted(ids)
}

func sorted(ids []string) []string { return slices.Sorted(slices.Values(ids)) }

// count returns how many machines of the groups are running, and how many of those have been up for the time.
func (r *rig) count(up time.Duration, names ...string) (running, working int) {
	for _, instance := range r.instances() {
		if slices.Contains(names, groupOf(instance)) && instance.State.Name == ec2types.InstanceStateNameRunning {
			if running++; time.Since(*instance.LaunchTime) >= up {
				working++
			}
		}
	}
	return running, working
}

func (r *rig) sizes() map[string][3]int32 {
	sizes := map[string][3]int32{}
	for _, g := range must(asgtasks.ListGroups(r.Context(), r.aws, &autoscaling.DescribeAutoScalingGroupsInput{})) {
		sizes[*g.AutoScalingGroupName] = [3]int32{*g.MinSize, *g.DesiredCapacity, *g.MaxSize}
	}
	return sizes
}

// kubelets registers a Ready node, with one pod, for each machine that has booted since the last call.
func (r *rig) kubelets() {
	for id, instance := range r.instances() {
		if r.seen[id] || *instance.ImageId == badImage || groupOf(instance) == "bastions" ||
			instance.State.Name != ec2types.InstanceStateNameRunning || time.Since(*instance.LaunchTime) < booting {
			continue
		}
		r.seen[id] = true
		r.ok(r.kube.Tracker().Add(&corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: id}, Spec: corev1.NodeSpec{ProviderID: "aws:///us-east-1a/" + id},
			Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
		}))
		r.ok(r.kube.Tracker().Add(&corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: "apps", Name: "on-" + id, Labels: map[string]string{"on": id}}, Spec: corev1.PodSpec{NodeName: id},
			Status: corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}},
		}))
	}
}

// serveKubernetes adds what the fake lacks: evictions, the selector for a node's pods, and kubelets.
func (r *rig) serveKubernetes() {
	r.kube = fake.NewSimpleClientset()
	tracker := r.kube.Tracker()
	r.kube.Resources = []*metav1.APIResourceList{{GroupVersion: "v1", APIResources: []metav1.APIResource{{Name: "pods/eviction", Kind: "Eviction", Group: "policy", Version: "v1"}}}}
	r.kube.PrependReactor("*", "nodes", func(action clienttesting.Action) (handled bool, object runtime.Object, err error) {
		if action.GetVerb() == "list" || action.GetVerb() == "get" {
			r.kubelets()
			return false, nil, nil
		}
		err = r.write("kubernetes:"+action.GetVerb(), func() (err error) {
			_, object, err = clienttesting.ObjectReaction(tracker)(action)
			return err
		})
		return true, object, err
	})
	r.kube.PrependReactor("list", "pods", func(action clienttesting.Action) (bool, runtime.Object, error) {
		node, _ := action.(clienttesting.ListAction).GetListRestrictions().Fields.RequiresExactMatch("spec.nodeName")
		list := must(tracker.List(podsResource, corev1.SchemeGroupVersion.WithKind("Pod"), action.GetNamespace())).(*corev1.PodList)
		list.Items = slices.DeleteFunc(list.Items, func(p corev1.Pod) bool { return p.Spec.NodeName != node })
		return true, list, nil
	})
	r.kube.PrependReactor("create", "pods", func(action clienttesting.Action) (bool, runtime.Object, error) {
		name := action.(clienttesting.CreateAction).GetObject().(*policyv1.Eviction).Name
		if _, err := tracker.Get(budgetsResource, "apps", "keep-"+name); err == nil {
			return true, nil, apierrors.NewTooManyRequests("the budget allows no disruption", 0)
		}
		return true, nil, r.write("kubernetes:evict", func() error { return tracker.Delete(podsResource, "apps", name) })
	})
}

// hold puts a machine's pod under a budget that allows nothing, and returns the function that lifts it.
func (r *rig) hold(id string) (lift func()) {
	r.ok(r.kube.Tracker().Add(&policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Namespace: "apps", Name: "keep-on-" + id},
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"on": id}}},
	}))
	return func() { r.ok(r.kube.Tracker().Delete(budgetsResource, "apps", "keep-on-"+id)) }
}

func (r *rig) editNode(id string, edit func(*corev1.Node)) {
	node := must(r.kube.Tracker().Get(nodesResource, "", id)).(*corev1.Node)
	edit(node)
	r.ok(r.kube.Tracker().Update(nodesResource, node, ""))
}

func notReady(node *corev1.Node) { node.Status.Conditions[0].Status = corev1.ConditionUnknown }

// marked lists the nodes that are cordoned, tainted or annotated.
func (r *rig) marked() (names []string) {
	for _, node := range must(r.kube.CoreV1().Nodes().List(r.Context(), metav1.ListOptions{})).Items {
		if node.Spec.Unschedulable || len(node.Spec.Taints)+len(node.Annotations) > 0 {
			names = append(names, node.Name)
		}
	}
	return sorted(names)
}

func (r *rig) hasPod(id string) bool {
	_, err := r.kube.Tracker().Get(podsResource, "apps", "on-"+id)
	return err == nil
}

// finished checks that nothing is stale, left over or marked, and that each machine that has gone was drained.
func (r *rig) finished() {
	r.Helper()
	instances := r.instances()
	for _, m := range must(r.env().Instances(r.Context(), r.cluster)) {
		if m.NeedsUpdate || m.State == machines.Detached || ec2tasks.TagSet(instances[m.ID].Tags)[roll.SurgeTag] != "" {
			r.Errorf("left over: %+v", m)
		}
	}
	for id := range r.seen {
		if instances[id] == nil && r.hasPod(id) {
			r.Errorf("%s was terminated undrained", id)
		}
	}
	equal(r, "marked nodes", r.marked(), nil)
}

// readOnly fails the test if f writes anything, the lock included.
func (r *rig) readOnly(f func()) {
	r.Helper()
	before := r.account.Writes()
	r.around = func(action string, _ func() error) error {
		r.Errorf("unwanted write: %s", action)
		return errors.New("unwanted")
	}
	f()
	r.around = nil
	equal(r, "writes", r.account.Writes()-before, 0)
}

// watch calls see after each write.
func (r *rig) watch(see func(action string)) {
	r.around = func(action string, next func() error) error {
		defer see(action)
		return next()
	}
}
