package cloud

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/middleware"
)

// An action is an API call under its IAM name.
type action struct{ service, name string }

func actionOf(ctx context.Context) action {
	service := strings.ToLower(strings.ReplaceAll(middleware.GetServiceID(ctx), " ", ""))
	return action{strings.TrimSuffix(service, "v2"), middleware.GetOperationName(ctx)}
}

func (a action) String() string { return a.service + ":" + a.name }

func (a action) begins(prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(a.name, prefix) })
}

func (a action) isRead() bool { return a.begins("Describe", "Get", "List", "Head") }

func (a action) isRemoval() bool {
	return a.begins("Delete", "Detach", "Disassociate", "Release", "Remove", "Revoke", "Untag")
}

// isRepeatable reports whether making the call twice does what making it once does.
func (a action) isRepeatable() bool {
	return a.begins("CreateTags", "CreateOrUpdateTags", "CreateBucket") ||
		!a.begins("Create", "Allocate", "Associate", "Import", "AddRole", "AttachInternetGateway",
			"ReplaceRouteTableAssociation", "ModifyVolume", "TerminateInstanceIn", "DetachInstances")
}

// A CallError is a call that failed for good.
type CallError struct {
	action action
	err    error
	unsure bool
}

func (e *CallError) Unwrap() error { return e.err }

func (e *CallError) Error() string {
	text := e.err.Error()
	if answer, ok := errors.AsType[smithy.APIError](e.err); ok {
		text = answer.ErrorCode() + ": " + answer.ErrorMessage()
	}
	if IsCode(e.err, "AccessDenied", "AccessDeniedException", "UnauthorizedOperation") {
		return fmt.Sprintf("denied: allow %s for these credentials; `upup iam-policy` lists what a run needs (%s)", e.action, text)
	}
	return text
}

// IsUnsure reports whether err is a create that may or may not have happened. Look before trying it again.
func IsUnsure(err error) bool {
	call, ok := errors.AsType[*CallError](err)
	return ok && call.unsure
}

// Code returns AWS's code for err, or "".
func Code(err error) string {
	if answer, ok := errors.AsType[smithy.APIError](err); ok {
		return answer.ErrorCode()
	}
	return ""
}

// IsCode reports whether err has one of the codes.
func IsCode(err error, codes ...string) bool { return slices.Contains(codes, Code(err)) }

// IsGone reports whether err says that what the call named does not exist.
func IsGone(err error) bool {
	code := Code(err)
	return strings.Contains(code, "NotFound") || code == "NoSuchEntity" || code == "Gateway.NotAttached" ||
		code == "ValidationError" && says(err, "not found", "No Lifecycle Hook found", "No warm pool found")
}

// IgnoreGone drops the error of removing something that is not there.
func IgnoreGone[Out any](_ Out, err error) error {
	if IsGone(err) {
		return nil
	}
	return err
}

// Err drops a call's output.
func Err[Out any](_ Out, err error) error { return err }

func says(err error, phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(err.Error(), phrase) })
}

func isThrottle(err error) bool {
	return IsCode(err, "RateExceeded") || retry.IsErrorThrottles(retry.DefaultThrottles).IsErrorThrottle(err) == aws.TrueTernary
}

func isTransient(err error) bool {
	return retry.IsErrorRetryables(retry.DefaultRetryables).IsErrorRetryable(err) == aws.TrueTernary
}

// lateCodes are the answers to naming something that was made a moment ago.
var lateCodes = []string{
	"InvalidVpcID.NotFound", "InvalidSubnetID.NotFound", "InvalidRouteTableID.NotFound", "InvalidInternetGatewayID.NotFound",
	"InvalidGatewayID.NotFound", "InvalidEgressOnlyInternetGatewayId.NotFound", "InvalidNatGatewayID.NotFound",
	"InvalidDhcpOptionsID.NotFound", "InvalidDhcpOptionID.NotFound", "InvalidGroup.NotFound", "InvalidAllocationID.NotFound",
	"InvalidLaunchTemplateId.NotFound", "Gateway.NotAttached", "SubnetNotFound", "InvalidSecurityGroup", "InvalidSubnet",
}

// isPropagation reports whether err is one that passes by itself, as AWS catches up with an earlier write.
func isPropagation(act action, err error) bool {
	switch {
	case act.isRead() || strings.HasSuffix(act.name, "Tags"):
		return false
	case IsCode(err, "ResourceContention", "ScalingActivityInProgress", "ConcurrentModification"):
		return true
	case act.isRemoval():
		return IsCode(err, "DependencyViolation", "ResourceInUse", "InvalidIPAddress.InUse", "VolumeInUse")
	case IsCode(err, "ValidationError"):
		return says(err, "Invalid IAM Instance Profile", "Unable to publish test message", "does not exist")
	case IsCode(err, "MalformedPolicyDocument", "InvalidParameterException"):
		return says(err, "Invalid principal", "invalid principal")
	}
	return IsCode(err, lateCodes...)
}
