package forge

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/sentinel-gate/sentinel/internal/problem"
)

type graphQLVariables struct {
	Owner  string `json:"owner,omitempty"`
	Name   string `json:"name,omitempty"`
	Number int    `json:"number,omitempty"`
	After  string `json:"after,omitempty"`
	ID     string `json:"id,omitempty"`
}

type graphQLRequest struct {
	Query     string           `json:"query"`
	Variables graphQLVariables `json:"variables"`
}

// runGraphQL runs query and decodes its data field into data. GraphQL reports errors with HTTP status 200.
func (c *githubClient) runGraphQL(ctx context.Context, query string, variables graphQLVariables, data any) error {
	request, err := c.api.NewRequest(ctx, http.MethodPost, c.graphQLURL, graphQLRequest{Query: query, Variables: variables})
	if err != nil {
		return err
	}
	var response struct {
		Data   json.RawMessage
		Errors []struct{ Type, Message string }
	}
	if _, err := c.api.Do(request, &response); err != nil {
		return err
	}
	switch {
	case len(response.Errors) == 0:
		return json.Unmarshal(response.Data, data)
	case response.Errors[0].Type == "FORBIDDEN":
		return problem.Blockedf("%w: %s", ErrUnsupported, response.Errors[0].Message)
	}
	return problem.Blockedf("the forge returned a GraphQL error: %s", response.Errors[0].Message)
}

// connectionPage is one page of a GraphQL connection.
type connectionPage[T any] struct {
	Nodes    []T
	PageInfo struct {
		HasNextPage bool
		EndCursor   string
	}
}

// collectConnection returns the nodes of every page of field, which selects a GraphQL connection of pull.
func collectConnection[T any](ctx context.Context, c *githubClient, pull PullRequest, field string) ([]T, error) {
	query := fmt.Sprintf(`query($owner: String!, $name: String!, $number: Int!, $after: String) {
		repository(owner: $owner, name: $name) { pullRequest(number: $number) { list: %s } } }`, field)
	variables := graphQLVariables{Owner: c.owner, Name: c.repo, Number: pull.Number}
	return collectPages(func(page int) ([]T, int, error) {
		var data struct {
			Repository struct {
				PullRequest struct{ List *connectionPage[T] }
			}
		}
		if err := c.runGraphQL(ctx, query, variables, &data); err != nil {
			return nil, 0, err
		}
		connection := data.Repository.PullRequest.List
		if connection == nil {
			return nil, 0, errors.New("the forge's GraphQL response has no list field")
		}
		if !connection.PageInfo.HasNextPage {
			return connection.Nodes, 0, nil
		}
		variables.After = connection.PageInfo.EndCursor
		return connection.Nodes, page + 1, nil
	})
}
