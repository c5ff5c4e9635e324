package sandbox

import (
	"crypto/md5"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"golang.org/x/crypto/ssh"
)

func init() {
	on(importKeyPair)
	on(describeKeyPairs)
	on(deleteKeyPair)
}

var keyPairs = &kind[types.KeyPairInfo]{
	resource: types.ResourceTypeKeyPair, prefix: "key", notFound: "InvalidKeyPair.NotFound", idFilter: "key-pair-id",
	table:   func(r *region) *table[types.KeyPairInfo] { return &r.KeyPairs },
	filters: fields[*types.KeyPairInfo]{"key-name": func(k *types.KeyPairInfo) string { return *k.KeyName }},
}

func (r *request) keyNamed(name string) *object[types.KeyPairInfo] {
	return r.KeyPairs.first(func(k *types.KeyPairInfo) bool { return *k.KeyName == name })
}

func unknownKey(name string) error {
	return refuse(keyPairs.notFound, "The key pair '%s' does not exist", name)
}

// readPublicKey describes a key as EC2 does an imported one, with the key pair's name as its comment.
func readPublicKey(name string, material []byte) (types.KeyPairInfo, error) {
	key, _, _, _, err := ssh.ParseAuthorizedKey(material)
	if err != nil || key.Type() != ssh.KeyAlgoRSA && key.Type() != ssh.KeyAlgoED25519 {
		return types.KeyPairInfo{}, refuse("InvalidKey.Format", "Key is not in valid OpenSSH public key format")
	}
	info := types.KeyPairInfo{KeyName: &name, PublicKey: new(strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key))) + " " + name + "\n")}
	if key.Type() == ssh.KeyAlgoED25519 {
		sum := sha256.Sum256(key.Marshal())
		info.KeyType, info.KeyFingerprint = types.KeyTypeEd25519, new(base64.StdEncoding.EncodeToString(sum[:]))
		return info, nil
	}
	der, err := x509.MarshalPKIXPublicKey(key.(ssh.CryptoPublicKey).CryptoPublicKey())
	info.KeyType, info.KeyFingerprint = types.KeyTypeRsa, new(strings.ReplaceAll(fmt.Sprintf("% x", md5.Sum(der)), " ", ":"))
	return info, err
}

func importKeyPair(r *request, in *ec2.ImportKeyPairInput) (*ec2.ImportKeyPairOutput, error) {
	info, err := readPublicKey(*in.KeyName, in.PublicKeyMaterial)
	switch {
	case err != nil:
		return nil, err
	case *in.KeyName == "" || len(*in.KeyName) > 255:
		return nil, refuse("InvalidParameterValue", "Value for parameter KeyName is invalid. Length must be from 1 to 255.")
	case r.keyNamed(*in.KeyName) != nil:
		return nil, refuse("InvalidKeyPair.Duplicate", "The keypair '%s' already exists.", *in.KeyName)
	}
	info.CreateTime = &r.Time
	o, err := keyPairs.create(r, in.TagSpecifications, info)
	if err != nil {
		return nil, err
	}
	return &ec2.ImportKeyPairOutput{KeyPairId: &o.ID, KeyName: in.KeyName, KeyFingerprint: info.KeyFingerprint, Tags: o.tagList()}, nil
}

func describeKeyPairs(r *request, in *ec2.DescribeKeyPairsInput) (*ec2.DescribeKeyPairsOutput, error) {
	for _, name := range in.KeyNames {
		o := r.keyNamed(name)
		if o == nil {
			return nil, unknownKey(name)
		}
		in.KeyPairIds = append(in.KeyPairIds, o.ID)
	}
	found, _, err := describe(r, keyPairs, query{ids: in.KeyPairIds, filters: in.Filters}, func(o *object[types.KeyPairInfo]) types.KeyPairInfo {
		view := o.Is
		view.KeyPairId, view.Tags = &o.ID, o.tagList()
		if !val(in.IncludePublicKey) {
			view.PublicKey = nil
		}
		return view
	})
	return &ec2.DescribeKeyPairsOutput{KeyPairs: found}, err
}

// deleteKeyPair succeeds for a name that does not exist, but not for such an id.
func deleteKeyPair(r *request, in *ec2.DeleteKeyPairInput) (*ec2.DeleteKeyPairOutput, error) {
	o := r.keyNamed(val(in.KeyName))
	if in.KeyName == nil {
		var err error
		if o, err = keyPairs.get(r, in.KeyPairId); err != nil {
			return nil, err
		}
	}
	delete(r.KeyPairs, val(o).ID)
	return &ec2.DeleteKeyPairOutput{Return: new(true), KeyPairId: optional(val(o).ID)}, nil
}
