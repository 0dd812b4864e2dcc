package scripttest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/rogpeppe/go-internal/testscript"
)

// mcpClientKey is the key of the *mcpClient in a scenario's values.
type mcpClientKey struct{}

// mcpClient is a client of `sentinel mcp` whose session lasts until the scenario ends.
type mcpClient struct {
	env             *testscript.Env
	session         *mcp.ClientSession
	toolListChanged chan struct{}
}

func runMCPCommand(ts *testscript.TestScript, negated bool, args []string) {
	const synopsis = "mcp start [OPTION...] | list | call TOOL [JSON] | read URI | notified"
	c, _ := ts.Value(mcpClientKey{}).(*mcpClient)
	checkUsage(ts, len(args) == 0 || (c.session == nil) != (args[0] == "start"), synopsis)
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	defer cancel()
	action, args := args[0], args[1:]
	switch {
	case action == "start":
		c.startServer(ts, args)
	case action == "list":
		for tool, err := range c.session.Tools(ctx, nil) {
			ts.Check(err)
			fmt.Fprintln(ts.Stdout(), tool.Name)
		}
	case action == "call" && len(args) > 0:
		result, err := c.session.CallTool(ctx, &mcp.CallToolParams{Name: args[0], Arguments: json.RawMessage(append(args, "{}")[1])})
		ts.Check(err)
		if content, ok := result.Content[0].(*mcp.TextContent); ok {
			fmt.Fprintln(ts.Stdout(), content.Text)
		}
		if result.IsError {
			err = errors.New("the tool returned an error")
		}
		checkResult(ts, negated, err)
	case action == "read" && len(args) == 1:
		result, err := c.session.ReadResource(ctx, &mcp.ReadResourceParams{URI: args[0]})
		ts.Check(err)
		_, _ = io.WriteString(ts.Stdout(), result.Contents[0].Text)
	case action == "notified":
		select {
		case <-c.toolListChanged:
		case <-ctx.Done():
			ts.Fatalf("the list of tools did not change")
		}
	default:
		checkUsage(ts, true, synopsis)
	}
}

func (c *mcpClient) startServer(ts *testscript.TestScript, options []string) {
	server := exec.Command("sentinel", append([]string{"mcp"}, options...)...)
	server.Dir = ts.MkAbs(".")
	server.Env = append(c.env.Vars, "PWD="+server.Dir)
	c.toolListChanged = make(chan struct{}, 100)
	client := mcp.NewClient(&mcp.Implementation{Name: "scenario", Version: "1"}, &mcp.ClientOptions{
		ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) { c.toolListChanged <- struct{}{} },
	})
	var err error
	c.session, err = client.Connect(context.Background(), &mcp.CommandTransport{Command: server}, nil)
	ts.Check(err)
	ts.Defer(func() { _ = c.session.Close() })
}
