package signing

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/hiddeco/sshsig"
	"golang.org/x/crypto/ssh"

	"github.com/sentinel-gate/sentinel/internal/git"
	"github.com/sentinel-gate/sentinel/internal/problem"
	"github.com/sentinel-gate/sentinel/internal/proc"
	"github.com/sentinel-gate/sentinel/internal/text"
)

// Key is a signing key. The private key can be in a file, an SSH agent or a hardware token.
type Key struct {
	Public  ssh.PublicKey
	file    string
	program string
}

// FindKey loads the key in file or, if file is empty, git's SSH signing key.
func FindKey(ctx context.Context, repo *git.Repo, file string) (Key, error) {
	key := Key{program: cmp.Or(repo.Config.Get("gpg.ssh.program"), "ssh-keygen")}
	keySpec := file
	if keySpec == "" && repo.Config.Get("gpg.format") == "ssh" {
		keySpec = repo.Config.Get("user.signingkey")
		if command := repo.Config.Get("gpg.ssh.defaultkeycommand"); keySpec == "" && command != "" {
			var out bytes.Buffer
			if _, err := (proc.Tool{Path: "sh", Args: []string{"-c", command}, Stdout: &out}).Run(ctx); err != nil {
				return key, err
			}
			keySpec, _, _ = strings.Cut(out.String(), "\n")
		}
	}
	if keySpec == "" {
		return key, problem.Usagef("no SSH key to sign with: give --key FILE, or set one for git").
			WithNextStep("git config gpg.format ssh && git config user.signingkey ~/.ssh/id_ed25519.pub")
	}
	var err error
	key.Public, key.file, err = readPublicKey(keySpec)
	if err != nil {
		return Key{}, err
	}
	if key.file != "" {
		return key, nil
	}
	dir, err := repo.CreateTempDir()
	if err != nil {
		return key, err
	}
	key.file = filepath.Join(dir, "key.pub")
	if err := os.WriteFile(key.file, ssh.MarshalAuthorizedKey(key.Public), 0o600); err != nil {
		return Key{}, err
	}
	return key, nil
}

const maxKeyBytes = 1 << 20

// readPublicKey returns the public key for keySpec: a literal public key, or the path of a public or private key file.
// It never prompts for a passphrase. file is empty for a literal key.
func readPublicKey(keySpec string) (public ssh.PublicKey, file string, err error) {
	if public, _, _, _, err := ssh.ParseAuthorizedKey([]byte(strings.TrimPrefix(keySpec, "key::"))); err == nil {
		return public, "", nil
	}
	if relativePath, ok := strings.CutPrefix(keySpec, "~/"); ok {
		home, _ := os.UserHomeDir() // without a home directory, the file is reported as missing
		keySpec = filepath.Join(home, relativePath)
	}
	data, err := text.ReadFile(keySpec, maxKeyBytes)
	if err != nil {
		return nil, "", problem.Usagef("cannot read the key: %w", err).WithNextStep("name another file, or make a key with: ssh-keygen -t ed25519")
	}
	signer, err := ssh.ParsePrivateKey(data)
	if err == nil {
		return signer.PublicKey(), keySpec, nil
	}
	if passphraseErr, ok := errors.AsType[*ssh.PassphraseMissingError](err); ok && passphraseErr.PublicKey != nil {
		return passphraseErr.PublicKey, keySpec, nil
	}
	if publicKeyFile, err := text.ReadFile(keySpec+".pub", maxKeyBytes); err == nil { // a hardware token's private key file cannot be parsed
		data = publicKeyFile
	}
	content, _ := text.Decode(data) // undecodable content fails to parse below
	public, _, _, _, err = ssh.ParseAuthorizedKey([]byte(content))
	if err != nil {
		return nil, "", problem.Usagef("%s is not an SSH key", keySpec).WithNextStep("ssh-keygen -t ed25519")
	}
	return public, keySpec, nil
}

// Sign returns the SSH signature of message. The signing program may prompt for a passphrase or a touch.
func (k Key) Sign(ctx context.Context, repo *git.Repo, message []byte) ([]byte, error) {
	dir, err := repo.CreateTempDir()
	if err != nil {
		return nil, err
	}
	file := filepath.Join(dir, "record")
	if err := os.WriteFile(file, message, 0o600); err != nil {
		return nil, err
	}
	status, err := proc.Tool{
		Path: k.program, Args: []string{"-Y", "sign", "-n", Namespace, "-f", k.file, "-q", file},
		Stdin: os.Stdin, Stderr: os.Stderr, Foreground: true,
	}.Run(ctx)
	if err != nil {
		return nil, problem.Blockedf("cannot sign: %w", err).WithNextStep("install OpenSSH 8.2 or newer")
	}
	if status != 0 {
		return nil, problem.Blockedf("%s did not sign with %s", k.program, k.file).WithNextStep("ssh-add -l")
	}
	armored, err := os.ReadFile(file + ".sig")
	if err != nil {
		return nil, err
	}
	signature, err := sshsig.Unarmor(armored)
	if err != nil {
		return nil, err
	}
	if !bytes.Equal(signature.PublicKey.Marshal(), k.Public.Marshal()) {
		return nil, fmt.Errorf("%s signed with another key than %s", k.program, ssh.FingerprintSHA256(k.Public))
	}
	return signature.Marshal(), nil
}

// Verify checks that signature is valid for message in Namespace, and returns the signer's public key.
func Verify(message, signature []byte) (ssh.PublicKey, error) {
	parsed, err := sshsig.ParseSignature(signature)
	if err != nil {
		return nil, errors.New("its signature is malformed")
	}
	if sshsig.Verify(bytes.NewReader(message), parsed, parsed.PublicKey, parsed.HashAlgorithm, Namespace) != nil {
		return nil, errors.New("its signature was not made for it")
	}
	return parsed.PublicKey, nil
}
