package main

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/upup/upup/internal/sandbox"
	"github.com/upup/upup/pkg/cloud"
	"github.com/upup/upup/pkg/run"
)

func (a *app) env() run.Env {
	env := run.Env{Connect: a.connect, State: a.stateLocation, Release: version(), Applying: a.showPlan, Progress: a.progress()}
	if a.picked != nil {
		return env.For(a.picked)
	}
	return env
}

// connect is the one place that chooses between AWS and the sandbox. Clusters of one region share its clients, and so its pacing.
func (a *app) connect(ctx context.Context, region string) (*cloud.Clients, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if err := a.configure(ctx, region); err != nil {
		return nil, err
	}
	if a.clients[region] == nil {
		a.clients[region] = cloud.Connect(*a.config, region, a.sandbox == nil)
	}
	return a.clients[region], nil
}

func (a *app) configure(ctx context.Context, region string) (err error) {
	if a.config != nil {
		return nil
	}
	var config aws.Config
	if a.sandboxDir == "" {
		config, err = cloud.LoadConfig(ctx, region)
	} else if a.sandbox, err = sandbox.Open(a.sandboxDir); err == nil {
		config = a.sandbox.Config()
	}
	if err == nil {
		a.config, a.clients = &config, map[string]*cloud.Clients{}
	}
	return err
}

func (a *app) close() error {
	if a.sandbox == nil {
		return nil
	}
	return a.sandbox.Close()
}
