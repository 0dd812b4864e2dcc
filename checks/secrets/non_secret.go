package secrets

import (
	"slices"
	"strings"
)

// placeholderWords mark a value as a placeholder wherever they occur as a word.
const placeholderWords = " your yours change changeme changeit changethis replace replaceme todo fixme insert enter here dummy fake mock " +
	"test testing tests demo foo bar baz foobar xxx xxxx invalid wrong bad incorrect redacted notreal unused none null undefined " +
	"insecure unsafe "

// credentialWords are the words of which default passwords, and the names of settings, consist.
const credentialWords = " a an the my our some any new old not is very top super strong secure long random real default local dev " +
	"development ci app api db database user username admin root guest sa pass passwd password passphrase pw pwd secret secrets key token " +
	"auth access client private jwt oauth basic credential credentials value string name env file base sha aes rsa hmac " +
	"postgres postgresql pg mysql mariadb mongo redis rabbit rabbitmq minio elastic docker hunter qwerty abc letmein x s " +
	"current confirm reset forgot show hide "

func isCredentialWord(word string) bool { return isListed(word, credentialWords) }

// isPlaceholder reports whether value, which is not random, is a well-known default or an instruction to the reader.
func isPlaceholder(value string) bool {
	normalized := normalizeLeetspeak(value)
	words := splitWords(normalized)
	if hasFiller(value) || slices.ContainsFunc(append(splitWords(value), words...), isPlaceholderWord) {
		return true
	}
	digits := strings.Map(func(r rune) rune {
		if r < '0' || r > '9' {
			return -1
		}
		return r
	}, normalized)
	hasTrivialDigits := len(digits) < 2 || strings.HasPrefix("1234567890", digits) || isListed(digits, " 32 64 128 256 512 ")
	return hasTrivialDigits && (isCredentialCompound(strings.Join(words, "")) || isCredentialCompound(strings.Join(splitWords(value), "")))
}

func isPlaceholderWord(word string) bool {
	return isListed(word, placeholderWords) || hasAnyPrefix(word, "test", "your", "fake", "dummy")
}

// isCredentialCompound reports whether letters is a concatenation of credentialWords.
func isCredentialCompound(letters string) bool {
	const maxWordBytes = 11
	isBoundary := make([]bool, len(letters)+1)
	isBoundary[0] = true
	for end := 1; end <= len(letters); end++ {
		for start := max(end-maxWordBytes, 0); start < end && !isBoundary[end]; start++ {
			isBoundary[end] = isBoundary[start] && isCredentialWord(letters[start:end])
		}
	}
	return isBoundary[len(letters)]
}

// isSample reports whether value is marked as an example, or is published in a specification or a vendor's manual.
func isSample(value string) bool {
	return containsAny(strings.ToLower(value), "example", "sample", "placeholder", "changeme", "redacted", "xxxxxxxx",
		"abcdefghij", "123456789", "deadbeef") ||
		containsAny(value,
			// RFC 6749, 6750, 7636 and 5849 (OAuth), and OpenID Connect
			"2YotnFZFEjr1zCsi", "tGzv3JOkF0XG5Qx2", "7Fjfp0ZBr1KtDRbn", "gX1fBat3bV", "czZCaGRSa3F0Mzpn", "mF_9.B5f-4", "SlAV32hkKG",
			"8xLOxBtZp8", "dBjftJeZ4CVP", "kd94hf93k423kf44", "pfkkdhi9sl3r4s00", "nnch734d00sl2jdk", "dpf43f3p2l4k3l03", "hdhd0244k9j7ao03",
			// RFC 7617 (Basic), 6455 (WebSocket), 6238 (TOTP), 7515 (JWS), 6979 (ECDSA), FIPS 197 (AES)
			"QWxhZGRpbjpvcGVu", "dGhlIHNhbXBsZSBu", "x3JJHMbDL1EzLkh9", "GEZDGNBVGY3TQOJQ", "JBSWY3DPEHPK3PXP", "AyM1SysPpbyDfgZl",
			"2b7e151628aed2a6", "C9AFA9D845BA7516", "000102030405", "550e8400-e29b", "123e4567-e89b",
			// The Azure Storage and Cosmos DB emulators, and the manuals of Stripe, FastAPI and Flask
			"Eby8vdM02xNOcqFl", "C2y6yDjf5/R+ob0N", "4eC39HqLyjWDarjt", "BQokikJOvBiI2HlW", "09d25e094faa6ca2", "192b9bdd22ab9ed4")
}

// isTemplate reports whether value refers to a variable or is a format string. A random password may contain any
// of these characters, so they count only at its ends or around a name.
func isTemplate(value string) bool {
	if len(value) < 2 {
		return false
	}
	if isListed(value[:1]+value[len(value)-1:], " <> {} [] %% @@ ") && !isRandom(value) ||
		hasAnyPrefix(value, "${", "$(", "{{", "#{", "<%", "%(", "{%") {
		return true
	}
	for _, opening := range []string{"${", "{", "$(", "<", "%("} {
		_, rest, _ := strings.Cut(value, opening)
		rest = strings.TrimLeft(rest, "{ .$")
		end := findNameEnd(rest, 0)
		if end >= 3 && end < len(rest) && strings.IndexByte("})>( :[", rest[end]) >= 0 && computeWordRatio(rest[:end]) > 0.5 {
			return true
		}
	}
	isVariable := strings.IndexByte("$@%:&*", value[0]) >= 0 && findNameEnd(value, 1) == len(value)
	return (isVariable || containsAny(value, "%s", "%v", "%d", "$env:")) && !isRandom(value)
}

// isNonSecret reports whether value is a reference, a sample, a public key, a digest, or ciphertext that is made to be
// committed.
func isNonSecret(value string) bool {
	const minSealedSecretBytes, addressBytes = 300, 42
	isSealedSecret := strings.HasPrefix(value, "Ag") && len(value) >= minSealedSecretBytes
	isBlockchainAddress := strings.HasPrefix(value, "0x") && len(value) == addressBytes
	isNonASCII := strings.ContainsFunc(value, func(r rune) bool { return r > '~' })
	isAttributeList := strings.Contains(value, ",") && strings.Count(value, "=") > strings.Count(value, ",")
	return isAttributeList || isSealedSecret || isBlockchainAddress || isNonASCII || isTemplate(value) || isSample(value) ||
		containsAny(value, "://", "...", "****", `\x`, `\u`, "[a-z", "[A-Z", "[0-9", "(?") ||
		hasAnyPrefix(value, "ENC[", "ENC(", "{cipher}", "$ANSIBLE_VAULT", "!vault", "vault:", "encrypted:", "AQICAH", "EJ[", "gAAAAA", "v1:",
			"$2a$", "$2b$", "$2y$", "$1$", "$5$", "$6$", "$y$", "$apr1$", "$argon2", "$pbkdf2", "$scrypt", "pbkdf2", "{SSHA}", "{SHA}", "{bcrypt}",
			"SCRAM-SHA", "sha1-", "sha256-", "sha384-", "sha512-", "sha256:", "SHA256:", "sha512:", "md5:", "h1:",
			"arn:", "urn:", "ssh-", "AAAAB3Nza", "AAAAC3Nza", "MIIBIjAN", "MIGfMA0", "MFkwEw", "age1", "-----", "pk_live_", "pk_test_", "phc_",
			"./", "../", "~/", "/etc/", "/run/", "/var/", "/home/", "/tmp/", "/usr/", "/opt/")
}

// gradeToken grades the match of a provider's rule. One random part makes it a secret, whatever the other parts are.
func gradeToken(value string) confidence {
	const minRandomPartBytes = 20
	for part := range strings.FieldsFuncSeq(value, func(r rune) bool { return strings.ContainsRune("-_.:/", r) }) {
		if len(part) >= minRandomPartBytes && isRandom(part) && !isSample(part) {
			return certainSecret
		}
	}
	if isSample(value) || hasFiller(value) || isTemplate(value) && !isRandom(value) {
		return notSecret
	}
	return certainSecret
}

// gradePrivateKey grades a PEM block. Its body must contain random base64, which filler and code that only mentions
// the BEGIN and END lines do not.
func gradePrivateKey(block string) confidence {
	const minLineBytes, minBodyBytes, minEntropy = 20, 60, 3.8
	bodyBytes := 0
	for _, run := range strings.FieldsFunc(block, func(r rune) bool { return r > '~' || byteKinds[r]&base64Byte == 0 }) {
		if len(run) >= minLineBytes && computeEntropy(run) >= minEntropy && isRandom(run) {
			bodyBytes += len(run)
		}
	}
	const maxAbbreviatedBytes = 200
	if bodyBytes < minBodyBytes || bodyBytes < maxAbbreviatedBytes && containsAny(block, "...", "…") {
		return notSecret
	}
	return certainSecret
}

// gradeJWT grades a JSON Web Token. One without a signature, or with the claims of a sample, grants no access.
func gradeJWT(value string) confidence {
	parts := strings.Split(value, ".")
	if len(parts) < 3 || !isRandom(parts[2]) {
		return notSecret
	}
	claims, _ := decodeBase64Text(parts[1])
	if containsAny(claims, "John Doe", `"1234567890"`, `"joe"`, "supabase-demo", `"foo"`) {
		return notSecret
	}
	return certainSecret
}
