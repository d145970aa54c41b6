package status

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fedauction/fedauction/api/v1alpha1"
)

func TestHindered(t *testing.T) {
	working, done := Working(v1alpha1.JobTraining, "Training", ""), Done(v1alpha1.JobSucceeded, "Succeeded", "")
	invalid := fmt.Errorf("running: %w", apierrors.NewInvalid(schema.GroupKind{Kind: "StatefulSet"}, "a", nil))
	for _, c := range []struct {
		verdict           Verdict
		err               error
		condition, reason string
	}{
		{working, nil, v1alpha1.ConditionReconciling, "Training"},
		{working, errors.New("quota exceeded"), v1alpha1.ConditionReconciling, "Retrying"},
		{working, errors.Join(nil, invalid), v1alpha1.ConditionStalled, "InvalidSpec"},
		{done, invalid, v1alpha1.ConditionReady, "Succeeded"},
	} {
		if got := c.verdict.Hindered(c.err); got.Condition != c.condition || got.Reason != c.reason {
			t.Errorf("%s with %v: got %+v, want %s for %s", c.verdict.State, c.err, got, c.condition, c.reason)
		}
	}
}

func TestSetLeavesOneTrueConditionWithAMessageThatAnEventHolds(t *testing.T) {
	const eventLimit = 1024
	var summary v1alpha1.Summary
	for generation, verdict := range []Verdict{
		Working(v1alpha1.JobTraining, "Training", "a%s", strings.Repeat("ε", maxMessage)),
		Stalled(v1alpha1.JobFailed, "Failed", "\xff"),
		Done(v1alpha1.JobSucceeded, "Succeeded", "done"),
	} {
		if verdict.Set(&summary, int64(generation)); len(summary.Conditions) != 3 || summary.ObservedGeneration != int64(generation) {
			t.Fatalf("%s gives %+v", verdict.State, summary)
		}
		for _, condition := range summary.Conditions {
			if (condition.Status == metav1.ConditionTrue) != (condition.Type == verdict.Condition) || condition.Reason != verdict.Reason ||
				len(condition.Message) > eventLimit || !utf8.ValidString(condition.Message) {
				t.Errorf("%s gives %+v", verdict.State, condition)
			}
		}
	}
}
