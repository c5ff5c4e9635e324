package roll

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/kubectl/pkg/drain"

	"github.com/upup/upup/internal/lists"
	"github.com/upup/upup/pkg/cloud"
)

const (
	evictionRetry = 2 * time.Second
	drainAttempts = 3
	// deadKubeletSeconds is how long past its grace period a pod is waited for on a node that cannot confirm its end.
	deadKubeletSeconds = 1
)

// drainer evicts all but static pods and DaemonSets'. Bare pods and emptyDir data would not outlive the machine anyway.
func (r *roller) drainer(ctx context.Context, node *corev1.Node) *drain.Helper {
	helper := &drain.Helper{
		Ctx: ctx, Client: r.Kubernetes, Out: io.Discard, ErrOut: io.Discard,
		Force: true, IgnoreAllDaemonSets: true, DeleteEmptyDirData: true, GracePeriodSeconds: -1, EvictErrorRetryDelay: evictionRetry,
		// Asking a held context for its error ends it if the lease has lapsed, which the helper sees before it evicts.
		OnPodDeletionOrEvictionStarted: func(*corev1.Pod, bool) { _ = ctx.Err() },
	}
	if !isReady(node) {
		helper.SkipWaitForDeleteTimeoutSeconds = deadKubeletSeconds
	}
	return helper
}

// drainAll cordons every node before it drains any, so that no pod moves from one to another.
func (r *roller) drainAll(ctx context.Context, g *group, batch []machine) error {
	for _, m := range batch {
		if err := r.setMark(ctx, g, m, cordoned); err != nil {
			return err
		}
	}
	errs := make([]error, len(batch))
	var drains sync.WaitGroup
	for i, m := range batch {
		r.say("%s: draining %s", g.name, m)
		drains.Go(func() { errs[i] = r.drain(ctx, m) })
	}
	drains.Wait()
	return errors.Join(errs...)
}

func (r *roller) drain(ctx context.Context, m machine) error {
	helper, deadline := r.drainer(ctx, m.node), time.Now().Add(r.DrainTimeout)
	var err error
	// The helper gives up at any error but a budget's, and an API server that is being replaced gives some.
	for attempt := 1; attempt <= drainAttempts; attempt++ {
		if helper.Timeout = time.Until(deadline); helper.Timeout <= 0 && attempt > 1 {
			break
		}
		if err = drain.RunNodeDrain(helper, m.node.Name); err == nil {
			return nil
		}
		if err := cloud.Sleep(ctx, min(evictionRetry, time.Until(deadline))); err != nil {
			return err
		}
	}
	if time.Now().Before(deadline) {
		return fmt.Errorf("draining %s: %w", m, err)
	}
	pods, listErr := r.podsOn(ctx, m)
	if listErr != nil || len(pods) == 0 {
		return fmt.Errorf("%s was not drained within %s: %w", m, r.DrainTimeout, errors.Join(err, listErr))
	}
	return r.stuck(m, pods)
}

// A pod is one that a drain would evict, with the budgets that cover it and allow no disruption.
type pod struct {
	corev1.Pod
	spent []string
}

func (p pod) String() string {
	name := "pod " + p.Namespace + "/" + p.Name
	switch {
	case p.DeletionTimestamp != nil:
		return name + " is still terminating"
	case p.spent != nil:
		return name + " is held by the PodDisruptionBudget " + strings.Join(p.spent, " and ") + ", which allows no disruption"
	}
	return name + " was not evicted"
}

// isHeld is true only where an eviction is sure to be refused: a budget may let a pod go that is not Ready.
func (p pod) isHeld() bool { return p.spent != nil && p.DeletionTimestamp == nil && isPodReady(p.Pod) }

func (r *roller) stuck(m machine, pods []pod) error {
	return fmt.Errorf("%s could not be drained within %s, and was not terminated: %s: let those pods go, or raise --drain-timeout",
		m, r.DrainTimeout, summary(lists.Map(pods, pod.String)))
}

func (r *roller) podsOn(ctx context.Context, m machine) ([]pod, error) {
	list, errs := r.drainer(ctx, m.node).GetPodsForDeletion(m.node.Name)
	if errs != nil {
		return nil, fmt.Errorf("listing the pods of %s: %w", m, errors.Join(errs...))
	}
	budgets, err := r.Kubernetes.PolicyV1().PodDisruptionBudgets(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("listing the disruption budgets: %w", err)
	}
	spent := slices.DeleteFunc(budgets.Items, func(b policyv1.PodDisruptionBudget) bool { return b.Status.DisruptionsAllowed > 0 })
	return lists.Map(list.Pods(), func(p corev1.Pod) pod {
		found := pod{Pod: p}
		for _, budget := range spent {
			selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
			if err == nil && budget.Namespace == p.Namespace && selector.Matches(labels.Set(p.Labels)) {
				found.spent = append(found.spent, budget.Name)
			}
		}
		return found
	}), nil
}

// awaitBudgets waits until each machine's drain could begin. A node with a pod that is held
// is cordoned meanwhile, since that is the sign at which some operators move their pod.
func (r *roller) awaitBudgets(ctx context.Context, g *group, machines []machine) error {
	for _, m := range machines {
		var held []pod
		waiting := false
		free, err := cloud.Wait(ctx, r.DrainTimeout, func() (bool, error) {
			pods, err := r.podsOn(ctx, m)
			if held = slices.DeleteFunc(pods, func(p pod) bool { return !p.isHeld() }); len(held) == 0 || waiting {
				return len(held) == 0, err
			}
			waiting = true
			r.say("%s: waiting to drain %s: %s", g.name, m, summary(lists.Map(held, pod.String)))
			return false, r.setMark(ctx, g, m, cordoned)
		})
		if err != nil {
			return err
		}
		if !free {
			return r.stuck(m, held)
		}
	}
	return nil
}
