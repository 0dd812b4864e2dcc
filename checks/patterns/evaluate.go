package patterns

import (
	"go/ast"
	"go/constant"
	"go/token"
	"strings"
	"time"
)

// constantEvaluator evaluates constant expressions for durations and file modes.
type constantEvaluator struct {
	*sourceLine
	// resolveIdentifier maps an identifier of the expression to its node in the syntax tree of the Go file.
	resolveIdentifier func(*ast.Ident) *ast.Ident
	stepCount         int
}

// maxEvaluationSteps terminates the evaluation of cyclic constant definitions.
const maxEvaluationSteps = 200

func (e *constantEvaluator) evaluateExpression(expr ast.Expr) constant.Value {
	e.stepCount++
	if e.stepCount > maxEvaluationSteps {
		return constant.MakeUnknown()
	}
	switch expr := expr.(type) {
	case *ast.BasicLit:
		if expr.Kind == token.INT || expr.Kind == token.FLOAT {
			return constant.MakeFromLiteral(expr.Value, expr.Kind, 0)
		}
	case *ast.ParenExpr:
		return e.evaluateExpression(expr.X)
	case *ast.BinaryExpr:
		return applyOperator(e.evaluateExpression(expr.X), expr.Op, e.evaluateExpression(expr.Y))
	case *ast.SelectorExpr:
		if e.language.family != goFamily || e.isStandardPackage(expr.X) {
			return e.lookupStandardConstant(expr.Sel.Name)
		}
	case *ast.Ident:
		if e.language.family == goFamily {
			if definition := e.loadGoFile().findDefinition(e.resolveIdentifier(expr)); definition != nil {
				outerResolver := e.resolveIdentifier
				defer func() { e.resolveIdentifier = outerResolver }()
				e.resolveIdentifier = func(name *ast.Ident) *ast.Ident { return name }
				return e.evaluateExpression(definition)
			}
			if e.loadGoFile().timeImportName != "." {
				break
			}
		}
		return e.lookupStandardConstant(expr.Name)
	case *ast.CallExpr:
		if factor, ok := e.getConversionFactor(expr.Fun); ok && len(expr.Args) > 0 {
			return applyOperator(e.evaluateExpression(expr.Args[0]), token.MUL, constant.MakeFloat64(factor))
		}
	}
	return constant.MakeUnknown()
}

func (e *constantEvaluator) isStandardPackage(pkg ast.Expr) bool {
	name, ok := pkg.(*ast.Ident)
	return ok && (isOneOf(name.Name, "time os fs syscall unix") || name.Name == e.loadGoFile().timeImportName)
}

// lookupStandardConstant returns the value of the standard library constant name, or an unknown value.
func (e *constantEvaluator) lookupStandardConstant(name string) constant.Value {
	value, ok := map[string]int64{
		"Nanosecond": 1, "Microsecond": 1e3, "Millisecond": 1e6, "Second": 1e9, "Minute": 60e9, "Hour": 3600e9,
		"second": 1, "minute": 60, "hour": 3600,
		"ModePerm": 0o777, "ModeSticky": stickyBit, "S_ISVTX": stickyBit,
		"S_IRWXU": 0o700, "S_IRUSR": 0o400, "S_IWUSR": 0o200, "S_IXUSR": 0o100,
		"S_IRWXG": 0o070, "S_IRGRP": 0o040, "S_IWGRP": 0o020, "S_IXGRP": 0o010,
		"S_IRWXO": 0o007, "S_IROTH": 0o004, "S_IWOTH": 0o002, "S_IXOTH": 0o001,
	}[name]
	if !ok || isOneOf(name, "second minute hour") && e.language.family != rubyFamily {
		return constant.MakeUnknown()
	}
	return constant.MakeInt64(value)
}

// getConversionFactor returns the factor by which function, a type conversion or a duration constructor,
// scales its argument.
func (e *constantEvaluator) getConversionFactor(function ast.Expr) (float64, bool) {
	var name, qualifier string
	switch function := function.(type) {
	case *ast.Ident:
		name = function.Name
	case *ast.SelectorExpr:
		name = function.Sel.Name
		switch x := function.X.(type) {
		case *ast.Ident:
			qualifier = x.Name
		case *ast.SelectorExpr:
			qualifier = x.Sel.Name
		}
	}
	if isOneOf(name, "Duration FileMode int int32 int64 uint32 uint64 float64 float") {
		return 1, true
	}
	if qualifier == "Duration" && name == "new" {
		name = "from_secs"
	} else if name == "toMillis" { // TimeUnit.SECONDS.toMillis(10)
		name = "of" + qualifier
	}
	for _, prefix := range []string{"from_", "From", "of"} {
		if unit, ok := strings.CutPrefix(name, prefix); ok && parseDurationUnit(unit) > 0 {
			return float64(parseDurationUnit(unit)) / float64(getSleepUnit(e.language.family)), true
		}
	}
	return 0, false
}

// parseDurationUnit parses a unit name such as SECONDS, Millis or secs_f64. It returns 0 for any other name.
func parseDurationUnit(name string) time.Duration {
	name = strings.ToLower(name)
	for prefix, unit := range map[string]time.Duration{
		"nano": time.Nanosecond, "micro": time.Microsecond, "milli": time.Millisecond,
		"sec": time.Second, "min": time.Minute, "hour": time.Hour, "day": 24 * time.Hour,
	} {
		if strings.HasPrefix(name, prefix) {
			return unit
		}
	}
	return 0
}

func applyOperator(x constant.Value, op token.Token, y constant.Value) constant.Value {
	if x.Kind() == constant.Unknown || y.Kind() == constant.Unknown {
		return constant.MakeUnknown()
	}
	switch op {
	case token.ADD, token.SUB, token.MUL:
		return constant.BinaryOp(x, op, y)
	case token.QUO:
		if constant.Sign(y) != 0 {
			return constant.BinaryOp(x, op, y)
		}
	}
	x, y = constant.ToInt(x), constant.ToInt(y)
	if x.Kind() == constant.Int && y.Kind() == constant.Int {
		switch op {
		case token.OR, token.AND, token.AND_NOT, token.XOR:
			return constant.BinaryOp(x, op, y)
		case token.SHL, token.SHR:
			if bits, ok := constant.Uint64Val(y); ok && bits < 64 {
				return constant.Shift(x, op, uint(bits))
			}
		}
	}
	return constant.MakeUnknown()
}
