package harness

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/fedauction/fedauction/controllers"
	"github.com/fedauction/fedauction/controllers/pods"
)

// Image is the image that the operator gives to pods.
const Image = "localhost/fedauction:test"

// Operator is one replica of the operator, under its own service account.
type Operator struct {
	// Options take effect at the next Start.
	Options controllers.Options
	// Config has the service account's token.
	Config *rest.Config

	cluster *Cluster
	api     line
	stop    func() error

	mu     sync.Mutex
	writes []Write
}

// Write is a request by which the operator changed something, or tried to.
type Write struct {
	Method, Path string
	Status       int
}

// NewOperator returns a replica that is not running yet.
func (c *Cluster) NewOperator() (*Operator, error) {
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: OperatorNamespace, Name: "fedauction-operator"}}
	token := new(authenticationv1.TokenRequest)
	if err := c.SubResource("token").Create(c.ctx, account, token); err != nil {
		return nil, err
	}
	o := &Operator{cluster: c, Config: rest.AnonymousClientConfig(c.Config), Options: controllers.Options{
		StartTime: 30 * time.Second,
		Namespace: OperatorNamespace, Image: pods.Image{Name: Image}, HealthAddress: "0", MetricsAddress: "0", Dial: c.Dial,
	}}
	o.Config.BearerToken = token.Status.Token
	return o, nil
}

// Start runs the operator, with nothing in memory from an earlier run.
func (o *Operator) Start() {
	config, options := rest.CopyConfig(o.Config), o.Options
	config.Dial = o.api.dial
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return recorder{o, next} })
	ctx, cancel := context.WithCancel(o.cluster.ctx)
	ended := make(chan error, 1)
	o.cluster.running.Go(func() {
		err := controllers.Run(ctx, config, options)
		if ctx.Err() == nil {
			o.cluster.log.Error(err, "The operator ended by itself")
		} else {
			err = nil
		}
		ended <- err
	})
	o.stop = sync.OnceValue(func() error {
		cancel()
		return <-ended
	})
}

// Stop returns once the operator has stopped, with its error if it had ended by itself.
func (o *Operator) Stop() error { return o.stop() }

// Restart stops the operator and starts it with another grace for aggregators, or 0 for the default.
func (o *Operator) Restart(grace time.Duration) error {
	err := o.Stop()
	o.Options.Grace = grace
	o.Start()
	return err
}

// CutAPI keeps the operator from the API server until RestoreAPI.
func (o *Operator) CutAPI() { o.api.set(true) }

// RestoreAPI ends an outage.
func (o *Operator) RestoreAPI() { o.api.set(false) }

// Writes returns the operator's writes so far.
func (o *Operator) Writes() []Write {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Clone(o.writes)
}

type recorder struct {
	operator *Operator
	next     http.RoundTripper
}

func (r recorder) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := r.next.RoundTrip(request)
	if err == nil && request.Method != http.MethodGet {
		r.operator.mu.Lock()
		defer r.operator.mu.Unlock()
		r.operator.writes = append(r.operator.writes, Write{request.Method, request.URL.Path, response.StatusCode})
	}
	return response, err
}
