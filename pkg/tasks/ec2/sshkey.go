package ec2

import (
	"cmp"
	"context"
	"maps"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	cfnec2 "github.com/awslabs/goformation/v7/cloudformation/ec2"
	"github.com/samber/lo"

	"github.com/upup/upup/internal/lists"
	"github.com/upup/upup/pkg/cloud"
	"github.com/upup/upup/pkg/engine"
	"github.com/upup/upup/pkg/tags"
	"github.com/upup/upup/pkg/targets/cloudformation"
	"github.com/upup/upup/pkg/targets/direct"
	"github.com/upup/upup/pkg/targets/terraform"
	"github.com/upup/upup/pkg/tasks"
)

// SSHKey is a key pair whose name ends in its fingerprint, so that a new key is a new resource.
type SSHKey struct {
	tasks.Meta
	PublicKey string
}

var sshKeyKind = tasks.Define(tasks.Kind{
	Name: "SSHKey", Service: service, Terraform: "aws_key_pair", Tagger: Tagger,
	Writes: service.Actions("ImportKeyPair"), Deletes: service.Actions("DeleteKeyPair"),
	Reads: []tasks.Read{keyPairs},
}, tasks.Options[SSHKey]{
	Normalize: SSHKey.normalize, Address: SSHKey.address,
})

var listKeyPairs lister[ec2types.KeyPairInfo] = func(ctx context.Context, c cloud.Connected, filters ...ec2types.Filter) ([]ec2types.KeyPairInfo, error) {
	out, err := Client(c).DescribeKeyPairs(ctx, &ec2.DescribeKeyPairsInput{Filters: filters})
	return lo.FromPtr(out).KeyPairs, err
}

var keyPairs = &tasks.Source[[]ec2types.KeyPairInfo]{
	Actions: service.Actions("DescribeKeyPairs"),
	Read: func(ctx context.Context, r *tasks.Reader) ([]ec2types.KeyPairInfo, error) {
		return listKeyPairs.ownedAnd(ctx, r, "key-name", tasks.Names[SSHKey](r), func(k ec2types.KeyPairInfo) *string { return k.KeyName })
	},
}

func (SSHKey) Kind() *tasks.Kind { return sshKeyKind }

func (k SSHKey) Fields() engine.Fields {
	return engine.Fields{engine.Secret("publicKey", engine.Literal(k.PublicKey)).Frozen()}
}

func (SSHKey) Find(live *tasks.Live) []tasks.Found[SSHKey] {
	return lists.Map(keyPairs.In(live), func(key ec2types.KeyPairInfo) tasks.Found[SSHKey] {
		return tasks.Found[SSHKey]{Actual: SSHKey{Meta: tasks.Meta{Name: *key.KeyName, Tags: TagSet(key.Tags)}}, Facts: tasks.Facts{ID: *key.KeyName, TagID: *key.KeyPairId}}
	})
}

// normalize takes the name's word for the key. An output keeps the comment that it had, since a new one would replace the key.
func (k SSHKey) normalize(actual SSHKey, _ *tasks.Live) (_, _ SSHKey) {
	k.PublicKey = cmp.Or(actual.PublicKey, k.PublicKey)
	actual.PublicKey = k.PublicKey
	return k, actual
}

func (SSHKey) CheckChanges(tasks.Change[SSHKey]) error { return nil }

func (k SSHKey) RenderDirect(ctx context.Context, t *direct.Target, _ tasks.Change[SSHKey]) (engine.Attrs, error) {
	return tasks.WithID(&k.Name), cloud.Err(Client(t).ImportKeyPair(ctx, &ec2.ImportKeyPairInput{
		KeyName: &k.Name, PublicKeyMaterial: []byte(k.PublicKey), TagSpecifications: TagAtCreation(ec2types.ResourceTypeKeyPair, k.Tags),
	}))
}

func (k SSHKey) address() terraform.Address {
	return terraform.Address{tasks.KindOf[SSHKey]().Terraform, terraform.Name(strings.ReplaceAll(k.Name, ":", ""))}
}

func (k SSHKey) RenderTerraform(f *terraform.File) error {
	return tasks.Terraform(f, k, func(b terraform.Body) {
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
	return cloud.IgnoreGone(Client(t).DeleteKeyPair(ctx, &ec2.DeleteKeyPairInput{KeyName: &k.Name}))
}
