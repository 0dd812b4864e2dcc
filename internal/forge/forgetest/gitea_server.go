package forgetest

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"time"

	"code.gitea.io/sdk/gitea"
)

const giteaConfigTemplate = `RUN_MODE = prod
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = %[1]d
ROOT_URL = http://127.0.0.1:%[1]d/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[api]
MAX_RESPONSE_ITEMS = %[2]d
[cron]
ENABLED = false
[cron.update_checker]
ENABLED = false
[picture]
DISABLE_GRAVATAR = true
[actions]
ENABLED = false
[indexer]
ISSUE_INDEXER_TYPE = db
[queue]
TYPE = immediate
[git.config]
core.fsync = none
[log]
LEVEL = error
`

// giteaServer is one Gitea process, which concurrent tests share.
type giteaServer struct {
	baseURL, workDirectory, password string
	tokens                           map[string]string // by login
	process                          *exec.Cmd
	exited                           chan struct{} // closed when process has exited
	referenceCount                   int
}

var sharedGitea struct {
	sync.Mutex
	server *giteaServer
}

// acquireGiteaServer returns the shared server, and starts it if necessary. It stops when the last test that uses it ends.
func acquireGiteaServer(t T) *giteaServer {
	program, err := exec.LookPath("gitea")
	if err != nil && os.Getenv("CI") == "" {
		t.Skip("gitea is not on PATH; conda-forge has it")
	}
	requireNoError(t, err)
	sharedGitea.Lock()
	defer sharedGitea.Unlock()
	if sharedGitea.server == nil {
		server := &giteaServer{password: rand.Text(), tokens: map[string]string{}}
		if err := server.start(program); err != nil {
			server.stop()
			t.Fatalf("Gitea did not start: %v", err)
		}
		sharedGitea.server = server
	}
	server := sharedGitea.server
	server.referenceCount++
	t.Cleanup(func() {
		sharedGitea.Lock()
		defer sharedGitea.Unlock()
		server.referenceCount--
		if server.referenceCount == 0 {
			server.stop()
			sharedGitea.server = nil
		}
	})
	return server
}

// installProgram links or copies program into directory, where an unprivileged user can execute it, and returns the new path.
func installProgram(program, directory string) (string, error) {
	installedPath := filepath.Join(directory, filepath.Base(program))
	resolvedPath, err := filepath.EvalSymlinks(program)
	if err != nil {
		return "", err
	}
	if os.Link(resolvedPath, installedPath) == nil {
		return installedPath, nil
	}
	content, err := os.ReadFile(program)
	if err != nil {
		return "", err
	}
	return installedPath, os.WriteFile(installedPath, content, 0o755)
}

func (s *giteaServer) start(program string) error {
	workDirectory, err := os.MkdirTemp("", "gitea-")
	if err != nil {
		return err
	}
	s.workDirectory = workDirectory
	if err := chownToServerUser(workDirectory); err != nil {
		return err
	}
	program, err = installProgram(program, workDirectory)
	if err != nil {
		return err
	}
	// The listener reserves a free port until the server starts.
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	port := listener.Addr().(*net.TCPAddr).Port
	s.baseURL = fmt.Sprintf("http://127.0.0.1:%d", port)
	if err := errors.Join(s.initializeInstance(program, port), listener.Close()); err != nil {
		return err
	}
	var log bytes.Buffer
	process := s.newCommand(program, "web")
	process.Stdout = &log
	process.Stderr = &log
	process.WaitDelay = time.Second
	if err := process.Start(); err != nil {
		return err
	}
	s.process = process
	s.exited = make(chan struct{})
	go func() {
		_ = process.Wait() // stop kills it
		close(s.exited)
	}()
	const startupTimeout = 3 * time.Minute
	for deadline := time.After(startupTimeout); !s.isReady(); {
		select {
		case <-s.exited:
			return errors.New(log.String())
		case <-deadline:
			return fmt.Errorf("no response within %s", startupTimeout)
		case <-time.After(50 * time.Millisecond):
		}
	}
	return s.createUsers()
}

// initializeInstance writes the configuration, and creates the database and the administrator.
func (s *giteaServer) initializeInstance(program string, port int) error {
	if err := os.WriteFile(s.configPath(), fmt.Appendf(nil, giteaConfigTemplate, port, pageSize), 0o600); err != nil {
		return err
	}
	if err := chownToServerUser(s.configPath()); err != nil {
		return err
	}
	for _, args := range [][]string{
		{"migrate"},
		{"admin", "user", "create", "--admin", "--username", adminLogin, "--email", adminLogin + "@example.com", "--password", s.password},
	} {
		if output, err := s.newCommand(program, args...).CombinedOutput(); err != nil {
			return fmt.Errorf("gitea %s: %w: %s", args[0], err, output)
		}
	}
	return nil
}

func (s *giteaServer) configPath() string { return filepath.Join(s.workDirectory, "app.ini") }

func (s *giteaServer) newCommand(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, append(args, "--work-path", s.workDirectory, "--config", s.configPath())...)
	cmd.Dir = s.workDirectory
	cmd.SysProcAttr = newServerProcessAttributes()
	cmd.Env = []string{"HOME=" + s.workDirectory, "USER=git", "PATH=" + os.Getenv("PATH")}
	return cmd
}

func (s *giteaServer) isReady() bool {
	response, err := http.Get(s.baseURL + "/api/v1/version")
	return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
}

func (s *giteaServer) newClient(credentials gitea.ClientOption) *gitea.Client {
	client, _ := gitea.NewClient(s.baseURL, credentials, gitea.SetGiteaVersion("")) // these options return no error
	return client
}

func (s *giteaServer) newTokenClient(login string) *gitea.Client {
	return s.newClient(gitea.SetToken(s.tokens[login]))
}

// createUsers creates each account other than the administrator's, and a token for every account.
func (s *giteaServer) createUsers() error {
	for _, login := range logins {
		scopes := []gitea.AccessTokenScope{"all"}
		if login != adminLogin {
			scopes = []gitea.AccessTokenScope{"write:repository", "write:issue", "read:user"}
			user := gitea.CreateUserOption{Username: login, Email: login + "@example.com", Password: s.password, MustChangePassword: new(false)}
			if _, _, err := s.newTokenClient(adminLogin).AdminCreateUser(user); err != nil {
				return err
			}
		}
		client := s.newClient(gitea.SetBasicAuth(login, s.password))
		token, _, err := client.CreateAccessToken(gitea.CreateAccessTokenOption{Name: "test", Scopes: scopes})
		if err != nil {
			return err
		}
		s.tokens[login] = token.Token
	}
	return nil
}

func (s *giteaServer) stop() {
	if s.process != nil {
		_ = s.process.Process.Kill()
		<-s.exited
	}
	_ = os.RemoveAll(s.workDirectory)
}
