package patterns

import (
	"slices"
	"strconv"
	"strings"
	"time"
)

// longSleepThreshold is the minimum duration of a reported sleep.
const longSleepThreshold = 5 * time.Second

var sleepKeywords = []string{"sleep", "Sleep", ".After(", "Timeout(", "delay(", "Delay(", "wait("}

// getSleepUnit returns the time unit of the standard sleep function of family.
func getSleepUnit(family languageFamily) time.Duration {
	switch family {
	case goFamily:
		return time.Nanosecond
	case javascriptFamily, jvmFamily:
		return time.Millisecond
	}
	return time.Second
}

func hasLongSleep(line *sourceLine) bool {
	for i, word := range iterateWords(line.text) {
		if line.language.family == shellFamily {
			if word == "sleep" && isLongShellSleep(line, i) {
				return true
			}
			continue
		}
		if line.kinds[i] != codeToken || !isOneOf(word, "sleep Sleep usleep sleepSync After setTimeout waitForTimeout delay Delay wait") {
			continue
		}
		args, suffix := line.parseCall(i + len(word))
		if len(args) == 0 {
			continue
		}
		if duration, unit := findSleepDuration(line, i, word, args, suffix); unit > 0 {
			if count, ok := line.evaluateConstant(duration); ok && count*float64(unit) >= float64(longSleepThreshold) {
				return true
			}
		}
	}
	return false
}

var (
	// bareReceivePattern matches a channel receive that is a statement. In a select case, it would be a timeout.
	bareReceivePattern = compileLazily(`(^|[{;])\s*<-\s*\w+\.$`)
	// resolveCallbackPattern matches a timer callback that only resolves a promise, which makes the timer a sleep.
	resolveCallbackPattern = compileLazily(`^(\(\) ?=> ?)?(r|res|resolve|ok|done)(\(\))?$`)
)

// findSleepDuration returns the duration argument of the call to name, and its unit. The unit is 0 if the call
// is not a sleep.
func findSleepDuration(line *sourceLine, i int, name string, args []callArgument, suffix string) (callArgument, time.Duration) {
	receiver, isQualified := line.parseReceiver(i)
	prefix := strings.TrimRight(strings.TrimSuffix(strings.TrimRight(line.getTextBefore(i), ".:"), receiver), " \t")
	isAwaited := strings.HasSuffix(prefix, "await")
	isSleep := false
	switch line.language.family {
	case goFamily:
		goSource := line.loadGoFile()
		isSleep = !goSource.usesFakeClock && (receiver == goSource.timeImportName || !isQualified && goSource.timeImportName == ".") &&
			(name == "Sleep" || name == "After" && bareReceivePattern().MatchString(line.getTextBefore(i)))
	case javascriptFamily:
		if name == "setTimeout" && len(args) == 2 && resolveCallbackPattern().MatchString(args[0].text) &&
			strings.Contains(line.content[max(line.offset+i-maxContextBytes/2, 0):line.offset+i], "await new Promise") {
			return args[1], time.Millisecond
		}
		isSleep = isOneOf(name, "sleep sleepSync waitForTimeout") && (isAwaited || prefix == "") || name == "wait" && receiver == "cy" ||
			isOneOf(name, "setTimeout delay wait") && isAwaited && (!isQualified || isOneOf(receiver, "timers scheduler"))
	case jvmFamily:
		if unit := parseDurationUnit(receiver); name == "sleep" && unit > 0 && receiver == strings.ToUpper(receiver) {
			return args[0], unit
		}
		isSleep = isOneOf(name, "sleep Sleep") && (!isQualified || isOneOf(receiver, "Thread SystemClock")) ||
			name == "Delay" && receiver == "Task" && isAwaited || name == "delay" && !isQualified && prefix == ""
	case rustFamily:
		// A future that is stored or passed to select is a timeout, not a sleep.
		isSleep = name == "sleep" &&
			(receiver == "thread" || strings.HasPrefix(suffix, ".await") || strings.HasPrefix(suffix, ";") && prefix == "")
	case rubyFamily, posixFamily:
		if name == "usleep" {
			return args[0], time.Microsecond
		}
		isSleep = name == "sleep" && !strings.HasSuffix(prefix, "def") && !strings.HasSuffix(prefix, ",") && !strings.HasSuffix(prefix, "(") &&
			(!isQualified || isOneOf(receiver, "time asyncio trio anyio gevent eventlet Kernel")) &&
			(isAwaited || !isOneOf(receiver, "asyncio trio anyio"))
	}
	if !isSleep {
		return callArgument{}, 0
	}
	return args[0], getSleepUnit(line.language.family)
}

func isLongShellSleep(line *sourceLine, i int) bool {
	args, ok := line.parseCommand(i, "sleep")
	// A sleep in the background, or as a container's command, only keeps a process running.
	isContainerCommand := containsAny(line.getTextBefore(i), "docker ", "podman ", "kubectl ", "command:", "entrypoint:", "CMD ", "ENTRYPOINT ")
	if !ok || slices.Contains(args, "&") || isContainerCommand {
		return false
	}
	totalSeconds := 0.0
	for _, arg := range args {
		digits := strings.TrimRight(arg, "smhd")
		unitSeconds, isUnit := map[string]float64{"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}[arg[len(digits):]]
		count, err := strconv.ParseFloat(digits, 64)
		if err != nil || !isUnit || strings.Trim(digits, "0123456789.") != "" {
			return false
		}
		totalSeconds += count * unitSeconds
	}
	return totalSeconds >= longSleepThreshold.Seconds()
}
