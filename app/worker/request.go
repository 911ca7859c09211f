package worker

import (
	"context"

	"certus/config"
	"certus/engine"
	"certus/engine/change"
	"certus/engine/record"
	"certus/scm"
)

// newRequest fills in what the pull request and the operator's file decide.
func newRequest(settings *config.Server, pr scm.PullRequest) engine.Request {
	request := engine.Request{
		Repository: FullName(pr, pr.Repository), Head: pr.Head, PolicyDefaults: settings.PolicyDefaults,
		PullRequest: record.PullRequest{Number: pr.Number, URL: pr.URL, Title: pr.Title, Body: pr.Body, Author: pr.Author.Login, Labels: pr.Labels},
	}
	request.Variables, request.Secrets = settings.Supplies(request.Repository)
	if pr.Fork != nil {
		request.Fork, request.Secrets = FullName(pr, *pr.Fork), nil
	}
	if pr.Group != nil {
		request.Base = pr.Group.Base
	}
	return request
}

// survey is what a worker needs to know of a change before the engine has it.
// A file that cannot be read counts as absent: the engine says what is wrong.
type survey struct {
	enrolled bool
	policy   config.Policy
	demand   demand
}

func surveyChange(ctx context.Context, dir, target, head string, policyDefaults []byte) (s survey, err error) {
	repo, err := change.Open(ctx, dir)
	if err != nil {
		return s, err
	}
	defer repo.Close()
	targetTree, err := repo.Tree(ctx, target)
	if err != nil {
		return s, err
	}
	envTree, err := repo.Tree(ctx, head)
	if err != nil {
		return s, err
	}
	if !envTree.Has(config.EnvPath) {
		envTree = targetTree
	}
	s.enrolled = targetTree.Has(config.EnvPath)
	text, _ := targetTree.Read(config.PolicyPath)
	s.policy, _ = config.ParsePolicy(policyDefaults, config.PolicyPath, text)
	text, _ = envTree.Read(config.EnvPath)
	if env, err := config.ParseEnv(config.EnvPath, text); err == nil {
		s.demand = demand{cpus: twins * env.Resources.CPUs, memory: twins * int64(env.Resources.Memory)}
	}
	return s, nil
}

// labels lists those that the policy's rules read.
func (s survey) labels() (labels []string) {
	for _, rule := range s.policy.Rules {
		if rule.When.Label != "" {
			labels = append(labels, rule.When.Label)
		}
	}
	return labels
}
