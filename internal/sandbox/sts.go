package sandbox

import "github.com/aws/aws-sdk-go-v2/service/sts"

const callerARN = "arn:aws:iam::" + AccountID + ":user/sandbox"

func init() {
	on(func(*request, *sts.GetCallerIdentityInput) (*sts.GetCallerIdentityOutput, error) {
		return &sts.GetCallerIdentityOutput{Account: new(AccountID), Arn: new(callerARN), UserId: new("AIDASANDBOX")}, nil
	})
}
