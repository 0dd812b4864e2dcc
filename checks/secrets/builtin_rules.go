package secrets

import (
	"path"
	"strings"
)

const (
	genericKeyRuleID = "generic-api-key"
	urlRuleID        = "generic-credential-uri"
)

// finderInput is the text that a rule without a regular expression searches.
type finderInput struct {
	text, path   string
	keywordSpans []span
}

// listBuiltinRules returns Sentinel's own rules. One that has the id of a betterleaks rule replaces it. Of two
// generic rules that match the same text, the earlier one is reported.
func listBuiltinRules() []ruleSpec {
	const quotedValue = `\\?["']([^"'\s\\]{8,200})\\?["']`
	genericIDs := []string{genericKeyRuleID}
	rules := []ruleSpec{
		{ID: kubernetesRuleID, Keywords: []string{"kind"}, coversFile: isYAMLFile, find: findKubernetesSecrets},
		{
			ID: urlRuleID, Keywords: []string{"://", "@tcp(", ":thin:"}, find: findURLPasswords,
			formerIDs: []string{"mongodb-connection-string"}, isAbsentFromGitleaks: true,
		},
		{
			ID: genericKeyRuleID, find: func(input finderInput) []secretMatch { return findAssignments(input, false) },
			Keywords: []string{"key", "secret", "tok", "auth", "bearer", "cred", "salt", "pepper", "psk", "_pat", "_sk"},
		},
		{
			ID: "generic-password", find: func(input finderInput) []secretMatch { return findAssignments(input, true) },
			Keywords: []string{"pass", "pw", "psw", "masterauth"}, formerIDs: []string{genericKeyRuleID, "hashicorp-tf-password"},
		},
		{
			ID: "generic-sql-password", Keywords: []string{"identified "}, grade: gradePassword, formerIDs: genericIDs,
			Regex: `(?i)identified (?:with \w+ )?by ` + quotedValue,
		},
		{
			ID: "generic-command-password", Keywords: []string{"mysql ", "mysqldump ", "sshpass ", "redis-cli ", "docker login ", "sqlcmd "},
			Regex: `(?:mysql(?:dump)? (?:[^\n|;&]*? )?-p|(?:sshpass|docker login) (?:[^\n|;&]*? )?-p ?|redis-cli (?:[^\n|;&]*? )?-a |` +
				`sqlcmd [^\n|;&]*?-P ?)["']?([^\s"'\\]{8,})`,
			grade: gradePassword, formerIDs: genericIDs,
		},
		{
			ID: "generic-login-password", Keywords: []string{"login(", "auth(", "auth=(", "credential(", "credentials(", "getconnection("},
			Regex: `(?i)(?:login|auth=?|credentials?|getconnection)\((?:[^,()\n]{1,120}, ?){1,2}` + quotedValue + `[,)]`,
			grade: gradePassword, formerIDs: genericIDs,
		},
		{
			ID: "generic-signing-key", Keywords: []string{"jwt.sign(", "jwt.verify(", "jwt.encode(", "jwt.decode(", "createhmac(", "fernet("},
			Regex: `(?:(?:(?i:jwt)\.(?:sign|verify|encode|decode)|createHmac)\((?:\{[^\n]*\}|[^,\n]+), ?|Fernet\()b?` + quotedValue,
			grade: gradePassword, formerIDs: genericIDs,
		},
		{
			ID: "generic-webhook-url", Keywords: []string{"hook/", "hooks/", "hookb2/"}, grade: gradeKey, isAbsentFromGitleaks: true,
			Regex: `https://[\w.-]+(?:/api|/api/v\d|/open-apis/bot/v2|/webhookb2/[\w@-]+)?/(?:(?:web)?hooks?|IncomingWebhook)/` +
				`(?:[\w-]{1,19}/){0,2}([\w-]{20,})`,
		},
		{
			ID: "signed-url", Keywords: []string{"&sig=", "?sig=", ";sig="}, Regex: `[&?;]sig=([\w%+/-]{43,}=?)`,
			grade: gradeKey, isAbsentFromGitleaks: true,
		},
		{ID: "webhook-signing-secret", Keywords: []string{"whsec_"}, Regex: `\bwhsec_([A-Za-z0-9+/]{24,}=*)`, grade: gradeKey, isAbsentFromGitleaks: true},
		{ID: "putty-private-key", Keywords: []string{"private-lines:"}, Regex: `Private-Lines: \d+\r?\n((?:[A-Za-z0-9+/=]{20,}\r?\n)+)`},
		{
			ID: "pgpass-password", Regex: `(?m)^[^#:\s]+:(?:\d+|\*):[^:\n]+:[^:\n]+:(\S+)`, grade: gradePassword,
			coversFile: func(filePath string) bool { return hasAnySuffix(filePath, "pgpass", "pgpass.conf") },
		},
		{ID: "key-file", Regex: `\A(\S{8,200})\s*\z`, grade: gradePassword, coversFile: isKeyFile},
	}
	// These rules are replaced by the ones above, or match public identifiers. A config may still name them.
	for _, id := range []string{
		"mongodb-connection-string", "hashicorp-tf-password", "generic-username", "adobe-client-id", "flutterwave-public-key", "lob-pub-api-key",
	} {
		rules = append(rules, ruleSpec{ID: id, Regex: `[^\s\S]`, SkipReport: true})
	}
	return rules
}

// isKeyFile reports whether a tool reads the whole file at filePath as one key or password.
func isKeyFile(filePath string) bool {
	name := strings.TrimSuffix(strings.TrimPrefix(path.Base(filePath), "."), ".txt")
	switch name {
	case "master.key", "vault-token", "vault_pass", "vault-pass", "vault_password", "vault-password", "erlang.cookie":
		return true
	}
	return strings.HasSuffix(name, ".key") && strings.HasSuffix(path.Dir(filePath), "credentials")
}

// selectGrader returns the function that grades the values of spec, a default rule with a regular expression.
func selectGrader(spec ruleSpec) func(value string) confidence {
	switch {
	case spec.grade != nil:
		return spec.grade
	case spec.ID == "private-key" || spec.ID == "gcp-service-account":
		return gradePrivateKey
	case spec.ID == "jwt":
		return gradeJWT
	case spec.ID == "curl-auth-header" || spec.isContextual:
		return gradeKey
	case spec.ID == "curl-auth-user":
		return func(value string) confidence {
			user, password, _ := strings.Cut(strings.Trim(value, `"'`), ":")
			return max(gradeKey(user), gradePassword(strings.Trim(password, `"'`)))
		}
	}
	return gradeToken
}
