package oncely

import "fmt"

// These are the common values of an Error's Code.
const (
	CodeLeaseExpired        = "lease_expired"        // The grant has run out.
	CodeClockDrift          = "clock_drift"          // The next ID is too far ahead of the clock.
	CodeRegistryUnavailable = "registry_unavailable" // No instance gave a first grant or a block in time.
	CodeCancelled           = "cancelled"            // The context ended the opening.
	CodeClosed              = "closed"               // The generator is closed.
	CodeInvalidArgument     = "invalid_argument"     // An argument or an option is wrong.
	CodeInvalidID           = "invalid_id"           // A value is no ID.
	CodeUnauthorized        = "unauthorized"         // The token is missing or wrong.
	CodeNoFreeNode          = "no_free_node"         // Every node is taken.
	CodeTooManyNodes        = "too_many_nodes"       // This process has opened too many generators.
	CodeClockUntrusted      = "clock_untrusted"      // This clock is far from the registry's.
	CodeNamespaceMismatch   = "namespace_mismatch"   // An instance serves another namespace.
	CodeCounterMissing      = "counter_missing"      // The counter has not been created.
)

// Error is the type of every error that this package returns.
type Error struct {
	// Code is stable. It is one of the constants, or a rarer code of the service's.
	Code string
	// Message gives the cause, for people. Its wording can change.
	Message string

	status  int  // the HTTP status of a refusal, or 0
	revoked bool // The refusal ends the present grant.
	cause   error
}

func (e *Error) Error() string { return "oncely: " + e.Code + ": " + e.Message }

// Unwrap returns the error of the network or of the context that caused e, if there is one.
func (e *Error) Unwrap() error { return e.cause }

// refused reports whether an instance said that waiting will not help.
func (e *Error) refused() bool { return e.status >= 400 && e.status < 500 }

// specific reports whether the code says more than that the service is out of reach.
func (e *Error) specific() bool {
	return e.refused() && e.Code != CodeRegistryUnavailable || e.Code == CodeNoFreeNode
}

func newError(code, format string, values ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, values...)}
}

func (e *Error) causedBy(cause error) *Error {
	e.cause = cause
	return e
}

func closedError() *Error { return newError(CodeClosed, "the generator is closed; open a new one") }
