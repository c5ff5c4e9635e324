package roll

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
)

// Connect reads a kubeconfig as kubectl does. An empty path or context name is the default one.
func Connect(path, contextName string) (kubernetes.Interface, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.MigrationRules = path, nil
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: contextName}).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no kubeconfig names a cluster: pass --kubeconfig, or use --cloudonly to replace machines without draining them")
	} else if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	// A drain asks after each of its pods every second.
	config.QPS, config.Burst, config.Timeout, config.UserAgent = 100, 200, time.Minute, "upup"
	return kubernetes.NewForConfig(config)
}

// errKubernetes marks a read that failed, and may work in a moment.
var errKubernetes = errors.New("reading Kubernetes")

// A nodeIndex is the nodes at one moment. A nil one has none.
type nodeIndex struct {
	all        []corev1.Node
	byInstance map[string]*corev1.Node
	// byAddress has the nodes that lack a providerID.
	byAddress map[string]*corev1.Node
}

func (r *roller) listNodes(ctx context.Context) (*nodeIndex, error) {
	list, err := r.Kubernetes.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errKubernetes, err)
	}
	index := &nodeIndex{all: list.Items, byInstance: map[string]*corev1.Node{}, byAddress: map[string]*corev1.Node{}}
	for i := range list.Items {
		node := &list.Items[i]
		if id := node.Spec.ProviderID; id != "" {
			// A machine that has changed its name leaves a dead node behind.
			if id = id[strings.LastIndex(id, "/")+1:]; index.byInstance[id] == nil || isReady(node) {
				index.byInstance[id] = node
			}
			continue
		}
		index.byAddress[node.Name] = node
		for _, address := range node.Status.Addresses {
			index.byAddress[address.Address] = node
		}
	}
	delete(index.byAddress, "")
	return index, nil
}

// of returns a machine's node, or nil. A node that has no providerID yet can have pods, and must not pass for a machine that never joined.
func (n *nodeIndex) of(g *group, instance *ec2types.Instance) *corev1.Node {
	if n == nil || !g.joins() {
		return nil
	}
	node := n.byInstance[*instance.InstanceId]
	for _, address := range []*string{instance.InstanceId, instance.PrivateDnsName, instance.PrivateIpAddress} {
		if node == nil {
			node = n.byAddress[aws.ToString(address)]
		}
	}
	return node
}

// checkOurs wants one node that is a machine of the fleet. Others may be Karpenter's, or a managed group's.
func (n *nodeIndex) checkOurs(fleet map[string]bool) error {
	for id := range fleet {
		if n.byInstance[id] != nil {
			return nil
		}
	}
	if len(fleet) == 0 {
		return nil
	}
	return fmt.Errorf("the kubeconfig is not this cluster's: none of its %d nodes has the providerID of one of the cluster's %d machines: "+
		"choose another with --kubeconfig or --context, or use --cloudonly if no machine has joined", len(n.all), len(fleet))
}

func isReady(node *corev1.Node) bool {
	holds := func(condition corev1.NodeConditionType) bool {
		return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Type == condition && c.Status == corev1.ConditionTrue })
	}
	return holds(corev1.NodeReady) && !holds(corev1.NodeNetworkUnavailable)
}

// recovery is how long a node is given to be Ready again. All of them lapse for a moment when an API server has been away.
const recovery = time.Minute

func mayRecover(node *corev1.Node) bool {
	return node != nil && slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status != corev1.ConditionTrue && time.Since(c.LastTransitionTime.Time) < recovery
	})
}

func isPodReady(pod corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue })
}

// staticPodFault looks past a control-plane node's own condition, which is Ready even while its etcd is down.
func (r *roller) staticPodFault(ctx context.Context, node *corev1.Node) (string, error) {
	pods, err := r.Kubernetes.CoreV1().Pods(metav1.NamespaceSystem).List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=" + node.Name})
	if err != nil {
		return "", fmt.Errorf("%w: %w", errKubernetes, err)
	}
	for _, pod := range pods.Items {
		if _, static := pod.Annotations[corev1.MirrorPodAnnotationKey]; static && !isPodReady(pod) && pod.Status.Phase != corev1.PodSucceeded {
			return "has the static pod " + pod.Name + ", which is not Ready", nil
		}
	}
	return "", nil
}
