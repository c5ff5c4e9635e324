package tasks

import (
	"context"
	"maps"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	cfnec2 "github.com/awslabs/goformation/v7/cloudformation/ec2"

	"github.com/upup/upup/internal/lists"
	"github.com/upup/upup/pkg/cloud"
	"github.com/upup/upup/pkg/engine"
	"github.com/upup/upup/pkg/tags"
	"github.com/upup/upup/pkg/targets/cloudformation"
	"github.com/upup/upup/pkg/targets/direct"
	"github.com/upup/upup/pkg/targets/terraform"
)

// SSHKey is a key pair whose name ends in its fingerprint, so that a new key is a new resource.
type SSHKey struct {
	Meta
	PublicKey string
}

var sshKeyKind = &Kind{
	Name: "SSHKey", Terraform: "aws_key_pair", Service: tags.EC2,
	Writes: actions("ec2", "ImportKeyPair"), Deletes: actions("ec2", "DeleteKeyPair"),
}

func (SSHKey) Kind() *Kind { return sshKeyKind }

func (k SSHKey) Fields() engine.Fields {
	return engine.Fields{engine.Secret("publicKey", []byte(k.PublicKey)).Frozen()}
}

func (k SSHKey) ask(scope *cloud.Scope) { scope.KeyPairs = append(scope.KeyPairs, k.Name) }

func (SSHKey) Find(live *Live) []Found[SSHKey] {
	return lists.Map(live.KeyPairs, func(key ec2types.KeyPairInfo) Found[SSHKey] {
		return Found[SSHKey]{SSHKey{Meta: Meta{Name: *key.KeyName, Tags: cloud.EC2Tags(key.Tags)}}, Facts{ID: *key.KeyName, TagID: *key.KeyPairId}}
	})
}

// settle takes the name's word for the key.
func (k SSHKey) settle(actual SSHKey, _ *Live) (_, _ SSHKey) {
	actual.PublicKey = k.PublicKey
	return k, actual
}

func (SSHKey) CheckChanges(Change[SSHKey]) error { return nil }

func (k SSHKey) RenderDirect(ctx context.Context, t *direct.Target, _ Change[SSHKey]) (engine.Attrs, error) {
	return withID(&k.Name), cloud.Err(t.EC2.ImportKeyPair(ctx, &ec2.ImportKeyPairInput{
		KeyName: &k.Name, PublicKeyMaterial: []byte(k.PublicKey), TagSpecifications: direct.TagAtCreation(ec2types.ResourceTypeKeyPair, k.Tags),
	}))
}

func (k SSHKey) address() terraform.Address {
	return terraform.Address{sshKeyKind.Terraform, terraform.Name(strings.ReplaceAll(k.Name, ":", ""))}
}

func (k SSHKey) RenderTerraform(f *terraform.File) error {
	return resource(f, k, func(b terraform.Body) {
		b.String("key_name", k.Name)
		b.FromFile("public_key", "file", "aws_key_pair_"+strings.ReplaceAll(k.Name, ":", "")+"_public_key", []byte(k.PublicKey))
		b.IgnoreChanges("public_key") // An import does not read it back, and would plan a replacement.
	})
}

// RenderCloudFormation leaves users' tags to retag: here a tag edit would replace the key.
func (k SSHKey) RenderCloudFormation(t *cloudformation.Template) error {
	fixed := maps.Clone(k.Tags)
	maps.DeleteFunc(fixed, func(key, _ string) bool { return !tags.IsSystem(key) })
	return t.Add(&cfnec2.KeyPair{KeyName: k.Name, PublicKeyMaterial: &k.PublicKey, Tags: cloudformation.Tags(fixed.WithLedger(k.Tags.Owner()))})
}

func (k SSHKey) Delete(ctx context.Context, t *direct.Target, _ string) error {
	return cloud.IgnoreGone(t.EC2.DeleteKeyPair(ctx, &ec2.DeleteKeyPairInput{KeyName: &k.Name}))
}
