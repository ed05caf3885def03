package oncely

import "fmt"

// Error is the type of every error that this package returns.
type Error struct {
	// Code is stable. It is lease_expired, clock_drift, closed, cancelled, invalid_argument,
	// invalid_id, registry_unavailable, or a code of the service's, such as unauthorized.
	Code string
	// Message gives the cause, for people. Its wording can change.
	Message string

	status int // the HTTP status of a refusal, or 0
	cause  error
}

func (e *Error) Error() string { return "oncely: " + e.Code + ": " + e.Message }

// Unwrap returns the error of the network or of the context that caused e, if there is one.
func (e *Error) Unwrap() error { return e.cause }

// refused reports whether an instance said that waiting will not help.
func (e *Error) refused() bool { return e.status >= 400 && e.status < 500 }

// specific reports whether the code says more than that the service is out of reach.
func (e *Error) specific() bool {
	return e.refused() && e.Code != unavailable || e.Code == "no_free_node"
}

const unavailable = "registry_unavailable"

func newError(code, format string, values ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, values...)}
}

func (e *Error) causedBy(cause error) *Error {
	e.cause = cause
	return e
}

func closedError() *Error { return newError("closed", "the generator is closed; open a new one") }
