package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"

	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// ErrLostReply is a retryable 500. An interceptor returns it after next, so that the caller cannot tell that its write landed.
var ErrLostReply = response(http.StatusInternalServerError, nil,
	&smithy.GenericAPIError{Code: "InternalError", Message: "An internal error has occurred", Fault: smithy.FaultServer})

// statuses holds the HTTP status of each error code for which it is not 400.
var statuses = map[string]int{
	"AccessDenied":              http.StatusForbidden,
	"BucketAlreadyOwnedByYou":   http.StatusConflict,
	"DeleteConflict":            http.StatusConflict,
	"EntityAlreadyExists":       http.StatusConflict,
	"LimitExceeded":             http.StatusConflict,
	"NoSuchBucket":              http.StatusNotFound,
	"NoSuchEntity":              http.StatusNotFound,
	"NoSuchKey":                 http.StatusNotFound,
	"NotFound":                  http.StatusNotFound,
	"NotFoundException":         http.StatusNotFound,
	"PreconditionFailed":        http.StatusPreconditionFailed,
	"RequestLimitExceeded":      http.StatusServiceUnavailable,
	"ResourceInUseException":    http.StatusConflict,
	"ResourceNotFoundException": http.StatusNotFound,
}

// overHTTP wraps an API error as the SDK wraps one from the wire.
func overHTTP(err error) error {
	refusal, isAPI := errors.AsType[smithy.APIError](err)
	if _, wrapped := errors.AsType[*awshttp.ResponseError](err); wrapped || !isAPI {
		return err
	}
	return response(cmp.Or(statuses[refusal.ErrorCode()], http.StatusBadRequest), nil, err)
}

func response(status int, header http.Header, err error) error {
	return &awshttp.ResponseError{RequestID: "sandbox", ResponseError: &smithyhttp.ResponseError{
		Response: &smithyhttp.Response{Response: &http.Response{StatusCode: status, Header: header}},
		Err:      err,
	}}
}

func refuse(code, format string, args ...any) error {
	return &smithy.GenericAPIError{Code: code, Message: fmt.Sprintf(format, args...), Fault: smithy.FaultClient}
}

// message is the Message of one of the SDK's typed errors.
func message(format string, args ...any) *string { return new(fmt.Sprintf(format, args...)) }

// invalid is the all-purpose refusal of Auto Scaling, IAM and load balancing.
func invalid(format string, args ...any) error { return refuse("ValidationError", format, args...) }

func unsupported(what string) error {
	return refuse("UnsupportedOperation", "The sandbox does not support %s", what)
}

func missingParameter(name string) error {
	return refuse("MissingParameter", "The request must contain the parameter %s", name)
}

func hasDependents(noun, id string) error {
	return refuse("DependencyViolation", "The %s '%s' has dependencies and cannot be deleted.", noun, id)
}

// atMost enforces a batch limit as the services that answer ValidationError do.
func atMost[T any](limit int, field string, list []T) error {
	if len(list) > limit {
		return invalid("1 validation error detected: Value at '%s' failed to satisfy constraint: "+
			"Member must have length less than or equal to %d", field, limit)
	}
	return nil
}
