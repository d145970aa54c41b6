// Package status writes the statuses of all kinds in the way that kstatus reads them.
package status

import (
	"context"
	"fmt"
	"math"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fedauction/fedauction/api/v1alpha1"
	"github.com/fedauction/fedauction/internal/market"
)

// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create;patch

// maxMessage keeps a message within what an event holds.
const maxMessage = 1000

// Verdict is what a resource is doing, and why.
type Verdict struct {
	State v1alpha1.State
	// Condition is the one of Ready, Reconciling and Stalled that is true.
	Condition string
	Reason    string
	Message   string
}

// Working is the verdict on a resource that is making progress or waiting.
func Working(state v1alpha1.State, reason, format string, args ...any) Verdict {
	return Verdict{state, v1alpha1.ConditionReconciling, reason, fmt.Sprintf(format, args...)}
}

// Done is the verdict on a resource that has reached a good end.
func Done(state v1alpha1.State, reason, format string, args ...any) Verdict {
	return Verdict{state, v1alpha1.ConditionReady, reason, fmt.Sprintf(format, args...)}
}

// Stalled is the verdict on a resource that cannot go on without its owner.
func Stalled(state v1alpha1.State, reason, format string, args ...any) Verdict {
	return Verdict{state, v1alpha1.ConditionStalled, reason, fmt.Sprintf(format, args...)}
}

// Hindered adds an error that the controller met while acting on a verdict. The API server's
// finding that a child is invalid will not pass by itself.
func (v Verdict) Hindered(err error) Verdict {
	switch {
	case err == nil || v.Condition != v1alpha1.ConditionReconciling:
		return v
	case apierrors.IsInvalid(err):
		return Stalled(v1alpha1.StateBlocked, "InvalidSpec", "%v", err)
	}
	return Working(v.State, "Retrying", "%v", err)
}

// Set writes the verdict into a summary. All three conditions carry its reason and message, so that
// whichever one a tool shows explains the state.
func (v Verdict) Set(summary *v1alpha1.Summary, generation int64) {
	summary.State, summary.ObservedGeneration = v.State, generation
	for _, kind := range []string{v1alpha1.ConditionReady, v1alpha1.ConditionReconciling, v1alpha1.ConditionStalled} {
		condition := metav1.Condition{
			Type: kind, Status: metav1.ConditionFalse, Reason: v.Reason, Message: v.shortMessage(), ObservedGeneration: generation,
		}
		if kind == v.Condition {
			condition.Status = metav1.ConditionTrue
		}
		meta.SetStatusCondition(&summary.Conditions, condition)
	}
}

func (v Verdict) shortMessage() string {
	if len(v.Message) <= maxMessage {
		return strings.ToValidUTF8(v.Message, "")
	}
	return strings.ToValidUTF8(v.Message[:maxMessage], "") + "…"
}

// Writer writes statuses, and an event when a state changes.
type Writer struct {
	Client client.Client
	Events events.EventRecorder
}

// Write stores object, of which summary is a part, with the verdict, unless that leaves it equal to
// before. A quiet object gets no event.
func (w Writer) Write(ctx context.Context, before, object client.Object, summary *v1alpha1.Summary, v Verdict, quiet bool) error {
	changed := summary.State != v.State
	v.Set(summary, object.GetGeneration())
	if equality.Semantic.DeepEqual(before, object) {
		return nil
	}
	if err := w.Client.Status().Update(ctx, object); apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return nil // The newer version is on its way through the watch.
	} else if err != nil {
		return fmt.Errorf("writing status: %w", err)
	}
	if changed && !quiet {
		kind := corev1.EventTypeNormal
		if v.Condition == v1alpha1.ConditionStalled {
			kind = corev1.EventTypeWarning
		}
		w.Events.Eventf(object, nil, kind, v.Reason, string(v.State), "%s", v.shortMessage())
	}
	return nil
}

// Contract shows a contract.
func Contract(c market.Contract) v1alpha1.Contract {
	return v1alpha1.Contract{
		Samples: int32(c.Samples), Epsilon: c.Epsilon, Payment: c.Payment.Float(), AgreedEpsilon: c.AgreedEpsilon, Bonus: c.Bonus.Float(),
	}
}

// Figure rounds a measurement to the four decimals that suit a table.
func Figure(value float64) float64 {
	if math.Abs(value) > 1e11 {
		return value
	}
	return math.Round(value*1e4) / 1e4
}
