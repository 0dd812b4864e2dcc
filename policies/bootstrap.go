package policies

import (
	"reflect"
	"slices"
	"strings"
)

// Bootstrap returns the effective policy of a change whose target has no policy yet, and the keys of
// proposed that it overrode. proposed is the change's own policy, and is not modified.
//
// proposed can add checks and make them runnable, and cannot remove or loosen a default.
// A key that has no entry in bootstrapRules keeps its default.
func Bootstrap(proposed *Policy) (effective *Policy, overriddenKeys []string) {
	effective = Default()
	effective.Source = proposed.Source
	rules := bootstrapRules()
	var mergeSection func(prefix string, effectiveSection, proposedSection reflect.Value)
	mergeSection = func(prefix string, effectiveSection, proposedSection reflect.Value) {
		for k := range iterateKeys(effectiveSection) {
			name := joinKey(prefix, k.name)
			proposedValue := proposedSection.Field(k.index)
			if k.value.Kind() == reflect.Struct {
				mergeSection(name, k.value, proposedValue)
				continue
			}
			if rule := findBootstrapRule(rules, name); rule != nil {
				k.value.Set(rule(k.value, proposedValue))
			}
			if !isSameValue(k.value, proposedValue) {
				overriddenKeys = append(overriddenKeys, name)
			}
		}
	}
	mergeSection("", reflect.ValueOf(effective).Elem(), reflect.ValueOf(proposed).Elem())
	return effective, overriddenKeys
}

// isSameValue reports whether two values of one key are equal. An empty list equals a nil one.
func isSameValue(a, b reflect.Value) bool {
	if a.Kind() == reflect.Slice && a.Len() == 0 {
		return b.Len() == 0
	}
	return reflect.DeepEqual(a.Interface(), b.Interface())
}

// bootstrapRule returns the effective value of one key.
type bootstrapRule func(defaultValue, proposedValue reflect.Value) reflect.Value

// bootstrapRules classifies every policy key. In a key, * matches any one name.
func bootstrapRules() map[string]bootstrapRule {
	return map[string]bootstrapRule{
		"min_version": useProposed,
		"target":      useDefault, // a change that names its own branch would have an empty diff
		"protected":   useDefault,

		"patterns.stages":             appendDefaults[Stages](),
		"patterns.rules":              useProposed,
		"patterns.sources":            appendDefaults[[]string](),
		"patterns.exclude":            useDefault,
		"patterns.builtin.*.enabled":  acceptIf(func(_, enabled *bool) bool { return enabled != nil && *enabled }),
		"patterns.builtin.*.paths":    useDefault,
		"patterns.builtin.*.exclude":  useDefault,
		"patterns.builtin.*.severity": acceptIf(func(_, severity Severity) bool { return severity.IsAtLeast(High) }),

		"secrets.stages": appendDefaults[Stages](),

		"lint.stages":  appendDefaults[Stages](),
		"lint.scope":   acceptIf(func(_, scope Scope) bool { return scope == ScopeAll }),
		"lint.exclude": useDefault,
		"lint.timeout": acceptIf(isLongerTimeout),

		"coverage.stages":        appendDefaults[Stages](),
		"coverage.max_drop":      acceptIf(func(defaultDrop, drop Percent) bool { return drop <= defaultDrop }),
		"coverage.min_changed":   useProposed,
		"coverage.exclude":       useDefault,
		"coverage.flags":         filterElements[[]TestFlag](isBootstrapTestFlag),
		"coverage.cross_package": useDefault, // another package's tests can hide a drop
		"coverage.timeout":       acceptIf(isLongerTimeout),
		"coverage.suites":        filterElements[Suites](func(suite Suite) bool { return !suite.TestsGo() }),

		"tools.required":   useProposed,
		"tools.disabled":   useDefault,
		"integrity.stages": appendDefaults[Stages](),

		"commands":          useProposed,
		"snapshot.include":  useProposed,
		"snapshot.pass_env": useDefault, // it passes credentials to the code of the change

		"pre_commit.stages":   appendDefaults[Stages](),
		"pre_commit.required": useProposed,
		"pre_commit.skip":     useDefault,
		"pre_commit.timeout":  acceptIf(isLongerTimeout),

		"complexity.stages":       appendDefaults[Stages](),
		"complexity.max_function": useProposed,
		"complexity.max_increase": useProposed,
		"complexity.max_lines":    useProposed,
		"complexity.exclude":      useDefault,

		"review.required":  useDefault,
		"review.exempt":    useDefault,
		"review.block_at":  acceptIf(func(defaultSeverity, severity Severity) bool { return defaultSeverity.IsAtLeast(severity) }),
		"review.freshness": acceptIf(func(_, freshness Freshness) bool { return freshness == FreshnessCommit }),
		"review.rounds":    acceptIf(func(defaultRounds, rounds Count) bool { return rounds <= defaultRounds }),
		"review.budget":    useProposed,
		"review.reviewers": useDefault, // a change does not select the program that approves it

		"approval.*":        useDefault,
		"approval.hasty.*":  useDefault,
		"approval.notify.*": useDefault,

		"forge.kind":      useProposed,
		"forge.reviewers": useProposed,
		"forge.bots":      useDefault, // a listed account's request for changes is ignored
		"records.ref":     useProposed,

		"paths.stages":       appendDefaults[Stages](),
		"paths.forbidden":    useProposed,
		"paths.max_size":     acceptIf(isLowerSizeLimit),
		"paths.warn_size":    acceptIf(isLowerSizeLimit),
		"paths.max_lfs_size": useProposed,
		"paths.exclude":      useDefault,

		// These checks do not run by default, so none of their values can loosen a default.
		"dependencies.stages":      useProposed,
		"dependencies.banned":      useProposed,
		"dependencies.exclude":     useProposed,
		"licenses.stages":          useProposed,
		"licenses.allow":           useProposed,
		"licenses.except":          useProposed,
		"licenses.dev":             useProposed,
		"vulnerabilities.stages":   useProposed,
		"vulnerabilities.level":    useProposed,
		"vulnerabilities.on_code":  useProposed,
		"vulnerabilities.database": useProposed,
		"vulnerabilities.ignore":   useProposed,
		"vulnerabilities.exclude":  useProposed,
		"vulnerabilities.timeout":  useProposed,
	}
}

// findBootstrapRule returns the rule for the key name, or nil if the key is not classified.
func findBootstrapRule(rules map[string]bootstrapRule, name string) bootstrapRule {
	if rule, ok := rules[name]; ok {
		return rule
	}
	segments := strings.Split(name, ".")
	for i := range segments {
		pattern := slices.Clone(segments)
		pattern[i] = "*"
		if rule, ok := rules[strings.Join(pattern, ".")]; ok {
			return rule
		}
	}
	return nil
}

func useDefault(defaultValue, _ reflect.Value) reflect.Value { return defaultValue }

func useProposed(_, proposedValue reflect.Value) reflect.Value { return proposedValue }

// newBootstrapRule adapts merge to a key of type T. A key of another type keeps its default.
func newBootstrapRule[T any](merge func(defaultValue, proposedValue T) T) bootstrapRule {
	return func(defaultValue, proposedValue reflect.Value) reflect.Value {
		typedDefault, _ := reflect.TypeAssert[T](defaultValue)
		typedProposed, ok := reflect.TypeAssert[T](proposedValue)
		if !ok {
			return defaultValue
		}
		return reflect.ValueOf(merge(typedDefault, typedProposed))
	}
}

// acceptIf returns a rule that uses the proposed value if isAllowed is true for it, and otherwise the default.
func acceptIf[T any](isAllowed func(defaultValue, proposedValue T) bool) bootstrapRule {
	return newBootstrapRule(func(defaultValue, proposedValue T) T {
		if isAllowed(defaultValue, proposedValue) {
			return proposedValue
		}
		return defaultValue
	})
}

// appendDefaults returns a rule that appends to the proposed list the default elements that it lacks.
func appendDefaults[List ~[]Element, Element comparable]() bootstrapRule {
	return newBootstrapRule(func(defaultList, proposedList List) List {
		union := slices.Clone(proposedList)
		for _, element := range defaultList {
			if !slices.Contains(union, element) {
				union = append(union, element)
			}
		}
		return union
	})
}

// filterElements returns a rule that retains the proposed elements for which isAllowed is true.
func filterElements[List ~[]Element, Element any](isAllowed func(Element) bool) bootstrapRule {
	return newBootstrapRule(func(_, proposedList List) List {
		return slices.DeleteFunc(slices.Clone(proposedList), func(element Element) bool { return !isAllowed(element) })
	})
}

// isLongerTimeout reports whether timeout is at least defaultTimeout. Zero means no timeout.
func isLongerTimeout(defaultTimeout, timeout Duration) bool {
	return timeout == 0 || timeout >= defaultTimeout
}

// isLowerSizeLimit reports whether limit is at most defaultLimit. Zero means no limit.
func isLowerSizeLimit(defaultLimit, limit Size) bool { return limit > 0 && limit <= defaultLimit }

// isBootstrapTestFlag reports whether flag configures how go test builds or schedules the tests.
// Every other flag is dropped, since flags such as -run, -short, -count=0 and -exec skip tests.
func isBootstrapTestFlag(flag TestFlag) bool {
	name, _, _ := strings.Cut(strings.TrimLeft(string(flag), "-"), "=")
	return slices.Contains([]string{"buildvcs", "mod", "p", "parallel", "race", "shuffle", "tags", "timeout", "trimpath", "v"}, name)
}
